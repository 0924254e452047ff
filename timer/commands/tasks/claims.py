"""Claiming a task: the command whose start-up time matters most here."""

from __future__ import annotations

from timer.commands.tasks.pool import about, answer
from timer.core.durations import NEVER
from timer.core.errors import TimerError
from timer.core.pool import attempts, views, watchdog
from timer.core.pool.admission import PASSING, Admission, commits_made_elsewhere
from timer.core.pool.pool import STUCK, WAIT
from timer.store.store import NOTHING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.tasks.pool import Site
    from timer.core.pool.pool import Board
    from timer.core.records import Json
    from timer.store.transaction import Transaction


class Claim:
    """One request for a task: the one named, or else the best that the worker may have."""

    def __init__(
        self, site: Site, worker: str, task_id: str | None, block: str | None, *, start: bool
    ) -> None:
        self._site = site
        self._worker = worker
        self._task_id = task_id
        self._block = block
        self._start = start
        # A refusal is kept and raised later, so that what the sweep did is committed.
        self._outcome: Json | TimerError = {}
        self._sweep_at = NEVER
        self._saw_tasks = False

    def make(self, wait: float | None = None) -> Json:
        ctx, workspace = self._site.ctx, self._site.workspace
        if wait:
            from timer.engine.blocking import wait_for

            roles = [self._site.role]
            wait_for(ctx, self._look, wait, writes=True, roles=roles, next_at=self._next_at)
        else:
            with ctx.write(NOTHING) as tx:
                self._look(tx)
        if isinstance(outcome := self._outcome, TimerError):
            raise outcome
        if commits := outcome.get("needs_merge"):
            runner = ctx.runner()
            outcome["needs_merge"] = [
                c for c in commits if not workspace.contains(runner, ctx.env, c)
            ]
        return outcome

    def _next_at(self, tx: Transaction) -> float:
        return self._sweep_at

    def _look(self, tx: Transaction) -> bool | None:
        """Try once. None means that waiting could help."""
        board = self._site.load(tx)
        watchdog.sweep(board)
        self._outcome = outcome = self._try(board)
        board.review()
        self._sweep_at = watchdog.next_at(board)
        if isinstance(outcome, TimerError):
            return None if outcome.code in PASSING else True
        # A first plan is worth waiting for, but a pool that was archived meanwhile is over.
        self._saw_tasks |= bool(board.tasks)
        return None if outcome.get("reason") == WAIT or not self._saw_tasks else True

    def _try(self, board: Board) -> Json | TimerError:
        workspace = self._site.workspace
        admission = Admission(board, workspace, self._worker)
        if self._task_id is not None:
            task = board.get(self._task_id)
            if refusal := admission.refusal(task):
                return refusal
        elif best := next(admission.claimable(self._block), None):
            task = best
        else:
            reason, detail = admission.outlook(self._block)
            if reason == STUCK and self._block is None:
                board.announce_stuck(detail)
            elif reason == WAIT and not board.held():
                board.pool["idle_since"] = board.pool["idle_since"] or board.now
            return answer("empty", reason=reason, detail=detail)
        attempts.claim(board, task, self._worker, workspace)
        if self._start:
            attempts.start(board, task)
        commits = commits_made_elsewhere(board, task, workspace.folder)
        return about("claimed", board, task, **views.lease(board, task), needs_merge=commits)

"""Claiming a task: the command whose start-up time matters most here."""

from __future__ import annotations

from timer.commands.tasks.pool import about, answer
from timer.core.durations import NEVER
from timer.core.errors import TimerError
from timer.core.pool import attempts, views, watchdog
from timer.core.pool.admission import PASSING, Admission, commits_made_elsewhere
from timer.core.pool.pool import STUCK, WAIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.tasks.pool import PoolHandle
    from timer.core.pool.pool import Pool
    from timer.core.records import Json
    from timer.store.world import StoreWorld


class ClaimRequest:
    """One request for a task: the one named, or else the best that the worker may have."""

    def __init__(
        self,
        handle: PoolHandle,
        worker: str,
        task_id: str | None,
        block: str | None,
        *,
        start: bool,
    ) -> None:
        self._handle = handle
        self._worker = worker
        self._task_id = task_id
        self._block = block
        self._start = start
        # A refusal is kept and raised later, so that what the sweep did is committed.
        self._outcome: Json | TimerError = {}
        self._sweep_at = NEVER
        self._saw_tasks = False

    def make(self, wait: float | None = None) -> Json:
        ctx, workspace = self._handle.ctx, self._handle.workspace
        if wait:
            from timer.engine.blocking import wait_for

            roles = [self._handle.role]
            wait_for(ctx, self._look, wait, writes=True, roles=roles, next_at=self._next_at)
        else:
            with ctx.write(refresh=None) as tx:
                self._look(tx)
        if isinstance(outcome := self._outcome, TimerError):
            raise outcome
        if commits := outcome.get("needs_merge"):
            runner = ctx.runner()
            outcome["needs_merge"] = [
                c for c in commits if not workspace.contains(runner, ctx.env, c)
            ]
        return outcome

    def _next_at(self, tx: StoreWorld) -> float:
        return self._sweep_at

    def _look(self, tx: StoreWorld) -> bool | None:
        """Try once. None means that waiting could help."""
        pool = self._handle.load(tx)
        watchdog.sweep(pool)
        self._outcome = outcome = self._try(pool)
        pool.review()
        self._sweep_at = watchdog.next_at(pool)
        if isinstance(outcome, TimerError):
            return None if outcome.code in PASSING else True
        # A first plan is worth waiting for, but a pool that was archived meanwhile is over.
        self._saw_tasks |= bool(pool.tasks)
        return None if outcome.get("reason") == WAIT or not self._saw_tasks else True

    def _try(self, pool: Pool) -> Json | TimerError:
        workspace = self._handle.workspace
        admission = Admission(pool, workspace, self._worker)
        if self._task_id is not None:
            task = pool.get(self._task_id)
            if refusal := admission.refusal(task):
                return refusal
        elif best := next(admission.claimable(self._block), None):
            task = best
        else:
            reason, detail = admission.outlook(self._block)
            if reason == STUCK and self._block is None:
                pool.announce_stuck(detail)
            elif reason == WAIT and not pool.held():
                pool.record["idle_since"] = pool.record["idle_since"] or pool.now
            return answer("empty", reason=reason, detail=detail)
        attempts.claim(pool, task, self._worker, workspace)
        if self._start:
            attempts.start(pool, task)
        commits = commits_made_elsewhere(pool, task, workspace.folder)
        return about("claimed", pool, task, **views.lease(pool, task), needs_merge=commits)

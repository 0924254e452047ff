"""Claiming a task: the command whose start-up time matters most here."""

from __future__ import annotations

from timer.commands.tasks.pool import about, answer
from timer.core.durations import NEVER
from timer.core.errors import TimerError
from timer.core.pool import attempts, views, watchdog
from timer.core.pool.admission import PASSING, Admission, commits_made_elsewhere
from timer.core.pool.pool import STUCK, WAIT
from timer.store.documents import pools
from timer.system.workspace import UnreadFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.tasks.pool import PoolHandle
    from timer.core.pool.pool import Pool
    from timer.core.pool.records import Task
    from timer.core.records import Json
    from timer.store.world import StoreWorld
    from timer.system.workspace import Workspace

# A required file that keeps changing is hashed this often, and then counts as a mismatch.
_MOST_READINGS = 3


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
        self._unread: Pool | None = None  # The pool, if the last look needed a file to be read.
        self._readings = 0

    def make(self, wait: float | None = None) -> Json:
        ctx, workspace = self._handle.ctx, self._handle.workspace
        give_up_at = ctx.store.clock.now() + (wait or 0)
        self._look_for(wait or 0)
        while self._unread:
            self._choose(self._unread, workspace)  # Reads what the next look will ask about.
            self._readings += 1
            self._look_for(max(0, give_up_at - ctx.store.clock.now()))
        if isinstance(outcome := self._outcome, TimerError):
            raise outcome
        if commits := outcome.get("needs_merge"):
            runner = ctx.runner()
            outcome["needs_merge"] = [
                c for c in commits if not workspace.contains(runner, ctx.env, c)
            ]
        return outcome

    def _look_for(self, seconds: float) -> None:
        ctx = self._handle.ctx
        if seconds:
            from timer.engine.blocking import wait_for

            roles = [self._handle.role]
            wait_for(ctx, self._look, seconds, writes=True, roles=roles, next_at=self._next_at)
        else:
            with ctx.write(refresh=None) as tx:
                self._look(tx)

    def _next_at(self, tx: StoreWorld) -> float:
        return self._sweep_at

    def _look(self, tx: StoreWorld) -> bool | None:
        """Try once. None means that waiting could help."""
        pool = self._handle.load(tx)
        watchdog.sweep(pool)
        try:
            self._outcome = outcome = self._try(pool)
        except UnreadFile:
            self._unread = pools.snapshot(pool)
            return True
        self._unread, self._readings = None, 0
        pool.review()
        self._sweep_at = watchdog.next_at(pool)
        if isinstance(outcome, TimerError):
            return None if outcome.code in PASSING else True
        # A first plan is worth waiting for, but a pool that was archived meanwhile is over.
        self._saw_tasks |= bool(pool.tasks)
        return None if outcome.get("reason") == WAIT or not self._saw_tasks else True

    def _choose(self, pool: Pool, checkout: Workspace) -> Task | TimerError | tuple[str, str]:
        """The task to take, or a refusal, or the outlook. It changes nothing."""
        admission = Admission(pool, checkout, self._worker)
        if self._task_id is not None:
            task = pool.get(self._task_id)
            return admission.refusal(task) or task
        return next(admission.claimable(self._block), None) or admission.outlook(self._block)

    def _try(self, pool: Pool) -> Json | TimerError:
        workspace = self._handle.workspace
        task = self._choose(pool, workspace.under_lock(raises=self._readings < _MOST_READINGS))
        if isinstance(task, TimerError):
            return task
        if isinstance(task, tuple):
            reason, detail = task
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

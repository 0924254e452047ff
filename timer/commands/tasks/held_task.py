"""A task that a job has claimed, for the length of one attempt."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from timer.commands.tasks.logs import log_of
from timer.commands.tasks.pool import PoolHandle, about
from timer.commands.tasks.renewal import Renewal
from timer.core import actions
from timer.core.errors import TimerError
from timer.core.events import present
from timer.core.pool import attempts
from timer.system.process import Keeping, Result, Runner

if TYPE_CHECKING:
    from timer.commands.tasks.performers import WorkResult
    from timer.core.pool.records import KeptWork, Task, TaskAttempt
    from timer.core.records import Json
    from timer.store.documents.pools import StoredPool
    from timer.system.launch import Launch


class HeldTask:
    """One attempt under its lease: the children that it runs, its log, and its ending."""

    def __init__(self, handle: PoolHandle, runner: Runner, claimed: Json, lock: int | None) -> None:
        self.handle = handle
        self.claimed = claimed
        self.task: Task = claimed["task"]
        self.attempt: TaskAttempt = claimed["attempt"]
        self.lease = self.task["task_id"], claimed["lease_id"]
        self.log = log_of(handle.ctx.store, self.attempt)
        self.goes_on = Renewal(handle, *self.lease)
        self._runner = runner
        self._lock = lock

    @contextmanager
    def transaction(self) -> Iterator[tuple[StoredPool, Task]]:
        """Raises if the lease has been lost."""
        with self.handle.write() as pool:
            yield pool, attempts.leased(pool, *self.lease)

    def require_wanted(self) -> None:
        """Raise if the work has been cancelled, or the lease has been lost."""
        if self.handle.ctx.is_cancelled():
            raise TimerError("cancelled", "the work was cancelled")
        with self.transaction():
            pass

    def remark(self, text: str) -> None:
        self.log.write(f"[timer: {text}]\n".encode(errors="replace"))

    def run(
        self,
        child: Launch,
        stdin: str = "",
        listener: Callable[[bytes], None] | None = None,
        *,
        timeout: float | None,
    ) -> Result:
        def hear(data: bytes) -> None:
            self.log.write(data)
            if listener:
                listener(data)

        # In a worktree of ours, a process that stayed would write into the next attempt.
        keeping = Keeping(self._lock, hear, self.log.write, leaves_nothing=self._lock is not None)
        data = stdin.encode(errors="replace")
        result = child.run(
            self._runner, timeout=timeout, stdin=data, pulse=self.goes_on, keeping=keeping
        )
        if result.is_passing:
            raise TimerError("io_error", result.describe(), "try again")
        if not result.ok:
            self.remark(result.describe())
        return result

    def record(self, done: WorkResult, work: KeptWork | None = None) -> None:
        """Store what it cost and left, even if the task has been taken away meanwhile."""
        facts: Any = present(ref=done.ref, denied=done.denied or None, work=work)
        with self.handle.write() as pool:
            task = pool.get(self.task["task_id"])
            for attempt in task.get("attempts", ()):
                if attempt["id"] == self.attempt["id"]:
                    attempt.update(facts)
                    attempts.account(task, attempt, done.seconds, done.tokens)
        self.attempt.update(facts)

    def tidy_logs(self) -> None:
        with self.handle.read() as pool:
            running = [r["execution"]["run_id"] for r in actions.executing(pool.world.state)]
            running += [task["attempts"][-1]["id"] for task in pool.held() if "attempts" in task]
        self.log.make_room(running)

    def fail(self, reason: str, *, blame: bool = True) -> Json:
        with self.transaction() as (pool, task):
            attempts.fail(pool, task, reason, blame=blame)
            return about(task["status"], pool, task)

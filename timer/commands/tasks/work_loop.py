"""The loop of `task work` and `task run`: jobs in threads, until none has more to take."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from timer.commands.context import Context
from timer.commands.tasks.pool import PoolHandle, answer
from timer.core.errors import TimerError
from timer.core.pool import views
from timer.core.records import Json
from timer.engine.engine import Errand
from timer.system.process import Runner
from timer.system.signals import STOPPING, trap


class WorkLoop:
    """What its jobs share. If one of them fails, the others finish the task that they have."""

    def __init__(self, ctx: Context, root: str | None) -> None:
        self._is_stopping = self._is_draining = False
        self._caller = ctx
        self.ctx = ctx.staying()
        self.ctx.is_cancelled = lambda: self._is_stopping or ctx.is_cancelled()
        self.ctx.while_waiting = lambda: None  # Only the main thread may use the terminal.
        self.ctx.say = self.say
        self.handle = PoolHandle(self.ctx, root)
        self.endings: list[str] = []
        self._queued_lines: deque[str] | None = None

    def takes_no_more(self) -> bool:
        return self._is_draining or self.ctx.is_cancelled()

    def say(self, text: str) -> None:
        (self._caller.say if self._queued_lines is None else self._queued_lines.append)(text)

    def _say_queued(self, lines: deque[str]) -> None:
        while lines:
            self._caller.say(lines.popleft())

    def run(self, jobs: Sequence[Callable[[Runner], Json | None]]) -> Json:
        """Returns the reply. However it ends, every job has let go of its task."""
        last = self._run(jobs)
        endings = Counter(self.endings)
        with self.handle.read() as pool:
            return answer(
                "worked",
                reason=last["reason"],
                detail=last["detail"],
                completed=endings["completed"],
                failed=endings["failed"] + endings["blocked"],
                counts=views.counts(pool.record["tasks"]),
            )

    def _run(self, jobs: Sequence[Callable[[Runner], Json | None]]) -> Json:
        executor = self.ctx.executor()
        results: list[object] = []
        signals: list[int] = []

        def on_signal(number: int) -> None:
            signals.append(number)
            self._is_stopping = True

        def collect() -> None:
            executor.wait(0.1)
            results.extend(result for _, result in executor.collect())
            self._is_draining = any(isinstance(result, Exception) for result in results)

        def stop_all() -> None:
            self._is_stopping = True
            while len(results) < started:
                collect()
            executor.stop()
            self._queued_lines = None
            self._say_queued(lines)

        started = 0
        self._queued_lines = lines = deque[str]()
        with ExitStack() as cleanup:
            if self.ctx.owns_process:
                cleanup.callback(trap(on_signal, *STOPPING))
            cleanup.callback(stop_all)
            for job in jobs:
                executor.start(Errand(f"job {started}", job, lambda tx, result: None))
                started += 1
            while len(results) < started:
                collect()
                self._say_queued(lines)
                self._caller.while_waiting()
        if signals:
            raise KeyboardInterrupt
        for result in results:
            if isinstance(result, Exception):
                raise result
        if not isinstance(results[-1], dict):
            raise TimerError("cancelled", "the work was cancelled")
        return results[-1]

"""The gates, checks and runs that a command sees to itself while no daemon serves its namespace."""

from __future__ import annotations

import os

from timer.core.durations import NEVER
from timer.core.errors import TimerError
from timer.core.schedules import due_at
from timer.store import presence
from timer.store.failures import UNWRITABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from contextlib import AbstractContextManager
    from typing import Protocol

    from timer.core.records import Scheduled
    from timer.engine.engine import Engine, Executor
    from timer.engine.gates import Gates
    from timer.store.store import Store
    from timer.store.world import Refresh, StoreWorld

    class Caller(Protocol):
        """What is needed here of a command's context."""

        env: Mapping[str, str]
        store: Store
        owns_process: bool
        say: Callable[[str], None]
        is_cancelled: Callable[[], bool]
        while_waiting: Callable[[], None]

        def staying(self, seconds: float | None) -> Caller: ...

        def write(self, refresh: Refresh | None) -> AbstractContextManager[StoreWorld, None]: ...

        def read(self, refresh: Refresh | None) -> AbstractContextManager[StoreWorld, None]: ...

        def executor(self) -> Executor: ...


class InlineEngine:
    """Use it in a `with` block, so that no child outlives the command."""

    def __init__(
        self, ctx: Caller, namespace: str | None, picks: Callable[[Scheduled], bool]
    ) -> None:
        self._ctx = ctx
        self._namespace = namespace
        self._picks = picks
        self._engine: Engine | None = None
        self._gates: Gates | None = None
        self._ours = False
        self._untrap: Callable[[], None] = lambda: None
        self._signal: int | None = None

    def __enter__(self) -> InlineEngine:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._engine is None or self._gates is None:
            return
        try:
            # A gate that is cut off fails open and costs a turn, so it is seen to its end.
            self._engine.duties = []
            while error is None and self._gates.is_running(self._engine.unfinished().keys()):
                self._ctx.while_waiting()
                if self._ctx.is_cancelled():
                    break
                if self._engine.executor.wait(0.1):
                    self.step(refreshes=False)
        finally:
            try:
                self._engine.stop()
            except TimerError as failure:
                # The command's own answer stands. An unrecorded gate fails open later.
                if failure.code not in UNWRITABLE:
                    raise
            finally:
                self._gates.close()
                self._release_signals()

    def _wanted(self, record: Scheduled) -> bool:
        """Any gate, but only the checks and actions that were picked."""
        is_just_gated = "gate" in record and "action" not in record
        return record["namespace"] == self._namespace and (is_just_gated or self._picks(record))

    def _serves(self, record: Scheduled) -> bool:
        return self._ours and self._wanted(record)

    def has_work(self, tx: StoreWorld) -> bool:
        jobs = (s for s in tx.state["series"] if ("gate" in s or "action" in s) and self._wanted(s))
        timers = (t for t in tx.state["timers"] if "condition" in t or "action" in t)
        waiting = any(
            "run" in job or "execution" in job or due_at(tx, job) <= tx.now for job in jobs
        ) or any(map(self._wanted, timers))
        self._ours = waiting and not presence.daemons(tx.store, self._namespace or "*")
        return self._ours or bool(self._engine and self._engine.running)

    def step(self, *, refreshes: bool = True) -> float:
        try:
            return self._started().step(refreshes=refreshes)
        except TimerError as error:
            if error.code not in UNWRITABLE:
                raise
            return NEVER  # On a disk that cannot be written, waiting is all that is left.

    def sleep(self, seconds: float) -> bool:
        """Sleep, and say whether a gate or a check has ended meanwhile."""
        self._ctx.while_waiting()
        if self._engine and self._engine.running:
            return self._engine.executor.wait(seconds)
        self._ctx.store.clock.sleep(seconds)
        return False

    def _started(self) -> Engine:
        from timer.engine.conditions import Conditions
        from timer.engine.engine import Engine
        from timer.engine.gates import Gates
        from timer.engine.runs import Runs

        ctx = self._ctx
        if self._engine is None:
            self._gates = Gates(ctx.env, "command", self._serves)
            checks, runs = Conditions(ctx.env, self._serves), Runs(ctx.env, self._serves)
            self._engine = Engine(ctx.store, [self._gates, checks, runs], ctx.executor(), ctx.say)
            if ctx.owns_process:
                self._trap_signals()
        return self._engine

    def _trap_signals(self) -> None:
        """Children have process groups of their own, so a signal that ends us misses them."""
        import signal

        from timer.system.signals import trap

        def unwind(number: int) -> None:
            self._signal = number
            raise KeyboardInterrupt

        self._untrap = trap(unwind, signal.SIGTERM, signal.SIGHUP)

    def _release_signals(self) -> None:
        self._untrap()
        if self._signal is not None:
            os.kill(os.getpid(), self._signal)

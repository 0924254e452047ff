"""One pass of background work: take in results, record what is due, decide what to run next.

Deciding happens under the lock and running outside it, so a duty is split in two: `plan` returns
errands, and each errand's result comes back to its `finish` in a later transaction. The daemon is
a loop around `Engine.step`; with no daemon, commands that wait step an engine of their own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Set
from typing import TYPE_CHECKING, Any, Protocol

from timer.core.durations import NEVER
from timer.core.errors import TimerError
from timer.engine import refresh
from timer.store.session import Session
from timer.store.store import Store
from timer.store.world import StoreWorld

if TYPE_CHECKING:
    from timer.system.process import Runner


class Errand:
    """`work` runs in a thread, outside the lock; `finish` gets its result in a transaction.

    `finish` may be called again if that commit fails, so it keeps no state of its own.
    """

    __slots__ = ("key", "work", "finish")

    def __init__(
        self, key: str, work: Callable[[Runner], Any], finish: Callable[[StoreWorld, Any], None]
    ) -> None:
        self.key = key
        self.work = work
        self.finish = finish


class Duty(Protocol):
    def plan(self, tx: StoreWorld, running: Set[str]) -> Iterable[Errand]:
        """The errands to start once `tx` has committed. `running` holds unfinished keys."""

    def next_at(self, tx: StoreWorld) -> float:
        """When the passing of time alone next gives it something to plan."""


class Executor(Protocol):
    def start(self, errand: Errand) -> None: ...

    def collect(self) -> list[tuple[Errand, object]]:
        """The errands that have ended since last asked, each with its result or its exception."""

    def wait(self, seconds: float) -> bool:
        """Sleep until an errand ends or the time is up, and say whether one did."""

    def stop(self) -> None:
        """Kill what is running, and wait for it to end."""


class Engine:
    def __init__(
        self, store: Store, duties: list[Duty], executor: Executor, say: Callable[[str], None]
    ) -> None:
        self.store = store
        self.duties = duties
        self.executor = executor
        self.running: set[str] = set()
        self._say = say
        self._results: list[tuple[Errand, object]] = []
        self._said: set[str] = set()

    def step(self, *, refreshes: bool = True) -> float:
        """Do one pass, in one commit, and say when the next is needed."""
        self._results += self.executor.collect()
        running = self.running - {errand.key for errand, _ in self._results}
        errands: list[Errand] = []
        next_at = NEVER
        with Session(self.store, StoreWorld, "write", None) as tx:
            for errand, result in self._results:
                self._finish(tx, errand, result)
            if refreshes:
                refresh.expiries(tx)
                refresh.plain_ticks(tx)
            for duty in self.duties:
                tx.flush()
                try:
                    errands += duty.plan(tx, running)
                    next_at = min(next_at, duty.next_at(tx))
                except TimerError as error:  # One damaged file must not stop the other duties.
                    tx.messages.append(str(error))
        self._results = []
        self.running = running | {errand.key for errand in errands}
        for errand in errands:
            self.executor.start(errand)
        self.report(tx.messages)
        return next_at

    def _finish(self, tx: StoreWorld, errand: Errand, result: object) -> None:
        if isinstance(result, Exception):
            tx.messages.append(f"{errand.key} failed: {result!r}")
            return
        try:
            errand.finish(tx, result)
        except TimerError as error:
            tx.messages.append(str(error))

    def report(self, messages: list[str]) -> None:
        """Say what is new. A trouble that lasts is mentioned once, not on every pass."""
        for message in messages:
            if message not in self._said:
                self._say(message)
        self._said = set(messages)

    def run_once(self, deliverers: list[Duty], interrupted: Callable[[], bool]) -> None:
        """Take on what is due now, and see that through with only the deliverers going on."""
        self.step()
        self.duties = deliverers
        while self.running and not interrupted():
            if self.executor.wait(0.1):
                self.step(refreshes=False)

    def stop(self) -> None:
        """Kill the running errands and record that, so that no lease or run is left hanging."""
        self.executor.stop()
        self.duties = []
        if self.running:
            self.step(refreshes=False)

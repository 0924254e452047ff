"""One pass of background work: take in results, record what is due, decide what to run next.

Deciding happens under the lock and running outside it, so a duty is split in two: `plan` returns
errands, and each errand's result comes back to its `finish` in a later transaction. The daemon is
a loop around `Engine.step`; with no daemon, commands that wait step an engine of their own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from timer.core import backoff
from timer.core.durations import NEVER
from timer.core.errors import TimerError
from timer.engine import refresh
from timer.store.session import Session
from timer.store.store import Store
from timer.store.world import StoreWorld

if TYPE_CHECKING:
    from timer.store.world import Refresh
    from timer.system.process import Runner

_REFRESHES = (refresh.expiries, refresh.plain_ticks)
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 1, 60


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
        """The errands to start once `tx` has committed. `running` holds unfinished keys.

        The commit may fail, or be given up for another duty's sake, and the errands with it.
        """

    def next_at(self, tx: StoreWorld) -> float:
        """When the passing of time alone next gives it something to plan."""


class Executor(Protocol):
    def start(self, errand: Errand) -> None: ...

    def collect(self) -> list[tuple[Errand, object]]:
        """The errands that have ended since last asked, each with its result or its exception."""

    def wait(self, seconds: float) -> bool:
        """Sleep until there is an errand to collect or the time is up, and say which."""

    def stop(self) -> None:
        """Kill what is running, and wait for it to end."""


class _PartFailed(Exception):
    """One part of a pass raised, perhaps halfway through its changes."""

    def __init__(self, part: object, error: Exception) -> None:
        self.part = part
        self.error = error


class _Crash(NamedTuple):
    """An errand whose work raised. It counts as running until `retry_at`, or it would spin."""

    message: str
    in_a_row: int
    retry_at: float


class Engine:
    def __init__(
        self, store: Store, duties: list[Duty], executor: Executor, say: Callable[[str], None]
    ) -> None:
        self.store = store
        self.duties = duties
        self.executor = executor
        self.running: dict[str, Errand] = {}
        self._say = say
        self._results: list[tuple[Errand, object]] = []
        self._said: set[str] = set()
        self._failed_passes = 0  # In a row.
        self._crashes: dict[str, _Crash] = {}  # By the errand's key.

    def step(self, *, refreshes: bool = True, at: float = 0) -> float:
        """Do one pass, in one commit, and say when the next is needed.

        Each part is all or nothing: if one raises, the pass begins again without it. With `at` a
        moment away, the pass is made ready now and takes effect then.
        """
        self._collect()
        failed: dict[object, Exception] = {}
        while True:
            try:
                with Session(self.store, StoreWorld, "write", None) as tx:
                    tx.run_ahead(at)
                    errands, next_at = self._plan(tx, failed, _REFRESHES if refreshes else ())
                break
            except _PartFailed as failure:
                failed[failure.part] = failure.error
        tx.await_now()
        self.running = self.unfinished() | {errand.key: errand for errand in errands}
        self._results = self._postponed(failed)
        for errand in errands:
            self.executor.start(errand)
        crashes = self._crashes.values()
        self.report([*(c.message for c in crashes), *map(describe, failed.values()), *tx.messages])
        next_at = min([next_at, *(c.retry_at for c in crashes if c.retry_at > tx.now)])
        if not failed:
            self._failed_passes = 0
            return next_at
        self._failed_passes += 1
        if next_at <= tx.now:  # What failed is still overdue, and hides the deadlines behind it.
            return tx.now + 1
        return min(next_at, tx.now + _retry_seconds(self._failed_passes))

    def _collect(self) -> None:
        now = self.store.clock.now()
        for errand, result in self.executor.collect():
            self._results.append((errand, result))
            before = self._crashes.pop(errand.key, None)
            if isinstance(result, Exception):
                count = before.in_a_row + 1 if before else 1
                message = f"{errand.key} failed: {result!r}"
                self._crashes[errand.key] = _Crash(message, count, now + _retry_seconds(count))
        # Forget one that nobody has tried again, or that a change of the clock has put far ahead.
        for key, crash in list(self._crashes.items()):
            if abs(now - crash.retry_at) > 2 * _LONGEST_RETRY_SECONDS:
                del self._crashes[key]

    def _postponed(self, failed: Mapping[object, Exception]) -> list[tuple[Errand, object]]:
        """The results that can be recorded once a damaged file has been mended."""
        return [
            (errand, result)
            for errand, result in self._results
            if isinstance(error := failed.get(errand), TimerError) and error.code == "corrupt_state"
        ]

    def unfinished(self) -> dict[str, Errand]:
        """What is `running`, less the errands whose results only wait for a commit."""
        ended = {errand.key for errand, _ in self._results}
        return {key: errand for key, errand in self.running.items() if key not in ended}

    def _plan(
        self, tx: StoreWorld, failed: Mapping[object, Exception], refreshes: Iterable[Refresh]
    ) -> tuple[list[Errand], float]:
        for errand, result in self._results:
            if not isinstance(result, Exception) and errand not in failed:
                # A result is never dropped for a disk's error: the whole pass is tried again.
                with _all_or_nothing(errand, unless=OSError):
                    errand.finish(tx, result)
        for part in refreshes:
            if part not in failed:
                with _all_or_nothing(part):
                    part(tx)
        errands: list[Errand] = []
        next_at = NEVER
        running = {*self.unfinished(), *(errand.key for errand, _ in self._postponed(failed))}
        running.update(key for key, crash in self._crashes.items() if crash.retry_at > tx.now)
        for duty in self.duties:
            if duty not in failed:
                tx.flush()
                with _all_or_nothing(duty):
                    errands += duty.plan(tx, running)
                    next_at = min(next_at, duty.next_at(tx))
        return errands, next_at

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
        if self.running or self._results:
            self.step(refreshes=False)


def _retry_seconds(failures: int) -> float:
    return backoff.doubled(_FIRST_RETRY_SECONDS, failures - 1, _LONGEST_RETRY_SECONDS)


@contextmanager
def _all_or_nothing(part: object, unless: type[Exception] | None = None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if unless and isinstance(error, unless):
            raise
        raise _PartFailed(part, error) from error


def describe(error: Exception) -> str:
    is_expected = isinstance(error, TimerError | OSError)
    return str(error) if is_expected else f"{error!r}; this is a bug in Timer"

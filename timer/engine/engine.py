"""One pass of background work: take in results, record what is due, decide what to run next.

Deciding happens under the lock and running outside it, so a duty is split in two: `plan` returns
jobs, and each job's result comes back to its `finish` in a later transaction. The daemon is a loop
around `Engine.step`; with no daemon, commands that wait step an engine of their own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Set
from typing import TYPE_CHECKING, Any, Protocol

from timer.core.durations import NEVER
from timer.core.errors import TimerError
from timer.store.store import ALL_BUT_JOBS, NOTHING, Store, advance
from timer.store.transaction import Transaction

if TYPE_CHECKING:
    from timer.system.process import Runner


class Job:
    """`work` runs in a thread, outside the lock; `finish` gets its result in a transaction.

    `finish` may be called again if that commit fails, so it keeps no state of its own.
    """

    __slots__ = ("key", "work", "finish")

    def __init__(
        self, key: str, work: Callable[[Runner], Any], finish: Callable[[Transaction, Any], None]
    ) -> None:
        self.key = key
        self.work = work
        self.finish = finish


class Duty(Protocol):
    def plan(self, tx: Transaction, running: Set[str]) -> Iterable[Job]:
        """The jobs to start once `tx` has committed. `running` has the keys of unfinished ones."""

    def next_at(self, tx: Transaction) -> float:
        """When the passing of time alone next gives it something to plan."""


class Workers(Protocol):
    def start(self, job: Job) -> None: ...

    def collect(self) -> list[tuple[Job, object]]:
        """The jobs that have ended since last asked, each with its result or its exception."""

    def wait(self, seconds: float) -> bool:
        """Sleep until a job ends or the time is up, and say whether one did."""

    def stop(self) -> None:
        """Kill what is running, and wait for it to end."""


class Engine:
    def __init__(
        self, store: Store, duties: list[Duty], workers: Workers, say: Callable[[str], None]
    ) -> None:
        self.store = store
        self.duties = duties
        self.workers = workers
        self.running: set[str] = set()
        self._say = say
        self._results: list[tuple[Job, object]] = []
        self._said: set[str] = set()

    def step(self, refresh: int = ALL_BUT_JOBS) -> float:
        """Do one pass, in one commit, and say when the next is needed."""
        self._results += self.workers.collect()
        running = self.running - {job.key for job, _ in self._results}
        jobs: list[Job] = []
        next_at = NEVER
        with self.store.write(NOTHING) as tx:
            for job, result in self._results:
                self._finish(tx, job, result)
            advance(tx, refresh)
            for duty in self.duties:
                tx.flush()
                try:
                    jobs += duty.plan(tx, running)
                    next_at = min(next_at, duty.next_at(tx))
                except TimerError as error:  # One damaged file must not stop the other duties.
                    tx.messages.append(str(error))
        self._results = []
        self.running = running | {job.key for job in jobs}
        for job in jobs:
            self.workers.start(job)
        self.report(tx.messages)
        return next_at

    def _finish(self, tx: Transaction, job: Job, result: object) -> None:
        if isinstance(result, Exception):
            tx.messages.append(f"{job.key} failed: {result!r}")
            return
        try:
            job.finish(tx, result)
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
            if self.workers.wait(0.1):
                self.step(NOTHING)

    def stop(self) -> None:
        """Kill the running jobs and record that, so that no lease or run is left hanging."""
        self.workers.stop()
        self.duties = []
        if self.running:
            self.step(NOTHING)

"""The store, and the lock under which a transaction runs.

No outside program runs while the lock is held: decide, leave the transaction, run, open another,
and check that the record is still the one that you ran for.
"""

from __future__ import annotations

from timer.core import schedules, timers
from timer.core.durations import NEVER
from timer.core.errors import TimerError
from timer.store import presence
from timer.store.clock import Clock
from timer.store.config import Config
from timer.store.disk import Disk
from timer.store.failures import UNWRITABLE, from_os_error
from timer.store.paths import Paths
from timer.store.transaction import Transaction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from timer.core.documents import StoreFile
    from timer.store.disk import Lock, Stamp

# How much of what has fallen due a transaction records before its own work begins.
# An engine stops short of cron and gated jobs, which its duty for gates admits.
NOTHING, EXPIRIES, ALL_BUT_JOBS, EVERYTHING = range(4)


class Store:
    checks_writes = False  # Tests set it. Otherwise a shape is checked when its file is read.

    def __init__(
        self, env: Mapping[str, str], disk: Disk | None = None, clock: Clock | None = None
    ) -> None:
        self.paths = Paths(env)
        self.disk = disk or Disk()
        self.clock = clock or Clock()
        self.config = Config(self.disk, self.paths.config)
        # Bytes whose shape needs no second check, which spares a process that stays.
        self.known_good: dict[str, bytes] = {}
        self.own_fifo: str | None = None  # A daemon does not nudge itself.

    def write(self, refresh: int = EXPIRIES) -> Session:
        """A transaction that commits when its block ends without an exception."""
        return Session(self, refresh, writes=True)

    def read(self, refresh: int = EVERYTHING) -> Session:
        """A transaction that records what has fallen due where it can, and works where it can't."""
        return Session(self, refresh, writes=False)

    def peek(self, refresh: int = EXPIRIES) -> Session:
        """A transaction that records nothing, and shows what has fallen due in memory."""
        return Session(self, refresh, writes=False, saves=False)

    def stamps(self, *roles: str) -> list[Stamp | None]:
        """A cheap value that differs after any commit to the state, the consumers or `roles`."""
        paths = [self.paths.of(role) for role in ("state", "log", "registry", *roles)]
        return [self.disk.stamp(path) for path in (*paths, self.paths.journal)]

    def roles(self, file: StoreFile) -> list[str]:
        return self.paths.roles(file, self.disk.names)

    def acquire(self, lock: Lock, path: str, *, shared: bool = False) -> None:
        """Wait for a lock, for a bounded time."""
        pause, give_up_at = 0.0005, None
        while not lock.acquire(shared=shared):
            if give_up_at is None:
                give_up_at = self.clock.monotonic() + self.config.last_good()["lock_timeout"]
            elif self.clock.monotonic() > give_up_at:
                raise TimerError(
                    "busy", f"another process has held {path} for too long", "try again"
                )
            self.clock.sleep(pause)
            pause = min(pause * 1.5, 0.005)


def advance(tx: Transaction, refresh: int) -> bool:
    """Apply what has fallen due, and say whether there may have been anything."""
    changed = refresh >= EXPIRIES and timers.expire_due(tx)
    if refresh < ALL_BUT_JOBS:
        return changed
    live = tx.state["series"]
    if tx.store.config.mentions("jobs") or any("declared_in" in found for found in live):
        from timer.store import config_jobs

        changed |= config_jobs.sync(tx)
    if any(schedules.due_at(tx, found) <= tx.now for found in live):
        from timer.core.schedules import firing

        firing.advance(tx)
        if refresh == EVERYTHING:
            firing.admit_jobs(tx)
        return True
    return changed


def next_due(tx: Transaction) -> float:
    """When a refresh next has something to record. What this one had to leave waits a second."""
    times = [timer["due_at"] for timer in tx.state["timers"] if timer["status"] == "active"]
    for found in tx.state["series"]:
        due = schedules.due_at(tx, found)
        if due > tx.now or not (schedules.is_job(found) or tx.unsaved):
            times.append(due)
        elif not schedules.is_switched_off(tx, found):
            times.append(tx.now + 1)
    return min(times, default=NEVER)


class Session:
    """Holds the lock for the length of a `with` block, and hands out its transaction."""

    def __init__(self, store: Store, refresh: int, *, writes: bool, saves: bool = True) -> None:
        self._store = store
        self._refresh = refresh
        self._writes = writes
        self._saves = saves
        self._locks: list[Lock] = []
        self._unlocked: OSError | None = None
        self._committed = False

    def __enter__(self) -> Transaction:
        try:
            self._tx = self._begin()
            if advance(self._tx, self._refresh):
                self._save_what_fell_due()
        except BaseException as error:
            self._end(error)
            raise
        return self._tx

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if error is None and self._writes:
                self._commit()
            if error is None and self._committed and self._tx.wants_tidying:
                from timer.store import compaction

                compaction.tidy(self._store)
        except BaseException as failure:
            self._end(failure)
            raise
        self._end(error)

    def _begin(self) -> Transaction:
        store, paths = self._store, self._store.paths
        self._lock_log()
        tx = Transaction(store, self._unlocked)
        if tx.migrating and self._saves:
            # 0.8.0 takes its locks in this order, so start again to take them the same way.
            self._unlock()
            for path in (paths.state, paths.registry_lock):
                if path != paths.lock and (lock := store.disk.open_lock(path)):
                    self._hold(lock, path)
            self._lock_log()
            tx = Transaction(store, self._unlocked)
        return tx

    def _lock_log(self) -> None:
        disk, paths = self._store.disk, self._store.paths
        lock = disk.open_lock(paths.lock)
        if lock is None:
            try:
                if not self._writes and not (self._saves and self._has_data()):
                    raise FileNotFoundError  # Looking at an empty store must not create one.
                disk.make_folder(paths.log_folder)
                lock = disk.open_lock(paths.lock, create=True)
            except OSError as error:
                self._unlocked = error  # Reading can go on; a commit will report it.
        if lock is not None:
            self._hold(lock, paths.lock)

    def _has_data(self) -> bool:
        return any(self._store.stamps()) or self._store.config.mentions("jobs")

    def _hold(self, lock: Lock, path: str) -> None:
        self._locks.append(lock)
        self._store.acquire(lock, path)

    def _save_what_fell_due(self) -> None:
        """Commit it now, so that it stands even if the command that noticed it fails."""
        if self._writes:
            self._commit()
            return
        if self._saves:
            try:
                self._commit()
                return
            except (OSError, TimerError) as error:
                if isinstance(error, TimerError) and error.code not in ("busy", *UNWRITABLE):
                    raise
            self._tx = Transaction(self._store, self._unlocked)
            advance(self._tx, self._refresh)
        self._tx.unsaved = True
        for event in self._tx.events:
            del event["event_id"]  # Whoever does record it will choose another.

    def _commit(self) -> None:
        self._committed |= self._tx.commit()

    def _unlock(self) -> None:
        while self._locks:
            self._locks.pop().close()

    def _end(self, error: BaseException | None) -> None:
        self._unlock()
        if self._committed:
            presence.nudge(self._store)
        if isinstance(error, OSError):
            raise from_os_error(error, self._store.paths.state_folder) from error

"""Holding the store's lock for the length of a `with` block, around one transaction.

No outside program runs while the lock is held: decide, leave the transaction, run, open another,
and check that the record is still the one that you ran for.
"""

from __future__ import annotations

from timer.core.errors import TimerError
from timer.core.generic import Generic
from timer.store import presence
from timer.store.failures import UNWRITABLE, from_os_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Literal, TypeVar

    from timer.store.disk import Lock
    from timer.store.locks import HeldLock
    from timer.store.store import Store
    from timer.store.transaction import Transaction

    # `write` commits when the block ends without an exception. `read` commits only the refresh,
    # and shows it in memory where the disk refuses. `peek` writes nothing at all.
    Mode = Literal["write", "read", "peek"]
    Tx = TypeVar("Tx", bound=Transaction)
else:
    Tx = None


class Session(Generic[Tx]):
    """`refresh` runs first, and says whether it may have changed anything."""

    def __init__(
        self, store: Store, kind: type[Tx], mode: Mode, refresh: Callable[[Tx], bool] | None
    ) -> None:
        self._store = store
        self._kind = kind
        self._mode = mode
        self._refresh = refresh
        self._locks: list[HeldLock] = []
        self._unlocked: OSError | None = None
        self._committed = False
        self._callbacks: dict[tuple[Callable[..., None], tuple[object, ...]], None] = {}

    def __enter__(self) -> Tx:
        try:
            self._begin()
            if self._refresh and self._refresh(self._tx):
                self._save_refresh(self._refresh)
        except BaseException as error:
            self._end(error)
            raise
        return self._tx

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if error is None and self._mode == "write":
                self._commit()
            if error is None and self._mode != "peek":
                self._accept_edits()
        except BaseException as failure:
            self._end(failure)
            raise
        self._end(error)

    def restart(self) -> Tx:
        """Drop the transaction for a new one, without letting go of the lock."""
        self._tx = self._kind(self._store, self._unlocked)
        self._tx.callbacks = self._callbacks
        return self._tx

    def _begin(self) -> None:
        self._lock()
        earlier = self.restart().earlier_locks()
        if earlier and self._mode != "peek":
            self._unlock()
            for path in earlier:
                if lock := self._store.disk.open_lock(path):
                    self._hold(lock, path)
            self._lock()
            self.restart()

    def _lock(self) -> None:
        disk, paths = self._store.disk, self._store.paths
        lock = disk.open_lock(paths.lock)
        if lock is None:
            try:
                lock = self._create_lock()
            except OSError as error:
                self._unlocked = error  # Reading can go on; a commit will report it.
        if lock is not None:
            self._hold(lock, paths.lock)

    def _create_lock(self) -> Lock:
        store = self._store
        if self._mode == "peek" or (self._mode == "read" and not self._kind.is_needed(store)):
            raise FileNotFoundError("looking does not create a store")
        store.disk.make_folder(store.paths.log_folder)
        return store.disk.create_lock(store.paths.lock)

    def _hold(self, lock: Lock, path: str) -> None:
        self._locks.append(self._store.hold(lock, path))

    def _save_refresh(self, refresh: Callable[[Tx], bool]) -> None:
        """Commit it now, so that it stands even if the command that noticed it fails."""
        if self._mode == "write":
            self._commit()
            return
        if self._mode == "read":
            try:
                self._commit()
                return
            except (OSError, TimerError) as error:
                if isinstance(error, TimerError) and error.code not in ("busy", *UNWRITABLE):
                    raise
            refresh(self.restart())
        self._tx.leave_unsaved()

    def _commit(self) -> None:
        self._committed |= self._tx.commit()

    def _accept_edits(self) -> None:
        try:
            self._tx.files.accept_edits()
        except OSError:  # Reads work on a disk that refuses. The next command tries again.
            pass

    def _run_callbacks(self) -> None:
        for callback, arguments in list(self._callbacks):
            try:
                callback(self._kind(self._store), *arguments)
            except (OSError, TimerError):
                pass

    def _unlock(self) -> None:
        while self._locks:
            self._locks.pop().close()

    def _end(self, error: BaseException | None) -> None:
        try:
            if self._mode != "peek" and not self._unlocked:
                self._run_callbacks()
                self._store.config.keep_copy()
        finally:
            self._unlock()
        if self._committed:
            presence.nudge(self._store)
        if isinstance(error, OSError):
            raise from_os_error(error, self._store.paths.state_folder) from error

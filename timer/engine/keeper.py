"""A keeper: the detached process that makes the attempts of one run, and records their endings.

It needs neither the daemon nor the terminal. If it cannot tell the store of an ending, the note
in its file does, to whoever next looks.
"""

from __future__ import annotations

import gc
import os
import signal
import sys

from timer.core import actions
from timer.core.actions import attempts
from timer.core.errors import TimerError
from timer.engine.attempt import RunAttempt
from timer.engine.runs import reap
from timer.store import keepers, presence
from timer.store.locks import Patience
from timer.store.session import Session
from timer.store.store import Store
from timer.store.world import StoreWorld
from timer.system.process import Runner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from timer.core.command_records import Ending
    from timer.store.disk import Lock

_PASSING = ("busy", "io_error", "read_only", "corrupt_state")
_RETRY_SECONDS = 2.0
_SECONDS_PER_PLACE, _LONGEST_WAIT_SECONDS = 0.05, 1.0
_HELD_SECONDS = 5.0  # A hold may last for hours.
# A cancel removes the keeper's file. This is for one that was killed before it could.
_CHECK_EVERY_SECONDS = 30


def main() -> None:
    """Its arguments are a run's id and the store's paths. Its variables are for the child."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(nothing, standard)
    __import__("timer_supervisor.folder")  # By the child's first output, an upgrade may have come.
    gc.freeze()
    run_id, *paths = sys.argv[1:]
    names = ("TIMER_STATE", "TIMER_EVENTS", "TIMER_CONSUMERS", "TIMER_CONFIG")
    runner = Runner()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, lambda *_: runner.stop())
    Keeper(Store(dict(zip(names, paths, strict=True))), os.environ, runner, run_id).keep()


class Keeper:
    def __init__(self, store: Store, env: Mapping[str, str], runner: Runner, run_id: str) -> None:
        self._store = store
        self._env = env
        self._runner = runner
        self._run_id = run_id
        self._path = keepers.path_of(store, run_id)
        self._lock: Lock | None = None
        self._attempt: RunAttempt | None = None
        self._wait_seconds: float | None = 0  # None once there is nothing to wait for.
        self._running: list[str] = []
        self._checked_at = store.clock.monotonic()
        self._version = _version()
        store.patience = Patience(goes_on=lambda: not runner.stopped)

    def keep(self) -> None:
        try:
            while attempt := self._await_turn():
                assert self._lock
                self._forget_documents()
                ending = attempt.run(self._runner, self._lock.fileno(), self._goes_on)
                if not self._record(attempt, ending):
                    break
                attempt.log.make_room(self._running)
        finally:
            if self._lock:
                self._lock.close()
            presence.nudge(self._store)

    def _forget_documents(self) -> None:
        """They may be large, and the child may run for hours."""
        self._store.kept.clear()
        gc.collect()

    def _transact(self, change: Callable[[StoreWorld], None]) -> bool:
        """Commit the change, however long the store is in trouble. Says whether it did."""
        while self._version == _version():  # After an upgrade, the new version must take over.
            try:
                with Session(self._store, StoreWorld, "write", None) as tx:
                    change(tx)
                return True
            except TimerError as error:
                if error.code not in _PASSING or self._runner.stopped:
                    break
            self._store.clock.sleep(_RETRY_SECONDS)
        return False

    def _await_turn(self) -> RunAttempt | None:
        while self._wait_seconds is not None and not self._runner.stopped:
            if not self._transact(self._try_to_start):
                break
            if attempt := self._attempt:
                self._attempt = None
                return attempt
            if self._wait_seconds:
                self._store.clock.sleep(self._wait_seconds)
        return None

    def _try_to_start(self, tx: StoreWorld) -> None:
        """Leaves `_attempt` if it is time, and else `_wait_seconds`."""
        earlier, self._attempt, self._wait_seconds = self._attempt, None, None
        record = attempts.find(tx, self._run_id)
        if record is None:
            return
        if "started_at" in record["execution"]:
            # Its start was committed after all, though that seemed to fail.
            self._attempt = earlier
            self._wait_seconds = 0 if earlier else None
            return
        self._lock = self._lock or keepers.attend(tx, self._run_id)
        if self._lock is None:
            return
        if not attempts.is_ready(tx, record):
            left = record["execution"]["not_before"] - tx.now
            longest = _HELD_SECONDS if "held_for" in record["execution"] else _LONGEST_WAIT_SECONDS
            self._wait_seconds = left if 0 < left < longest else longest
        elif short := attempts.places_short(tx, record, lambda e: keepers.is_attended(tx, e)):
            self._wait_seconds = min(short * _SECONDS_PER_PLACE, _LONGEST_WAIT_SECONDS)
            reap(tx)
        elif attempt := RunAttempt.prepared(tx, self._env, record):
            attempts.start(tx, record)
            self._attempt, self._wait_seconds = attempt, 0

    def _goes_on(self) -> bool:
        store = self._store
        try:
            if store.disk.stamp(self._path) is None:
                return False
            is_time = store.clock.monotonic() - self._checked_at >= _CHECK_EVERY_SECONDS
            if is_time and self._version == _version():
                self._checked_at = store.clock.monotonic()
                return self._is_still_wanted()
        except Exception:  # A store in trouble, or half an upgrade, must not cost the work.
            pass
        return True

    def _is_still_wanted(self) -> bool:
        store, patience = self._store, self._store.patience
        store.patience = Patience(seconds=0)  # The child's output must not be kept waiting.
        try:
            with Session(store, StoreWorld, "peek", None) as tx:
                return attempts.find(tx, self._run_id) is not None
        finally:
            store.patience = patience
            self._forget_documents()

    def _record(self, attempt: RunAttempt, ending: Ending) -> bool:
        def change(tx: StoreWorld) -> None:
            self._running = [r["execution"]["run_id"] for r in actions.executing(tx.state)]
            record = attempts.find(tx, self._run_id)
            if record and "started_at" in record["execution"]:
                attempts.finish(tx, record, ending)
                if "is_limited" in record.get("execution", ()):
                    attempt.restore_approval(tx)
            if attempts.find(tx, self._run_id) is None:
                self._wait_seconds = None
                tx.dismiss_keepers()

        is_noted, is_committed = self._leave_note(ending), False
        try:
            is_committed = self._transact(change)
        finally:  # An upgrade stops the commit, or breaks its imports. Then only the note can tell.
            while not (is_noted or is_committed or self._runner.stopped) and self._goes_on():
                if not (is_noted := self._leave_note(ending)):
                    self._store.clock.sleep(_RETRY_SECONDS)
        return is_committed

    def _leave_note(self, ending: Ending) -> bool:
        try:
            keepers.leave_note(self._store, self._run_id, ending)
        except OSError:
            return False
        return True


def _version() -> object:
    try:
        found = os.stat(__file__)
    except OSError:
        return None
    return found.st_mtime_ns, found.st_ino

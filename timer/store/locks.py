"""Taking a lock: in turn, for a bounded time, and so that Ctrl-Z never stops us holding it.

`flock` can wait in turn, but not for a bounded time. So those who wait poll, and each pins a queue
file from the time of its arrival on. It is the turn of the one that nobody has pinned before.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would slow every command's start.
import os
import time
from _thread import get_ident

from timer.core.errors import TimerError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    from timer.store.clock import Clock
    from timer.store.config import Config
    from timer.store.disk import Disk, Lock

    class Surroundings(Protocol):
        disk: Disk
        clock: Clock
        config: Config
        patience: Patience


_SHORTEST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.0005, 0.005
# Whoever is first may have been stopped, so the others try out of turn this often.
_OUT_OF_TURN_SECONDS = 0.5


class _CtrlZ:
    """Puts off a request to stop until no thread holds a lock or a place in a queue."""

    def __init__(self) -> None:
        self.is_wanted = self._is_stopping = False
        self.holders: list[int] = []

    def on_signal(self, number: int, frame: object) -> None:
        self.is_wanted |= number == _signal.SIGTSTP
        if self.is_wanted and not self.holders and not self._is_stopping:
            self._is_stopping = True
            handler = _signal.signal(_signal.SIGTSTP, _signal.SIG_DFL)
            _signal.raise_signal(_signal.SIGTSTP)
            self.is_wanted = self._is_stopping = False
            _signal.signal(_signal.SIGTSTP, handler)

    def hold_off(self, thread: int) -> None:
        self.holders.append(thread)
        while self.waits_for(thread):
            self.allow(thread)
            time.sleep(_LONGEST_POLL_SECONDS)
            self.holders.append(thread)

    def waits_for(self, thread: int) -> bool:
        """Whether this thread should step back. One that holds another lock must go on."""
        return self.is_wanted and self.holders.count(thread) == 1

    def allow(self, thread: int) -> None:
        self.holders.remove(thread)
        if self.is_wanted and not self.holders:
            os.kill(os.getpid(), _signal.SIGURG)  # Only the main thread's handler can stop us.


_ctrl_z = _CtrlZ()


def defer_ctrl_z() -> None:
    """For a process of Timer's own to call once. A library must leave signals alone."""
    if _signal.getsignal(_signal.SIGTSTP) == _signal.SIG_DFL:
        _signal.signal(_signal.SIGURG, _ctrl_z.on_signal)
        _signal.signal(_signal.SIGTSTP, _ctrl_z.on_signal)


class Patience:
    """How long to wait for a lock: `seconds` or else `lock_timeout`, and then while `goes_on`."""

    def __init__(
        self,
        seconds: float | None = None,
        goes_on: Callable[[], bool] = lambda: False,
        say: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.seconds = seconds
        self.goes_on = goes_on
        self.say = say


class HeldLock:
    """Takes an open lock, or closes it and raises `busy`. `queue` is its queue file, if any."""

    def __init__(
        self, store: Surroundings, lock: Lock, path: str, queue: str | None = None
    ) -> None:
        self._store = store
        self._lock = lock
        self._path = path
        self._queue = queue
        self._thread = get_ident()
        _ctrl_z.hold_off(self._thread)
        try:
            if not (self._is_nobody_waiting() and lock.acquire()):
                while not self._wait():
                    _ctrl_z.allow(self._thread)
                    _ctrl_z.hold_off(self._thread)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._lock.close()
        _ctrl_z.allow(self._thread)

    def _open_queue(self, *, create: bool) -> Lock | None:
        if self._queue is None:
            return None
        try:
            return self._store.disk.open_lock(self._queue, create=create, writable=True)
        except OSError:  # As in a sandbox, whose commands have to take their chance.
            return None

    def _ticket(self) -> int:
        return int(self._store.clock.monotonic() * 1e6) + 1

    def _is_nobody_waiting(self) -> bool:
        if (queue := self._open_queue(create=False)) is None:
            return True
        try:
            return not queue.is_pinned_before(self._ticket())
        finally:
            queue.close()

    def _wait(self) -> bool:
        """Returns False if it has left the queue to let Ctrl-Z through."""
        clock, patience = self._store.clock, self._store.patience
        seconds = patience.seconds
        if seconds is None:
            seconds = self._store.config.last_good()["lock_timeout"]
        tried_at = began_at = clock.monotonic()
        ticket, pause, was_first, is_overdue = self._ticket(), _SHORTEST_POLL_SECONDS, False, False
        queue = self._open_queue(create=True)
        try:
            while not _ctrl_z.waits_for(self._thread):
                now, is_first = clock.monotonic(), queue is None or queue.is_first(ticket)
                has_timed_out = now - began_at > seconds
                if is_first or has_timed_out or now - tried_at > _OUT_OF_TURN_SECONDS:
                    if self._lock.acquire():
                        return True
                    tried_at = now
                if has_timed_out and not patience.goes_on():
                    raise self._busy()
                if has_timed_out and not is_overdue:
                    patience.say(f"timer: still waiting: {self._busy().message}")
                is_next = is_first and not was_first
                pause = (
                    _SHORTEST_POLL_SECONDS if is_next else min(1.5 * pause, _LONGEST_POLL_SECONDS)
                )
                was_first, is_overdue = is_first, has_timed_out
                clock.sleep(pause)
            return False
        finally:
            if queue:
                queue.close()

    def _busy(self) -> TimerError:
        from timer.store import lock_holders

        return lock_holders.busy(self._path)

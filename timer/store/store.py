"""The store: its paths, disk, clock and config, and waiting for its locks."""

from __future__ import annotations

from timer.core.errors import TimerError
from timer.store.clock import Clock
from timer.store.config import Config
from timer.store.disk import Disk
from timer.store.paths import Paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from timer.core.documents import StoreFile
    from timer.store.disk import Lock, Stamp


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

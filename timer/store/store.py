"""The store: its paths, disk, clock and config, and waiting for its locks."""

from __future__ import annotations

from timer.store.clock import Clock
from timer.store.config import Config
from timer.store.disk import Disk
from timer.store.locks import HeldLock, Patience
from timer.store.paths import PATCHES, Paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from timer.core.documents import StoreFile
    from timer.store.disk import Lock, Stamp
    from timer.store.open_documents import OpenDocument


class Store:
    checks_writes = False  # Tests set it. Otherwise a shape is checked when its file is read.

    def __init__(
        self, env: Mapping[str, str], disk: Disk | None = None, clock: Clock | None = None
    ) -> None:
        self.paths = Paths(env)
        self.disk = disk or Disk()
        self.clock = clock or Clock()
        self.config = Config(self.disk, self.clock, self.paths.config)
        self.kept: dict[str, OpenDocument] = {}  # By role, for this process's next transaction.
        # Whether a service manager would start this release in the place of a daemon that exits.
        self.is_restarted_as_ours: Callable[[Any], bool] = lambda card: False
        self.patience = Patience()
        self.own_fifo: str | None = None  # A daemon does not nudge itself.

    def stamps(self, *roles: str) -> list[Stamp | None]:
        """A cheap value that differs after a commit to the main files or to `roles`."""
        documents = [self.paths.of(role) for role in ("state", "registry", *roles)]
        paths = (self.paths.log, self.paths.journal, *documents, *(d + PATCHES for d in documents))
        return [self.disk.stamp(path) for path in paths]

    def roles(self, file: StoreFile) -> list[str]:
        return self.paths.roles(file, self.disk.names)

    def hold(self, lock: Lock, path: str) -> HeldLock:
        """Wait for an open lock. Those who want the store's own are served in turn."""
        return HeldLock(self, lock, path, f"{path}.queue" if path == self.paths.lock else None)

"""Telling a setting that `timer connect` made from the same one of the user's, which stays."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from timer.store import user_files

if TYPE_CHECKING:
    from collections.abc import Callable

    from timer.system.connection.servers import Connection


class Receipt:
    """A file in the host's folder, which is there for as long as the setting is Timer's."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._disk = connection.store.disk
        self._path = os.path.join(connection.folder, f".timer-{name}")
        self.exists = self._disk.stamp(self._path) is not None

    def around(self, change: Callable[[], None], *, is_ours: bool) -> Callable[[], None]:
        """It is written first and removed last, so a setting of ours is never without it."""

        def apply() -> None:
            if is_ours and not self.exists:
                note = b"`timer connect` made this setting, and may take it back.\n"
                user_files.write(self._disk, self._path, note)
            change()
            if self.exists and not is_ours:
                self._disk.remove(self._path)

        return apply

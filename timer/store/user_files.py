"""Changing a file in the config folder, which belongs to the user and not to the store."""

from __future__ import annotations

import os

from timer.store.disk import replace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from timer.store.store import Store


def update(store: Store, path: str, change: Callable[[], bytes]) -> None:
    """Replace the file with what `change` makes of it, with other writers held off meanwhile."""
    disk = store.disk
    disk.make_folder(os.path.dirname(store.paths.config))
    lock_path = os.path.join(os.path.dirname(store.paths.config), ".timer-config.lock")
    lock = disk.open_lock(lock_path, create=True)
    assert lock is not None
    try:
        store.acquire(lock, lock_path)
        target = disk.resolve(path)  # It may be a link into the user's dotfiles.
        replace(disk, target, change())
        disk.sync(os.path.dirname(target))
    finally:
        lock.close()

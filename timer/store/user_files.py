"""Changing a file that belongs to the user and not to the store, such as the config file."""

from __future__ import annotations

import os

from timer.store.disk import replace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from timer.store.disk import Disk
    from timer.store.store import Store


def write(disk: Disk, path: str, data: bytes) -> None:
    """Replace the file whole and durably, making its folder if need be."""
    target = disk.resolve(path)  # It may be a link into the user's dotfiles.
    disk.make_folder(os.path.dirname(target))
    replace(disk, target, data)
    disk.sync(os.path.dirname(target))


def update(store: Store, path: str, change: Callable[[], bytes]) -> None:
    """Replace the file with what `change` makes of it, with other writers held off meanwhile."""
    disk = store.disk
    store.config.keep_copy()  # Once its folder has changed, a deleted file seems mid-save.
    disk.make_folder(os.path.dirname(store.paths.config))
    lock_path = os.path.join(os.path.dirname(store.paths.config), ".timer-config.lock")
    held = store.hold(disk.create_lock(lock_path), lock_path)
    try:
        write(disk, path, change())
    finally:
        held.close()

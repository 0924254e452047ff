"""Leaving format 1 while processes of Timer 0.9.0 may still be running.

They know neither the journal nor patches, so they are shut out before the first commit: they
refuse a state file or a registry of a newer format, and read the state file in every transaction.
"""

from __future__ import annotations

import os

from timer.core.documents import REGISTRY, STATE
from timer.core.errors import TimerError
from timer.store import formats, lines, presence
from timer.store.disk import replace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.store.store import Store


def old_daemons(store: Store) -> list[str]:
    """The cards of 0.9.0's daemons. Raises `busy` for one that nothing would start again."""
    found = presence.cards_by_path(store)
    old = {path: card for path, card in found.items() if "format_version" not in card}
    for card in old.values():
        if not store.is_restarted_as_ours(card):
            raise TimerError(
                "busy",
                f"a Timer 0.9.0 daemon is still running on {store.paths.log_folder}"
                f" (pid {card.get('pid')}), and could not read what this release writes",
                "restart that process, or run `timer setup` if it is the service",
            )
    return list(old)


def leave(store: Store) -> None:
    """No step here changes what the store holds, so a crash may come between any two."""
    disk, paths = store.disk, store.paths
    cards = old_daemons(store)
    # On a newer format the daemon would only wait. Without its FIFO it exits, and is restarted.
    for card in cards:
        disk.remove(card.removesuffix(".card") + ".fifo")
    was_here = bool(cards or disk.stamp(paths.journal_1))
    for document in (REGISTRY, STATE):
        path = paths.of(document.role)
        raw = disk.read(path) or b""
        found = lines.parse(raw) or {}
        if found.get("format_version") == 1 or (was_here and not raw):
            disk.make_folder(os.path.dirname(path))
            value = (found or formats.new(document)) | {"format_version": formats.VERSION}
            replace(disk, path, lines.encode(value))
            disk.sync(os.path.dirname(path))

"""Mending a pending commit that cannot be rolled forward, so that it can."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.core.errors import TimerError
from timer.store import formats, journal, lines
from timer.store.disk import replace
from timer.store.files import Files
from timer.store.journal import APPEND, Change
from timer.store.repair.salvage import Damage

if TYPE_CHECKING:
    from timer.store.store import Store


def mend(store: Store, *, dry_run: bool) -> list[Damage]:
    disk, paths = store.disk, store.paths
    found = []
    for path in (f"{paths.journal}-{paths.state_tag}", paths.journal):
        try:
            Files(disk, paths).recover()
            break
        except TimerError as error:
            raw = disk.read(path)
            if not raw:
                continue
            damage = Damage(path, raw, error.message)
        found.append(damage)
        mended = _mended(store, damage)
        if dry_run:
            break
        damage.set_aside(store)
        # One rename: at no moment is a half-applied commit without its journal.
        if mended:
            replace(disk, path, mended)
        else:
            disk.remove(path)
        disk.sync(paths.log_folder)
    return found


def _mended(store: Store, damage: Damage) -> bytes | None:
    """The same commit, adding to each file where it ends now. None if it makes no sense."""
    header = lines.parse(damage.raw[10:].partition(b"\n")[0]) or {}
    if isinstance(header.get("format_version"), int) and header["format_version"] > 1:
        formats.parse(damage.path, lines.encode(header))  # Refuses a later release's.
    files = Files(store.disk, store.paths)
    try:
        decoded = journal.decode(damage.raw)
        if decoded is None:
            raise ValueError("it is torn")
        state_tag, changes = decoded
        sizes = {role: files.size(role) for role in changes}
    except (ValueError, TimerError):
        damage.missed(
            "commit", "the one that it held", "it cannot be understood; none of it is done"
        )
        return None
    for role, change in changes.items():
        if change.action == APPEND and sizes[role] < change.offset:
            files.append(role, bytes(change.data).lstrip(b"\n"))
            changes[role] = Change(APPEND, files.changes[role].data, sizes[role])
            missing = change.offset - sizes[role]
            damage.missed("lines", files.path(role), f"its last {missing} bytes were cut off")
    damage.got("commit", "the one that it held")
    return journal.encode(state_tag, changes)

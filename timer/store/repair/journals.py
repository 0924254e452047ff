"""Mending a journal that cannot be replayed, so that it can."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from timer.core.documents import FILES
from timer.core.errors import TimerError
from timer.store import formats, lines
from timer.store.disk import replace
from timer.store.files import Files
from timer.store.journal import APPEND, EDIT, Change, Commit
from timer.store.journal_files import JournalFile, edited
from timer.store.paths import PATCHES
from timer.store.repair.salvage import Damage

if TYPE_CHECKING:
    from timer.store.store import Store


def mend(store: Store, *, dry_run: bool) -> list[Damage]:
    disk, paths = store.disk, store.paths
    found = []
    for file in (JournalFile(paths, path) for path in paths.journals):
        try:
            Files(disk, paths).recover([file.path])
            continue
        except TimerError as error:
            damage = Damage(file.path, disk.read(file.path) or b"", error.message)
        found.append(damage)
        commits = _mended(store, file, damage)
        if dry_run:
            break
        damage.set_aside(store)
        # One rename: at no moment is a half-applied commit without its journal.
        if commits:
            replace(disk, file.path, file.encode(commits))
        else:
            _sync_every_file(store)
            disk.remove(file.path)
        disk.sync(paths.log_folder)
        Files(disk, paths).recover([file.path])
    return found


def _sync_every_file(store: Store) -> None:
    """With no journal, what the files show is all that there is."""
    roles = [role for file in FILES.values() for role in store.roles(file)]
    paths = [
        path for role in roles for path in (store.paths.of(role), store.paths.of(role) + PATCHES)
    ]
    found = [path for path in paths if store.disk.stamp(path)]
    for path in (*found, *sorted(set(map(os.path.dirname, found)))):
        store.disk.sync(path)


def _mended(store: Store, file: JournalFile, damage: Damage) -> list[Commit]:
    """The same commits, adding to each file where it ends now. Empty if they make no sense."""
    header = lines.parse(damage.raw[1:].partition(b"\n")[2].partition(b"\n")[0]) or {}
    if isinstance(header.get("format_version"), int) and header["format_version"] > 1:
        formats.parse(damage.path, lines.encode(header))  # Refuses a later release's.
    files = Files(store.disk, store.paths)
    ends: dict[str, int] = {}  # Of each file, once the commits so far have been replayed.
    versions: dict[str, Change] = {}
    try:
        commits = file.decode(damage.raw)
        for commit in commits:
            for role, change in commit.split(store.paths.state_tag)[0].changes.items():
                end = ends.get(role, files.size(role))
                if change.action == EDIT:
                    change = edited(versions.get(role), change)
                if change.action != APPEND:
                    ends[role], versions[role] = change.end, change
                elif change.offset <= end:
                    ends[role] = max(end, change.end)
                elif not commit.was_applied:
                    cause = f"its last {change.offset - end} bytes were cut off"
                    damage.missed("lines", files.path(role), cause)
                    gap = b"\n" if end and files.read(role, end - 1, 1) != b"\n" else b""
                    commit.changes[role] = Change(APPEND, gap + change.data.lstrip(b"\n"), end)
    except (ValueError, TimerError):
        cause = "it cannot be understood; what the other files do not show is not done"
        damage.missed("commit", "the last that it held", cause)
        return []
    damage.got("commit", "the last that it held")
    return commits

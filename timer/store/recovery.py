"""The two ends of a journal's commits: replaying them, and retiring them at a checkpoint.

Since the last checkpoint a file may have lost any of its unsynced writes. It may also have been
changed on purpose, by a person or by another program, and a replay must not undo that.
"""

from __future__ import annotations

import os
from collections import Counter

from timer.store import journal, lines
from timer.store.disk import replace
from timer.store.failures import damaged
from timer.store.journal import ADOPT, APPEND, EDIT, REMOVE, REPLACE, Change
from timer.store.journal_files import JournalFile, edited
from timer.store.paths import PATCHES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.store.disk import Disk
    from timer.store.journal import Commit
    from timer.store.paths import Paths

# Lines that another program added, and a crash took, become blank ones so that offsets hold.
_LARGEST_LOSS_BYTES = 1 << 20


def retire(disk: Disk, paths: Paths, journal_path: str) -> None:
    """Sync what a journal's commits wrote, so that it can be emptied.

    The paths of another state file are not known here, so its part is parked for it.
    """
    file = JournalFile(paths, journal_path)
    written: set[str] = set()
    theirs: dict[str, list[Commit]] = {}
    for commit in file.decode(disk.read(journal_path) or b""):
        ours, rest = commit.split(paths.state_tag)
        written.update(map(paths.of, ours.changes))
        if rest.changes:
            theirs.setdefault(commit.home, []).append(rest)
    for path in sorted(written):
        if disk.stamp(path):
            disk.sync(path, flush=False)
    for home, commits in theirs.items():
        # Its owner replays a parked file before it commits, so none is ever displaced.
        replace(disk, parked := f"{file.main}-{home}", file.encode(commits))
        written.add(parked)
    for folder in sorted(set(map(os.path.dirname, written))):
        disk.sync(folder)


class JournalReplay:
    """Works out what to write so that the files show a journal's commits. It writes nothing.

    First the commits are summed up into `changes`, one for each file, on top of the `earlier` ones
    that could not be applied. Then each is adjusted to what others have done to its file:

        a document has been edited            the edit stands; if it is not JSON, it is set aside
        lines have been added to a file       they are kept, after ours
        an edit has moved our lines           they are not written again
    """

    def __init__(
        self, disk: Disk, paths: Paths, journal_path: str, earlier: dict[str, Change]
    ) -> None:
        self._disk = disk
        self._paths = paths
        self.changes = dict(earlier)
        self.to_set_aside: dict[str, bytes] = {}  # By path.
        try:
            whole = JournalFile(paths, journal_path).decode(disk.read(journal_path) or b"")
            commits = [commit.split(paths.state_tag)[0] for commit in whole]
            for commit in commits:
                for role, change in commit.changes.items():
                    self._add(role, change, was_applied=commit.was_applied)
        except ValueError as error:
            raise damaged(journal_path, error) from None
        for role, change in list(self.changes.items()):
            if change.action == APPEND:
                if role not in earlier and self._has_moved_lines(role, change, commits):
                    del self.changes[role]
                else:
                    self._keep_others_lines(role, change)
            elif change.displaces:
                self._keep_edit(role, change)

    def _add(self, role: str, change: Change, *, was_applied: bool) -> None:
        self._paths.of(role)  # Raises if it is not one of the store's files.
        before = self.changes.get(role)
        if change.action == EDIT:
            change = edited(before, change)
        if change.action == APPEND:
            self._add_lines(role, change, was_applied=was_applied)
        else:
            self.changes[role] = whole = Change(change.action, bytearray(change.data))
            whole.displaces = [*(before.displaces if before else ()), *change.displaces]

    def _add_lines(self, role: str, change: Change, *, was_applied: bool) -> None:
        """Extend the file's one change so that it also has these lines, at their offset."""
        path, owed = self._paths.of(role), self.changes.get(role)
        size = (self._disk.stamp(path) or (0,))[0]
        # The newline before them is written again too, as it may have been another program's.
        newline = b"\n" if change.offset and not change.data.startswith(b"\n") else b""
        start = change.offset - len(newline)
        if owed is None or owed.action == ADOPT or start < owed.offset:
            owed = Change(APPEND, bytearray(), min(start, size))
        elif owed.action == REMOVE:
            owed = Change(REPLACE, bytearray())
        if change.offset - max(size, owed.end) > _LARGEST_LOSS_BYTES:
            if was_applied:
                return  # The file has been cut short since, and not by a crash.
            raise ValueError(f"it adds to {path} beyond that file's end")
        assert isinstance(owed.data, bytearray)
        if (gap := start - owed.end) > 0:  # Another program wrote between two of our commits.
            owed.data += (self._disk.read(path, owed.end, gap) or b"").ljust(gap, b"\n")
        owed.data[start - owed.offset :] = newline + change.data
        self.changes[role] = owed

    def _has_moved_lines(self, role: str, change: Change, commits: list[Commit]) -> bool:
        """Whether all our lines are there, but elsewhere. Writing them again would garble some."""
        start = max(0, change.offset - _LARGEST_LOSS_BYTES)
        found = self._disk.read(self._paths.of(role), start) or b""
        # Lines can repeat, so finding them all says nothing of a file that a crash may have cut.
        may_be_torn = b"\0" in found or change.data.startswith(found[change.offset - start :])
        if may_be_torn or role.endswith(PATCHES):
            return False
        added = b"".join(commit.changes[role].data for commit in commits if role in commit.changes)
        return Counter(filter(None, added.split(b"\n"))) <= Counter(found.split(b"\n")[:-1])

    def _keep_others_lines(self, role: str, change: Change) -> None:
        found = self._disk.read(self._paths.of(role), change.offset)
        ours = set(bytes(change.data).split(b"\n"))
        *whole, _ = (found or b"").split(b"\n")
        others = (line for line in whole if line not in ours and lines.parse(line) is not None)
        change.data += b"".join(line + b"\n" for line in others)

    def _keep_edit(self, role: str, change: Change) -> None:
        """A crash leaves a version that the journal knows, or a torn one. All else is an edit."""
        path = self._paths.of(role)
        found = self._disk.read(path) or b""
        fingerprint = journal.fingerprint(found)
        is_torn = b"\0" in found or change.data.startswith(found)
        if is_torn or fingerprint in change.displaces:
            return
        if lines.parse(found) is not None:
            del self.changes[role]
        else:
            self.to_set_aside[f"{path}.damaged-{fingerprint:08x}"] = found

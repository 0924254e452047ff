"""Working out what a journal's commits come to, given the files as they are now.

Since the last checkpoint a file may have lost any of its unsynced writes. It may also have been
changed on purpose, by a person or by another program, and a replay must not undo that.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.store import journal, lines
from timer.store.failures import damaged
from timer.store.journal import ADOPT, APPEND, EDIT, REMOVE, REPLACE, Change

if TYPE_CHECKING:
    from timer.store.disk import Disk
    from timer.store.journal import JournalFile
    from timer.store.paths import Paths

_LARGEST_GAP_BYTES = (
    64 << 20
)  # Of lines that others added and a crash took. It is filled in memory.


class Owed:
    """`changes` has one for each file. It begins with `earlier`, which could not be applied."""

    def __init__(
        self, disk: Disk, paths: Paths, file: JournalFile, earlier: dict[str, Change]
    ) -> None:
        self._disk = disk
        self._paths = paths
        self.changes = dict(earlier)
        self.to_set_aside: dict[str, bytes] = {}  # By path.
        try:
            self.commits = file.decode(disk.read(file.path) or b"")
            for commit in self.commits:
                for role, change in commit.split(paths.state_tag)[0].changes.items():
                    self._add(role, change, was_applied=commit.was_applied)
        except ValueError as error:
            raise damaged(file.path, error) from None
        for role, change in list(self.changes.items()):
            if change.action == APPEND:
                self._keep_others_lines(role, change)
            elif change.displaces:
                self._keep_edit(role, change)

    def _add(self, role: str, change: Change, *, was_applied: bool) -> None:
        path, before = self._paths.of(role), self.changes.get(role)  # Refuses a stranger's role.
        if change.action == EDIT:
            change = journal.edited(before, change)
        if change.action != APPEND:
            self.changes[role] = Change(change.action, bytearray(change.data))
            self.changes[role].displaces = [
                *(before.displaces if before else ()),
                *change.displaces,
            ]
            return
        stamp = self._disk.stamp(path)
        if before is None or before.action == ADOPT or change.offset < before.offset:
            before = Change(APPEND, bytearray(), change.offset)
        elif before.action == REMOVE:
            before = Change(REPLACE, bytearray())
        gap = change.offset - before.end
        if (gap > 0 or not before.data) and change.offset > (stamp[0] if stamp else 0):
            if was_applied and not before.data:
                return  # The file has been cut short since, and not by a crash.
            if not before.data or gap > _LARGEST_GAP_BYTES:
                raise ValueError(f"it adds to {path} beyond that file's end")
        assert isinstance(before.data, bytearray)
        if gap > 0:  # Another program added lines there.
            found = self._disk.read(path, before.end, gap - 1) or b""
            before.data += found.ljust(gap, b"\n")
        before.data[change.offset - before.offset :] = change.data
        self.changes[role] = before

    def _keep_others_lines(self, role: str, change: Change) -> None:
        path = self._paths.of(role)
        stamp = self._disk.stamp(path)
        found = (
            self._disk.read(path, change.offset, max(0, stamp[0] - change.offset)) if stamp else b""
        )
        ours = set(bytes(change.data).split(b"\n"))
        *whole, _ = (found or b"").split(b"\n")
        others = (line for line in whole if line not in ours and lines.parse(line) is not None)
        change.data += b"".join(line + b"\n" for line in others)

    def _keep_edit(self, role: str, change: Change) -> None:
        """A crash leaves a version that the journal knows, or a piece of one."""
        path = self._paths.of(role)
        found = self._disk.read(path) or b""
        fingerprint = journal.fingerprint(found)
        if fingerprint in change.displaces or b"\0" in found or change.data.startswith(found):
            return
        if lines.parse(found) is not None:
            del self.changes[role]
        else:
            self.to_set_aside[f"{path}.damaged-{fingerprint:08x}"] = found

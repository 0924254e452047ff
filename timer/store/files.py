"""The store's files as a transaction sees them, and the one routine that commits changes.

Changes gather in memory, and reads see them. Syncing the journal is the commit point. Applying
it can be repeated safely, so whoever next finds it pending finishes the job, and a reader who
cannot write takes it as changes in memory.
"""

from __future__ import annotations

import errno
import os

from timer.store import journal
from timer.store.disk import replace
from timer.store.failures import damaged
from timer.store.journal import ADOPT, APPEND, REMOVE, REPLACE, Change
from timer.store.paths import is_shared

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from timer.store.disk import Disk
    from timer.store.paths import Paths


class Files:
    """`unlocked` says why the store's lock is not held, if it is not. Nothing is written then."""

    def __init__(self, disk: Disk, paths: Paths, unlocked: OSError | None = None) -> None:
        self._unlocked = unlocked
        self._disk = disk
        self._paths = paths
        self.changes: dict[str, Change] = {}
        self.blocked: OSError | None = None  # Why a committed change could not be applied.
        self._journal_is_idle = False

    def path(self, role: str) -> str:
        return self._paths.of(role)

    def _source(self, role: str) -> str:
        """The file that holds the role's bytes on disk."""
        path, change = self.path(role), self.changes.get(role)
        adopting = change and change.action == ADOPT and self._disk.stamp(path + ".new")
        return path + ".new" if adopting else path

    def size(self, role: str) -> int:
        change = self.changes.get(role)
        if change and change.action != ADOPT:
            return change.offset + len(change.data)
        stamp = self._disk.stamp(self._source(role))
        return stamp[0] if stamp else 0

    def read(self, role: str, offset: int = 0, size: int = -1) -> bytes:
        change = self.changes.get(role)
        if change is None or change.action == ADOPT:
            return self._disk.read(self._source(role), offset, size) or b""
        end = self.size(role) if size < 0 else offset + size
        on_disk = min(end, change.offset) - offset
        head = (self._disk.read(self.path(role), offset, on_disk) or b"") if on_disk > 0 else b""
        return head + change.data[max(0, offset - change.offset) : max(0, end - change.offset)]

    def replace(self, role: str, data: bytes) -> None:
        self.changes[role] = Change(REPLACE, data)

    def remove(self, role: str) -> None:
        self.changes[role] = Change(REMOVE)

    def append(self, role: str, lines: bytes) -> int:
        """Add whole lines, never glued to a torn one, and say where they start."""
        size = self.size(role)
        gap = b"\n" if size and self.read(role, size - 1, 1) != b"\n" else b""
        change = self.changes.setdefault(role, Change(APPEND, bytearray(), size))
        if change.action not in (APPEND, REPLACE):
            self._require_writable()  # It may be an earlier commit's, still to be applied.
            raise AssertionError("commit a rewritten file before adding to it")
        change.data += gap + lines
        return size + len(gap)

    def rewrite(self, role: str, chunks: Iterable[bytes]) -> None:
        """Replace a file that is too large to hold in memory."""
        assert role not in self.changes, "commit a file's changes before rewriting it"
        self._prepare()
        # A journal that a power cut brought back would adopt this file before its time.
        self._disk.sync(self._paths.journal)
        staged, offset = self.path(role) + ".new", 0
        try:
            self._disk.remove(staged)
            self._disk.write(staged, b"")
            for chunk in chunks:
                self._disk.write(staged, chunk, offset)
                offset += len(chunk)
            self._disk.sync(staged)
            self._disk.sync(os.path.dirname(staged))
        except OSError:
            self._disk.remove(staged)
            raise
        self.changes[role] = Change(ADOPT)

    def commit(self) -> None:
        """Make the changes durable, all or none. Raises only if they were not committed."""
        self._prepare()
        for folder in self._folders(self.changes):
            self._disk.make_folder(folder)
        for role, change in self.changes.items():
            if change.action == APPEND:  # Find out now if it is a link, or not ours to write.
                self._write(self.path(role), b"", change.offset)
        path = self._paths.journal
        try:
            self._write(path, journal.encode(self._paths.state_tag, self.changes))
            self._disk.sync(path)
        except OSError:
            self._clear_journal()
            self._disk.sync(path)
            raise
        try:
            self._apply(self.changes)
            self._clear_journal()
        except OSError as error:
            self.blocked = error
        else:
            self.changes = {}

    def recover(self) -> None:
        """Finish a commit that was interrupted, or failing that, read through it."""
        parked = self._parked(self._paths.state_tag)
        for path in (parked, self._paths.journal):
            raw = self._disk.read(path)
            if raw == journal.IDLE:
                self._journal_is_idle = True
            elif raw and (found := self._decode(path, raw)):
                self._finish(path, *found)

    def _decode(self, path: str, raw: bytes) -> tuple[str, dict[str, Change]] | None:
        try:
            return journal.decode(raw)
        except ValueError as error:
            raise damaged(path, error) from None

    def _parked(self, state_tag: str) -> str:
        return f"{self._paths.journal}-{state_tag}"

    def _finish(self, path: str, state_tag: str, changes: dict[str, Change]) -> None:
        # Another state file's commit: do its part on the shared files, and park the rest for it.
        theirs = {}
        if state_tag != self._paths.state_tag:
            theirs = {r: changes.pop(r) for r in list(changes) if not is_shared(r)}
        for role, change in changes.items():
            if change.action == APPEND and self.size(role) < change.offset:
                raise damaged(path, f"it adds to {self.path(role)} beyond that file's end")
        self._folders(changes)  # Refuses a role that is not the store's before anything is done.
        try:
            self._require_writable()
            self._disk.sync(path)  # Its writer may have been killed before it got this far.
            self._apply(changes)
            if theirs:
                replace(self._disk, self._parked(state_tag), journal.encode(state_tag, theirs))
            if path != self._paths.journal:
                self._disk.remove(path)
            self._disk.sync(self._paths.log_folder)
            if path == self._paths.journal:
                self._clear_journal()
        except OSError as error:
            self.blocked = error
            self.changes.update(changes)

    def _require_writable(self) -> None:
        if obstacle := self.blocked or self._unlocked:
            raise obstacle

    def _prepare(self) -> None:
        self._require_writable()
        if not self._journal_is_idle:
            # Only a journal whose name is durable may read as idle.
            self._write(self._paths.journal, b"")
            self._disk.sync(self._paths.log_folder)
            self._clear_journal()

    def _clear_journal(self) -> None:
        self._write(self._paths.journal, journal.IDLE)
        self._journal_is_idle = True

    def _write(self, path: str, data: bytes | bytearray, offset: int = 0) -> None:
        try:
            self._disk.write(path, data, offset)
        except OSError as error:
            if error.errno != errno.EMLINK:
                raise
            self._disk.unshare(path)  # It was planted, or the folder was copied with `cp -al`.
            self._disk.write(path, data, offset)

    def _folders(self, changes: dict[str, Change]) -> list[str]:
        return sorted({os.path.dirname(self.path(role)) for role in changes})

    def _apply(self, changes: dict[str, Change]) -> None:
        disk = self._disk
        for role, change in changes.items():
            path = self.path(role)
            if change.action == APPEND:
                self._write(path, change.data, change.offset)
                disk.sync(path)
            elif change.action == REPLACE:
                replace(disk, path, change.data)
            elif change.action == REMOVE:
                disk.remove(path)
            elif disk.stamp(path + ".new"):
                disk.rename(path + ".new", path)
        for folder in self._folders(changes):
            disk.sync(folder)

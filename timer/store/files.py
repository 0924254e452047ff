"""The store's files as a transaction sees them, and the one routine that commits changes.

Changes gather in memory, and reads see them. A commit adds them to the journal and syncs that,
which is the commit point. The other files are then written with no sync, and are synced together
at a checkpoint, which empties the journal. After a reboot or an interrupted commit the next
holder of the lock replays it, and a reader who cannot write takes it as changes in memory.
"""

from __future__ import annotations

import errno
import os

from timer.core.errors import TimerError
from timer.store import journal
from timer.store.disk import replace
from timer.store.journal import ADOPT, APPEND, REMOVE, REPLACE, Change, Commit, Mark
from timer.store.paths import PATCHES, is_document, is_shared

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from timer.store.disk import Disk, Stamp
    from timer.store.paths import Paths

CHECKPOINT_COMMITS, CHECKPOINT_BYTES = 256, 4 << 20


class Files:
    """`unlocked` says why the store's lock is not held, if it is not. Nothing is written then."""

    def __init__(self, disk: Disk, paths: Paths, unlocked: OSError | None = None) -> None:
        self._unlocked = unlocked
        self._disk = disk
        self._paths = paths
        self.changes: dict[str, Change] = {}
        self.blocked: OSError | None = None  # Why a committed change could not be applied.
        self.wants_checkpoint = False  # The next commit is to leave nothing in the journal.
        self._journal_bytes = 0  # With none, it is yet to be made.
        self._mark = Mark()
        self._has_edits = False

    def path(self, role: str) -> str:
        return self._paths.of(role)

    def _source(self, role: str) -> str:
        """The file that holds the role's bytes on disk."""
        path, change = self.path(role), self.changes.get(role)
        adopting = change and change.action == ADOPT and self._disk.stamp(path + ".new")
        return path + ".new" if adopting else path

    def stamps(self, role: str) -> list[Stamp | None]:
        """Those of a document's file and of its patches."""
        return [self._disk.stamp(self.path(each)) for each in (role, role + PATCHES)]

    def size(self, role: str) -> int:
        change = self.changes.get(role)
        if change and change.action != ADOPT:
            return change.end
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
            self.require_writable()  # It may be an earlier commit's, still to be applied.
            raise AssertionError("commit a rewritten file before adding to it")
        change.data += gap + lines
        return size + len(gap)

    def rewrite(self, role: str, chunks: Iterable[bytes]) -> None:
        """Replace a file that is too large to hold in memory."""
        self.require_writable()
        assert role not in self.changes, "commit a file's changes before rewriting it"
        self._checkpoint()  # What the journal holds is for the file as it is now.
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
        self.wants_checkpoint = True

    def commit(self, when_ready: Callable[[], None] = lambda: None) -> None:
        """Make the changes durable, all or none. Raises only if they were not committed.

        `when_ready` is called last thing before the commit point.
        """
        self._prepare()
        path, start = self._paths.journal, self._mark.end
        versions = dict(self._mark.versions)
        changes = {role: self._for_journal(role, versions) for role in self.changes}
        entry = journal.entry(Commit(self._paths.state_tag, changes))
        written = journal.padded(entry, start, self._journal_bytes)
        when_ready()
        try:
            self._write(path, written, start, ends=False)
            self._disk.sync(path)
        except OSError:
            self._write(path, b"", start)
            self._journal_bytes = start
            self._disk.sync(path)
            raise
        self._journal_bytes = max(self._journal_bytes, start + len(written))
        self._mark = Mark(self._disk.boot(), start + len(entry), self._mark.commits + 1)
        self._mark.versions = versions
        try:
            self._apply(self.changes)
            self.changes = {}
            self._conclude()
        except OSError as error:
            self.blocked = error

    def _prepare(self) -> None:
        self.require_writable()
        self.accept_edits()
        if not self._journal_bytes:
            self._empty(self._paths.journal)
        for folder in sorted({os.path.dirname(self.path(role)) for role in self.changes}):
            self._disk.make_folder(folder)
        for role, change in self.changes.items():
            if change.action == APPEND:  # Find out now if it is a link, or not ours to write.
                self._write(self.path(role), b"", change.offset)

    def _for_journal(self, role: str, versions: dict[str, str]) -> Change:
        """A document that the journal has already goes in as an edit. Updates `versions`."""
        change = self.changes[role]
        if not is_document(role):
            return change
        name = self._name_in_mark(role)
        journalled = versions.pop(name, None)
        if change.action != REPLACE:
            return change
        old = self._disk.read(self.path(role)) or b""
        change.displaces = [journal.fingerprint(old)]
        versions[name] = journal.version_of(change.data)
        if journalled == journal.version_of(old):
            return journal.edit(old, change)
        if old:
            self._sync_displaced(self.path(role))
        return change

    def _sync_displaced(self, path: str) -> None:
        """Make a version that the journal does not know durable, before a commit replaces it.

        It may be an unsynced edit by hand. A power cut would then bring back the version before
        that, which a replay would take for a later edit, and keep instead of the commit.
        """
        self._disk.sync(path, flush=False)
        self._disk.sync(os.path.dirname(path))

    def _name_in_mark(self, role: str) -> str:
        home = "" if is_shared(role) else self._paths.state_tag
        return f"{journal.fingerprint(f'{home}{role}'.encode()):x}"

    def note_version(self, role: str, raw: bytes) -> None:
        """A document has been read, and is sound."""
        journalled = self._mark.versions.get(self._name_in_mark(role))
        if journalled and role not in self.changes:
            self._has_edits |= journalled != journal.version_of(raw)

    def accept_edits(self) -> None:
        """If a document is not as the journal left it, make that last.

        A replay would take an earlier version that was put back, or no file, for a lost write.
        """
        if self._has_edits:
            self.require_writable()
            self._checkpoint()
            self._has_edits = False

    def _conclude(self) -> None:
        is_full = self._mark.commits >= CHECKPOINT_COMMITS or self._mark.end > CHECKPOINT_BYTES
        if is_full or self.wants_checkpoint:
            self._checkpoint()
            self.wants_checkpoint = False
        else:
            self._write_mark()

    def _write_mark(self) -> None:
        at = max(self._mark.end + 1, self._journal_bytes - journal.MARK_BYTES)
        self._write(self._paths.journal, self._mark.encode(), at)

    def _checkpoint(self) -> None:
        from timer.store import recovery

        try:
            recovery.retire(self._disk, self._paths, self._paths.journal)
        except (ValueError, TimerError) as error:
            self._mark.boot = ""  # So the next reader goes through it, and reports the damage.
            self._write_mark()
            raise OSError(errno.EIO, str(error), self._paths.journal) from None
        self._empty(self._paths.journal)

    def recover(self, journals: Iterable[str] = ()) -> None:
        """Replay what the files may lack, or failing that, read through it."""
        for path in journals or self._paths.journals:
            if self._needs_replay(path):
                self._replay(path)

    def _needs_replay(self, path: str) -> bool:
        stamp = self._disk.stamp(path)
        size = stamp[0] if stamp else 0
        if path != self._paths.journal or not size:
            return size > len(journal.IDLE)
        tail = self._disk.read(path, max(0, size - journal.MARK_BYTES)) or b""
        mark = Mark() if tail == journal.IDLE else journal.mark_of(tail)
        if mark is None or (tail != journal.IDLE and not self._is_current(mark, size)):
            return True
        self._journal_bytes, self._mark = size, mark
        return False

    def _is_current(self, mark: Mark, size: int) -> bool:
        """Whether there has been no reboot since it was written, and no further commit."""
        is_sound = self._disk.is_this_boot(mark.boot) and 0 < mark.end < size
        return is_sound and self._disk.read(self._paths.journal, mark.end, 1) == b"\0"

    def _replay(self, path: str) -> None:
        from timer.store import recovery

        disk, paths = self._disk, self._paths
        replay = recovery.JournalReplay(disk, paths, path, self.changes)
        try:
            self.require_writable()
            disk.sync(path)  # Its writer may have been killed before it got this far.
            for aside, data in replay.to_set_aside.items():
                replace(disk, aside, data)
            self._apply(replay.changes)
            recovery.retire(disk, paths, path)
            if path in (paths.journal, paths.journal_1):
                self._empty(path)
            else:
                disk.remove(path)
                disk.sync(paths.log_folder)
        except OSError as error:
            self.blocked, self.changes = error, replay.changes

    def _empty(self, path: str) -> None:
        """A journal reads as idle only once its name, and that it is empty, are durable."""
        self._write(path, b"")
        self._disk.sync(path)
        if not self._journal_bytes:
            self._disk.sync(self._paths.log_folder)
        self._write(path, journal.IDLE)
        if path == self._paths.journal:
            self._journal_bytes, self._mark = len(journal.IDLE), Mark()

    def require_writable(self) -> None:
        if obstacle := self.blocked or self._unlocked:
            raise obstacle

    def _write(
        self, path: str, data: bytes | bytearray, offset: int = 0, *, ends: bool = True
    ) -> None:
        try:
            self._disk.write(path, data, offset, ends=ends)
        except OSError as error:
            if error.errno != errno.EMLINK:
                raise
            self._disk.unshare(path)  # It was planted, or the folder was copied with `cp -al`.
            self._disk.write(path, data, offset, ends=ends)

    def _apply(self, changes: dict[str, Change]) -> None:
        disk = self._disk
        for role, change in changes.items():
            path = self.path(role)
            if change.action == APPEND:
                self._write(path, change.data, change.offset)
            elif change.action == REPLACE:
                replace(disk, path, change.data, sync=False)
            elif change.action == REMOVE:
                disk.remove(path)
            elif disk.stamp(path + ".new"):
                disk.rename(path + ".new", path)

"""A transaction: the store's files at one instant, and changes that wait for one commit."""

from __future__ import annotations

import json

from timer.store import formats, lines
from timer.store.files import Files
from timer.store.lines import Lines
from timer.store.open_documents import OpenDocument
from timer.store.paths import PATCHES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from timer.core.documents import Document, LineFile
    from timer.core.generic import T
    from timer.core.records import Json
    from timer.core.vocabulary import Settings
    from timer.store.store import Store

MOST_AHEAD_SECONDS = 0.005  # The lock is held meanwhile.


class Transaction:
    """Callers change its documents in place; `commit` writes those that differ from what was read.

    `unlocked` says why the store's lock is not held, if it is not.
    """

    def __init__(self, store: Store, unlocked: OSError | None = None) -> None:
        self.store = store
        self.files = Files(store.disk, store.paths, unlocked)
        self.files.recover()
        self.now = store.clock.now()
        self.log = self.lines("log")
        self.migrating = False
        self.unsaved = False  # What it noticed could not be written, and shows in memory only.
        self.callbacks: dict[tuple[Callable[..., None], tuple[object, ...]], None] = {}
        self._rows: dict[str, list[Any]] = {}
        self._documents: dict[str, OpenDocument] = {}
        self._is_locked = unlocked is None
        self._dirty = self._is_ahead = False
        self._settings: Settings | None = None

    @classmethod
    def is_needed(cls, store: Store) -> bool:
        """Whether a reader has reason to create the lock. Looking must not create a store."""
        return any(store.stamps())

    def earlier_locks(self) -> list[str]:
        """The files to lock before the store's own lock, if this transaction is to commit."""
        return []

    @property
    def settings(self) -> Settings:
        """The last good settings: a typo in the config file must not stop a wake-up."""
        if self._settings is None:
            self._settings = self.store.config.last_good()
        return self._settings

    def run_ahead(self, instant: float) -> None:
        """Take place at an instant that is about to come. The commit waits for it."""
        if 0 < instant - self.now <= MOST_AHEAD_SECONDS:
            self.now, self._is_ahead = instant, True

    def await_now(self) -> None:
        clock = self.store.clock
        if self._is_ahead and (left := self.now - clock.now()) > 0:
            clock.sleep(min(left, MOST_AHEAD_SECONDS))

    def new_id(self) -> str:
        return self.store.clock.new_id()

    def new_tag(self) -> str:
        """The part that tells apart the names of many files of one kind, such as payloads."""
        return self.new_id().replace("-", "")[:16]

    def document(
        self, document: Document[T], role: str | None = None, if_new: Json | None = None
    ) -> T:
        """One of the store's JSON files, read on first use.

        `role` picks one of many, and `if_new` has the fields with which that one would begin.
        A later transaction of this process may get the same records, and change them: copy what
        is to be read after this one.
        """
        role = role or document.role
        if role not in self._documents:
            self._load(document, role, if_new or {})
        found: T = self._documents[role].value  # type: ignore[assignment]
        return found

    def _load(self, document: Document[Any], role: str, if_new: Json) -> None:
        opened = self.store.kept.pop(role, None) if self._may_keep(role) else None
        if not (opened and opened.catch_up(self.files)):
            opened = self._read(document, role, if_new)
        self._documents[role] = opened
        if opened.version and self._may_keep(role):
            self.store.kept[role] = opened

    def _may_keep(self, role: str) -> bool:
        """Whether to keep it for the next transaction: only under the lock, and once written."""
        return self._is_locked and self.files.changes.keys().isdisjoint((role, role + PATCHES))

    def _read(self, document: Document[Any], role: str, if_new: Json) -> OpenDocument:
        path = self.files.path(role)
        raw = as_found = self.files.read(role)
        value = formats.parse(path, raw)
        version = value.get("format_version", 0) if value else 0
        if value is None:
            value = formats.new(document) | if_new
            raw = lines.encode(value)
        elif upgraded := self._upgraded(role, value, raw):
            value, raw = upgraded, lines.encode(upgraded)
            self.files.replace(role, raw)
            self.migrating = True
        opened = OpenDocument(document, role, value, raw, version)
        opened.read_patches(self.files)
        opened.note_stamps(self.files)
        formats.require(path, document, opened.value)
        self.files.note_version(role, as_found)
        return opened

    def _upgraded(self, role: str, value: Json, raw: bytes) -> Json | None:
        """The document in today's format, if it is in one from before there were versions."""
        return None

    def index(self, role: str, new: Callable[[], T]) -> T:
        """What the rules keep beside an open document, for as long as this process keeps that.

        An entry of a list is the same object in the next transaction only if it is unchanged.
        """
        opened = self._documents[role]
        if opened.index is None:
            opened.index = new()
        found: T = opened.index
        return found

    def snapshot(self, document: Document[T], role: str) -> T:
        """A document as it is now, to be read after the transaction but never changed."""
        self.document(document, role)
        found: T = self._documents[role].snapshot()  # type: ignore[assignment]
        return found

    def stage(self, role: str, *, whole: bool = False) -> bool:
        """Add a document's changes so far to what a commit will write, and say if it had any.

        This alone causes no commit, which is what a migration needs.
        """
        opened = self._documents[role]
        kept = self.store.kept.pop(role, None)  # Until the commit, it may be ahead of the store.
        if not opened.stage(self.files, whole=whole):
            if kept:
                self.store.kept[role] = kept
            return False
        if self.store.checks_writes:
            formats.require(
                f"the new {role}", opened.document, json.loads(lines.encode(opened.value))
            )
        self.files.wants_checkpoint |= opened.document.is_private
        return True

    def lines(self, role: str) -> Lines:
        return Lines(self.files, role)

    def append(self, file: LineFile, row: object) -> None:
        self.unflushed(file).append(row)

    def unflushed(self, file: LineFile) -> list[Any]:
        """The rows that have been appended since the last `flush`."""
        return self._rows.setdefault(file.role, [])

    def flush(self) -> None:
        """Put new rows where this transaction's own reads of their files find them."""
        for role in list(self._rows):
            self._flush_file(role)

    def _flush_file(self, role: str) -> list[int]:
        """Returns the offset of each row."""
        encoded = [lines.encode(row) for row in self._rows.pop(role, ())]
        if not encoded:
            return []
        self._dirty = True
        offsets = [self.files.append(role, b"".join(encoded))]
        for line in encoded[:-1]:
            offsets.append(offsets[-1] + len(line))
        return offsets

    def afterwards(self, callback: Callable[..., None], *arguments: object) -> None:
        """Have `callback` called once, when the session ends and before it lets go of the lock.

        It gets a new transaction, which shows what was really committed, and then the arguments.
        It is called even if the commit fails, and its own errors are ignored.
        """
        self.callbacks[callback, arguments] = None

    def commit(self, *, force: bool = False) -> bool:
        """Write what has changed, if anything has, and say whether it had.

        A migration alone is no change, unless `force` makes it one.
        """
        self.flush()
        for role in self._documents:
            self._dirty |= self.stage(role)
        if not self._dirty and not (force and self.files.changes):
            return False
        written = [found for role, found in self._documents.items() if not self._may_keep(role)]
        self._write()
        self._dirty = self.migrating = False
        for opened in written:
            self._keep(opened)
        return True

    def _keep(self, opened: OpenDocument) -> None:
        opened.version = formats.VERSION
        try:
            opened.note_stamps(self.files)
        except OSError:  # The commit stands all the same.
            return
        if self._may_keep(opened.role):
            self.store.kept[opened.role] = opened

    def _write(self) -> None:
        self.files.commit(self.await_now)

    def leave_unsaved(self) -> None:
        """Called when the changes so far are to be shown, though they cannot be committed."""
        self.unsaved = True

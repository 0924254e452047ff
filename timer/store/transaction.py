"""A transaction: the store's files at one instant, and changes that wait for one commit."""

from __future__ import annotations

import json

from timer.store import formats, lines
from timer.store.files import Files
from timer.store.lines import Lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from timer.core.documents import Document, LineFile
    from timer.core.generic import T
    from timer.core.records import Json
    from timer.core.vocabulary import Settings
    from timer.store.store import Store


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
        self.sequels: dict[tuple[Callable[..., None], tuple[object, ...]], None] = {}
        self._rows: dict[str, list[Any]] = {}
        self._documents: dict[str, tuple[Document[Any], Any]] = {}
        self._stored: dict[str, bytes] = {}
        self._dirty = False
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

    def new_id(self) -> str:
        return self.store.clock.new_id()

    def document(
        self, document: Document[T], role: str | None = None, if_new: Json | None = None
    ) -> T:
        """One of the store's JSON files, read on first use.

        `role` picks one of many, and `if_new` has the fields with which that one would begin.
        """
        role = role or document.role
        if role not in self._documents:
            self._load(document, role, if_new or {})
        found: T = self._documents[role][1]
        return found

    def _load(self, document: Document[Any], role: str, if_new: Json) -> None:
        path, raw = self.files.path(role), self.files.read(role)
        value = formats.parse(path, raw)
        if value is None:
            value = formats.new(document) | if_new
            raw = lines.encode(value)
        elif upgraded := self._upgraded(role, value, raw):
            value, raw = upgraded, lines.encode(upgraded)
            self.files.replace(role, raw)
            self.migrating = True
        if raw != self.store.known_good.get(role):
            formats.require(path, document, value)
            self.store.known_good[role] = raw
        self._documents[role], self._stored[role] = (document, value), raw

    def _upgraded(self, role: str, value: Json, raw: bytes) -> Json | None:
        """The document in today's format, if it is in an earlier one."""
        return None

    def stage(self, role: str) -> bool:
        """Add a document's changes so far to what a commit will write, and say if it had any.

        This alone causes no commit, which is what a migration needs.
        """
        document, value = self._documents[role]
        raw = lines.encode(value)
        if raw == self._stored[role]:
            return False
        if self.store.checks_writes:
            formats.require(f"the new {role}", document, json.loads(raw))
        self.files.replace(role, raw)
        self._stored[role] = raw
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

    def afterwards(self, sequel: Callable[..., None], *arguments: object) -> None:
        """Have `sequel` called once, when the session ends and before it lets go of the lock.

        It gets a new transaction, which shows what was really committed, and then the arguments.
        So it is called after a failure too. Its own failure is nobody else's.
        """
        self.sequels[sequel, arguments] = None

    def commit(self, *, force: bool = False) -> bool:
        """Write what has changed, if anything has, and say whether it had.

        A migration alone is no change, unless `force` makes it one.
        """
        self.flush()
        for role in self._documents:
            self._dirty |= self.stage(role)
        if not self._dirty and not (force and self.files.changes):
            return False
        self._write()
        self.store.known_good.update(self._stored)
        self._dirty = self.migrating = False
        return True

    def _write(self) -> None:
        self.files.commit()

    def leave_unsaved(self) -> None:
        """Called when the changes so far are to be shown, though they cannot be committed."""
        self.unsaved = True

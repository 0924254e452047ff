"""A transaction: the store at one instant, under its lock, as the world that the rules act on."""

from __future__ import annotations

import json

from timer.core import documents
from timer.core.errors import TimerError
from timer.core.names import Names
from timer.store import formats, lines
from timer.store.files import Files
from timer.store.lines import Lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import tzinfo
    from typing import Any, TypeVar

    from timer.core import records
    from timer.core.documents import Document
    from timer.core.records import Event, Finished, Json, Registry, Settings
    from timer.core.stored_commands import OwnedCommand
    from timer.store.store import Store

    T = TypeVar("T")

LARGE_LOG_BYTES = 1 << 20
TIDY_EVERY_SECONDS = 3600


class Transaction:
    """Rules change its documents in place; `commit` writes those that differ from what was read."""

    def __init__(self, store: Store, unlocked: OSError | None = None) -> None:
        self.store = store
        self.files = Files(store.disk, store.paths, unlocked)
        self.files.recover()
        self.now = store.clock.now()
        self.log = Lines(self.files, "log")
        self.events: list[Event] = []
        self.finished: list[Finished] = []
        self.messages: list[str] = []  # For the daemon to print once the commit has succeeded.
        self.migrating = False
        self.unsaved = False  # What it noticed could not be written, and shows in memory only.
        self.wants_tidying = False
        self._runs: list[Json] = []
        self._documents: dict[str, tuple[Document[Any], Any]] = {}
        self._stored: dict[str, bytes] = {}
        self._dirty = False
        self._withdrew_command = False
        self._settings: Settings | None = None
        self.state = self.document(documents.STATE)
        self.names = Names(self.state)

    def document(
        self, document: Document[T], role: str | None = None, if_new: Json | None = None
    ) -> T:
        """One of the store's JSON files, read on first use.

        `role` picks one of many, and `if_new` has the fields with which that one would begin.
        """
        role = role or document.role
        if role not in self._documents:
            path, raw = self.files.path(role), self.files.read(role)
            value = formats.parse(path, raw)
            if value is None:
                value = formats.new(document) | (if_new or {})
                raw = lines.encode(value)
            elif "format_version" not in value and role in ("state", "registry"):
                from timer.store.legacy import migration

                value = migration.upgrade(self, role, value, raw)
                raw = lines.encode(value)
                self.files.replace(role, raw)
                self.migrating = True
            if raw != self.store.known_good.get(role):
                formats.require(path, document, value)
                self.store.known_good[role] = raw
            self._documents[role], self._stored[role] = (document, value), raw
            if role == "registry":
                self._rewind_if_log_shrank(value)
        found: T = self._documents[role][1]
        return found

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

    def _rewind_if_log_shrank(self, registry: Any) -> None:
        # The log was deleted or cut by hand. Repeating events is better than missing new ones.
        size = self.log.size
        for consumer in registry["consumers"].values():
            if consumer["scan"] > size:
                consumer["cursor"] = consumer["scan"] = 0
                consumer["open"] = [e for e in consumer["open"] if e["offset"] is None]

    def lines(self, role: str) -> Lines:
        return Lines(self.files, role)

    @property
    def registry(self) -> Registry:
        return self.document(documents.REGISTRY)

    @property
    def dead_letters(self) -> list[records.DeadLetter]:
        return self.document(documents.DEAD_LETTERS)["events"]

    @property
    def settings(self) -> Settings:
        """The last good settings: a typo in the config file must not stop a wake-up."""
        if self._settings is None:
            self._settings = self.store.config.last_good()
        return self._settings

    def new_id(self) -> str:
        return self.store.clock.new_id()

    def iso(self, instant: float) -> str:
        return self.store.clock.iso(instant)

    def zone(self, name: str | None) -> tzinfo:
        return self.store.clock.zone(name)

    def default_zone(self) -> str:
        return str(self.settings["schedules.default_timezone"] or self.store.clock.zone_name())

    def uptime(self) -> tuple[str, float]:
        return self.store.clock.uptime()

    def may_run(self, owned: OwnedCommand) -> bool:
        from timer.store.documents import trust

        return trust.grounds(self, owned) is not None

    def emit(self, event: Event) -> None:
        self.events.append(event)

    def archive(self, kind: str, record: Any, event: Event | None) -> None:
        from timer.store.documents import history

        self.finished.append(history.entry(kind, record, event, self.now))
        self._withdrew_command |= "gate" in record or "command" in record.get("condition", ())

    def note_run(self, row: Json) -> None:
        self._runs.append(row)

    def flush(self) -> None:
        """Put new events where this transaction's own reads of the log find them."""
        if self.events:
            self._flush_events()
        if self.finished:
            self.files.append("history", b"".join(map(lines.encode, self.finished)))
        if self._runs:
            from timer.store.documents import ledger

            ledger.append(self, self._runs)
        self._dirty |= bool(self.events or self.finished or self._runs)
        self.events, self.finished, self._runs = [], [], []

    def _flush_events(self) -> None:
        if not self.log.size:
            self._compacted_bytes()  # Rewinds the consumers of a deleted log before it regrows.
        encoded = [lines.encode(event) for event in self.events]
        offset = self.files.append("log", b"".join(encoded))
        endings = {id(done["event"]): done for done in self.finished if "event" in done}
        for event, line in zip(self.events, encoded, strict=True):
            if id(event) in endings:
                endings[id(event)]["event_position"] = self._compacted_bytes() + offset
            offset += len(line)
        self.schedule_tidying()

    def _compacted_bytes(self) -> int:
        try:
            return self.registry["compacted_bytes"]
        except TimerError as error:  # A damaged registry is no reason to hold up an expiry.
            if error.code != "corrupt_state":
                raise
            return 0

    def schedule_tidying(self) -> None:
        """Have the store look for something to compact after this commit, once in a while."""
        waiting = 0 < self.state.get("tidy_at", 0) - self.now <= TIDY_EVERY_SECONDS
        if not waiting and self.log.size > LARGE_LOG_BYTES:
            self.state["tidy_at"] = self.now + TIDY_EVERY_SECONDS
            self.wants_tidying = True

    def commit(self, *, force: bool = False) -> bool:
        """Write what has changed, if anything has, and say whether it had.

        A migration alone is no change, unless `force` makes it one.
        """
        self.flush()
        for role in self._documents:
            self._dirty |= self.stage(role)
        if not self._dirty and not (force and self.files.changes):
            return False
        if self.migrating:
            from timer.store.legacy import migration

            migration.refuse_if_old_daemon_runs(self.store)
        self.files.commit()
        self.store.known_good.update(self._stored)
        if self._withdrew_command:
            from timer.store.documents import trust

            trust.prune(self)
        self._dirty = self.migrating = self._withdrew_command = False
        return True

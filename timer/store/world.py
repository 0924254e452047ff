"""The store as the world that the rules act on: where features are joined to a transaction."""

from __future__ import annotations

from timer.core.documents import (
    DEAD_LETTERS,
    HISTORY,
    LEDGER,
    LOG,
    REGISTRY,
    STATE,
    WATCHED_BYTES,
)
from timer.core.errors import TimerError
from timer.core.names import Names
from timer.store import formats
from timer.store.transaction import Transaction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from datetime import tzinfo
    from typing import Any

    from timer.core.documents import Document
    from timer.core.queue_records import DeadLetter, Registry
    from timer.core.records import Event, Json, Record
    from timer.core.stored_commands import OwnedCommand
    from timer.store.store import Store

    Refresh = Callable[["StoreWorld"], bool]

LARGE_LOG_BYTES = 1 << 20
TIDY_EVERY_SECONDS = 3600


class StoreWorld(Transaction):
    """Each feature is imported only when it has something to do."""

    def __init__(self, store: Store, unlocked: OSError | None = None) -> None:
        super().__init__(store, unlocked)
        self.messages: list[str] = []  # For the daemon to print once the commit has succeeded.
        self._is_time_to_tidy = False
        self.state = self.document(STATE)
        self.names = self.index(STATE.role, Names).follow(self.state)

    @classmethod
    def is_needed(cls, store: Store) -> bool:
        return super().is_needed(store) or store.config.has("schedules.jobs")

    @property
    def registry(self) -> Registry:
        return self.document(REGISTRY)

    @property
    def dead_letters(self) -> list[DeadLetter]:
        return self.document(DEAD_LETTERS)["events"]

    def payload(self, record: Mapping[str, Any]) -> Json | None:
        found: Json | str | None = record.get("payload")
        if not isinstance(found, str):
            return found
        from timer.store.documents import payloads

        return payloads.read(self, found)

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
        self.append(LOG, event)

    def archive(self, record: Record, event: Event | None) -> None:
        from timer.store.documents import history

        whole: Any = record
        if isinstance(whole.get("payload"), str):
            whole["payload"] = self.payload(record)
        self.append(HISTORY, history.entry(record, event, self.now))

    def prune_approvals(self) -> None:
        from timer.store.documents import trust

        self.afterwards(trust.prune)

    def dismiss_keepers(self) -> None:
        from timer.store import keepers

        self.afterwards(keepers.sweep)

    def leave_unsaved(self) -> None:
        super().leave_unsaved()
        for event in self.unflushed(LOG):
            del event["event_id"]  # Whoever does record it will choose another.

    def flush(self) -> None:
        if self.unflushed(LOG):
            self._settle_payloads()
            self._flush_events()
        new_runs = self.unflushed(LEDGER)
        super().flush()
        if new_runs:
            from timer.store.documents import ledger

            ledger.keep_within_bounds(self, new_runs)

    def _settle_payloads(self) -> None:
        """Move large payloads to files. A record gains or loses one only along with an event."""
        carriers = {event.get("id") for event in self.unflushed(LOG) if "payload" in event}
        opened = self._documents[STATE.role]
        # Only an earlier format leaves a large file with no patches. Its payloads are still in it.
        is_inherited = opened.size > WATCHED_BYTES and not opened.has_patches
        if carriers or is_inherited or "payload_files" in self.state:
            from timer.store.documents import payloads

            live = payloads.live(self)
            payloads.settle(
                self, live if is_inherited else (r for r in live if r["id"] in carriers)
            )

    def _flush_events(self) -> None:
        endings = {id(done["event"]): done for done in self.unflushed(HISTORY) if "event" in done}
        # Reading the registry also rewinds the consumers of a deleted log, before that regrows.
        compacted = self._compacted_bytes() if endings or not self.log.size else 0
        for event, offset in zip(self.unflushed(LOG), self._flush_file(LOG.role), strict=True):
            if id(event) in endings:
                endings[id(event)]["event_position"] = compacted + offset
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
            self._is_time_to_tidy = True

    def _load(self, document: Document[Any], role: str, if_new: Json) -> None:
        super()._load(document, role, if_new)
        if document is REGISTRY:
            self._rewind_if_log_shrank()

    def _rewind_if_log_shrank(self) -> None:
        # The log was deleted or cut by hand. Repeating events is better than missing new ones.
        size = self.log.size
        if beyond := [
            found for found in self.registry["consumers"].values() if found["scan"] > size
        ]:
            from timer.core import consumers

            consumers.distrust_scouts(self.registry)
            self.registry.pop("cancelled", None)  # Its positions would take in new events.
            for consumer in beyond:
                consumers.start_over(consumer, 0)

    def _upgraded(self, role: str, value: Json, raw: bytes) -> Json | None:
        if "format_version" in value or role not in (STATE.role, REGISTRY.role):
            return None
        from timer.store.legacy import migration

        return migration.upgrade(self, role, value, raw)

    def earlier_locks(self) -> list[str]:
        """0.8.0's, in its order."""
        paths = self.store.paths
        theirs = (paths.state, paths.registry_lock) if self.migrating else ()
        return [path for path in theirs if path != paths.lock]

    def _write(self) -> None:
        if self.migrating:
            from timer.store.legacy import migration

            migration.refuse_if_old_daemon_runs(self.store)
            self.files.wants_checkpoint = True  # So that the way back needs no journal.
        if self._documents[STATE.role].version != formats.VERSION:
            from timer.store.legacy import format_1

            format_1.leave(self.store)
        super()._write()
        if self._is_time_to_tidy:
            from timer.store import compaction

            self.afterwards(compaction.tidy)

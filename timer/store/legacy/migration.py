"""Opening a folder that Timer 0.8.0 wrote.

The upgrade happens in memory, as changes of the transaction that found the old files. It reaches
the disk, with a backup of them, in that transaction's commit, and only if there is one.
"""

from __future__ import annotations

import hashlib
import os

from timer.core import consumers, delivery
from timer.core.documents import OLD_JOURNAL, REGISTRY, REGISTRY_BACKUP, STATE, STATE_BACKUP
from timer.core.errors import TimerError
from timer.core.record_kinds import EVERY_KIND
from timer.core.schedules import BACKLOG_PAUSE
from timer.store import formats, lines, presence, shapes
from timer.store.document_shapes import BY_KIND
from timer.store.documents import history
from timer.store.failures import damaged
from timer.store.shapes import MAX_INSTANT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from timer.core.records import Event, Json
    from timer.store.store import Store
    from timer.store.transaction import Transaction

_KINDS = {kind.field: kind.name for kind in EVERY_KIND}
_BACKUPS = {STATE.role: STATE_BACKUP.role, REGISTRY.role: REGISTRY_BACKUP.role}
_FINISHED = ("expired", "cancelled", "completed", "stopped")
_DELIVERERS = (delivery.HOOK, delivery.WAKE_DIR)
_ID_LISTS = {"acked_event_ids": ("legacy:",), "daemon_delivered_event_ids": _DELIVERERS}
_SUPERSEDED = (
    "lease",
    "failure_event_id",
    "skipped_event_ids",
    "last_acked_event_id",
    "last_acked_lease_id",
)


def old_daemon_lock(store: Store, namespace: str) -> str:
    digest = hashlib.sha256(namespace.encode(errors="surrogateescape")).hexdigest()
    return os.path.join(store.paths.state_folder, f"daemon-{digest[:16]}.lock")


def old_daemon_pid(store: Store) -> str | None:
    """The process id that a running 0.8.0 daemon gives in its lock file, if there is one."""
    folder = store.paths.state_folder
    for name in store.disk.names(folder):
        path = os.path.join(folder, name)
        if name.startswith("daemon-") and name.endswith(".lock") and presence.is_held(store, path):
            pid = (store.disk.read(path, 0, 20) or b"").decode(errors="replace").strip()
            if pid not in _own_daemon_pids(store):
                return pid or "unknown"
    return None


def _own_daemon_pids(store: Store) -> set[str]:
    """Our daemons hold 0.8.0's lock too, and may serve another state file in the same folder."""
    folder = store.paths.state_folder
    paths = {os.path.join(folder, name) for name in store.disk.names(folder)}
    cards = [path for path in {*paths, *presence.listed(store, ".card")} if path.endswith(".card")]
    held = (store.disk.read(path) or b"" for path in cards if presence.is_held(store, path))
    return {str((lines.parse(card) or {}).get("pid")) for card in held}


def refuse_if_old_daemon_runs(store: Store) -> None:
    if pid := old_daemon_pid(store):
        raise TimerError(
            "busy",
            f"a Timer 0.8.0 daemon is still running on {store.paths.state_folder} (pid {pid})",
            "stop that process, or run `timer setup` if it is the service",
        )


class Trial:
    """A migration that can be taken back for as long as nothing else has been written."""

    def __init__(self, tx: Transaction) -> None:
        roles = {*tx.files.changes, "registry", "dead"}
        self._before = {role: tx.store.disk.read(tx.files.path(role)) for role in sorted(roles)}
        tx.commit(force=True)
        self._stamps = tx.store.stamps()

    def take_back(self, tx: Transaction) -> bool:
        if tx.store.stamps() != self._stamps:
            return False
        for role, raw in self._before.items():
            if raw is None:
                tx.files.remove(role)
            else:
                tx.files.replace(role, raw)
        return tx.commit(force=True)


def commit_on_trial(tx: Transaction) -> Trial | None:
    """If the transaction is a migration, commit it now, with a way back."""
    return Trial(tx) if tx.migrating else None


def upgrade(tx: Transaction, role: str, document: Json, raw: bytes) -> Json:
    tx.files.replace(_BACKUPS[role], raw)
    try:
        return (_upgrade_state if role == "state" else _upgrade_registry)(tx, document)
    except KeyError as error:
        raise damaged(tx.files.path(role), f"a record has no {error}") from None
    except (TypeError, ValueError, AttributeError) as error:
        raise damaged(tx.files.path(role), f"a record is malformed ({error})") from None


def _upgrade_state(tx: Transaction, old: Json) -> Json:
    state = {**formats.new(STATE), **_without_nulls(old)}
    registry = tx.document(REGISTRY)
    for field, prefixes in _ID_LISTS.items():
        if ids := state.pop(field, None):
            for prefix in prefixes:  # Another state file may have added some.
                registry["legacy_ids"][prefix] = [*registry["legacy_ids"].get(prefix, ()), *ids]
    records = []
    for field, kind in _KINDS.items():
        state[field] = [complete(kind, record) for record in state[field]]
        shapes.check(state[field], BY_KIND[kind], f'an entry of "{field}"')
        records += [(kind, record) for record in state[field]]
    last_events = read_log(tx, {record["id"]: record for _, record in records})
    entries = []
    for kind, record in records:
        if record["status"] not in _FINISHED:
            continue
        if (kind, record["status"]) == ("timer", "cancelled"):
            # 0.8.0 let its count run on. It stops at the figure that 0.8.0 would show now.
            record["paused_at"] = min(tx.now, record["due_at"])
        offset, event = last_events.get(record["id"], (None, None))
        entry = history.entry(record, event, tx.now)
        if offset is not None:
            entry["event_position"] = registry["compacted_bytes"] + offset
        entries.append(lines.encode(entry))
    if entries:
        tx.files.append("history", b"".join(entries))
    for field in _KINDS:
        state[field] = [record for record in state[field] if record["status"] not in _FINISHED]
    tx.stage("registry")
    return state


def _without_nulls(old: Json) -> Json:
    return {field: value for field, value in old.items() if value is not None}


def complete(kind: str, old: Json) -> Json:
    """A record with every field that hand-trimming, or an earlier release, may have left out."""
    record = _without_nulls(old)
    for field in ("remaining_seconds", "unacknowledged_ticks"):  # Caches, now always derived.
        record.pop(field, None)
    if kind == "stopwatch":
        created = record.get("created_at", record.get("started_at", 0))
        timing = {"created_at": created, "started_at": created, "accumulated_seconds": 0.0}
        return {**timing, "laps": [], **record}
    defaults: Json = {
        **dict.fromkeys(("key", "message", "ref", "payload")),
        "namespace": "default",
        "owner": "local",
        "emitted_events": {},
    }
    if kind == "timer":
        record["due_at"] = min(record["due_at"], MAX_INSTANT)
        length = record.get("duration_seconds", record["due_at"] - record["created_at"])
        record["duration_seconds"] = min(max(0, length), MAX_INSTANT)
        unit = "h" if length >= 3600 else "m" if length >= 60 else "s"
        return {**defaults, "display_unit": unit, **record}
    record.setdefault("label", record.get("key"))
    record.setdefault("created_at", record["next_at"] - record["interval_seconds"])
    record.setdefault("window_seconds", record["until_at"] - record["created_at"])
    if record["until_at"] > MAX_INSTANT:  # 0.8.0 stored windows that it could not print.
        record["until_at"] = record["window_seconds"] = None
    if record["status"] == "paused":
        record["pause_reason"] = BACKLOG_PAUSE
    return {**defaults, "tick_count": 0, "max_unacknowledged_ticks": 3, **record}


def read_log(tx: Transaction, records: dict[str, Json]) -> dict[str, tuple[int, Event]]:
    """Find each record's last event, and work out each live schedule's backlog.

    0.8.0 logged an event before saving the state, and then often did not save. The log is right.
    """
    last_events: dict[str, tuple[int, Event]] = {}
    if not records:
        return last_events
    backup = (
        formats.parse(tx.files.path(REGISTRY_BACKUP.role), tx.files.read(REGISTRY_BACKUP.role))
        or {}
    )
    acknowledged = set(backup.get("acknowledged_event_ids") or ())
    for offset, _, event in tx.log.scan(0, [b'"expired"', b'"cancelled"', b'"tick"']):
        source, kind = str(event.get("id")), event.get("event")
        record = records.get(source)
        if not (record and consumers.is_event(event) and kind in ("expired", "cancelled", "tick")):
            continue
        if kind == "tick" or source not in last_events or "tick" in last_events[source][1]:
            last_events[source] = offset, event  # Of 0.8.0's doubled expiries, the first.
        if record["status"] in _FINISHED:
            continue
        if kind != "tick":
            record["status"] = kind
        elif isinstance(event.get("tick"), int):
            taken = event["event_id"] in acknowledged or _taken_since(tx, backup, offset, event)
            _count_tick(tx, record, event["tick"], taken=taken)
    return last_events


def _count_tick(tx: Transaction, schedule: Json, number: int, *, taken: bool) -> None:
    if number > schedule["tick_count"]:
        schedule["next_at"] += (number - schedule["tick_count"]) * schedule["interval_seconds"]
        schedule["tick_count"] = number
    if not taken and number not in tx.document(REGISTRY)["backlog"].get(schedule["id"], ()):
        tx.document(REGISTRY)["backlog"].setdefault(schedule["id"], []).append(number)


def _taken_since(tx: Transaction, backup: Json, offset: int, tick: Event) -> bool:
    """Whether a consumer took it after another state file had migrated their shared log."""
    if REGISTRY_BACKUP.role in tx.files.changes:
        return False
    position = tx.document(REGISTRY)["compacted_bytes"] + offset
    for name, consumer in tx.document(REGISTRY)["consumers"].items():
        before = (backup.get("consumers") or {}).get(name, {}).get("cursor", 0)
        if before <= position and offset < consumer["cursor"]:
            _, _, first = next(
                consumers.matching(tx.log, consumer["filters"], offset), (0, 0, None)
            )
            if first == tick and consumer["filters"]["namespace"] != delivery.EVERY_NAMESPACE:
                return True
    return False


def _upgrade_registry(tx: Transaction, old: Json) -> Json:
    old = _recover_compaction(tx, old)
    registry = {**formats.new(REGISTRY), **_without_nulls(old), "consumers": {}}
    registry.pop("acknowledged_event_ids", None)
    for name, record in (old.get("consumers") or {}).items():
        name, consumer = upgrade_consumer(name, record)
        registry["consumers"][name] = consumer
    return registry


def show_stored_filters(tx: Transaction, views: list[Json]) -> None:
    """A deliverer's filters widen with the first write. Until then, list them as they are."""
    if REGISTRY_BACKUP.role not in tx.files.changes:
        return
    for view in views:
        if view["name"].startswith(_DELIVERERS):
            view["filters"] = {**view["filters"], "event_type": "expired,tick"}


def upgrade_consumer(name: str, old: Json) -> tuple[str, Json]:
    filters: Any = {"namespace": "default", "owner": None, "event_type": None}
    filters.update(old.get("filters") or {})
    if name.startswith(_DELIVERERS):
        name = delivery.consumer_name(name, filters["namespace"])
        filters = delivery.wake_filters(filters["namespace"])
    consumer: Json = {**consumers.new(filters, old.get("cursor", 0))}
    consumer.update((k, v) for k, v in old.items() if k not in _SUPERSEDED and v is not None)
    consumer["filters"] = filters
    consumer["skipped_events"] = len(old.get("skipped_event_ids") or ())
    if old.get("last_acked_event_id"):
        consumer["recent_acks"] = [[old["last_acked_event_id"], old.get("last_acked_lease_id")]]
    if lease := old.get("lease"):
        until = min(lease["lease_until"], MAX_INSTANT)
        held = {
            "lease_id": lease["lease_id"],
            "lease_started_at": lease.get("lease_started_at") or until,
            "lease_until": until,
        }
        entry = {"event_id": lease["event_id"], "offset": lease["offset"], "attempts": 1}
        consumer["open"] = [{**entry, "lease": held}]
        consumer["cursor"], consumer["scan"] = lease["offset"], lease["next_offset"]
    return name, consumer


def _recover_compaction(tx: Transaction, registry: Json) -> Json:
    """The registry that goes with the log, if 0.8.0 was stopped in the middle of a compaction."""
    role = OLD_JOURNAL.role
    journal = formats.parse(tx.files.path(role), tx.files.read(role))
    if journal is None:
        return registry
    tx.files.remove(role)
    if _log_starts_with(tx, journal["old_event_size"], journal["old_event_digest"]):
        return registry
    if not _log_starts_with(tx, journal["new_event_size"], journal["new_event_digest"]):
        raise TimerError(
            "compaction_recovery_required",
            f"{tx.files.path('log')} fits neither side of the compaction in {tx.files.path(role)}",
            "restore the log from a backup, or run `timer repair`",
        )
    if registry.get("generation", 0) >= journal["target_generation"]:
        return registry
    # The backup must fit the log too, as the journal will be gone.
    tx.files.replace(REGISTRY_BACKUP.role, lines.encode(journal["consumer_state_after"]))
    return dict(journal["consumer_state_after"])


def _log_starts_with(tx: Transaction, size: int, expected: str) -> bool:
    digest = hashlib.sha256()
    for _, block in tx.log.blocks(0, min(size, tx.log.size)):
        digest.update(block)
    return digest.hexdigest() == expected

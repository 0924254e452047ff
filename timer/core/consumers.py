"""The one consumer model behind workers, hooks, wake folders and the desktop.

A consumer is a scan position in the log plus its open events. An event is opened when the scan
reaches it, may be leased and put off any number of times, and is closed exactly once. `cursor`
is the lowest offset that the consumer still needs, and so the limit for compaction.

Two things keep a deliverer's cost from growing with its backlog. The scan passes the events of a
busy lane without opening them, and `lanes` says where they begin. And a consumer for which its
scout has seen nothing new is idle: it is not written, and counts as being where the scout is.
"""

from __future__ import annotations

import json

from timer.core import leases
from timer.core.durations import NEVER
from timer.core.errors import TimerError
from timer.core.events import present
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import TypeGuard

    from timer.core.queue_records import Consumer, Filters, OpenEvent, Registry
    from timer.core.records import Event, Json
    from timer.core.world import Log, World

EVERY_NAMESPACE = "*"
# Enough to answer a repeated ack from any of the workers that share a consumer.
_ACKS_KEPT_PER_EXTRA_WORKER, _MOST_ACKS_KEPT = 16, 256


def new(filters: Filters, offset: int) -> Consumer:
    return {
        "cursor": offset,
        "scan": offset,
        "open": [],
        "filters": filters,
        "recent_acks": [],
        "legacy_skip_event_ids": [],
        "skipped_events": 0,
        "consecutive_failures": 0,
        "last_error": None,
        "last_progress_at": None,
    }


def register(world: World, name: str, filters: Filters, offset: int = 0) -> Consumer:
    """The consumer of that name, created at `offset` if this is its first use."""
    registry = world.registry
    consumer = registry["consumers"].get(name)
    if consumer is None:
        consumer = registry["consumers"][name] = new(filters, offset)
        for prefix, ids in registry["legacy_ids"].items():
            if name.startswith(prefix):
                consumer["legacy_skip_event_ids"] = list(ids)
    elif consumer["filters"] != filters:
        bound = ", ".join(f"{field}={value}" for field, value in consumer["filters"].items())
        raise TimerError(
            "consumer_conflict",
            f"consumer {quoted(name, 256)} is bound to other filters ({bound})",
            "use another name, or `timer forget` this one",
        )
    return consumer


def find(world: World, name: str) -> Consumer:
    consumer = world.registry["consumers"].get(name)
    if consumer is None:
        raise TimerError(
            "consumer_not_found", f"consumer not found: {name}", "`timer consumers` lists them"
        )
    return consumer


def is_deliverer(consumer: Consumer) -> bool:
    """A worker may have any name, but cannot ask for several kinds of event."""
    return "," in (consumer["filters"]["event_type"] or "")


def is_event(entry: Mapping[str, object]) -> TypeGuard[Event]:
    return isinstance(entry.get("event_id"), str) and isinstance(entry.get("event"), str)


def matching(
    log: Log, filters: Filters, offset: int, until: int | None = None
) -> Iterator[tuple[int, int, Event]]:
    """The logged events from `offset` on that pass the filters, with their start and end."""
    namespace, owner = filters["namespace"], filters["owner"]
    kinds = filters["event_type"].split(",") if filters["event_type"] else []
    words = kinds if namespace in ("default", EVERY_NAMESPACE) else [namespace]
    for start, end, event in log.scan(offset, [json.dumps(w).encode() for w in words], until):
        if (
            is_event(event)
            and (not kinds or event["event"] in kinds)
            and namespace in (EVERY_NAMESPACE, event.get("namespace", "default"))
            and owner in (None, event.get("owner", "local"))
        ):
            yield start, end, event


def unread(
    world: World, consumer: Consumer, offset: int | None = None, until: int | None = None
) -> Iterator[tuple[int, int, Event]]:
    """Its events from `offset` on, or else from its scan."""
    skip = set(consumer["legacy_skip_event_ids"])
    offset = consumer["scan"] if offset is None else offset
    for found in matching(world.log, consumer["filters"], offset, until):
        if found[2]["event_id"] not in skip:
            yield found


def open_event(consumer: Consumer, offset: int, event: Event) -> OpenEvent:
    """Its caller moves the scan."""
    entry: OpenEvent = {"event_id": event["event_id"], "offset": offset, "attempts": 0}
    entries, place = consumer["open"], len(consumer["open"])
    if offset < consumer["scan"]:
        later = (at for at, other in enumerate(entries) if (other["offset"] or 0) > offset)
        place = next(later, place)
    entries.insert(place, entry)
    return entry


def open_more(world: World, consumer: Consumer) -> Iterator[tuple[OpenEvent, Event]]:
    """Scan on, opening one event at a time for as long as the caller asks for more."""
    for start, end, event in unread(world, consumer):
        entry = open_event(consumer, start, event)
        move_scan(consumer, end)
        yield entry, event
    move_scan(consumer, world.log.size)


def reopen(consumer: Consumer, event: Event) -> OpenEvent:
    """Open an event that the log may no longer hold."""
    entry: OpenEvent = {"event_id": event["event_id"], "offset": None, "attempts": 0}
    entry["event"] = event
    consumer["open"].append(entry)
    return entry


def move_scan(consumer: Consumer, offset: int) -> None:
    consumer["scan"] = offset
    offsets = (entry["offset"] for entry in consumer["open"])  # These ascend.
    oldest = next((found for found in offsets if found is not None), offset)
    consumer["cursor"] = min([oldest, *consumer.get("lanes", {}).values()])


def start_over(consumer: Consumer, offset: int) -> None:
    """For a consumer whose offsets no longer fit the log."""
    consumer["open"] = [entry for entry in consumer["open"] if entry["offset"] is None]
    consumer.pop("lanes", None)
    move_scan(consumer, offset)


def shift(consumer: Consumer, removed: int) -> None:
    """So many bytes, all of them before its cursor, have been cut off the start of the log."""
    for entry in consumer["open"]:
        if entry["offset"] is not None:
            entry["offset"] -= removed
    if "lanes" in consumer:
        consumer["lanes"] = {lane: offset - removed for lane, offset in consumer["lanes"].items()}
    if "clear_from" in consumer:
        consumer["clear_from"] = max(0, consumer["clear_from"] - removed)
    move_scan(consumer, consumer["scan"] - removed)


def is_idle(consumer: Consumer) -> bool:
    has_work = consumer["open"] or "lanes" in consumer
    return not has_work and consumer["scan"] >= consumer.get("clear_from", NEVER)


def not_idle(registry: Registry) -> list[tuple[str, Consumer]]:
    """Every pass of the daemon asks, of what may be thousands, so this makes no calls."""
    return [
        (name, found)
        for name, found in registry["consumers"].items()
        if "lanes" in found or found["open"] or found["scan"] < found.get("clear_from", NEVER)
    ]


def cursor_of(registry: Registry, name: str) -> int:
    """Its cursor, or its scout's if it is idle."""
    consumer = registry["consumers"][name]
    namespace = consumer["filters"]["namespace"]
    base = name if namespace == "default" else name.removesuffix(f"@{namespace}")
    scout = registry["consumers"].get(f"{base}@{EVERY_NAMESPACE}")
    return max(consumer["cursor"], scout["scan"] if scout and is_idle(consumer) else 0)


def move_up_idle(registry: Registry) -> None:
    for name, consumer in registry["consumers"].items():
        if is_idle(consumer):
            move_scan(consumer, cursor_of(registry, name))


def distrust_scouts(registry: Registry) -> None:
    """A scout is new, or has moved without reading. Each consumer looks for itself, once."""
    for consumer in registry["consumers"].values():
        consumer.pop("clear_from", None)


def event_of(world: World, entry: OpenEvent) -> Event | None:
    """The open event itself, unless the log has been damaged there since."""
    event = entry.get("event") if entry["offset"] is None else world.log.at(entry["offset"])
    return event if event and is_event(event) and event["event_id"] == entry["event_id"] else None


def is_leased(entry: OpenEvent, now: float) -> bool:
    return leases.is_live(entry.get("lease"), now)


def under_lease(consumer: Consumer, now: float) -> list[OpenEvent]:
    return [entry for entry in consumer["open"] if is_leased(entry, now)]


def is_eligible(entry: OpenEvent, now: float) -> bool:
    return not is_leased(entry, now) and entry.get("not_before", now) <= now


def available(world: World, consumer: Consumer) -> Iterator[tuple[OpenEvent, Event]]:
    """What could be claimed now, oldest first."""
    for entry in [entry for entry in consumer["open"] if is_eligible(entry, world.now)]:
        event = event_of(world, entry)
        if event is None:
            close(consumer, entry)
        else:
            yield entry, event
    yield from open_more(world, consumer)


def lapse(entry: OpenEvent) -> None:
    """End a lease whose holder never reported: the event may have been handled already."""
    if entry.pop("lease", None):
        entry["redelivery"] = True


def grant(world: World, entry: OpenEvent, event: Event, seconds: float) -> Event:
    """Lease an open event, and return it as its new holder should see it."""
    lapse(entry)
    entry.pop("not_before", None)
    entry["attempts"] += 1
    entry["lease"] = leases.grant(world.new_id(), world.now, seconds)
    return as_delivered(entry, event)


def as_delivered(entry: OpenEvent, event: Event) -> Event:
    delivered = event.copy()
    if "redelivery" in entry:
        delivered["redelivery"] = entry["redelivery"]
    if "suppressed" in entry:
        delivered["suppressed"] = entry["suppressed"]
    return delivered


def find_lease(consumer: Consumer, event_id: str, lease_id: str) -> OpenEvent | None:
    for entry in consumer["open"]:
        if entry["event_id"] == event_id and leases.is_current(entry.get("lease"), lease_id):
            return entry
    return None


def put_off(entry: OpenEvent, until: float | None) -> None:
    entry.pop("lease", None)
    if until is not None:
        entry["not_before"] = until


def close(consumer: Consumer, entry: OpenEvent) -> None:
    consumer["open"].remove(entry)
    move_scan(consumer, consumer["scan"])


def acknowledge(world: World, consumer: Consumer, entry: OpenEvent, event: Event | None) -> None:
    close(consumer, entry)
    consumer["last_progress_at"] = world.now
    consumer["consecutive_failures"], consumer["last_error"] = 0, None
    if "lease" in entry:
        kept = 1 + _ACKS_KEPT_PER_EXTRA_WORKER * (consumer.get("max_leases", 1) - 1)
        ack: list[str | None] = [entry["event_id"], entry["lease"]["lease_id"]]
        consumer["recent_acks"] = [*consumer["recent_acks"], ack][-min(kept, _MOST_ACKS_KEPT) :]
    if event is not None:
        from timer.core import closed_events

        closed_events.react(world, event, "taken")


def next_change_at(consumer: Consumer, now: float) -> float:
    """When the passing of time alone next frees an open event."""
    times = [
        entry["lease"]["lease_until"] if "lease" in entry else entry.get("not_before", now)
        for entry in consumer["open"]
    ]
    return min([time for time in times if time > now], default=NEVER)


def view(world: World, name: str, consumer: Consumer) -> Json:
    now, cursor = world.now, cursor_of(world.registry, name)
    held = [entry for entry in consumer["open"] if "lease" in entry]
    live = under_lease(consumer, now)
    item: Json = {
        "name": name,
        "cursor": cursor,
        "lag_bytes": max(0, world.log.size - cursor),
        "filters": consumer["filters"],
        "lease": "active" if live else "expired" if held else "none",
        "consecutive_failures": consumer["consecutive_failures"],
        "skipped_events": consumer["skipped_events"],
    }
    if held:
        oldest = (live or held)[0]
        item["leased_event_id"] = oldest["event_id"]
        item["lease_until"] = world.iso(oldest["lease"]["lease_until"])
        item["lease_age_seconds"] = _age(now, oldest["lease"]["lease_started_at"])
    if len(consumer["open"]) > len(held[:1]):
        item["open_events"], item["active_leases"] = len(consumer["open"]), len(live)
    if consumer["last_progress_at"] is not None:
        item["last_progress_at"] = world.iso(consumer["last_progress_at"])
        item["last_progress_age_seconds"] = _age(now, consumer["last_progress_at"])
    notes: Json = {
        "last_error": consumer["last_error"],
        "last_delivery": consumer.get("last_delivery"),
    }
    for field, note in notes.items():
        if note:
            at = note["at"]
            item[field] = {**present(**note), "at": world.iso(at), "age_seconds": _age(now, at)}
    return item


def _age(now: float, then: float) -> float:
    return max(0, round(now - then, 3))

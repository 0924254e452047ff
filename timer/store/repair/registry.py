"""Rebuilding the consumers. Where a cursor is lost, repeating events is better than missing any."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from timer.core import consumers, delivery
from timer.core.record_kinds import SCHEDULED
from timer.core.wall_clock import from_iso
from timer.store import document_shapes
from timer.store.documents import history
from timer.store.legacy import migration
from timer.store.repair.salvage import OLD_JOURNAL, Damage, Salvage, fits

if TYPE_CHECKING:
    from timer.core.records import Json

# The base name and namespace of each that is in use.
Deliverers = Callable[[Salvage], list[tuple[str, str]]]
_NAME = r'("(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*"):\s*'
_NAME_BEFORE = re.compile(rf"[{{,]\s*{_NAME}\Z")
_NAME_OF_A_CONSUMER = re.compile(_NAME + r'\{\s*"(?:cursor|consecutive_failures)"')
_LONGEST_NAME = 8192


def rebuild(tx: Salvage, deliverers: Deliverers, replay_seconds: float | None) -> None:
    registry: Any = tx.registry
    damage = tx.damage.get("registry")
    if damage is None:
        return
    registry["compacted_bytes"] = _compacted_bytes(tx, damage)
    registry["generation"] = int(bool(registry["compacted_bytes"]))
    for field in ("generation", "links", "retired_scouts"):
        registry.update(damage.field(field, document_shapes.REGISTRY))
    offset = 0 if replay_seconds is None else _first_since(tx, tx.now - replay_seconds)
    for name, consumer in damage.objects(lambda value, at: _as_consumer(damage, value, at)):
        registry["consumers"][name] = consumer
        if OLD_JOURNAL in tx.damage or not _fits_the_log(tx, consumer):
            consumers.start_over(consumer, offset)
            damage.missed("cursor", name, "it does not fit the log")
        else:
            damage.got("consumer", name)
    consumers.distrust_scouts(registry)
    kept = set(registry["consumers"])
    for base, namespace in deliverers(tx):
        delivery.register(tx, base, namespace, offset)
    named = set(map(json.loads, _NAME_OF_A_CONSUMER.findall(damage.text)))
    for name in sorted((named | registry["consumers"].keys()) - kept):
        damage.missed("cursor", name, "its record is unreadable")
    damage.notes.append(
        "a consumer that was not recovered gets the log's events again, with the same event ids"
        if replay_seconds is None
        else "the daemon repeats only recent events; any other lost consumer gets the whole log"
    )


def _as_consumer(damage: Damage, value: Json, at: int) -> tuple[str, Json] | None:
    if not {"cursor", "filters"} <= value.keys():
        return None
    found = _NAME_BEFORE.search(damage.text, max(0, at - _LONGEST_NAME), at)
    if found is None:
        return None
    name = json.loads(found[1])
    if "scan" not in value:
        name, value = migration.upgrade_consumer(name, value)
    return (name, value) if fits(value, document_shapes.CONSUMER) else None


def _fits_the_log(tx: Salvage, consumer: Json) -> bool:
    offsets = [consumer["cursor"], consumer["scan"], *(e["offset"] or 0 for e in consumer["open"])]
    offsets += consumer.get("lanes", {}).values()
    return all(
        offset in (0, tx.log.size) or (offset > 0 and tx.files.read("log", offset - 1, 1) == b"\n")
        for offset in offsets
    )


def _compacted_bytes(tx: Salvage, damage: Damage) -> int:
    """The history gives each ending's position from the log's first byte ever."""
    if found := damage.field("compacted_bytes", document_shapes.REGISTRY):
        return max(0, int(found["compacted_bytes"]))
    for done in history.newest_first(tx, SCHEDULED, [b'"event_position"']):
        event_id = str(done.get("event", {}).get("event_id"))
        offsets = (start for start, _, _ in tx.log.scan(0, [event_id.encode()]))
        position = done.get("event_position", 0)
        return max(0, position - next(offsets, -1))
    return 0


def _first_since(tx: Salvage, instant: float) -> int:
    for start, _, event in tx.log.scan(0):
        try:
            if from_iso(event["timestamp"]) + event.get("late_seconds", 0) >= instant:
                return start
        except (KeyError, TypeError, ValueError):
            continue
    return tx.log.size

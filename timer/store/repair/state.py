"""Rebuilding the state file from its own whole records, the log and the history.

Nothing that the log or the history has seen end comes back to life, so nothing expires twice.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from timer.core import consumers, replay
from timer.core.documents import PAYLOAD
from timer.core.errors import TimerError
from timer.core.events import present
from timer.core.record_kinds import EVERY_KIND, kind_of
from timer.core.replay import Replay, Trace
from timer.core.wording import some
from timer.store import lines
from timer.store.document_shapes import BY_KIND
from timer.store.documents import history, payloads
from timer.store.legacy import migration
from timer.store.paths import PATCHES, is_tag
from timer.store.repair.salvage import CURABLE, Damage, Salvage, fits

if TYPE_CHECKING:
    from timer.core.command_records import StoredCommand
    from timer.core.records import Event, Json

_FIELDS = {kind.name: kind.field for kind in EVERY_KIND}
_LIVE = {kind.name: kind.live_statuses for kind in EVERY_KIND}
_UNKNOWABLE = {
    "timer": "its events are malformed",
    "series": "the log does not hold its schedule",
    "stopwatch": "the log holds only its laps",
}
_MAYBE_ANOTHERS = "the log may be shared, and it may be another state file's; --adopt takes it"


def rebuild(tx: Salvage, stored: Callable[[list[str]], StoredCommand], *, adopt: bool) -> None:
    archived = {
        str(line["record"].get("id"))
        for _, _, line in tx.lines("history").scan(0)
        if isinstance(line.get("record"), dict)
    }
    finished, log = set(archived), Replay(tx, stored)
    log.run((event for _, _, event in tx.log.scan(0) if consumers.is_event(event)), finished)
    if damage := tx.damage.get("state") or _unnoticed(tx, log, finished, adopt=adopt):
        _rebuild_records(tx, damage, log, finished, archived, adopt=adopt)
    _rebuild_payloads(tx, log)


def _rebuild_payloads(tx: Salvage, log: Replay) -> None:
    """A payload whose file is damaged is in its record's events too."""
    for record in payloads.live(tx):
        try:
            tx.payload(record)
        except TimerError as error:
            if error.code not in CURABLE:
                raise
            tag, trace = str(record["payload"]), log.live.get(record["id"])
            damage = (
                tx.condemn(payloads.role_of(tag), error.message)
                if is_tag(tag)
                else tx.damage.setdefault("state", tx.as_damaged("state", error.message))
            )
            record["payload"] = trace.event.get("payload") if trace else None
            if isinstance(record["payload"], dict):
                damage.got("payload", record["label"], "log", **_whose(record))
            else:
                record["payload"] = None
                damage.missed("payload", record["label"], "the log does not hold it")
    if tx.damage:
        tx.state["payload_files"] = [role.partition("-")[2] for role in tx.store.roles(PAYLOAD)]
        payloads.settle(tx, payloads.live(tx))


def _rebuild_records(
    tx: Salvage, damage: Damage, log: Replay, finished: set[str], archived: set[str], *, adopt: bool
) -> None:
    state: Any = tx.state
    ended: dict[str, Any] = {}
    # A record that is there twice was changed by a patch, which comes later.
    whole = {found[1]["id"]: found for found in damage.objects(lambda value, _: _as_record(value))}
    for kind, record in whole.values():
        if record["id"] in finished or record["status"] not in _LIVE[kind]:
            finished.add(record["id"])
            ended[record["id"]] = record
        else:
            state[_FIELDS[kind]].append(record)
            damage.got(kind, record["label"], **_whose(record))
    if '"unacknowledged_ticks"' in damage.text:  # Only 0.8.0 kept the backlog in this file.
        migration.read_log(tx, {s["id"]: s for s in state["series"] if s["interval_seconds"]})
    present_ids = {record["id"] for field in _FIELDS.values() for record in state[field]}
    strangers = _other_states(tx)
    for source, trace in log.live.items():
        if not (source in present_ids or source in finished or source.encode() in strangers):
            _restore(tx, damage, source, trace, adopt=adopt)
    _archive(tx, ended, archived)
    if tx.registry["generation"]:
        damage.notes.append("what began before the last compaction may be missing without a trace")
    damage.notes.append("a stopwatch with no lap leaves no trace in the log")
    if not (damage.raw or damage.recovered or damage.lost):
        del tx.damage["state"]  # It is empty because nothing is live.


def _unnoticed(tx: Salvage, log: Replay, finished: set[str], *, adopt: bool) -> Damage | None:
    """Damage that leaves the file readable: it is gone, or it disagrees with the log."""
    state: Any = tx.state
    live = {record["id"] for field in _FIELDS.values() for record in state[field]}
    if not tx.files.read("state").strip():
        problem = "it is empty or missing"
    elif live & finished:
        problem = "it lists as live what has ended"
    elif not (missing := _unlisted(tx, log, live | finished)):
        return None
    elif adopt:
        problem = "it lacks what the log says is live"
    else:
        tx.notes.append(
            f"the log says that these are live, but the state file lacks them: {some(missing)};"
            " unless they are another state file's, `timer repair --adopt` brings them back"
        )
        return None
    damage = tx.damage["state"] = tx.as_damaged("state", problem)
    for field in _FIELDS.values():
        state[field] = []
    return damage


def _unlisted(tx: Salvage, log: Replay, known: set[str]) -> list[str]:
    """The labels of what the log could restore, and no state file in sight has."""
    strangers = _other_states(tx)
    return [
        str(trace.event.get("label"))
        for source, trace in log.live.items()
        if trace.record and source not in known and source.encode() not in strangers
    ]


def _as_record(value: Any) -> tuple[str, Json] | None:
    kind = kind_of(value).name
    if "unacknowledged_ticks" in value or not fits(value, BY_KIND[kind]):
        value = migration.complete(kind, value)
    if kind == "series" and not (value["interval_seconds"] or {"cron", "timezone"} <= value.keys()):
        return None
    known = value["status"] in (*_LIVE[kind], *replay.ENDINGS, "stopped")
    return (kind, value) if known and fits(value, BY_KIND[kind]) else None


def _whose(record: Mapping[str, object]) -> Json:
    return present(id=record.get("id"), key=record.get("key"), namespace=record.get("namespace"))


def _other_states(tx: Salvage) -> bytes:
    """The bytes of the state files that lie beside this one or its log, and so may share it."""
    paths, found = tx.store.paths, []
    suffixes = (".json", os.path.splitext(paths.state)[1] or ".json")
    for folder in {paths.state_folder, paths.log_folder}:
        for name in tx.store.disk.names(folder):
            path = os.path.join(folder, name)
            if name.endswith(suffixes) and path not in (paths.state, paths.log):
                try:
                    raw = tx.store.disk.read(path) or b""
                except OSError:
                    continue
                if b'"timers":' in raw or b'"series":' in raw:
                    found += [raw, tx.store.disk.read(path + PATCHES) or b""]
    return b"\n".join(found)


def _restore(tx: Salvage, damage: Damage, source: str, trace: Trace, *, adopt: bool) -> None:
    paths, kind = tx.store.paths, trace.kind
    name, whose = str(trace.event.get("label")), _whose(trace.event)
    if paths.state_folder != paths.log_folder and not (adopt or source in damage.text):
        damage.missed(kind, name, _MAYBE_ANOTHERS, **whose)
    elif trace.record is None or not _is_usable(kind, trace.record):
        damage.missed(kind, name, _UNKNOWABLE[kind], **whose)
    else:
        state: Any = tx.state
        state[_FIELDS[kind]].append(trace.record)
        damage.got(kind, name, "log", **whose, note=trace.caveat)


def _is_usable(kind: str, record: Json) -> bool:
    return fits(record, BY_KIND[kind]) and record["status"] in _LIVE[kind]


def _archive(tx: Salvage, ended: dict[str, Any], archived: set[str]) -> None:
    """0.8.0 kept finished records in the state file. They belong in the history."""
    entries, shared = [], tx.store.paths.state_folder != tx.store.paths.log_folder
    strangers = _other_states(tx)
    for offset, _, event in tx.log.scan(0, [f'"{kind}"'.encode() for kind in replay.ENDINGS]):
        source = str(event.get("id"))
        if (
            not consumers.is_event(event)
            or event["event"] not in replay.ENDINGS
            or source in archived
        ):
            continue
        found = ended.pop(source, None) or (None if shared or strangers else _ended_timer(event))
        if found:
            archived.add(source)
            entry = history.entry(found | {"status": event["event"]}, event, tx.now)
            entry["event_position"] = tx.registry["compacted_bytes"] + offset
            entries.append(entry)
    for source, record in ended.items():
        if source not in archived:
            entries.append(history.entry(record, None, tx.now))
    if entries:
        tx.files.append("history", b"".join(map(lines.encode, entries)))


def _ended_timer(event: Event) -> Any:
    try:
        timer = replay.timer_from(event)
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return timer if fits(timer, BY_KIND["timer"]) else None

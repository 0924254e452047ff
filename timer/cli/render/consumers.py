"""Output of `consumers`, `forget`, `compact` and `dead`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.cli.render import items
from timer.core.durations import show

if TYPE_CHECKING:
    from timer.cli.render import Renderer
    from timer.commands.operation import Args
    from timer.core.records import Json

_PRUNED = {
    "timers_pruned": "finished timers",
    "series_pruned": "finished schedules",
    "stopwatches_pruned": "stopped stopwatches",
}


def consumer_details(consumer: Json) -> list[str]:
    lines = []
    if "leased_event_id" in consumer:
        age = show(consumer["lease_age_seconds"])
        lines.append(f"  leased_event: {consumer['leased_event_id']}  age={age}")
    if error := consumer.get("last_error"):
        when = f"(event {error.get('event_id')}, {show(error['age_seconds'])} ago)"
        lines.append(f"  last_error: {error['code']}: {error['message']}  {when}")
    return lines


def _consumers(result: Json, args: Args) -> list[str]:
    lines = []
    for consumer in result["consumers"]:
        lines.append(
            f"{consumer['name']}  {consumer['lag_bytes']} bytes behind"
            f" in {consumer['filters']['namespace']}"
            f"  lease={consumer['lease']}  fails={consumer['consecutive_failures']}"
        )
        lines += consumer_details(consumer)
    return lines or ["No consumers."]


def _compact(result: Json, args: Args) -> list[str]:
    lines = [f"compacted {result['events_removed']} events and {result['bytes_removed']} bytes"]
    for field, what in _PRUNED.items():
        if result.get(field):
            lines.append(f"{what} removed: {result[field]}")
    if result.get("blockers"):
        lines.append(f"retained events are pinned by: {', '.join(result['blockers'])}")
    return lines


def _dead_list(result: Json, args: Args) -> list[str]:
    lines = []
    for letter in result["events"]:
        lines.append(f"{letter['event_id']}  {items.event_line(letter)}")
        lines.append(
            f"  for {letter['consumer']}, after attempt {letter['attempts']}: {letter['error']}"
        )
    lines = lines or ["No dead letters."]
    if count := result.get("discarded"):
        lines.append(f"Older ones discarded for lack of room: {count}")
    return lines


def _dead_change(result: Json, args: Args) -> list[str]:
    changed = [f"{letter['event_id']}: {result['event']}" for letter in result["events"]]
    return changed or ["No dead letters."]


RENDERERS: dict[str, Renderer] = {
    "consumers": _consumers,
    "forget": lambda result, args: [f"{result['consumer']}: forgotten"],
    "compact": _compact,
    "dead list": _dead_list,
    "dead retry": _dead_change,
    "dead drop": _dead_change,
}

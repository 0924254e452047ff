"""The kinds of event, and the fields that they all share."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from typing_extensions import Unpack

    from timer.core.records import Event, EventDetails, Json
    from timer.core.vocabulary import EventKind
    from timer.core.world import World

SCHEMA = "timer.event.v1"
KINDS = {
    "started": "A timer or schedule was created.",
    "expired": "A timer reached its deadline, met its condition or was fired.",
    "cancelled": "A timer or schedule was cancelled.",
    "lap": "A stopwatch recorded a lap.",
    "tick": "A schedule fired.",
    "restarted": "A timer got a new deadline from `start --restart`.",
    "extended": "A timer's deadline was moved.",
    "paused": "A timer or schedule was paused by hand.",
    "resumed": "A timer or schedule was resumed by hand, or a schedule's breaker reset.",
    "replaced": "A schedule got new settings.",
    "completed": "A schedule reached its end.",
    "task": "A task changed state.",
    "alert": "Something needs attention.",
    "followup": "Follow-ups of one conversation are due.",
    "notice": "A routine message for a person; it costs no model turn.",
}
WAKE_KINDS = ("expired", "tick", "alert", "followup", "notice")


def present(**fields: object) -> Json:
    """The fields that have a value: replies and events leave the others out."""
    return {name: value for name, value in fields.items() if value is not None}


def emit(
    world: World,
    happened: EventKind,
    source: Mapping[str, Any],
    at: float,
    /,
    **fields: Unpack[EventDetails],
) -> Event:
    """Log an event about `source`, which needs an `id` and a `label`.

    Its `key`, `namespace`, `owner`, `message`, `ref` and `payload` are copied where it has them.
    """
    event: Any = present(
        ok=True,
        schema=SCHEMA,
        event_id=world.new_id(),
        event=happened,
        timestamp=world.iso(at),
        id=source["id"],
        key=source.get("key") or source["label"],
        label=source["label"],
        namespace=source.get("namespace", "default"),
        owner=source.get("owner", "local"),
        message=source.get("message"),
        ref=source.get("ref"),
        payload=world.payload(source),
    )
    event.update(present(**fields))
    if happened in WAKE_KINDS:
        if "due_at" not in event:
            event.setdefault("scheduled_at", event["timestamp"])
        event.setdefault("late_seconds", max(0, round(world.now - at, 3)))
    logged: Event = event
    world.emit(logged)
    return logged

"""Output of the commands that take events."""

from __future__ import annotations

from timer.cli.render import items

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.cli.render import Renderer
    from timer.commands.operation import Args
    from timer.core.records import Json


def _claim(claim: Json, args: Args) -> list[str]:
    if claim["event"] != "claimed":
        state = "event lease is still active" if claim["event"] == "busy" else "no available event"
        return [f"{claim['consumer']}: {state}"]
    return [
        f"claimed {items.event_line(claim['delivery'])}",
        f"  event_id: {claim['delivery']['event_id']}",
        f"  lease_id: {claim['lease_id']}",
    ]


def _lease(result: Json, args: Args) -> list[str]:
    verb = "returned" if result["event"] == "nacked" else result["event"]
    return [f"{result['event_id']}: {verb} by {result['consumer']}"]


def _events(events: list[Json], args: Args) -> list[str]:
    return [items.event_line(event) for event in events] or ["No pending events."]


RENDERERS: dict[str, Renderer] = {
    "claim": _claim,
    **dict.fromkeys(("ack", "nack", "renew"), _lease),
    **dict.fromkeys(("pending", "drain"), _events),
}

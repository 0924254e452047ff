"""What the closing of an event means to its source. The queue itself knows no kind of event."""

from __future__ import annotations

from timer.core.documents import FOLLOWUPS
from timer.core.errors import TimerError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Literal

    from timer.core.records import Event
    from timer.core.world import World

    # A consumer has it; nobody will get it; or it is kept as a dead letter, with an error.
    Fate = Literal["taken", "dropped", "dead"]


def _release_brake(world: World, tick: Event, fate: Fate, error: str | None) -> None:
    backlog, source = world.registry["backlog"], str(tick.get("id"))
    if fate != "dead" and tick.get("tick") in backlog.get(source, ()):
        backlog[source] = [number for number in backlog[source] if number != tick["tick"]]
        if not backlog[source]:
            del backlog[source]


def _settle_followups(world: World, event: Event, fate: Fate, error: str | None) -> None:
    from timer.core.followups import lifecycle

    if fate == "dropped":
        return
    try:
        lifecycle.settle(world.document(FOLLOWUPS)["items"], event["event_id"], error)
    except TimerError as failure:  # A damaged file is no reason to deliver the event again.
        if failure.code not in ("corrupt_state", "newer_format"):
            raise


_REACTIONS: dict[str, Callable[[World, Event, Fate, str | None], None]] = {
    "tick": _release_brake,
    "followup": _settle_followups,
}


def react(world: World, event: Event, fate: Fate, error: str | None = None) -> None:
    if reaction := _REACTIONS.get(event["event"]):
        reaction(world, event, fate, error)

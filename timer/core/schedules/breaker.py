"""The breaker: a schedule pauses itself while its ticks keep coming to nothing."""

from __future__ import annotations

from timer.core.schedules import BREAKER_PAUSE, MANUAL_PAUSE, lifecycle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Event, Schedule
    from timer.core.world import World


def _fed_by(world: World, event: Event) -> list[Schedule]:
    # An action's work is worth doing even while nobody can be told of it.
    if event["event"] != "tick" or event.get("trigger") == "manual" or "run" in event:
        return []
    return [schedule for schedule in world.state["series"] if schedule["id"] == event.get("id")]


def reset(world: World, event: Event) -> None:
    """The event has got through."""
    for schedule in _fed_by(world, event):
        schedule.pop("dependency_errors", None)
        if schedule.get("pause_reason") == BREAKER_PAUSE:
            lifecycle.resume(world, schedule)


def count_failure(world: World, event: Event) -> None:
    """For an event's first failure, so that each tick counts once."""
    for schedule in _fed_by(world, event):
        count = schedule["dependency_errors"] = schedule.get("dependency_errors", 0) + 1
        limit = world.settings["schedules.max_consecutive_dependency_errors"]
        if 0 < limit <= count and schedule.get("pause_reason") not in (BREAKER_PAUSE, MANUAL_PAUSE):
            cause = f"{count} ticks in a row found something down that they need"
            lifecycle.trip(world, schedule, BREAKER_PAUSE, cause)

"""Quiet hours: which events wait for the morning, and until when."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Event
    from timer.core.world import World


def ends_at(world: World, at: float | None = None) -> float | None:
    """When the quiet window around `at` (by default now) ends, or None outside one."""
    settings = world.settings
    if not settings["quiet_hours.enabled"]:
        return None
    from datetime import datetime

    start, end = settings["quiet_hours.start"], settings["quiet_hours.end"]
    zone = world.zone(settings["quiet_hours.timezone"])

    def minutes_left(instant: float) -> int:
        local = datetime.fromtimestamp(instant, zone)
        minute = local.hour * 60 + local.minute
        return int((end - minute) % 1440) if (minute - start) % 1440 < (end - start) % 1440 else 0

    instant = (world.now if at is None else at) // 60 * 60
    if not minutes_left(instant):
        return None
    # Short steps, because the clocks may change during the night.
    while left := minutes_left(instant):
        instant += 60 * min(left, 15 - int(instant // 60 % 15))
    return instant


def holds_until(world: World, event: Event) -> float | None:
    """Until when the daemon holds this event back, or None if it may go now."""
    if event["event"] == "expired" or event.get("critical"):
        return None
    if event.get("severity") == "critical" and world.settings["quiet_hours.critical_bypass"]:
        return None
    return ends_at(world)

"""Quiet hours: which events wait for the morning, and until when."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Event
    from timer.core.vocabulary import Settings
    from timer.core.world import World

_DAY_MINUTES = 1440


def _window_minutes(settings: Settings) -> int:
    """Only 00:00 to 24:00 is the whole day. A window that ends where it starts is empty."""
    span = int(settings["quiet_hours.end"] - settings["quiet_hours.start"])
    return span if span == _DAY_MINUTES else span % _DAY_MINUTES


def warning(settings: Settings) -> tuple[str, str] | None:
    """What is wrong with a window that is switched on, and the way out."""
    if not settings["quiet_hours.enabled"] or _window_minutes(settings):
        return None
    hour, minute = divmod(int(settings["quiet_hours.start"]) % _DAY_MINUTES, 60)
    return (
        f"quiet hours start and end at {hour:02}:{minute:02}, so they hold nothing",
        f"set another end, as with `timer config set quiet_hours.end {(hour + 8) % 24:02}:00`",
    )


def ends_at(world: World, at: float | None = None) -> float | None:
    """When the quiet window around `at` (by default now) ends, or None outside one."""
    settings = world.settings
    if not settings["quiet_hours.enabled"]:
        return None
    from datetime import datetime

    start, length = int(settings["quiet_hours.start"]), _window_minutes(settings)
    zone = world.zone(settings["quiet_hours.timezone"])

    def minutes_left(instant: float) -> int:
        local = datetime.fromtimestamp(instant, zone)
        if length == _DAY_MINUTES and local.date() != today:
            return 0  # Tomorrow's window begins at once, but is another.
        return max(0, length - (local.hour * 60 + local.minute - start) % _DAY_MINUTES)

    instant = (world.now if at is None else at) // 60 * 60
    today = datetime.fromtimestamp(instant, zone).date()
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

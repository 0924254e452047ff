"""The instants at which a schedule falls due, for intervals and cron alike."""

from __future__ import annotations

from timer.core.durations import NEVER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Schedule, Series, World

# After a wild clock jump, counting every cron slot would hold the lock for minutes.
_MAX_COUNTED = 100_000


def after(world: World, schedule: Schedule, slot: float) -> float:
    """The slot that follows `slot`."""
    if schedule["interval_seconds"] is not None:
        return slot + schedule["interval_seconds"]
    from timer.core import cron

    following = cron.parse(schedule["cron"]).next_after(slot, world.zone(schedule["timezone"]))
    return NEVER if following is None else following


def through(world: World, series: Series, limit: float) -> tuple[int, float]:
    """How many slots lie between the next one and `limit` inclusive, and the last of them."""
    slot, interval = series["next_at"], series["interval_seconds"]
    if slot > limit:
        return 0, slot
    if interval is not None:
        more = int((limit - slot) // interval)
        return more + 1, slot + more * interval
    count = 1
    while True:
        start = max(slot, limit - 86400) if count == _MAX_COUNTED else slot
        following = after(world, series, start)
        if following > limit:
            return count, slot
        count, slot = count + 1, following


def upcoming(world: World, schedule: Schedule, first: float, end: float, count: int) -> list[float]:
    found: list[float] = []
    while first <= end and first != NEVER and len(found) < count:
        found.append(first)
        first = after(world, schedule, first)
    return found

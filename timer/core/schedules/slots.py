"""The instants at which a schedule falls due, for intervals and cron alike."""

from __future__ import annotations

from timer.core.durations import NEVER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Schedule, ScheduleSpec
    from timer.core.world import World

# After a wild clock jump, counting every cron slot would hold the lock for minutes.
_MAX_COUNTED = 100_000
# This expression has no slots. Its next one stands in the year 9000 until the machine restarts.
AT_BOOT, _NO_SLOT = "@reboot", 221_845_392_000.0


def after(world: World, spec: ScheduleSpec, slot: float) -> float:
    """The slot that follows `slot`."""
    if spec["interval_seconds"] is not None:
        return slot + spec["interval_seconds"]
    if spec["cron"] == AT_BOOT:
        return _NO_SLOT if slot < _NO_SLOT else NEVER
    from timer.core import cron

    following = cron.parse(spec["cron"]).next_after(slot, world.zone(spec["timezone"]))
    return NEVER if following is None else following


def through(world: World, schedule: Schedule, limit: float) -> tuple[int, float]:
    """How many slots lie between the next one and `limit` inclusive, and the last of them."""
    slot, interval = schedule["next_at"], schedule["interval_seconds"]
    if slot > limit:
        return 0, slot
    if interval is not None:
        more = int((limit - slot) // interval)
        return more + 1, slot + more * interval
    count = 1
    while True:
        start = max(slot, limit - 86400) if count == _MAX_COUNTED else slot
        following = after(world, schedule, start)
        if following > limit:
            return count, slot
        count, slot = count + 1, following


def upcoming(world: World, spec: ScheduleSpec, first: float, end: float, count: int) -> list[float]:
    found: list[float] = []
    while first <= end and first != NEVER and len(found) < count:
        found.append(first)
        first = after(world, spec, first)
    return found

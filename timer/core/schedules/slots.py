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
    first, interval = spec.get("starts_at"), spec["interval_seconds"]
    if interval is not None:
        if first is None:
            return slot + interval
        if slot < first:
            return first
        if "timezone" in spec:
            return _days_after(world, spec, slot, round(interval / 86400))
        # The margin keeps a slot from following itself, whatever the sums round to.
        return first + ((slot - first + 0.0001) // interval + 1) * interval
    if spec["cron"] == AT_BOOT:
        return _NO_SLOT if slot < _NO_SLOT else NEVER
    from timer.core import cron

    if first is not None:
        slot = max(slot, first - 0.001)
    following = cron.parse(spec["cron"]).next_after(slot, world.zone(spec["timezone"]))
    return NEVER if following is None else following


def _days_after(world: World, spec: ScheduleSpec, slot: float, days: int) -> float:
    """Whole days from a given start keep its time of day when the clocks change."""
    from datetime import datetime, timedelta

    from timer.core.clock_times import instants_at

    zone = world.zone(spec["timezone"])
    first = datetime.fromtimestamp(spec["starts_at"], zone)
    time = first - first.replace(hour=0, minute=0, second=0, microsecond=0)
    steps = (datetime.fromtimestamp(slot, zone).date() - first.date()).days // days
    while True:
        following = instants_at(first.date() + timedelta(steps * days), time, zone)[0]
        if following > slot + 0.0001:
            return following
        steps += 1


def through(world: World, schedule: Schedule, limit: float) -> tuple[int, float]:
    """How many slots lie between the next one and `limit` inclusive, and the last of them."""
    slot, interval = schedule["next_at"], schedule["interval_seconds"]
    if slot > limit:
        return 0, slot
    if interval is not None and "timezone" not in schedule:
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

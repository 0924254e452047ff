"""Following a clock that has been corrected backwards, and not just adjusted.

A schedule that saw the wrong time would wait for it to come round, so it starts again from the
present. But the new time may be the wrong one. So it remembers where it stood, and goes on from
there once the clock has come that far again.
"""

from __future__ import annotations

from timer.core.durations import is_set_back
from timer.core.schedules import planned_at, slots

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Schedule, Setback
    from timer.core.world import World


_MOST_REMEMBERED = 8


def follow_clock(world: World, schedule: Schedule) -> None:
    for setback in schedule.pop("setbacks", ()):
        if world.now >= setback["planned_at"]:
            schedule["next_at"] = max(schedule["next_at"], setback["next_at"])
            schedule["planned_at"] = world.now
        else:
            schedule.setdefault("setbacks", []).append(setback)
    if is_set_back(world.now, planned_at(schedule)):
        _start_again(world, schedule)


def _start_again(world: World, schedule: Schedule) -> None:
    before = schedule["next_at"]
    if interval := schedule["interval_seconds"]:
        following = world.now + ((before - world.now) % interval or interval)
    else:
        following = slots.after(world, schedule, world.now)
    if following < before:
        setback: Setback = {"planned_at": planned_at(schedule), "next_at": before}
        schedule["setbacks"] = [*schedule.get("setbacks", ()), setback][-_MOST_REMEMBERED:]
        schedule["next_at"] = following
    schedule["planned_at"] = world.now

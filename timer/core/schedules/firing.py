"""Turning the slots that have come into runs, so that each is fired, skipped or missed, once."""

from __future__ import annotations

from timer.core.durations import NEVER, is_set_back
from timer.core.errors import TimerError
from timer.core.schedules import (
    BACKLOG_PAUSE,
    due_at,
    is_backlogged,
    is_job,
    is_spent,
    is_switched_off,
    lifecycle,
    planned_at,
    runs,
    slots,
    window_end,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from timer.core.records import Run, Schedule
    from timer.core.world import World

    StartGate = Callable[[Schedule, Run], None]

MAX_TICKS_PER_REFRESH = 100
ON_TIME_SECONDS = 60


def is_gated(world: World, schedule: Schedule) -> bool:
    return "gate" in schedule and bool(world.settings["schedules.wake_gate"])


def _due(world: World, candidates: list[Schedule]) -> list[Schedule]:
    due = [schedule for schedule in candidates if due_at(world, schedule) <= world.now]
    return [schedule for schedule in due if not is_switched_off(world, schedule)]


def advance(world: World) -> None:
    """Bring plain schedules up to now, and resume or complete those that are paused."""
    for schedule in _due(world, world.state["series"]):
        if "setbacks" in schedule or is_set_back(world.now, planned_at(schedule)):
            _follow_clock(world, schedule)
    for schedule in _due(world, world.state["series"]):
        if (schedule["status"] == "active" or _wake_up(world, schedule)) and not is_job(schedule):
            _catch_up(world, schedule, MAX_TICKS_PER_REFRESH, None)


def _follow_clock(world: World, schedule: Schedule) -> None:
    from timer.core.schedules import setbacks

    try:
        setbacks.follow_clock(world, schedule)
    except TimerError:  # Its zone is gone, which it will say when its slot comes.
        schedule["planned_at"] = world.now


def notice_boot(world: World, schedule: Schedule) -> None:
    """Give an `@reboot` job a slot now, if the machine has restarted since its last."""
    if schedule.get("cron") == slots.AT_BOOT:
        boot_id, uptime = world.uptime()
        is_new = boot_id != schedule.get("boot_id")
        if is_new or (not boot_id and world.now - uptime > planned_at(schedule)):  # A Mac has none.
            schedule["boot_id"] = boot_id
            schedule["next_at"] = schedule["planned_at"] = world.now


def admit_jobs(
    world: World, served: Sequence[Schedule] = (), start_gate: StartGate | None = None
) -> None:
    """Start runs of jobs, oldest due first, until this pass has had its share.

    A slot with a gate or an action is left for a process that will run it, as this one will for
    those in `served`.
    """
    jobs = [s for s in _due(world, world.state["series"]) if s["status"] == "active" and is_job(s)]
    room = world.settings["schedules.max_runs_per_tick"] if jobs else 0
    for schedule in sorted(jobs, key=lambda schedule: due_at(world, schedule)):
        gated = is_gated(world, schedule)
        if (gated or "action" in schedule) and schedule not in served:
            continue
        try:
            room -= _catch_up(world, schedule, room, start_gate if gated else None)
        except TimerError as error:
            if error.code != "invalid":
                raise
            # Its zone is gone from this machine, say. The others must go on.
            lifecycle.trip(world, schedule, "error", str(error))


def _wake_up(world: World, schedule: Schedule) -> bool:
    """Resume a paused schedule whose backlog has shrunk, or complete one past its window."""
    if world.now < window_end(schedule):
        lifecycle.unpause(world, schedule)
        return True
    runs.miss_through(world, schedule, world.now, schedule.get("pause_reason", "paused"))
    lifecycle.end(world, schedule, "completed")
    return False


def _catch_up(world: World, schedule: Schedule, room: int, start_gate: StartGate | None) -> int:
    """Start up to `room` runs of one schedule, and say how many."""
    now = world.now - schedule.get("stagger_seconds", 0)
    started = 0
    if "execution" in schedule:
        runs.skip_overlapping(world, schedule, now)
    while started < room and not _is_busy(schedule) and not _must_stop(world, schedule):
        _miss_stale_slots(world, schedule, now)
        slot = schedule["next_at"]
        if slot > min(now, window_end(schedule)):
            break
        trigger = "scheduled" if now - slot <= ON_TIME_SECONDS else "catchup"
        run = runs.begin(world, schedule, slot, trigger)
        runs.move_past(world, schedule, slot)
        if start_gate is None:
            runs.fire(world, schedule, run)
        else:
            schedule["run"] = run
            start_gate(schedule, run)
        started += 1
    settle(world, schedule)
    return started


def _miss_stale_slots(world: World, schedule: Schedule, now: float) -> None:
    policy = schedule.get("missed_policy", "all")
    late_limit = schedule.get("late_limit_seconds", ON_TIME_SECONDS if policy == "skip" else NEVER)
    runs.miss_through(world, schedule, now - late_limit - 0.001, "too_late")
    if policy != "all":
        count, newest = slots.through(world, schedule, min(now, window_end(schedule)))
        if count > 1:
            runs.miss_through(world, schedule, newest - 0.0005, "superseded")


def _is_busy(schedule: Schedule) -> bool:
    return "run" in schedule or "execution" in schedule


def _must_stop(world: World, schedule: Schedule) -> bool:
    return is_spent(schedule) or is_backlogged(world, schedule)


def settle(world: World, schedule: Schedule) -> None:
    """Complete the schedule or put its brake on, if its last run calls for that."""
    if _is_busy(schedule):
        return
    if is_spent(schedule):
        lifecycle.end(world, schedule, "completed")
    elif schedule["status"] == "active" and is_backlogged(world, schedule):
        lifecycle.set_paused(schedule, BACKLOG_PAUSE)
        schedule["braked_at"] = world.now

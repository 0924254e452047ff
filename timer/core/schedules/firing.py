"""Turning the slots that have come into runs, so that each is fired, skipped or missed, once."""

from __future__ import annotations

from timer.core.durations import NEVER
from timer.core.errors import TimerError
from timer.core.schedules import lifecycle, runs, slots
from timer.core.series import (
    BACKLOG_PAUSE,
    due_at,
    is_backlogged,
    is_job,
    is_switched_off,
    window_end,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from timer.core.records import Run, Series, World

    StartGate = Callable[[Series, Run], None]

MAX_TICKS_PER_REFRESH = 100
ON_TIME_SECONDS = 60


def is_gated(world: World, series: Series) -> bool:
    return "gate" in series and bool(world.settings["schedules.wake_gate"])


def _due(world: World, candidates: list[Series]) -> list[Series]:
    due = [series for series in candidates if due_at(world, series) <= world.now]
    return [series for series in due if not is_switched_off(world, series)]


def advance(world: World) -> None:
    """Bring plain series up to now, and resume or complete those that are paused."""
    for series in _due(world, world.state["series"]):
        if (series["status"] == "active" or _wake_up(world, series)) and not is_job(series):
            _catch_up(world, series, MAX_TICKS_PER_REFRESH, None)


def admit_jobs(
    world: World, may_gate: Sequence[Series] = (), start_gate: StartGate | None = None
) -> None:
    """Start runs of cron and gated series, oldest due first, until this pass has had its share.

    A gated slot is left for a process that will run its gate, as this one will for `may_gate`.
    """
    jobs = [s for s in _due(world, world.state["series"]) if s["status"] == "active" and is_job(s)]
    room = world.settings["schedules.max_runs_per_tick"] if jobs else 0
    for series in sorted(jobs, key=lambda series: due_at(world, series)):
        gated = is_gated(world, series)
        if gated and series not in may_gate:
            continue
        try:
            room -= _catch_up(world, series, room, start_gate if gated else None)
        except TimerError as error:
            if error.code != "invalid":
                raise
            # Its zone is gone from this machine, say. The others must go on.
            lifecycle.trip(world, series, "error", str(error))


def _wake_up(world: World, series: Series) -> bool:
    """Resume a paused series whose backlog has shrunk, or complete one past its window."""
    if world.now < window_end(series):
        lifecycle.release(world, series)
        return True
    runs.miss_through(world, series, world.now, series.get("pause_reason", "paused"))
    lifecycle.end(world, series, "completed")
    return False


def _catch_up(world: World, series: Series, room: int, start_gate: StartGate | None) -> int:
    """Start up to `room` runs of one series, and say how many."""
    now = world.now - series.get("stagger_seconds", 0)
    started = 0
    while started < room and "run" not in series and not _must_stop(world, series):
        _miss_stale_slots(world, series, now)
        slot = series["next_at"]
        if slot > min(now, window_end(series)):
            break
        trigger = "scheduled" if now - slot <= ON_TIME_SECONDS else "catchup"
        run = runs.begin(world, series, slot, trigger)
        runs.move_past(world, series, slot)
        if start_gate is None:
            runs.fire(world, series, run)
        else:
            series["run"] = run
            start_gate(series, run)
        started += 1
    settle(world, series)
    return started


def _miss_stale_slots(world: World, series: Series, now: float) -> None:
    policy = series.get("missed_policy", "all")
    late_limit = series.get("late_limit_seconds", ON_TIME_SECONDS if policy == "skip" else NEVER)
    runs.miss_through(world, series, now - late_limit - 0.001, "too_late")
    if policy != "all":
        count, newest = slots.through(world, series, min(now, window_end(series)))
        if count > 1:
            runs.miss_through(world, series, newest - 0.0005, "superseded")


def _is_spent(series: Series) -> bool:
    out_of_fires = series.get("fires", 0) >= series.get("times", NEVER)
    return out_of_fires or series["next_at"] > window_end(series)


def _must_stop(world: World, series: Series) -> bool:
    return _is_spent(series) or is_backlogged(world, series)


def settle(world: World, series: Series) -> None:
    """Complete the series or put its brake on, if its last run calls for that."""
    if "run" in series:
        return
    if _is_spent(series):
        lifecycle.end(world, series, "completed")
    elif series["status"] == "active" and is_backlogged(world, series):
        lifecycle.hold(series, BACKLOG_PAUSE)

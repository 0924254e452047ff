"""Recurring schedules: what they report, and when they next need attention.

This is the part that every listing loads; the package `schedules` has the rest.
"""

from __future__ import annotations

from timer.core.durations import NEVER
from timer.core.events import present
from timer.core.timers import LIVE, add_cargo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Json, Schedule, Series, World

BACKLOG_PAUSE = "unacknowledged_tick_limit"
BREAKER_PAUSE = "dependency_errors"
MANUAL_PAUSE = "manual"


def is_job(schedule: Schedule) -> bool:
    """Whether `schedules.enabled`, `max_runs_per_tick` and `max_jobs` apply to it."""
    return "cron" in schedule or "gate" in schedule


def is_switched_off(world: World, series: Series) -> bool:
    return is_job(series) and not world.settings["schedules.enabled"]


def backlog(world: World, series: Series) -> int:
    return len(world.registry["backlog"].get(series["id"], ())) if series["tick_count"] else 0


def is_backlogged(world: World, series: Series) -> bool:
    limit = series["max_unacknowledged_ticks"]
    return limit is not None and backlog(world, series) >= limit


def window_end(series: Series) -> float:
    # The margin keeps the last slot inside the window whatever the sums round to.
    return NEVER if series["until_at"] is None else series["until_at"] + 0.0005


def due_at(world: World, series: Series) -> float:
    """When a refresh next has something to do for it."""
    if "run" in series:
        return NEVER
    if series["status"] == "active":
        return series["next_at"] + series.get("stagger_seconds", 0)
    if series.get("pause_reason") == BACKLOG_PAUSE and not is_backlogged(world, series):
        return world.now
    return window_end(series)


def settings_view(schedule: Schedule) -> Json:
    """The settings that 0.8.0 did not have, where they are in use."""
    gate = schedule.get("gate")
    return present(
        cron=schedule.get("cron"),
        timezone=schedule.get("timezone"),
        missed_policy=schedule.get("missed_policy"),
        late_limit_seconds=schedule.get("late_limit_seconds"),
        times=schedule.get("times"),
        gate=gate["argv"] if gate else None,
        gate_timeout_seconds=schedule.get("gate_timeout_seconds"),
        critical=schedule.get("critical"),
        at_most_once=schedule.get("at_most_once"),
    )


def view(world: World, series: Series, event: str = "status") -> Json:
    reply: Json = {
        "ok": True,
        "schema": "timer.v1",
        "event": event,
        "kind": "series",
        "id": series["id"],
        "key": series["key"],
        "label": series["label"],
        "status": series["status"],
        "interval_seconds": series["interval_seconds"],
        "until_at": None if series["until_at"] is None else world.iso(series["until_at"]),
        "next_at": world.iso(series["next_at"] + series.get("stagger_seconds", 0)),
        "tick_count": series["tick_count"],
        "unacknowledged_ticks": backlog(world, series),
        "max_unacknowledged_ticks": series["max_unacknowledged_ticks"],
        "namespace": series["namespace"],
        "owner": series["owner"],
    }
    add_cargo(reply, series)
    reply.update(present(pause_reason=series.get("pause_reason")), **settings_view(series))
    if "gate" in series and series["status"] in LIVE:
        from timer.core.stored_commands import gate_of

        reply["trusted"] = world.may_run(gate_of(series))
    if "declared_in" in series:
        reply["declared_in"] = series["declared_in"]
    return reply

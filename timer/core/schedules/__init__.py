"""Schedules: what they report, and when they next need attention.

Every listing loads this much. The modules of the package have the rest.
"""

from __future__ import annotations

from timer.core.durations import NEVER, is_set_back
from timer.core.events import present
from timer.core.record_kinds import LIVE
from timer.core.timers import add_attachments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Json, Schedule, ScheduleSpec
    from timer.core.world import World

BACKLOG_PAUSE = "unacknowledged_tick_limit"
BREAKER_PAUSE = "dependency_errors"
MANUAL_PAUSE = "manual"
_LONGEST_USUAL_CRON_GAP = 366 * 86400


def is_job(spec: ScheduleSpec) -> bool:
    """Whether `schedules.enabled`, `max_runs_per_tick` and `max_jobs` apply to it."""
    return "cron" in spec or "gate" in spec or "action" in spec


def is_switched_off(world: World, schedule: Schedule) -> bool:
    return is_job(schedule) and not world.settings["schedules.enabled"]


def backlog(world: World, schedule: Schedule) -> int:
    return len(world.registry["backlog"].get(schedule["id"], ())) if schedule["tick_count"] else 0


def is_backlogged(world: World, schedule: Schedule) -> bool:
    limit = schedule["max_unacknowledged_ticks"]
    return limit is not None and backlog(world, schedule) >= limit


def window_end(schedule: Schedule) -> float:
    # The margin keeps the last slot inside the window whatever the sums round to.
    return NEVER if schedule["until_at"] is None else schedule["until_at"] + 0.0005


def is_spent(schedule: Schedule) -> bool:
    out_of_fires = schedule.get("fires", 0) >= schedule.get("times", NEVER)
    return out_of_fires or schedule["next_at"] > window_end(schedule)


def planned_at(schedule: Schedule) -> float:
    """When its next slot was worked out. 0.9.0 did not note that, so then it is a guess."""
    longest_gap = schedule["interval_seconds"] or _LONGEST_USUAL_CRON_GAP
    return schedule.get("planned_at", max(0, schedule["next_at"] - longest_gap))


def due_at(world: World, schedule: Schedule) -> float:
    """When a refresh next has something to do for it."""
    if "run" in schedule or ("execution" in schedule and not _skips_meanwhile(schedule)):
        return NEVER
    if is_set_back(world.now, planned_at(schedule)):
        return world.now
    if schedule["status"] == "active":
        return schedule["next_at"] + schedule.get("stagger_seconds", 0)
    if schedule.get("pause_reason") == BACKLOG_PAUSE and not is_backlogged(world, schedule):
        return world.now
    return window_end(schedule)


def _skips_meanwhile(schedule: Schedule) -> bool:
    """Whether a slot that comes while its action runs is to be skipped, and not left for later."""
    queues = "overlap" in schedule.get("action", ())
    return schedule["status"] == "active" and not queues and not is_spent(schedule)


def settings_view(spec: ScheduleSpec) -> Json:
    """The settings that 0.8.0 did not have, where they are in use."""
    gate = spec.get("gate")
    return present(
        cron=spec.get("cron"),
        timezone=spec.get("timezone"),
        starts_at=spec.get("starts_at"),
        missed_policy=spec.get("missed_policy"),
        late_limit_seconds=spec.get("late_limit_seconds"),
        times=spec.get("times"),
        gate=gate["argv"] if gate else None,
        gate_timeout_seconds=spec.get("gate_timeout_seconds"),
        critical=spec.get("critical"),
        at_most_once=spec.get("at_most_once"),
    )


def view(world: World, schedule: Schedule, event: str = "status") -> Json:
    reply: Json = {
        "ok": True,
        "schema": "timer.v1",
        "event": event,
        "kind": "series",
        "id": schedule["id"],
        "key": schedule["key"],
        "label": schedule["label"],
        "status": schedule["status"],
        "interval_seconds": schedule["interval_seconds"],
        "until_at": None if schedule["until_at"] is None else world.iso(schedule["until_at"]),
        "next_at": world.iso(schedule["next_at"] + schedule.get("stagger_seconds", 0)),
        "tick_count": schedule["tick_count"],
        "unacknowledged_ticks": backlog(world, schedule),
        "max_unacknowledged_ticks": schedule["max_unacknowledged_ticks"],
        "namespace": schedule["namespace"],
        "owner": schedule["owner"],
    }
    add_attachments(world, reply, schedule)
    reply.update(present(pause_reason=schedule.get("pause_reason")), **settings_view(schedule))
    if "starts_at" in schedule:
        reply["starts_at"] = world.iso(schedule["starts_at"])
    if "gate" in schedule and schedule["status"] in LIVE:
        from timer.core.stored_commands import gate_of

        reply["trusted"] = world.may_run(gate_of(schedule))
    if "action" in schedule:
        from timer.core import actions

        of_action = actions.view(world, schedule)
        reply.update(of_action, **({"trusted": False} if reply.get("trusted") is False else {}))
    if "declared_in" in schedule:
        reply["declared_in"] = schedule["declared_in"]
    return reply

"""Creating, changing, pausing and ending a schedule."""

from __future__ import annotations

from timer.core import events
from timer.core.durations import NEVER
from timer.core.errors import TimerError, invalid
from timer.core.names import key_of
from timer.core.record_kinds import LIVE
from timer.core.schedules import (
    BACKLOG_PAUSE,
    MANUAL_PAUSE,
    is_job,
    planned_at,
    runs,
    settings_view,
    slots,
    window_end,
)
from timer.core.timers import check_owner, comparable_action, require_same_sort, schedule_with_key
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from typing_extensions import Unpack

    from timer.core.records import Address, Event, EventDetails, Schedule, ScheduleSpec
    from timer.core.vocabulary import EventKind
    from timer.core.world import World

_CARRIED_OVER = (
    *("id", "created_at", "tick_count", "emitted_events", "last_event_id", "missed"),
    *("execution", "last_run", "failing", "boot_id"),
)
_TIMING = ("interval_seconds", "cron", "timezone", "starts_at")


def start(
    world: World,
    address: Address,
    spec: ScheduleSpec,
    *,
    replace: bool = False,
    declared: bool = False,
) -> tuple[Schedule, str]:
    """Start a schedule, or find the one that its key already names. Says which happened."""
    key = key_of(address)
    old = schedule_with_key(world, address["namespace"], key)
    if old is None and world.names.find("key", address["namespace"], key):
        raise TimerError("conflict", f"key {quoted(key)} belongs to a timer", "use another key")
    if old is not None and not declared:
        check_owner(old, address["owner"], hint="use another key or namespace")
        require_same_sort(old, spec.get("action"))
        if _settings(old) == _settings(spec) and not replace:
            return old, "existing"
        require_undeclared(old)
        if not replace:
            raise TimerError(
                "conflict",
                f"key {quoted(key)} is already active with a different schedule",
                "pass --replace to change it",
            )
    if is_job(spec) and not declared:
        _check_room(world, old)
    schedule = _build(world, address, spec)
    if old is None:
        world.state["series"].append(schedule)
    else:
        _take_over(world, old, schedule)
    if window := world.settings["schedules.stagger_window"]:
        share = int.from_bytes(schedule["id"].encode(), "big") % 1_000_003 / 1_000_003
        schedule["stagger_seconds"] = round(share * window, 3)
    happened: EventKind = "started" if old is None else "replaced"
    _log_settings(world, schedule, happened)
    return schedule, happened


def _settings(spec: ScheduleSpec) -> list[object]:
    basics = ("interval_seconds", "window_seconds", "max_unacknowledged_ticks")
    return [settings_view(spec), comparable_action(spec.get("action")), *map(spec.get, basics)]


def _check_room(world: World, old: Schedule | None) -> None:
    limit = world.settings["schedules.max_jobs"]
    jobs = [s for s in world.state["series"] if is_job(s) and "declared_in" not in s]
    if len(jobs) >= limit and old not in jobs:
        raise invalid(
            f"{len(jobs)} jobs are live; schedules.max_jobs allows {limit}",
            "cancel one, or raise the setting",
        )


def _build(world: World, address: Address, spec: ScheduleSpec) -> Schedule:
    window = spec["window_seconds"]
    schedule: Schedule = {
        "id": world.new_id(),
        **address,
        **spec,  # type: ignore[typeddict-item]
        "status": "active",
        "created_at": world.now,
        "next_at": slots.after(world, spec, world.now),
        "planned_at": world.now,
        "until_at": None if window is None else world.now + window,
        "tick_count": 0,
        "emitted_events": {},
    }
    if spec.get("cron") == slots.AT_BOOT:
        schedule["boot_id"] = world.uptime()[0]
    if schedule["next_at"] == NEVER or schedule["next_at"] > window_end(schedule):
        raise invalid("the schedule would end before its first tick", "give a longer --until")
    return schedule


def _take_over(world: World, old: Schedule, new: Schedule) -> None:
    """Put `new` in the place of `old`, keeping its identity, its count and a pause by hand."""
    runs.cut_off(world, old)
    if "action" not in new:  # A job in the config file has lost its action.
        runs.abandon(world, old)
    if "gate" in old or "action" in old:
        world.prune_approvals()
    if old["status"] == "paused" and old.get("pause_reason") != MANUAL_PAUSE:
        unpause(world, old)
    if all(old.get(field) == new.get(field) for field in _TIMING):
        new["next_at"], new["planned_at"] = old["next_at"], planned_at(old)
        if "setbacks" in old:
            new["setbacks"] = old["setbacks"]
    else:
        _miss_until_now(world, old, "replaced")
    if "fires" in old and old.get("times") == new.get("times"):
        new["fires"] = old["fires"]
    if old.get("pause_reason") == MANUAL_PAUSE:
        new["status"], new["pause_reason"] = "paused", MANUAL_PAUSE
    for field in _CARRIED_OVER:
        if field in old:
            new[field] = old[field]  # type: ignore[literal-required]
    live = world.state["series"]
    live[live.index(old)] = new


def _log(
    world: World, schedule: Schedule, happened: EventKind, **fields: Unpack[EventDetails]
) -> Event:
    standing: EventDetails = {"status": schedule["status"], "kind": "series"}
    event = events.emit(world, happened, schedule, world.now, **(standing | fields))
    schedule["emitted_events"][happened] = event["event_id"]
    return event


def _log_settings(world: World, schedule: Schedule, happened: EventKind) -> None:
    """The event holds the whole schedule, so that `repair` can bring the schedule back."""
    _log(
        world,
        schedule,
        happened,
        interval_seconds=schedule["interval_seconds"],
        until_at=None if schedule["until_at"] is None else world.iso(schedule["until_at"]),
        next_at=world.iso(schedule["next_at"]),
        max_unacknowledged_ticks=schedule["max_unacknowledged_ticks"],
        settings=settings_view(schedule) or None,
        acts="action" in schedule or None,
    )


def require_undeclared(schedule: Schedule) -> None:
    if "declared_in" in schedule:
        raise TimerError(
            "conflict",
            f"{quoted(key_of(schedule))} is declared in {schedule['declared_in']}",
            "change it under schedules.jobs there, or pause it",
        )


def end(world: World, schedule: Schedule, status: Literal["cancelled", "completed"]) -> None:
    """Move a schedule to the history as `cancelled` or `completed`."""
    if "run" in schedule:
        runs.end(world, schedule.pop("run"), "skipped", reason=status)
    runs.abandon(world, schedule)
    if status == "cancelled":
        _miss_until_now(world, schedule, schedule.get("pause_reason", status))
    schedule["status"] = status
    schedule.pop("pause_reason", None)
    if status == "cancelled":
        schedule["cancelled_at"] = world.now
    event = _log(world, schedule, status, missed=schedule.get("missed") or None)
    world.state["series"].remove(schedule)
    world.archive(schedule, event)
    if "gate" in schedule or "action" in schedule:
        world.prune_approvals()


def _miss_until_now(world: World, schedule: Schedule, reason: str) -> None:
    try:
        runs.miss_through(world, schedule, world.now - schedule.get("stagger_seconds", 0), reason)
    except TimerError:  # A schedule whose zone is gone must still be possible to cancel or replace.
        if schedule.get("pause_reason", reason) != "error":
            raise


def set_paused(schedule: Schedule, reason: str) -> None:
    schedule["status"], schedule["pause_reason"] = "paused", reason


def unpause(world: World, schedule: Schedule) -> None:
    """Go on from the present. The slots that passed meanwhile count as missed."""
    reason = schedule.pop("pause_reason", MANUAL_PAUSE)
    schedule["status"] = "active"
    schedule.pop("dependency_errors", None)
    _miss_until_now(world, schedule, reason)
    if reason == BACKLOG_PAUSE and schedule["interval_seconds"] and "starts_at" not in schedule:
        # Never earlier than before: a clock set back must not replay slots that have fired.
        schedule["next_at"] = max(schedule["next_at"], world.now + schedule["interval_seconds"])


def pause(world: World, schedule: Schedule) -> None:
    if schedule["status"] not in LIVE:
        raise invalid(f"cannot pause {quoted(key_of(schedule))}: it is {schedule['status']}")
    if schedule.get("pause_reason") != MANUAL_PAUSE:
        set_paused(schedule, MANUAL_PAUSE)
        _log(world, schedule, "paused")


def resume(world: World, schedule: Schedule) -> None:
    if schedule["status"] not in LIVE:
        raise invalid(f"cannot resume {quoted(key_of(schedule))}: it is {schedule['status']}")
    if schedule["status"] == "paused":
        if schedule.get("pause_reason") == BACKLOG_PAUSE:
            world.registry["backlog"].pop(schedule["id"], None)
        unpause(world, schedule)
        _log(world, schedule, "resumed")


def trip(world: World, schedule: Schedule, reason: str, cause: str) -> None:
    """Pause a schedule that cannot go on, and say so with one alert."""
    set_paused(schedule, reason)
    events.emit(
        world,
        "alert",
        {**schedule, "payload": None},
        world.now,
        message=f"Schedule {quoted(key_of(schedule))} paused itself: {cause}.",
        status="paused",
        kind="series",
        severity="warning",
        pause_reason=reason,
    )

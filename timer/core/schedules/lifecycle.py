"""Creating, changing, pausing and ending a series."""

from __future__ import annotations

from timer.core import events
from timer.core.durations import NEVER
from timer.core.errors import TimerError, invalid
from timer.core.names import key_of
from timer.core.schedules import runs, slots
from timer.core.series import BACKLOG_PAUSE, MANUAL_PAUSE, is_job, settings_view, window_end
from timer.core.timers import check_owner, series_with_key
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Address, Event, Schedule, Series, World

_CARRIED_OVER = ("id", "created_at", "tick_count", "emitted_events", "last_event_id", "missed")
_TIMING = ("interval_seconds", "cron", "timezone")


def start(
    world: World,
    address: Address,
    schedule: Schedule,
    *,
    replace: bool = False,
    declared: bool = False,
) -> tuple[Series, str]:
    """Start a series, or find the one that its key already names. Says which happened."""
    key = key_of(address)
    if world.names.find("key", address["namespace"], key):
        raise TimerError("conflict", f"key {quoted(key)} belongs to a timer", "use another key")
    old = series_with_key(world, address["namespace"], key)
    if old is not None and not declared:
        check_owner(old, address["owner"], hint="use another key or namespace")
        if _settings(old) == _settings(schedule) and not replace:
            return old, "existing"
        require_undeclared(old)
        if not replace:
            raise TimerError(
                "conflict",
                f"key {quoted(key)} is already active with a different schedule",
                "pass --replace to change it",
            )
    if is_job(schedule) and not declared:
        _check_room(world, old)
    series = _build(world, address, schedule)
    if old is None:
        world.state["series"].append(series)
    else:
        _take_over(world, old, series)
    if window := world.settings["schedules.stagger_window"]:
        share = int.from_bytes(series["id"].encode(), "big") % 1_000_003 / 1_000_003
        series["stagger_seconds"] = round(share * window, 3)
    happened = "started" if old is None else "replaced"
    _log_settings(world, series, happened)
    return series, happened


def _settings(schedule: Schedule) -> list[object]:
    basics = ("interval_seconds", "window_seconds", "max_unacknowledged_ticks")
    return [settings_view(schedule), *map(schedule.get, basics)]


def _check_room(world: World, old: Series | None) -> None:
    limit = world.settings["schedules.max_jobs"]
    jobs = [s for s in world.state["series"] if is_job(s) and "declared_in" not in s]
    if len(jobs) >= limit and old not in jobs:
        raise invalid(
            f"{len(jobs)} cron and gated schedules are live; schedules.max_jobs allows {limit}",
            "cancel one, or raise the setting",
        )


def _build(world: World, address: Address, schedule: Schedule) -> Series:
    window = schedule["window_seconds"]
    series: Series = {
        "id": world.new_id(),
        **address,
        **schedule,  # type: ignore[typeddict-item]
        "status": "active",
        "created_at": world.now,
        "next_at": slots.after(world, schedule, world.now),
        "until_at": None if window is None else world.now + window,
        "tick_count": 0,
        "emitted_events": {},
    }
    if series["next_at"] == NEVER or series["next_at"] > window_end(series):
        raise invalid("the schedule would end before its first tick", "give a longer --until")
    return series


def _take_over(world: World, old: Series, new: Series) -> None:
    """Put `new` in the place of `old`, keeping its identity, its count and a pause by hand."""
    runs.cut_off(world, old)
    if old["status"] == "paused" and old.get("pause_reason") != MANUAL_PAUSE:
        release(world, old)
    if all(old.get(field) == new.get(field) for field in _TIMING):
        new["next_at"] = old["next_at"]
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


def _log(world: World, series: Series, kind: str, **fields: object) -> Event:
    event = events.emit(
        world, kind, series, world.now, status=series["status"], kind="series", **fields
    )
    series["emitted_events"][kind] = event["event_id"]
    return event


def _log_settings(world: World, series: Series, kind: str) -> None:
    """The event holds the whole schedule, so that `repair` can bring the series back."""
    _log(
        world,
        series,
        kind,
        interval_seconds=series["interval_seconds"],
        until_at=None if series["until_at"] is None else world.iso(series["until_at"]),
        next_at=world.iso(series["next_at"]),
        max_unacknowledged_ticks=series["max_unacknowledged_ticks"],
        settings=settings_view(series) or None,
    )


def require_undeclared(series: Series) -> None:
    if "declared_in" in series:
        raise TimerError(
            "conflict",
            f"{quoted(key_of(series))} is declared in {series['declared_in']}",
            "change it under schedules.jobs there, or pause it",
        )


def end(world: World, series: Series, status: str) -> None:
    """Move a series to the history as `cancelled` or `completed`."""
    if "run" in series:
        runs.end(world, series.pop("run"), "skipped", reason=status)
    if status == "cancelled":
        _miss_until_now(world, series, series.get("pause_reason", status))
    series["status"] = status
    series.pop("pause_reason", None)
    if status == "cancelled":
        series["cancelled_at"] = world.now
    event = _log(world, series, status, missed=series.get("missed") or None)
    world.state["series"].remove(series)
    world.archive("series", series, event)


def _miss_until_now(world: World, series: Series, reason: str) -> None:
    try:
        runs.miss_through(world, series, world.now - series.get("stagger_seconds", 0), reason)
    except TimerError:  # A series whose zone is gone must still be possible to cancel or replace.
        if series.get("pause_reason", reason) != "error":
            raise


def hold(series: Series, reason: str) -> None:
    series["status"], series["pause_reason"] = "paused", reason


def release(world: World, series: Series) -> None:
    """Go on from the present. The slots that passed meanwhile count as missed."""
    reason = series.pop("pause_reason", MANUAL_PAUSE)
    series["status"] = "active"
    series.pop("dependency_errors", None)
    _miss_until_now(world, series, reason)
    if reason == BACKLOG_PAUSE and series["interval_seconds"] is not None:
        # Never earlier than before: a clock set back must not replay slots that have fired.
        series["next_at"] = max(series["next_at"], world.now + series["interval_seconds"])


def pause(world: World, series: Series) -> None:
    if series["status"] not in ("active", "paused"):
        raise invalid(f"cannot pause {quoted(key_of(series))}: it is {series['status']}")
    if series.get("pause_reason") != MANUAL_PAUSE:
        hold(series, MANUAL_PAUSE)
        _log(world, series, "paused")


def resume(world: World, series: Series) -> None:
    if series["status"] not in ("active", "paused"):
        raise invalid(f"cannot resume {quoted(key_of(series))}: it is {series['status']}")
    if series["status"] == "paused":
        if series.get("pause_reason") == BACKLOG_PAUSE:
            world.registry["backlog"].pop(series["id"], None)
        release(world, series)
        _log(world, series, "resumed")


def trip(world: World, series: Series, reason: str, cause: str) -> None:
    """Pause a series that cannot go on, and say so with one alert."""
    hold(series, reason)
    events.emit(
        world,
        "alert",
        {**series, "payload": None},
        world.now,
        message=f"Schedule {quoted(key_of(series))} paused itself: {cause}.",
        status="paused",
        kind="series",
        severity="warning",
        pause_reason=reason,
    )

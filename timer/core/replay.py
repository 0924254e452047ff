"""Rebuilding live timers and schedules from their events, as far as the events tell.

Events give times to the second. They hold no condition, no action, no gate's folder and no rename.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from timer.core.durations import Duration
from timer.core.errors import TimerError
from timer.core.schedules import MANUAL_PAUSE, runs, slots
from timer.core.wall_clock import from_iso

if TYPE_CHECKING:
    from timer.core.command_records import StoredCommand
    from timer.core.records import Event, Json
    from timer.core.world import World

ENDINGS = ("expired", "cancelled", "completed")
_TIMER_EVENTS = ("started", "restarted", "extended", "paused", "resumed")
_SCHEDULE_EVENTS = ("started", "replaced", "tick", "paused", "resumed", "alert")
_ACTION_LOST = "its action is lost, so it only rings; cancel it, and use `timer run` again"


class Trace:
    """What the log says of one timer, schedule or stopwatch that it has not seen end."""

    def __init__(self, kind: str, event: Event) -> None:
        self.kind = kind
        self.event = event  # The latest.
        self.record: Any = None  # None while the events are not enough to rebuild it.
        self.caveat: str | None = None


class Replay:
    def __init__(self, world: World, stored: Callable[[list[str]], StoredCommand]) -> None:
        self._world = world
        self._stored = stored
        self.live: dict[str, Trace] = {}

    def run(self, events: Iterable[Event], finished_ids: set[str]) -> None:
        """Follow the events, oldest first. The ids that they end are added to `finished_ids`."""
        for event in events:
            source, kind = str(event.get("id")), _kind_of(event)
            if event["event"] in ENDINGS:
                finished_ids.add(source)
                self.live.pop(source, None)
            elif kind and source not in finished_ids:
                trace = self.live.setdefault(source, Trace(kind, event))
                trace.event = event
                try:
                    if kind != "stopwatch":
                        (self._timer if kind == "timer" else self._schedule)(trace, event)
                except (KeyError, TypeError, ValueError, OverflowError, TimerError):
                    continue  # A malformed event, or one of 0.8.0's, which holds no schedule.

    def _timer(self, trace: Trace, event: Event) -> None:
        record = timer_from(event)
        if trace.record:
            kept = ["created_at"]
            if event["event"] != "restarted":
                kept += ["duration_seconds", "display_unit"]
            record.update((field, trace.record[field]) for field in kept)
        trace.record = record
        if event.get("conditional"):
            trace.caveat = "its condition is lost, so it fires at its timeout"
        if event.get("acts"):
            trace.caveat = _ACTION_LOST

    def _schedule(self, trace: Trace, event: Event) -> None:
        kind, schedule = event["event"], trace.record
        if kind in ("started", "replaced"):
            trace.record, trace.caveat = self._schedule_from(event), None
            if schedule:
                trace.record.update(
                    created_at=schedule["created_at"], tick_count=schedule["tick_count"]
                )
            if "gate" in trace.record:
                trace.caveat = "its gate runs in this folder; check `timer trust`"
            if event.get("acts"):
                trace.caveat = _ACTION_LOST
        elif kind == "tick":
            schedule["tick_count"] = event["tick"]
            if event.get("trigger") != "manual":
                if schedule.get("pause_reason") != MANUAL_PAUSE:  # 0.9.0 logged no recovery.
                    schedule["status"] = "active"
                    schedule.pop("pause_reason", None)
                if "times" in schedule:
                    schedule["fires"] = schedule.get("fires", 0) + 1
                runs.move_past(self._world, schedule, from_iso(event["scheduled_at"]))
        elif kind == "resumed":
            schedule["status"] = "active"
            schedule.pop("pause_reason", None)
            count, last = slots.through(self._world, schedule, from_iso(event["timestamp"]))
            if count:
                runs.move_past(self._world, schedule, last)
        else:
            schedule["status"] = "paused"
            schedule["pause_reason"] = event.get("pause_reason", MANUAL_PAUSE)

    def _schedule_from(self, event: Event) -> Json:
        schedule = {**_common(event), **(event.get("settings") or {})}
        until = from_iso(end) if (end := event.get("until_at")) else None
        schedule.update(
            next_at=from_iso(event["next_at"]),
            until_at=until,
            window_seconds=until and until - schedule["created_at"],
            interval_seconds=None if "cron" in schedule else event["interval_seconds"],
            max_unacknowledged_ticks=event.get("max_unacknowledged_ticks"),
            tick_count=0,
        )
        if "gate" in schedule:
            schedule["gate"] = self._stored(schedule["gate"])
        if schedule["status"] == "paused":
            schedule["pause_reason"] = MANUAL_PAUSE
        return schedule


def _kind_of(event: Event) -> str | None:
    kind, happened = event.get("kind"), event["event"]
    if kind is None and happened in _TIMER_EVENTS:
        return "timer"
    if kind == "series" and happened in _SCHEDULE_EVENTS:
        return "series"
    return "stopwatch" if happened == "lap" else None


def _common(event: Event) -> Json:
    return {
        **{field: event[field] for field in ("id", "key", "label", "status")},
        **{field: event.get(field) for field in ("message", "ref", "payload")},
        "namespace": event.get("namespace", "default"),
        "owner": event.get("owner", "local"),
        "created_at": from_iso(event["timestamp"]),
        "emitted_events": {event["event"]: event["event_id"]},
    }


def timer_from(event: Event) -> Json:
    """A timer as it stood at one of its events."""
    due_at, left = from_iso(event["due_at"]), float(event["remaining_seconds"])
    timer = _common(event)
    timer.update(due_at=due_at, duration_seconds=left, display_unit=Duration(left, left).unit)
    if timer["status"] in ("paused", "cancelled"):
        timer[f"{timer['status']}_at"] = due_at - left
    return timer

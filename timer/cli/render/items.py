"""The one-line forms of a timer, a schedule, a stopwatch and an event."""

from __future__ import annotations

from timer.core.durations import exactly, in_words, show

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from timer.core.records import Json

_IDLE_REASONS = {
    "manual": "it is paused",
    "unacknowledged_tick_limit": "its ticks go unacknowledged",
    "dependency_errors": "its deliveries keep meeting something that is down",
    "schedules_disabled": "schedules.enabled is false",
    "no_daemon": "no daemon is there to run it",
}


_HOLDS = {
    "quiet_hours": "quiet hours",
    "paused": "its conversation's pause",
    "host": "its host's usage limit or login",
    "budget": "a budget",
    "earlier_turn": "an earlier turn that has not started",
}


def turn_line(turn: Json) -> str:
    notes = (
        turn["outcome"],
        "held_for" in turn and f"held by {_HOLDS.get(turn['held_for'])}",
        "together_with" in turn and "together with another",
        "tokens" in turn and f"{turn['tokens']:,} tokens",
        "denied" in turn and f"denied {', '.join(turn['denied'])}",
    )
    return ": ".join(filter(None, (", ".join(note for note in notes if note), turn.get("detail"))))


def why_idle(reason: str) -> str:
    """Why a schedule is not firing."""
    return _IDLE_REASONS.get(reason, "it met an error")


def line(item: Json, label: str | None = None) -> str:
    describe = {"timer": _timer, "series": _schedule, "stopwatch": _stopwatch}[item["kind"]]
    return f"{label or item['label']}: {describe(item)}"


def listing(items: list[Json]) -> list[str]:
    return [line(item, label) for item, label in zip(items, distinct_labels(items), strict=True)]


def distinct_labels(items: Sequence[Mapping[str, Any]]) -> list[str]:
    """Ids show only to tell equal labels apart."""
    counts: dict[str, int] = {}
    for item in items:
        counts[item["label"]] = counts.get(item["label"], 0) + 1
    return [
        f"{item['label']} [{item['id'][:4]}]" if counts[item["label"]] > 1 else item["label"]
        for item in items
    ]


def time_left(timer: Json) -> str:
    round_up = timer["status"] != "cancelled"
    return show(timer["remaining_seconds"], timer["display_unit"], round_up=round_up)


def _timer(timer: Json) -> str:
    status = timer["status"]
    if "action" in timer and status != "paused":
        return progress(timer) or (status if status != "active" else f"runs in {time_left(timer)}")
    if status == "expired":
        return "expired"
    left = time_left(timer)
    return f"{left} remaining" if status == "active" else f"{status} ({left} remaining)"


def progress(item: Json) -> str | None:
    """What its action is doing, or else how its last run ended."""
    current, last = item.get("current_run"), item.get("last_run")
    if current is None:
        return last and ("last run " * (item["kind"] == "series") + last["summary"])
    if current["state"] == "running":
        again = f", on attempt {current['attempts']}" * (current["attempts"] > 1)
        return f"running for {show(current['seconds'])}{again}"
    if "held_for" in current:
        return f"held by {_HOLDS[current['held_for']]}"
    if item.get("trusted") is False:
        return "waiting for approval"
    return f"to be tried again at {current['not_before']}" if current["attempts"] else "starting"


def cadence(schedule: Mapping[str, Any], *, in_days: bool = False) -> str:
    if schedule.get("cron") == "@reboot":
        return "at each start of the machine"
    if "cron" in schedule:
        return f"cron {schedule['cron']} ({schedule['timezone']})"
    interval = schedule["interval_seconds"]
    return f"every {in_words(interval) if in_days and interval >= 86400 else exactly(interval)}"


def _schedule(schedule: Json) -> str:
    if schedule["status"] not in ("active", "paused"):
        return ", ".join(
            filter(None, (f"recurring schedule {schedule['status']}", progress(schedule)))
        )
    limit = schedule["max_unacknowledged_ticks"]
    backlog = f"{schedule['unacknowledged_ticks']}/{limit} unacknowledged ticks"
    reason = schedule.get("pause_reason")
    upcoming = f"next at {schedule['next_at']}" * (schedule.get("cron") != "@reboot")
    state = {
        None: upcoming if "cron" in schedule or "action" in schedule else backlog,
        "unacknowledged_tick_limit": f"paused at {backlog}",
        "manual": "paused",
    }.get(reason, f"paused because {why_idle(str(reason))}")
    how_often = cadence(schedule, in_days=schedule.get("display_unit") == "d")
    return ", ".join(filter(None, (how_often, state, progress(schedule))))


def _stopwatch(stopwatch: Json) -> str:
    return f"{stopwatch['status']} ({show(stopwatch['elapsed_seconds'])} elapsed)"


def event_line(event: Json) -> str:
    said = event.get("message") or event.get("action")  # A pool's events have the latter.
    message = f": {said}" if said else ""
    return f"{event['event']} {event.get('key', event.get('label'))}{message}"

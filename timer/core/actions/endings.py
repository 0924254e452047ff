"""Ending a run, and choosing whether that wakes anyone."""

from __future__ import annotations

from timer.core import events, timers
from timer.core.schedules import gates, is_spent, runs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.command_records import Action, RunReport
    from timer.core.records import EventDetails, Json, Schedule, Timer
    from timer.core.world import World

# Between two reports of a spell of failures. The longest lets a nightly job report each night.
_SHORTEST_GAP_SECONDS, _LONGEST_GAP_SECONDS = 3600, 22 * 3600


def _is_wanted(action: Action, report: RunReport, context: str) -> bool:
    if action["wake_on"] in ("always", "never"):
        return action["wake_on"] == "always"
    if report["outcome"] != "succeeded":
        return True
    has_news = bool(report.get("denied") or (context and not gates.says_nothing(context)))
    return action["wake_on"] == "output" and has_news


def _details(record: Timer | Schedule, report: RunReport, context: str) -> EventDetails:
    """A hook that knows nothing of runs shows the message, so there always is one."""
    message = record["message"] or f"{record['label']} {report['summary']}."
    return {
        "message": message,
        "run": report,
        "run_id": report["run_id"],
        "context": context or None,
    }


def end_timer(world: World, timer: Timer, report: RunReport, context: str) -> None:
    """It expires whatever the ending, for those who wait. `silent` keeps the deliverers quiet."""
    details = _details(timer, report, context)
    details["silent"] = not _is_wanted(timer["action"], report, context) or None
    runs.end_execution(world, timer, report)
    timers.expire_now(world, timer, **details)


def end_slot(world: World, schedule: Schedule, report: RunReport, context: str) -> None:
    execution, action = schedule["execution"], schedule["action"]
    wakes = _is_wanted(action, report, context)
    if report["outcome"] == "succeeded":
        _recover(world, schedule, report, is_told_anyway=wakes)
    else:
        wakes = _fail(world, schedule, report, is_wanted=wakes)
    logged: Json = {}
    if wakes:
        details = _details(schedule, report, context)
        details["gate"] = execution.get("verdict")
        logged = runs.tick(world, schedule, execution, details)
    runs.end_execution(world, schedule, report, **logged)


def _fail(world: World, schedule: Schedule, report: RunReport, *, is_wanted: bool) -> bool:
    """Count a failure, and say whether to tell of it. The gaps between reports double."""
    now = world.now
    failing = schedule.setdefault(
        "failing", {"since": now, "count": 0, "told_at": 0, "is_told": False}
    )
    failing["count"] += 1
    if failing["count"] > 1:
        report["failures"] = failing["count"]
        report["summary"] += f" ({failing['count']} failures in a row)"
    gap = min(
        max(failing["told_at"] - failing["since"], _SHORTEST_GAP_SECONDS), _LONGEST_GAP_SECONDS
    )
    is_asked_for = (
        schedule["action"]["wake_on"] == "always" or schedule["execution"]["trigger"] == "manual"
    )
    is_time = not 0 <= now - failing["told_at"] < gap or is_spent(schedule)
    if not (is_wanted and (is_asked_for or is_time)):
        return False
    failing["told_at"], failing["is_told"] = now, True
    return True


def _recover(world: World, schedule: Schedule, report: RunReport, *, is_told_anyway: bool) -> None:
    failing = schedule.pop("failing", None)
    if failing is None:
        return
    if failing["is_told"] and not is_told_anyway:
        events.emit(
            world,
            "notice",
            {**schedule, "payload": None},
            world.now,
            message=f"{schedule['label']} works again: it {report['summary']}.",
            kind="series",
            run=report,
            run_id=report["run_id"],
            critical=schedule.get("critical"),
        )
    if world.now - failing["told_at"] < _SHORTEST_GAP_SECONDS:  # In case it is flapping.
        schedule["failing"] = {**failing, "count": 0, "is_told": False}

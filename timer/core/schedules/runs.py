"""Runs of a schedule or of an action: each has one start and exactly one ending in the ledger.

The ending is written in the same transaction as the tick or the skip that it stands for.
"""

from __future__ import annotations

from timer.core import audience, events, quiet
from timer.core.documents import LEDGER
from timer.core.durations import NEVER
from timer.core.events import present
from timer.core.names import key_of
from timer.core.schedules import slots, window_end
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.command_records import RunReport
    from timer.core.records import Event, EventDetails, Execution, Json, Run, Schedule, Scheduled
    from timer.core.world import World

# A schedule with no brake counts only its newest unacknowledged ticks, so the list stays small.
_UNBRAKED_BACKLOG = 100
_LONG_RUN_SECONDS = 3600


def begin(world: World, schedule: Scheduled, slot: float, trigger: str) -> Run:
    run: Run = {"run_id": world.new_id(), "trigger": trigger, "scheduled_at": slot}
    world.append(
        LEDGER,
        {
            "row": "start",
            "run_id": run["run_id"],
            "id": schedule["id"],
            "key": key_of(schedule),
            **({"label": schedule["label"]} if schedule["label"] != key_of(schedule) else {}),
            "namespace": schedule["namespace"],
            "owner": schedule["owner"],
            **present(conversation=audience.conversation_of(world, schedule)),
            "trigger": trigger,
            "scheduled_at": world.iso(slot),
            "started_at": world.iso(world.now),
        },
    )
    return run


def end(world: World, run: Run, outcome: str, **fields: object) -> None:
    row = {"row": "end", "run_id": run["run_id"], "outcome": outcome}
    world.append(LEDGER, {**row, "ended_at": world.iso(world.now), **present(**fields)})


def note_delivery(
    world: World, consumer: str, event: Event, outcome: str, detail: str | None = None
) -> None:
    """List a delivery under its run, if it has one."""
    if isinstance(event.get("run_id"), str):
        row = {"row": "delivery", "run_id": event["run_id"], "consumer": consumer}
        facts = present(outcome=outcome, detail=detail and detail[:200], at=world.iso(world.now))
        world.append(LEDGER, {**row, **facts})


def fire(
    world: World,
    schedule: Schedule,
    run: Run,
    *,
    verdict: Json | None = None,
    outcome: str = "fired",
    **ledger_fields: object,
) -> None:
    """Log the run's tick and end the run; or, if there is an action, leave both to that."""
    if "times" in schedule and run["trigger"] != "manual":
        schedule["fires"] = schedule.get("fires", 0) + 1
    if "action" not in schedule:
        logged = tick(world, schedule, run, {"context": run.get("context"), "gate": verdict})
        end(world, run, outcome, **logged, **ledger_fields)
    elif "execution" in schedule:  # It was fired by hand while this run's gate was being asked.
        end(world, run, "skipped", reason="overlap", **ledger_fields)
    else:
        execution = execute(world, schedule, run)
        if verdict:
            execution["verdict"] = verdict
            world.append(LEDGER, {"row": "gate", "run_id": run["run_id"], **ledger_fields})


def tick(world: World, schedule: Schedule, run: Run, details: EventDetails) -> Json:
    """Log a tick, and return what the ledger says of it."""
    manual = run["trigger"] == "manual"
    slot = run["scheduled_at"]
    schedule["tick_count"] += 1
    standing: EventDetails = {
        "status": "active",
        "kind": "series",
        "tick": schedule["tick_count"],
        "scheduled_at": world.iso(slot),
        "missed": 0 if manual else schedule.pop("missed", 0),
        "trigger": run["trigger"],
        "run_id": run["run_id"],
        "critical": schedule.get("critical"),
        "at_most_once": schedule.get("at_most_once"),
    }
    at = slot if manual else slot + schedule.get("stagger_seconds", 0)
    if "run" in details:  # It tells of the ending, which is not late for having taken long.
        at = world.now
    event = events.emit(world, "tick", schedule, at, **(standing | details))
    schedule["last_event_id"] = event["event_id"]
    is_counted = "action" not in schedule or schedule["max_unacknowledged_ticks"]
    if is_counted and not manual and not quiet.holds_until(world, event):
        backlog = world.registry["backlog"].setdefault(schedule["id"], [])
        backlog.append(schedule["tick_count"])
        del backlog[: -(schedule["max_unacknowledged_ticks"] or _UNBRAKED_BACKLOG)]
    return {"event_id": event["event_id"], "tick": event["tick"]}


def execute(world: World, record: Scheduled, run: Run) -> Execution:
    """Have the run wait for a keeper."""
    record["execution"] = {
        "run_id": run["run_id"],
        "trigger": run["trigger"],
        "scheduled_at": run["scheduled_at"],
        "attempts": 0,
        "not_before": world.now,
    }
    if "context" in run:
        record["execution"]["context"] = run["context"]
    return record["execution"]


def end_execution(world: World, record: Scheduled, report: RunReport, **fields: object) -> None:
    record["last_run"] = report
    world.dismiss_keepers()
    rest = {name: value for name, value in report.items() if name not in ("run_id", "outcome")}
    end(world, record.pop("execution"), report["outcome"], **rest, **fields)


def abandon(world: World, record: Scheduled) -> None:
    """End the record's execution as `cancelled`, if it has one. Its keeper ends the child."""
    if execution := record.get("execution"):
        seconds = max(0, world.now - execution.get("started_at", world.now))
        report: RunReport = {
            "run_id": execution["run_id"],
            "outcome": "cancelled",
            "exit_status": None,
            "seconds": round(seconds, 3),
            "summary": "was cancelled",
        }
        end_execution(world, record, report)


def skip_overlapping(world: World, schedule: Schedule, limit: float) -> None:
    """Skip the slots that came while the action runs. If it seems to hang, say so once."""
    count = miss_through(world, schedule, limit, "overlap", outcome="skipped")
    execution = schedule["execution"]
    if count and world.now - execution.get("started_at", NEVER) >= _LONG_RUN_SECONDS:
        execution["overlaps"] = execution.get("overlaps", 0) + 1
        if execution["overlaps"] == 2:
            events.emit(
                world,
                "alert",
                {**schedule, "payload": None},
                world.now,
                message=f"{quoted(key_of(schedule))} is skipping its runs, as the one of"
                f" {world.iso(execution['scheduled_at'])} has not ended.",
                kind="run",
                severity="warning",
            )


def cut_off(world: World, schedule: Schedule) -> None:
    """End a run whose gate never reported. It is not run again, and it fails open."""
    if "run" in schedule:
        verdict = {"verdict": "failed_open", "error": "the gate was cut off"}
        fire(world, schedule, schedule.pop("run"), verdict=verdict, outcome="unknown", gate=verdict)


def miss_through(
    world: World, schedule: Schedule, limit: float, reason: str, outcome: str = "missed"
) -> int:
    """Pass over every slot up to `limit`, as one run that says how many there were."""
    count, last = slots.through(world, schedule, min(limit, window_end(schedule)))
    if count:
        run = begin(world, schedule, schedule["next_at"], "scheduled")
        end(world, run, outcome, reason=reason, slots=count, through=world.iso(last))
        schedule["missed"] = schedule.get("missed", 0) + count
        move_past(world, schedule, last)
    return count


def move_past(world: World, schedule: Schedule, slot: float) -> None:
    following = slots.after(world, schedule, slot)
    if following == NEVER:  # JSON has no infinity: close the window instead.
        schedule["until_at"], following = slot, slot + 60
    schedule["next_at"], schedule["planned_at"] = following, world.now

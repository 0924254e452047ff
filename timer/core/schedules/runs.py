"""Runs of a schedule: each has one start and exactly one ending in the ledger.

The ending is written in the same transaction as the tick or the skip that it stands for.
"""

from __future__ import annotations

from timer.core import events, quiet
from timer.core.documents import LEDGER
from timer.core.durations import NEVER
from timer.core.events import present
from timer.core.names import key_of
from timer.core.schedules import slots, window_end

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Json, Run, Schedule
    from timer.core.world import World

# A schedule with no brake counts only its newest unacknowledged ticks, so the list stays small.
_UNBRAKED_BACKLOG = 100


def begin(world: World, schedule: Schedule, slot: float, trigger: str) -> Run:
    run: Run = {"run_id": world.new_id(), "trigger": trigger, "scheduled_at": slot}
    world.append(
        LEDGER,
        {
            "row": "start",
            "run_id": run["run_id"],
            "id": schedule["id"],
            "key": key_of(schedule),
            "namespace": schedule["namespace"],
            "owner": schedule["owner"],
            "trigger": trigger,
            "scheduled_at": world.iso(slot),
            "started_at": world.iso(world.now),
        },
    )
    return run


def end(world: World, run: Run, outcome: str, **fields: object) -> None:
    row = {"row": "end", "run_id": run["run_id"], "outcome": outcome}
    world.append(LEDGER, {**row, "ended_at": world.iso(world.now), **present(**fields)})


def fire(
    world: World,
    schedule: Schedule,
    run: Run,
    *,
    verdict: Json | None = None,
    outcome: str = "fired",
    **ledger_fields: object,
) -> None:
    """Log the run's tick and end the run."""
    manual = run["trigger"] == "manual"
    slot = run["scheduled_at"]
    schedule["tick_count"] += 1
    if "times" in schedule and not manual:
        schedule["fires"] = schedule.get("fires", 0) + 1
    event = events.emit(
        world,
        "tick",
        schedule,
        slot if manual else slot + schedule.get("stagger_seconds", 0),
        status="active",
        kind="series",
        tick=schedule["tick_count"],
        scheduled_at=world.iso(slot),
        missed=0 if manual else schedule.pop("missed", 0),
        trigger=run["trigger"],
        run_id=run["run_id"],
        context=run.get("context"),
        gate=verdict,
        critical=schedule.get("critical"),
        at_most_once=schedule.get("at_most_once"),
    )
    schedule["last_event_id"] = event["event_id"]
    if not manual and not quiet.holds_until(world, event):
        backlog = world.registry["backlog"].setdefault(schedule["id"], [])
        backlog.append(schedule["tick_count"])
        del backlog[: -(schedule["max_unacknowledged_ticks"] or _UNBRAKED_BACKLOG)]
    end(world, run, outcome, event_id=event["event_id"], tick=event["tick"], **ledger_fields)


def cut_off(world: World, schedule: Schedule) -> None:
    """End a run whose gate never reported. It is not run again, and it fails open."""
    if "run" in schedule:
        verdict = {"verdict": "failed_open", "error": "the gate was cut off"}
        fire(world, schedule, schedule.pop("run"), verdict=verdict, outcome="unknown", gate=verdict)


def miss_through(world: World, schedule: Schedule, limit: float, reason: str) -> None:
    """Pass over every slot up to `limit`, as one run that says how many there were."""
    count, last = slots.through(world, schedule, min(limit, window_end(schedule)))
    if count:
        run = begin(world, schedule, schedule["next_at"], "scheduled")
        end(world, run, "missed", reason=reason, slots=count, through=world.iso(last))
        schedule["missed"] = schedule.get("missed", 0) + count
        move_past(world, schedule, last)


def move_past(world: World, schedule: Schedule, slot: float) -> None:
    following = slots.after(world, schedule, slot)
    if following == NEVER:  # JSON has no infinity: close the window instead.
        schedule["until_at"], following = slot, slot + 60
    schedule["next_at"], schedule["planned_at"] = following, world.now

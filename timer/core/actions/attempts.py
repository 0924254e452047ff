"""The attempts of a run: whose turn it is, and what follows from each one's ending.

    waiting -> running -> waiting again, if it failed and has retries left; else ended

A start is committed before its child exists, so no attempt is ever started twice.
"""

from __future__ import annotations

from timer.core import actions, backoff, durations, holds, inputs, timers
from timer.core.actions import endings
from timer.core.errors import invalid
from timer.core.record_kinds import is_timer
from timer.core.schedules import firing, runs
from timer.core.turns import budgets, limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from timer.core.command_records import Ending, RunOutcome, RunReport
    from timer.core.records import Execution, Scheduled, Timer
    from timer.core.world import World

# A keeper that was sent for is given this long to arrive, before another is sent for.
ARRIVAL_SECONDS = 10
MOST_CALLS = 10
APPROVAL_SECONDS = 3600
MOST_WAITING = 100  # Of runs that were due at once. Each has a process that holds its variables.
_WORTH_A_RETRY = ("failed", "timed_out", "unknown")


def find(world: World, run_id: str) -> Scheduled | None:
    found = (r for r in actions.executing(world.state) if r["execution"]["run_id"] == run_id)
    return next(found, None)


def is_due(world: World, timer: Timer) -> bool:
    is_pending = timer["status"] == "active" and "execution" not in timer
    return is_pending and timer["due_at"] <= world.now


def begin(world: World, timer: Timer, trigger: str | None = None) -> Execution:
    """Give a timer its one run, which a schedule gets at each slot."""
    is_late = world.now - timer["due_at"] > firing.ON_TIME_SECONDS
    timer["due_at"] = min(timer["due_at"], world.now)
    trigger = trigger or ("catchup" if is_late else "scheduled")
    return runs.execute(world, timer, runs.begin(world, timer, timer["due_at"], trigger))


def begin_by_hand(world: World, record: Scheduled, context: str | None) -> None:
    timers.require_idle(record, "fire")
    if is_timer(record):
        if record["status"] == "paused":
            timers.resume(world, record)
        execution = begin(world, record, "manual")
    else:
        execution = runs.execute(world, record, runs.begin(world, record, world.now, "manual"))
    if context:
        execution["context"] = context


def check_room_to_wait(world: World) -> None:
    waiting = [r for r in actions.executing(world.state) if "started_at" not in r["execution"]]
    if len(waiting) > MOST_WAITING:
        raise invalid(
            f"{MOST_WAITING} runs are waiting for their turn already",
            "let some end, or raise runs.max_parallel",
        )


def is_ready(world: World, record: Scheduled) -> bool:
    """Whether only room and approval stand between the run and its next attempt."""
    execution = record["execution"]
    is_by_hand = execution["trigger"] == "manual" and not is_timer(record)
    is_paused = record["status"] == "paused" and not is_by_hand
    if "started_at" in execution or is_paused or holds.on_run(world, record):
        return False
    longest = max(world.settings["delivery.retry_delays"])
    not_before = execution["not_before"]
    return not_before <= world.now or durations.is_set_back(world.now, not_before - longest)


def in_line(world: World) -> list[Scheduled]:
    """The runs that are ready, in the order in which they are to start."""
    ready = [record for record in actions.executing(world.state) if is_ready(world, record)]
    return sorted(ready, key=lambda record: record["execution"]["not_before"])


def places_short(world: World, record: Scheduled, is_attended: Callable[[Execution], bool]) -> int:
    """How many runs must end before this one has room. One with no keeper holds up nobody."""
    taken = sum("started_at" in other["execution"] for other in actions.executing(world.state))
    for other in in_line(world):
        if other is record:
            break
        taken += is_expected(world, other["execution"]) or is_attended(other["execution"])
    return max(0, taken + 1 - world.settings["runs.max_parallel"])


def is_expected(world: World, execution: Execution) -> bool:
    """Whether a keeper has been sent for, and may be on its way."""
    return "called_at" in execution and 0 <= world.now - execution["called_at"] < ARRIVAL_SECONDS


def call_keeper(world: World, execution: Execution) -> None:
    execution["called_at"], execution["calls"] = world.now, execution.get("calls", 0) + 1


def start(world: World, record: Scheduled) -> None:
    """Record the start of the next attempt."""
    execution = record["execution"]
    execution.pop("called_at", None)
    execution.pop("calls", None)
    execution.pop("is_limited", None)
    execution.pop("held_for", None)
    execution["attempts"] += 1
    execution["started_at"] = world.now
    if host := record["action"].get("agent"):
        budgets.spend(world, _attempt_id(execution), None)
        limits.note_sending(world, host)
    if not actions.may_start_again(record):
        world.prune_approvals()


def finish(world: World, record: Scheduled, ending: Ending) -> None:
    """Record how the attempt that is under way ended."""
    execution, report = record["execution"], ending["report"]
    started_at, host = execution.pop("started_at"), record["action"].get("agent")
    if host and report["outcome"] == "succeeded":
        limits.lift(world, host, started_at)
    if host and report["outcome"] == "limited" and _is_excused(world, record, ending, started_at):
        execution["excused"], execution["is_limited"] = execution.get("excused", 0) + 1, True
        announce_hold(world, record)
    elif report["outcome"] in _WORTH_A_RETRY and actions.has_attempts_left(record):
        delays = world.settings["delivery.retry_delays"]
        failures = actions.counted_attempts(record)
        execution["not_before"] = world.now + backoff.listed(delays, failures)
    else:
        _conclude(world, record, report, ending["context"])


def _attempt_id(execution: Execution) -> str:
    return f"{execution['run_id']}#{execution['attempts']}"


def _is_excused(world: World, record: Scheduled, ending: Ending, started_at: float) -> bool:
    """Hold the host whose usage limit the attempt has met. The run then waits with the rest."""
    if not ending["report"].get("tokens"):
        budgets.refund(world, _attempt_id(record["execution"]))
    reset_at = limits.reset_in_words(world, ending["context"])
    host = record["action"]["agent"]
    return limits.hold(world, host, record, sent_at=started_at, reset_at=reset_at)


def announce_hold(world: World, record: Scheduled) -> None:
    """Note why a run that is due has to wait, for those who look at it."""
    execution = record["execution"]
    reason = None if "started_at" in execution else holds.on_run(world, record)
    if reason == holds.BUDGET:
        budgets.announce(world, None, record)
    if reason is None:
        execution.pop("held_for", None)
    elif execution.get("held_for") != reason:
        execution["held_for"] = reason


def lose(world: World, record: Scheduled) -> None:
    """Its keeper is gone, and left no word of how the attempt ended."""
    execution = record["execution"]
    summary = "was cut off, so it is not known how far it got"
    report = _without_result(execution, "unknown", summary)
    finish(world, record, {"attempt": execution["attempts"], "report": report, "context": ""})


def give_up(world: World, record: Scheduled, cause: str) -> None:
    """End a run whose next attempt cannot start."""
    report = _without_result(record["execution"], "failed", f"failed to start, as {cause}")
    _conclude(world, record, report, "")


def _without_result(execution: Execution, outcome: RunOutcome, summary: str) -> RunReport:
    return {
        "run_id": execution["run_id"],
        "outcome": outcome,
        "exit_status": None,
        "seconds": 0,
        "summary": summary,
    }


def _conclude(world: World, record: Scheduled, report: RunReport, context: str) -> None:
    report = report.copy()
    if "agent" not in record["action"] and (given := record["execution"].get("context")):
        context = inputs.tail(f"{given}\n{context}")  # An agent has had it with its prompt.
    if record["execution"].get("excused") and report["outcome"] != "limited":
        report["summary"] += ", once a usage limit had ended"
    if (attempts := actions.counted_attempts(record)) > 1:
        report["attempts"] = attempts
        report["summary"] += f", on attempt {attempts}"
    if is_timer(record):
        endings.end_timer(world, record, report, context)
    else:
        endings.end_slot(world, record, report, context)
        firing.settle(world, record)

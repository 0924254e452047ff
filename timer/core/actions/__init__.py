"""Actions: the command or fresh agent that a timer or a schedule runs. This is what they report."""

from __future__ import annotations

from timer.core.events import present
from timer.core.record_kinds import LIVE, is_timer
from timer.core.stored_commands import action_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Json, Schedule, Scheduled, State
    from timer.core.world import World


def having_one(state: State) -> list[Scheduled]:
    """The live records with an action."""
    records: list[Scheduled] = [*state["timers"], *state["series"]]
    return [record for record in records if "action" in record]


def executing(state: State) -> list[Scheduled]:
    return [record for record in having_one(state) if "execution" in record]


def failing(state: State) -> list[Schedule]:
    """The jobs whose last run did not succeed, except those that someone has paused."""
    active = (job for job in state["series"] if job["status"] == "active")
    return [job for job in active if "failing" in job and job["failing"]["count"]]


def has_attempts_left(record: Scheduled) -> bool:
    return counted_attempts(record) <= record["action"].get("retries", 0)


def counted_attempts(record: Scheduled) -> int:
    execution = record.get("execution")
    return execution["attempts"] - execution.get("excused", 0) if execution else 0


def may_start_again(record: Scheduled) -> bool:
    """Whether it still needs its approval. A timer's is used up as its last attempt starts."""
    return record["status"] in LIVE and (not is_timer(record) or has_attempts_left(record))


def view(world: World, record: Scheduled) -> Json:
    action = record["action"]
    is_agent = "agent" in action
    return present(
        action=present(
            agent=action.get("agent"),
            argv=action["argv"],
            prompt=action.get("stdin") if is_agent else None,
            stdin=None if is_agent else action.get("stdin"),
            cwd=action["cwd"],
            variables=action.get("variables"),
            timeout_seconds=action.get("timeout_seconds"),
            retries=action.get("retries"),
            overlap=None if is_timer(record) else action.get("overlap", "skip"),
            wake_on=action["wake_on"],
        ),
        trusted=world.may_run(action_of(record)) if may_start_again(record) else None,
        current_run=_progress(world, record) if "execution" in record else None,
        last_run=record.get("last_run"),
    )


def _progress(world: World, record: Scheduled) -> Json:
    execution = record["execution"]
    view = {"run_id": execution["run_id"], "attempts": execution["attempts"]}
    if "started_at" not in execution:
        view |= present(held_for=execution.get("held_for"))
        return {**view, "state": "waiting", "not_before": world.iso(execution["not_before"])}
    started_at = execution["started_at"]
    seconds = round(max(0, world.now - started_at), 3)
    return {**view, "state": "running", "started_at": world.iso(started_at), "seconds": seconds}

"""Tasks, workers and settings as replies show them. A lease id is shown only to its holder."""

from __future__ import annotations

from timer.core.events import present
from timer.core.pool import watchdog
from timer.core.pool.stored import STATES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.pool.pool import Pool
    from timer.core.pool.records import Task, Worker
    from timer.core.records import Json

_TIMES = ("created_at", "claimed_at", "started_at", "heartbeat_at", "completed_at")
_OUTCOMES = {
    "complete": "completed",
    "release": "released",
    "escalate": "escalated",
    **dict.fromkeys(("fail", "exhaust"), "failed"),
    **dict.fromkeys(("cancel", "split"), "cancelled"),
}


def brief(pool: Pool, task: Task) -> Json:
    """For lists, which have to fit in a model's context."""
    return present(
        task_id=task["task_id"],
        big_task_id=task["big_task_id"],
        title=task["title"],
        status=task["status"],
        priority=task["priority"],
        blocked_by=task["blocked_by"],
        write_scopes=task["write_scopes"],
        retry_count=task["retry_count"],
        stale=watchdog.is_stale(pool, task),
        overdue=watchdog.is_overdue(pool, task),
        claimed_by=task.get("claimed_by"),
        failure_reason=task.get("failure_reason"),
        split_into=task.get("split_into"),
        stage=task["attempts"][-1]["stage"] if "is_merged" in task.get("lease", ()) else None,
        seconds=task.get("seconds"),
        tokens=task.get("tokens"),
    )


def full(pool: Pool, task: Task) -> Json:
    view: Json = {**task, **brief(pool, task), "max_retries": pool.settings["max_retries"]}
    view.pop("origin", None)
    view.pop("contested", None)
    for field in _TIMES:
        view[field] = pool.world.iso(view[field]) if field in view else ""
    for field in ("claimed_by", "result", "failure_reason"):
        view.setdefault(field, "")
    view.setdefault("changes_nothing", False)
    view.pop("lease", None)
    view.pop("attempts", None)
    del view["history"]
    return view


def lease(pool: Pool, task: Task) -> Json:
    held = task["lease"]
    return {"lease_id": held["lease_id"], "lease_until": pool.world.iso(held["lease_until"])}


def history(pool: Pool, task: Task) -> list[Json]:
    return [{**step, "at": pool.world.iso(step["at"])} for step in task["history"]]


def attempts(pool: Pool, task: Task) -> list[Json]:
    return [
        present(
            number=each["number"],
            worker=each["worker"],
            started_at=pool.world.iso(each["started_at"]),
            outcome=_OUTCOMES.get(each.get("outcome", ""), "running"),
            seconds=each.get("seconds"),
            tokens=each.get("tokens"),
            ref=each.get("ref"),
            denied=each.get("denied"),
            work=each["work"]["commit"] if "work" in each else None,
        )
        for each in task.get("attempts", ())
    ]


def counts(tasks: list[Task]) -> dict[str, int]:
    found: dict[str, int] = dict.fromkeys(STATES, 0)
    for task in tasks:
        found[task["status"]] += 1
    return found


def worker(pool: Pool, record: Worker) -> Json:
    from timer.core.pool import rests

    def mean(total: int, samples: int) -> int | None:
        return round(total / samples) if samples else None

    until = rests.until(pool, record)
    return {
        **{field: value for field, value in record.items() if field != "rest"},
        **present(resting_until=until and pool.world.iso(until)),
        "average_tokens": mean(record["total_tokens"], record["token_samples"]),
        "average_duration_ms": mean(record["total_duration_ms"], record["successes"]),
    }


def settings(pool: Pool) -> Json:
    gate, setup = pool.settings["quality_gate"], pool.settings.get("setup")
    return {
        **pool.settings,
        "quality_gate": gate["argv"] if gate else None,
        "setup": setup["argv"] if setup else None,
        "shared_paths": pool.settings.get("shared_paths", []),
    }

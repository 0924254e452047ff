"""One worker's attempt at one task, from its claim to its ending, all under one lease."""

from __future__ import annotations

from timer.core import leases
from timer.core.durations import MAX_SECONDS
from timer.core.errors import TimerError
from timer.core.pool.stored import FINAL
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from timer.core.pool.pool import Pool
    from timer.core.pool.records import Checkout, Task, TaskAttempt
    from timer.core.vocabulary import Move

MAX_RESULT_CHARACTERS = 4000
LOST = ("not_found", "lease_mismatch")  # How `leased` refuses: the attempt is over.
TOO_LARGE = "Task too large, needs decomposition"
_KEPT_ATTEMPTS = 20
_MOST_CONTESTED = 20


def lease_seconds(pool: Pool) -> float:
    return pool.settings["stale_after"] or MAX_SECONDS


def claim(pool: Pool, task: Task, worker: str, checkout: Checkout) -> None:
    """Hand over a task that has passed every check."""
    granted: Any = leases.grant(pool.world.new_id(), pool.now, lease_seconds(pool))
    task["lease"] = granted | {
        "scopes": [checkout.locate(scope) or scope for scope in task["write_scopes"]],
        "clock_origin": pool.clock_origin,
    }
    task["claimed_by"], task["checkout"] = worker, checkout.folder
    task["claimed_at"] = task["heartbeat_at"] = pool.now
    task.pop("started_at", None)
    pool.worker(worker, keep=True)
    pool.move(task, "claim")


def leased(pool: Pool, task_id: str, lease_id: str) -> Task:
    """The task, if this lease is the current one."""
    task = pool.get(task_id)
    if leases.is_current(task.get("lease"), lease_id):
        return task
    state = f"held by {task['claimed_by']}" if "lease" in task else task["status"]
    raise TimerError(
        "lease_mismatch",
        f"that is not the current lease on task {quoted(task_id)}, which is {state}",
        "stop working on it, and claim another",
    )


def renew(pool: Pool, task: Task) -> None:
    lease = task["lease"]
    leases.renew(lease, pool.now, lease_seconds(pool))
    lease["clock_origin"] = pool.clock_origin
    lease.pop("stale_at", None)
    task["heartbeat_at"] = pool.now


def start(pool: Pool, task: Task) -> None:
    pool.move(task, "start")
    task["started_at"] = pool.now
    renew(pool, task)


def has_queued_work(task: Task) -> bool:
    """Whether its last attempt was cut off after it had handed its work in."""
    made = task.get("attempts")
    return bool(made and made[-1].get("outcome") == "release" and made[-1]["stage"] != "working")


def track(pool: Pool, task: Task, *, is_merged: bool) -> TaskAttempt:
    """Put the attempt on record. For `task run`, one that was cut off in the queue carries on."""
    made = task.setdefault("attempts", [])
    task["lease"]["is_tracked"] = True
    if is_merged:
        task["lease"]["is_merged"] = True
        if has_queued_work(task):
            del made[-1]["outcome"]
            made[-1]["stage"] = "queued"
            return made[-1]
    made.append(
        {
            "id": pool.world.new_id(),
            "number": made[-1]["number"] + 1 if made else 1,
            "worker": task["claimed_by"],
            "started_at": pool.now,
            "stage": "working",
        }
    )
    del made[:-_KEPT_ATTEMPTS]
    return made[-1]


def account(task: Task, attempt: TaskAttempt, seconds: float, tokens: int | None) -> None:
    attempt["seconds"] = round(seconds, 3)
    task["seconds"] = round(task.get("seconds", 0) + seconds, 3)
    if tokens is not None:
        attempt["tokens"], task["tokens"] = tokens, task.get("tokens", 0) + tokens


def land(pool: Pool, task: Task, attempt_id: str) -> None:
    """Complete the task, as that attempt's work is on the branch, even if its lease has gone."""
    attempt = next(each for each in task["attempts"] if each["id"] == attempt_id)
    if task["status"] in FINAL:
        pool.note(task, "merge", f"as {attempt.pop('landing')}, just as it was {task['status']}")
        return
    task["claimed_by"], attempt["outcome"] = attempt["worker"], "complete"
    action: Move = "complete" if "lease" in task else "merge"
    succeed(pool, task, attempt.get("tokens"), attempt.pop("landing"), action)


def succeed(
    pool: Pool, task: Task, tokens: int | None, commit: str | None, action: Move = "complete"
) -> None:
    worker = pool.worker(task["claimed_by"], keep=True)
    worker["successes"] += 1
    seconds = pool.now - task.get("started_at", task["claimed_at"])
    worker["total_duration_ms"] += max(0, round(seconds * 1000))
    if tokens is not None:
        worker["total_tokens"] += tokens
        worker["token_samples"] += 1
    task["completed_at"] = pool.now
    task.pop("failure_reason", None)
    if commit:
        task["commit"] = commit
    pool.move(task, action)


def fail(pool: Pool, task: Task, reason: str, *, blame: bool = True) -> None:
    if blame:
        pool.worker(task["claimed_by"], keep=True)["failures"] += 1
    task["retry_count"] += 1
    task["failure_reason"] = reason
    exhausted = task["retry_count"] >= pool.settings["max_retries"]
    pool.move(task, "exhaust" if exhausted else "fail", reason)


def lose_race(pool: Pool, task: Task, reason: str, paths: list[str]) -> None:
    """A merge conflict uses no attempt. Tasks that had one in the same path then take turns."""
    task["failure_reason"] = reason
    task["contested"] = sorted({*task.get("contested", ()), *paths})[:_MOST_CONTESTED]
    pool.move(task, "fail", reason)


def fail_at_gate(pool: Pool, task: Task, reason: str) -> None:
    """A gate judges the whole checkout, so a worker is blamed only if it had that to itself."""
    shared = any(
        other is not task
        and other.get("checkout") == task.get("checkout")
        and other["status"] in ("claimed", "running", "failed", "blocked")
        for other in pool.record["tasks"]
    )
    fail(pool, task, reason, blame=not shared)


def escalate(pool: Pool, task: Task, reason: str) -> None:
    task["failure_reason"] = reason
    if any(phrase in reason.lower() for phrase in ("too large", "too big", "needs decomposition")):
        task["needs_split"] = True
    pool.move(task, "escalate", reason)

"""One worker's attempt at one task, from its claim to its ending, all under one lease."""

from __future__ import annotations

from timer.core import leases
from timer.core.durations import MAX_SECONDS
from timer.core.errors import TimerError
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from timer.core.pool.pool import Pool
    from timer.core.pool.records import Checkout, Task

MAX_RESULT_CHARACTERS = 4000
LOST = ("not_found", "lease_mismatch")  # How `leased` refuses: the attempt is over.
TOO_LARGE = "Task too large, needs decomposition"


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


def succeed(pool: Pool, task: Task, tokens: int | None, commit: str | None) -> None:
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
    pool.move(task, "complete")


def fail(pool: Pool, task: Task, reason: str, *, blame: bool = True) -> None:
    if blame:
        pool.worker(task["claimed_by"], keep=True)["failures"] += 1
    task["retry_count"] += 1
    task["failure_reason"] = reason
    exhausted = task["retry_count"] >= pool.settings["max_retries"]
    pool.move(task, "exhaust" if exhausted else "fail", reason)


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

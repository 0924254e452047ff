"""One worker's attempt at one task, from its claim to its ending, all under one lease."""

from __future__ import annotations

from timer.core import leases
from timer.core.durations import MAX_SECONDS
from timer.core.errors import TimerError
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from timer.core.pool.pool import Board
    from timer.core.pool.records import Checkout, Task

MAX_RESULT_CHARACTERS = 4000
LOST = ("not_found", "lease_mismatch")  # How `leased` refuses: the attempt is over.
TOO_LARGE = "Task too large, needs decomposition"


def lease_seconds(board: Board) -> float:
    return board.settings["stale_after"] or MAX_SECONDS


def claim(board: Board, task: Task, worker: str, checkout: Checkout) -> None:
    """Hand over a task that has passed every gate."""
    granted: Any = leases.grant(board.world.new_id(), board.now, lease_seconds(board))
    task["lease"] = granted | {
        "scopes": [checkout.locate(scope) or scope for scope in task["write_scopes"]],
        "clock_origin": board.clock_origin,
    }
    task["claimed_by"], task["checkout"] = worker, checkout.folder
    task["claimed_at"] = task["heartbeat_at"] = board.now
    task.pop("started_at", None)
    board.worker(worker, keep=True)
    board.move(task, "claim")


def leased(board: Board, task_id: str, lease_id: str) -> Task:
    """The task, if this lease is the current one."""
    task = board.get(task_id)
    if leases.is_current(task.get("lease"), lease_id):
        return task
    state = f"held by {task['claimed_by']}" if "lease" in task else task["status"]
    raise TimerError(
        "lease_mismatch",
        f"that is not the current lease on task {quoted(task_id)}, which is {state}",
        "stop working on it, and claim another",
    )


def heartbeat(board: Board, task: Task) -> None:
    lease = task["lease"]
    leases.renew(lease, board.now, lease_seconds(board))
    lease["clock_origin"] = board.clock_origin
    lease.pop("stale_at", None)
    task["heartbeat_at"] = board.now


def start(board: Board, task: Task) -> None:
    board.move(task, "start")
    task["started_at"] = board.now
    heartbeat(board, task)


def succeed(board: Board, task: Task, tokens: int | None, commit: str | None) -> None:
    worker = board.worker(task["claimed_by"], keep=True)
    worker["successes"] += 1
    seconds = board.now - task.get("started_at", task["claimed_at"])
    worker["total_duration_ms"] += max(0, round(seconds * 1000))
    if tokens is not None:
        worker["total_tokens"] += tokens
        worker["token_samples"] += 1
    task["completed_at"] = board.now
    task.pop("failure_reason", None)
    if commit:
        task["commit"] = commit
    board.move(task, "complete")


def fail(board: Board, task: Task, reason: str, *, blame: bool = True) -> None:
    if blame:
        board.worker(task["claimed_by"], keep=True)["failures"] += 1
    task["retry_count"] += 1
    task["failure_reason"] = reason
    exhausted = task["retry_count"] >= board.settings["max_retries"]
    board.move(task, "exhaust" if exhausted else "fail", reason)


def fail_at_gate(board: Board, task: Task, reason: str) -> None:
    """A gate judges the whole checkout, so a worker is blamed only if it had that to itself."""
    shared = any(
        other is not task
        and other.get("checkout") == task.get("checkout")
        and other["status"] in ("claimed", "running", "failed", "blocked")
        for other in board.pool["tasks"]
    )
    fail(board, task, reason, blame=not shared)


def escalate(board: Board, task: Task, reason: str) -> None:
    task["failure_reason"] = reason
    if any(phrase in reason.lower() for phrase in ("too large", "too big", "needs decomposition")):
        task["needs_split"] = True
    board.move(task, "escalate", reason)

"""A pool as it is stored: how one begins, and what the rules rely on that a type cannot say."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.pool.records import PoolRecord, Task, TaskStatus

STATES: tuple[TaskStatus, ...] = (
    "pending",
    "claimed",
    "running",
    "completed",
    "failed",
    "blocked",
    "cancelled",
)
CLAIMABLE, HELD, FINAL = ("pending", "failed"), ("claimed", "running"), ("completed", "cancelled")


def new_pool(root: str) -> PoolRecord:
    return {
        "root": root,
        "lead": None,
        "ref": None,
        "namespace": "default",
        "idle_since": None,
        "announced": None,
        "settings": {
            "max_workers": 3,
            "stale_after": 600,
            "auto_reap": True,
            "max_retries": 3,
            "quality_gate": None,
            "gate_timeout": 300,
        },
        "workers": [],
        "tasks": [],
    }


def is_sound(task: Task, by_id: dict[str, Task]) -> bool:
    status = task["status"]
    if status in HELD and not {"claimed_by", "claimed_at", "heartbeat_at"} <= task.keys():
        return False
    attempts = task.get("attempts", [])
    commits = [task.get("commit", ""), *(each.get("landing", "") for each in attempts)]
    for work in (each["work"] for each in attempts if "work" in each):
        commits += work["base"], work["commit"]
    return (
        by_id[task["task_id"]] is task
        and ("lease" in task) == (status in HELD)
        and (status != "running" or "started_at" in task)
        and not "".join(commits).strip("0123456789abcdef")  # They become arguments of git.
        and bool(attempts or "lease" not in task or "is_tracked" not in task["lease"])
        and all(map(by_id.__contains__, task["blocked_by"]))
    )


def check(record: PoolRecord, in_doubt: list[Task]) -> None:
    """Check the pool's tasks that have the ids of those `in_doubt`, which may be old copies."""
    by_id = {task["task_id"]: task for task in record["tasks"]}
    has_doubles = len(by_id) < len(record["tasks"])
    for task in record["tasks"] if has_doubles else (by_id.get(t["task_id"]) for t in in_doubt):
        if task and not is_sound(task, by_id):
            raise ValueError(f'its task "{task["task_id"]}" is inconsistent')

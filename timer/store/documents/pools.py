"""The pools' files: one for each workspace, which only `task` commands and the daemon load."""

from __future__ import annotations

import os

from timer.core.pool.pool import HELD, STATES, Pool, new_pool
from timer.store.failures import damaged
from timer.store.formats import LEASE, STORED_COMMAND
from timer.store.shapes import ABSENT, COUNT, NULL, OBJECT, TEXT, TIME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.pool.records import PoolRecord, Task
    from timer.store.clock import Clock
    from timer.store.shapes import Shape
    from timer.store.store import Store
    from timer.store.transaction import Transaction

PREFIX = "pool-"
_HEX = "0123456789abcdef"
_MAYBE_TIME, _NAMES = (*TIME, ABSENT), ([str],)
_HOLD: Shape = {
    **LEASE,
    "scopes": _NAMES,
    "clock_origin": TIME,
    **dict.fromkeys(("stale_at", "overdue_at"), _MAYBE_TIME),
}
_TASK: Shape = {
    **dict.fromkeys(("task_id", "big_task_id", "title", "description", "status"), TEXT),
    **dict.fromkeys(("complexity", "required_worker_tier"), TEXT),
    **dict.fromkeys(("blocked_by", "write_scopes", "required_files"), _NAMES),
    **dict.fromkeys(("estimated_tokens", "max_duration_ms", "retry_count"), COUNT),
    **dict.fromkeys(("claimed_at", "started_at", "heartbeat_at", "completed_at"), _MAYBE_TIME),
    **dict.fromkeys(("claimed_by", "result", "failure_reason", "commit"), (str, ABSENT)),
    "required_capabilities": _NAMES,
    "required_hashes": OBJECT,
    "max_cost_tokens": TIME,
    "created_at": TIME,
    "split_into": ([str], ABSENT),
    "lease": (_HOLD, ABSENT),
    "history": ([{"at": TIME, **dict.fromkeys(("action", "status", "worker", "note"), TEXT)}],),
}
_WORKER: Shape = {
    **dict.fromkeys(("worker", "tier"), TEXT),
    **dict.fromkeys(("max_context_tokens", "successes", "failures"), COUNT),
    **dict.fromkeys(("total_tokens", "token_samples", "total_duration_ms"), COUNT),
    "registered": (bool,),
    "capabilities": _NAMES,
    "cost_per_1k_tokens": TIME,
}
_SETTINGS: Shape = {
    **dict.fromkeys(("max_workers", "max_retries"), COUNT),
    **dict.fromkeys(("stale_after", "gate_timeout"), TIME),
    "auto_reap": (bool,),
    "quality_gate": (STORED_COMMAND, NULL),
}
POOL: Shape = {
    **dict.fromkeys(("root", "namespace"), TEXT),
    **dict.fromkeys(("lead", "ref", "announced"), (str, NULL)),
    "idle_since": (*TIME, NULL),
    "settings": (_SETTINGS,),
    "workers": ([_WORKER],),
    "tasks": ([_TASK],),
}


def role_of(root: str) -> str:
    """Named by the root's FNV-1a hash: importing hashlib would cost more than the claim does."""
    value = 0xCBF29CE484222325
    for byte in os.fsencode(root):
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return f"{PREFIX}{value:016x}"


def roles(store: Store) -> list[str]:
    """The role of every pool that has a file."""
    folder, prefix = os.path.split(store.paths.beside_state(PREFIX))
    names = [n for n in store.disk.names(folder) if n.startswith(prefix) and n.endswith(".json")]
    tags = (name[len(prefix) : -len(".json")] for name in sorted(names))
    return [PREFIX + tag for tag in tags if len(tag) == 16 and not tag.strip(_HEX)]


def clock_origin(clock: Clock) -> float:
    return max(0, round(clock.now() - clock.monotonic(), 3))


def load(tx: Transaction, role: str, root: str = "") -> Pool:
    """A pool, or a new one for `root`, which is written only once it has been changed."""
    record: PoolRecord = tx.document(role, lambda: dict(new_pool(root)), POOL)
    pool = Pool(tx, role, record, clock_origin(tx.store.clock))
    for task in record["tasks"]:
        if not is_sound(pool, task):
            raise damaged(tx.files.path(role), f'its task "{task["task_id"]}" is inconsistent')
    return pool


def is_sound(pool: Pool, task: Task) -> bool:
    """What the rules rely on, and a shape cannot say."""
    status = task["status"]
    if status in HELD and not {"claimed_by", "claimed_at", "heartbeat_at"} <= task.keys():
        return False
    return (
        status in STATES
        and pool.tasks[task["task_id"]] is task
        and ("lease" in task) == (status in HELD)
        and (status != "running" or "started_at" in task)
        and type(task.get("priority")) in (int, float)
        and not task.get("commit", "").strip(_HEX)  # It becomes an argument of git.
        and all(map(pool.tasks.__contains__, task["blocked_by"]))
    )


def put_away(tx: Transaction, record: PoolRecord) -> str:
    """Copy a pool to a file that nothing loads again, and say where that is."""
    role = "archive-" + tx.new_id().replace("-", "")[:16]
    tx.document(role, dict, {}).update(record, archived_at=tx.now)
    return tx.files.path(role)

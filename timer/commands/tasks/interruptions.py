"""Whether a pool's `task run` has died, and how the person carries on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.core.pool.pool import UNATTENDED, WAIT
from timer.store.documents import pools
from timer_supervisor.contract import HOSTS

if TYPE_CHECKING:
    from timer.store.documents.pools import StoredPool


def detached_key(role: str) -> str:
    """The key of the pool's detached runs."""
    return f"tasks-{role[-8:]}"


def is_going(pool: StoredPool) -> bool:
    """Whether the pool has a run, or a detached one that is about to begin."""
    is_started = pool.world.names.find("key", pool.record["namespace"], detached_key(pool.id))
    return bool(is_started) or pools.is_attended(pool)


def is_interrupted(pool: StoredPool, *, was_cut_off: bool) -> bool:
    """`was_cut_off` says that its last detached run left no word of how it ended."""
    if "branch" not in pool.record or pool.standing() != WAIT:
        return False
    holds_tasks = any(task["lease"].get("is_merged") for task in pool.held())
    was_left = was_cut_off or holds_tasks or pool.record["announced"] == UNATTENDED
    return was_left and not is_going(pool)


def workers_again(pool: StoredPool) -> list[str]:
    """The words that name the last workers to `task run`.

    A command is left for the person to fill in: a sandbox could have planted a stored one.
    """
    held = {task["claimed_by"] for task in pool.held()}
    names = held or {worker["worker"] for worker in pool.record["workers"]}
    agents = sorted(n for n in names if n in HOSTS or n in pool.world.settings["hosts"])
    return [word for agent in agents for word in ("--agent", agent)] or ["--", "COMMAND"]

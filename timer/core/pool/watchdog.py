"""Noticing silent workers and overdue tasks.

A claim that is silent for `stale_after` is released. A running task is first flagged STALE, and
fails only if it stays silent for half as long again *after the flag*. Silence across a suspend, a
clock jump or a reboot proves nothing, so there the worker gets a whole new window.
"""

from __future__ import annotations

from timer.core import leases
from timer.core.durations import NEVER, show
from timer.core.pool import attempts
from timer.core.pool.pool import UNATTENDED, WAIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.pool.pool import Pool
    from timer.core.pool.records import Task

_CLOCK_NOISE_SECONDS = 2.0


def clock_has_jumped(origin: float, earlier_origin: float) -> bool:
    return abs(origin - earlier_origin) > _CLOCK_NOISE_SECONDS


def is_stale(pool: Pool, task: Task) -> bool:
    lease = task.get("lease")
    if lease is None or clock_has_jumped(pool.clock_origin, lease["clock_origin"]):
        return False
    return not leases.is_live(lease, pool.now)


def is_overdue(pool: Pool, task: Task) -> bool:
    return pool.now >= _overdue_at(task)


def _overdue_at(task: Task) -> float:
    if task["status"] != "running" or not task["max_duration_ms"]:
        return NEVER
    return task["started_at"] + task["max_duration_ms"] / 1000


def _reap_at(pool: Pool, task: Task) -> float:
    lease = task["lease"]
    if "stale_at" in lease:
        return lease["stale_at"] + attempts.lease_seconds(pool) / 2
    return lease["lease_until"]


def _reap(pool: Pool, task: Task) -> str | None:
    lease = task["lease"]
    if clock_has_jumped(pool.clock_origin, lease["clock_origin"]):
        attempts.renew(pool, task)
    if pool.now < _reap_at(pool, task):
        return None
    silence = f"no sign of {task['claimed_by']} for {show(pool.now - task['heartbeat_at'])}"
    # The commands of `task run` end with it, so its death says nothing about them.
    if task["status"] == "claimed" or lease.get("is_merged"):
        pool.move(task, "release", silence)
        return "released"
    if "stale_at" not in lease:
        lease["stale_at"] = pool.now
        pool.note(task, "stale", silence)
        return "stale"
    attempts.fail(pool, task, f"heartbeat timeout: {silence}")
    return task["status"]


def sweep(pool: Pool, *, asked: bool = False) -> list[tuple[str, Task]]:
    """Do what is due, and say what became of which task. `asked` overrides `auto_reap`."""
    reaped = []
    for task in pool.held():
        if (asked or pool.settings["auto_reap"]) and (outcome := _reap(pool, task)):
            reaped.append((outcome, task))
    if reaped and "unattended_since" in pool.record:  # They have been silent for long already.
        pool.record["unattended_since"] = max(task["heartbeat_at"] for _, task in reaped)
    tell_lead(pool)
    return reaped


def tell_lead(pool: Pool) -> None:
    """Alert the lead to tasks that have become overdue, and to a pool that is finished or stuck."""
    for task in pool.held():
        if is_overdue(pool, task) and "overdue_at" not in task["lease"]:
            task["lease"]["overdue_at"] = pool.now
            budget = show(task["max_duration_ms"] / 1000, round_up=True)
            pool.note(task, "overdue")
            pool.alert("overdue", f"has run for over {budget}: extend, split or cancel it", task)
    pool.review()


def unattended_at(pool: Pool) -> float:
    """When to conclude that the workers have gone, and left tasks that could be done."""
    since, patience = pool.record.get("unattended_since"), pool.settings["stale_after"]
    if since is None or not patience or pool.record["announced"] or pool.standing() != WAIT:
        return NEVER
    rests = (worker["rest"]["until"] for worker in pool.record["workers"] if "rest" in worker)
    return max([since, *rests]) + patience


def tell_if_unattended(pool: Pool) -> None:
    """Not part of a sweep, which is most often made by a worker that is about to claim."""
    if pool.now >= unattended_at(pool):
        pool.record["announced"] = UNATTENDED
        verb = "run" if "branch" in pool.record else "work"
        pool.alert(
            UNATTENDED, f"has tasks that are ready, but no worker: start `timer task {verb}`"
        )


def next_at(pool: Pool) -> float:
    """When a sweep next has something to do."""
    held = pool.held()
    times = [_overdue_at(task) for task in held if "overdue_at" not in task["lease"]]
    if pool.settings["auto_reap"]:
        times += [_reap_at(pool, task) for task in held]
    return min(times, default=NEVER)


def refit_leases(pool: Pool) -> None:
    """Make a new `stale_after` count for the tasks that are held now."""
    for task in pool.held():
        leases.renew(task["lease"], task["heartbeat_at"], attempts.lease_seconds(pool))
        if leases.is_live(task["lease"], pool.now):
            task["lease"].pop("stale_at", None)

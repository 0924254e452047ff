"""Recording what has fallen due, which a transaction does before its own work begins.

Each refresh says whether there may have been anything.
"""

from __future__ import annotations

from timer.core import schedules, timers
from timer.core.durations import NEVER
from timer.core.record_kinds import SCHEDULED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.store.world import StoreWorld


def expiries(tx: StoreWorld) -> bool:
    return timers.expire_due(tx)


def everything(tx: StoreWorld) -> bool:
    return expiries(tx) | _lost_runs(tx) | _ticks(tx, admits_jobs=True)


def _lost_runs(tx: StoreWorld) -> bool:
    if not any("execution" in record for kind in SCHEDULED for record in kind.live(tx.state)):
        return False
    from timer.engine import runs

    return runs.reap(tx)


def plain_ticks(tx: StoreWorld) -> bool:
    """Not those of cron and gated jobs, which an engine leaves to its duty for gates."""
    return _ticks(tx, admits_jobs=False)


def _ticks(tx: StoreWorld, *, admits_jobs: bool) -> bool:
    changed, live = False, tx.state["series"]
    if tx.store.config.has("schedules.jobs") or any("declared_in" in found for found in live):
        from timer.engine import config_jobs

        changed = config_jobs.sync(tx)
    if any(schedules.due_at(tx, found) <= tx.now for found in live):
        from timer.core.schedules import firing

        firing.advance(tx)
        if admits_jobs:
            firing.admit_jobs(tx)
        return True
    return changed


def next_due(tx: StoreWorld) -> float:
    """When a refresh next has something to record. What this one had to leave waits a second."""
    active = (timer for timer in tx.state["timers"] if timer["status"] == "active")
    times = [t["due_at"] for t in active if t["due_at"] > tx.now or "action" not in t]
    for found in tx.state["series"]:
        due = schedules.due_at(tx, found)
        if due > tx.now or not (schedules.is_job(found) or tx.unsaved):
            times.append(due)
        elif not schedules.is_switched_off(tx, found):
            times.append(tx.now + 1)
    return min(times, default=NEVER)

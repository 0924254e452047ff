"""Keeping the schedules declared under `schedules.jobs` in step with the config file."""

from __future__ import annotations

import os

from timer.core.actions.options import of_job
from timer.core.errors import TimerError
from timer.core.schedules import lifecycle, options
from timer.core.timers import schedule_with_key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.command_records import StoredCommand
    from timer.core.records import Address, Json, ScheduleSpec
    from timer.store.world import StoreWorld


def sync(tx: StoreWorld) -> bool:
    """Start, change and cancel declared schedules. Says whether any of that happened."""
    config = tx.store.config
    if config.problem():
        return False
    changed, wanted = False, []
    for job in tx.settings["schedules.jobs"]:
        schedule = schedule_with_key(tx, job.get("namespace", "default"), job["key"])
        declaration = {**job, "env": sorted(job["env"])} if "env" in job else job  # No values.
        if schedule is None or schedule.get("declaration") != declaration:
            try:
                if schedule is not None and "declared_in" not in schedule:
                    raise TimerError("conflict", "its key is in use", "cancel that schedule")
                schedule = lifecycle.start(tx, _address(job), _spec(tx, job), declared=True)[0]
            except TimerError as error:
                tx.messages.append(f"job {job['key']} of {config.path} is not running: {error}")
                continue
            schedule["declared_in"], schedule["declaration"] = config.path, declaration
            changed = True
        wanted.append(schedule["id"])
    # A process with another config file, or none, leaves this one's jobs alone.
    for schedule in list(tx.state["series"]):
        if schedule.get("declared_in") == config.path and schedule["id"] not in wanted:
            from timer.core.turns import cancelling

            lifecycle.end(tx, schedule, "cancelled")
            cancelling.withdraw(tx, schedule["id"])
            changed = True
    return changed


def _address(job: Json) -> Address:
    return {
        "key": job["key"],
        "label": job.get("label") or job["key"],
        "namespace": job.get("namespace", "default"),
        "owner": job.get("owner", "local"),
        "message": job.get("message"),
        "ref": job.get("ref"),
        "payload": job.get("payload"),
    }


def _spec(tx: StoreWorld, job: Json) -> ScheduleSpec:
    gate: StoredCommand | None = None
    if "gate" in job:
        gate = {"argv": job["gate"], "cwd": os.path.dirname(tx.store.config.path), "path": ""}
    return options.build({**job, "action": of_job(job)}, tx.default_zone, gate)

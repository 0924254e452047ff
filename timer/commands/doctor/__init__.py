"""Checking that timers will arrive. Nothing is changed, and one failed check stops no other."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from timer.commands.doctor import agents, delivery, files, runs
from timer.commands.doctor.diagnosis import FAIL, SKIP, Diagnosis
from timer.commands.operation import Args, Operation, reply
from timer.core.errors import TimerError
from timer.store.failures import from_os_error
from timer.store.locks import Patience

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Reply

_LOCK_SECONDS = 2  # No command of Timer's holds the lock for that long.
CHECKS: dict[str, Callable[[Context], Diagnosis]] = {
    "store": files.store,
    "config": files.config,
    "daemon": delivery.daemon,
    "daemon_version": delivery.daemon_version,
    "service": delivery.service,
    "hosts": agents.built_in_hosts,
    "other_hosts": agents.other_hosts,
    "notifier": delivery.notifier,
    "pinned_log": files.pinned_log,
    "dead_letters": files.dead_letters,
    "connections": agents.connections,
    "waiting_turns": agents.waiting_turns,
    "turns": agents.turns,
    "paused_schedules": runs.paused_schedules,
    "untrusted_commands": runs.untrusted_commands,
    "gates": runs.gates,
    "overdue_runs": runs.overdue_runs,
    "failing_jobs": runs.failing_jobs,
}


def _run(ctx: Context, check: Callable[[Context], Diagnosis], reported: set[str]) -> Diagnosis:
    try:
        return check(ctx)
    except OSError as error:
        failure = from_os_error(error, ctx.store.paths.state_folder)
    except TimerError as error:
        failure = error
    if failure.code == "busy":
        ctx.store.patience.seconds = 0  # The other checks need not wait to hear the same.
    if failure.message in reported:
        return Diagnosis(SKIP, "cannot be checked until the above is put right")
    reported.add(failure.message)
    return Diagnosis(FAIL, failure.message, failure.hint or "put that right")


@Operation(
    "doctor",
    "Check that timers will reach you, and say how to fix what is in the way.",
    example="timer doctor",
    events=("healthy", "unhealthy"),
    reads_only=True,
    in_client=False,
    is_diagnosis=True,
)
def doctor(ctx: Context, args: Args) -> Reply:
    ctx = ctx.with_patience(Patience(_LOCK_SECONDS))
    reported: set[str] = set()
    found = [
        {"name": name, **_run(ctx, check, reported)._asdict()} for name, check in CHECKS.items()
    ]
    healthy = all(check["status"] != FAIL for check in found)
    return reply("healthy" if healthy else "unhealthy", "timer.doctor.v1", ok=healthy, checks=found)

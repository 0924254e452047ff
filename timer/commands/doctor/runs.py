"""The doctor's checks of commands and fresh agents that Timer is to run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.commands import hints
from timer.commands.doctor.checks import FAIL, OK, Diagnosis
from timer.core import actions
from timer.core.wording import some
from timer.engine import refresh, runs

if TYPE_CHECKING:
    from timer.commands.context import Context


def overdue_runs(ctx: Context) -> Diagnosis:
    with ctx.peek(refresh.everything) as tx:
        overdue = runs.overdue(tx)
    if not overdue:
        return Diagnosis(OK, "none")
    detail = f"no daemon is running to start {some([record['label'] for record in overdue])}"
    wait = hints.for_record("wait", overdue[0], ctx.namespace())
    return Diagnosis(FAIL, detail, f"run `timer setup --notify`, or for this once, {wait}")


def failing_jobs(ctx: Context) -> Diagnosis:
    with ctx.peek(refresh.everything) as tx:
        failing = actions.failing(tx.state)
    if not failing:
        return Diagnosis(OK, "none")
    detail = some([f"{job['label']} {job['last_run']['summary']}" for job in failing])
    look, retry = (hints.for_record(verb, failing[0], ctx.namespace()) for verb in ("logs", "fire"))
    return Diagnosis(FAIL, detail, f"see {look}, mend the cause, and try it with {retry}")

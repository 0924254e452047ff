"""The doctor's checks of schedules, and of the commands and fresh agents that Timer is to run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.commands import hints
from timer.commands.doctor.diagnosis import FAIL, OK, WARN, Diagnosis
from timer.core import actions
from timer.core.names import key_of
from timer.core.schedules import BACKLOG_PAUSE, MANUAL_PAUSE, is_job, ledger
from timer.core.wording import some
from timer.engine import refresh, runs
from timer.store.documents import trust
from timer.store.documents.ledger import runs as ledger_runs

if TYPE_CHECKING:
    from timer.commands.context import Context

_SKIPS_BEFORE_DOUBT = 10


def paused_schedules(ctx: Context) -> Diagnosis:
    with ctx.peek(refresh=None) as tx:
        live, enabled = tx.state["series"], tx.settings["schedules.enabled"]
    paused = [schedule for schedule in live if schedule["status"] == "paused"]
    if tripped := [schedule for schedule in paused if schedule.get("pause_reason") != MANUAL_PAUSE]:
        first = tripped[0]
        names = some(
            [f"{key_of(schedule)} ({schedule.get('pause_reason')})" for schedule in tripped]
        )
        cure = (
            "take its ticks, or"
            if first.get("pause_reason") == BACKLOG_PAUSE
            else "mend the cause, then"
        )
        resume = hints.for_record("resume", first, ctx.namespace(), by="key")
        return Diagnosis(FAIL, f"paused without being asked: {names}", f"{cure} run {resume}")
    if not enabled and (jobs := [key_of(schedule) for schedule in live if is_job(schedule)]):
        detail = f"schedules.enabled is false, which stops {some(jobs)}"
        return Diagnosis(WARN, detail, "run `timer config set schedules.enabled true`")
    return Diagnosis(OK, f"paused by hand: {some([*map(key_of, paused)])}" if paused else "none")


def untrusted_commands(ctx: Context) -> Diagnosis:
    with ctx.peek() as tx:
        items = [i for i in trust.inventory(tx) if not tx.may_run(i)]
    if not items:
        return Diagnosis(OK, "none")
    approve = hints.to_approve(items[0].key, items[0].namespace)
    detail = f"not run until approved: {some([item.key for item in items])}"
    return Diagnosis(FAIL, detail, f"review them with `timer trust`, then run {approve}")


def gates(ctx: Context) -> Diagnosis:
    with ctx.peek(refresh=None) as tx:
        gated = [schedule for schedule in tx.state["series"] if "gate" in schedule]
        figures = ledger.figures_by("id", ledger_runs(tx)) if gated else {}
    for schedule in gated:
        count, name = schedule.get("gate_runs", 0), key_of(schedule)
        where = hints.scope(schedule["namespace"], ctx.namespace())
        look = hints.typed("runs", f"--key={name}", *where)
        seen = figures.get(schedule["id"], {})
        if count >= _SKIPS_BEFORE_DOUBT and not (schedule.get("gate_wakes") or seen.get("fires")):
            detail = f"the gate of {name} has run {count} times and never woken anybody"
            return Diagnosis(WARN, detail, f"check that it can; see {look}")
        if seen.get("fail_opens", 0) > 1 and seen["fail_opens"] == seen["fires"] + seen["skipped"]:
            return Diagnosis(
                WARN, f"the gate of {name} always fails, so it wakes each time", f"see {look}"
            )
    return Diagnosis(OK, f"{len(gated)} in use" if gated else "none")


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

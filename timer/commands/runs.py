"""Runs: what became of each slot of a schedule."""

from __future__ import annotations

from timer.commands import common, lookup
from timer.commands.operation import POSITIONAL, Arg, Operation, reply
from timer.core import actions, schedules, value_types
from timer.core.names import fold, key_of
from timer.core.record_kinds import SCHEDULED
from timer.core.schedules import ledger
from timer.store import presence
from timer.store.documents.ledger import runs as ledger_runs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.records import Json, Schedule
    from timer.store.world import StoreWorld


def _not_firing(tx: StoreWorld, live: Schedule) -> Json | None:
    """Why a schedule has slots that have passed and are not in the ledger yet, if it has."""
    reason = live.get("pause_reason")
    if reason is None and schedules.due_at(tx, live) <= tx.now:
        if schedules.is_switched_off(tx, live):
            reason = "schedules_disabled"
        elif "gate" in live or "action" in live:
            reason = None if presence.daemons(tx.store, live["namespace"]) else "no_daemon"
    if reason is None:
        return None
    return {"key": key_of(live), "reason": reason, "next_at": tx.iso(live["next_at"])}


@Operation(
    "runs",
    "Show what became of each run, and each slot of a schedule, newest first.",
    [
        Arg("ident", value_types.NAME, "Only this schedule's: its label or key.", POSITIONAL),
        Arg("key", value_types.NAME, "Only this schedule's."),
        Arg("limit", value_types.COUNT, "Only the newest so many."),
        Arg("stats", value_types.FLAG, "Counts for each job, owner and conversation instead."),
        *common.SCOPE,
    ],
    example="timer runs --key nightly",
    events=("listed", "stats"),
    errors=("not_found", "ambiguous"),
    reads_only=True,
    reads_log=True,
)
def runs(ctx: Context, args: Args) -> Reply:
    namespace = ctx.namespace(args)
    with ctx.read() as tx:
        if args.ident and not args.key:
            args.key = key_of(lookup.by_ident(tx, SCHEDULED, namespace, args.ident))
        found = [run for run in ledger_runs(tx) if run.get("namespace") == namespace]
        executions = (record["execution"] for record in actions.executing(tx.state))
        waiting = {
            each["run_id"]: "limited" if each.get("is_limited") else "waiting"
            for each in executions
            if "started_at" not in each
        }
        live = {s["key"]: s for s in tx.state["series"] if s["namespace"] == namespace}
        idle = [view for one in live.values() if (view := _not_firing(tx, one))]
    found = [{**run, "outcome": waiting.get(run["run_id"], run["outcome"])} for run in found]
    if args.key:
        idle = [view for view in idle if fold(view["key"]) == fold(args.key)]
        found = [run for run in found if fold(str(run.get("key"))) == fold(args.key)]
    if not args.stats:
        return reply("listed", "timer.runs.v1", runs=found[: args.limit], not_firing=idle)
    jobs = []
    for key, figures in ledger.figures_by("key", found).items():
        woke = figures["fires"] or (key in live and live[key].get("gate_wakes"))
        jobs.append({"key": key, **figures, "never_woke": bool(figures["skipped"] and not woke)})
    owners = [
        {"owner": name, **figures} for name, figures in ledger.figures_by("owner", found).items()
    ]
    routed = [run for run in found if "conversation" in run]
    conversations = [
        {"ref": ref, **figures}
        for ref, figures in ledger.figures_by("conversation", routed).items()
    ]
    return reply("stats", "timer.runs.v1", jobs=jobs, owners=owners, conversations=conversations)

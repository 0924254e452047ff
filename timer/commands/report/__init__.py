"""`timer report`: what happened while you were away."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.commands.operation import Arg, Operation, reply
from timer.core import value_types
from timer.core.events import present

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply


@Operation(
    "report",
    "Show what needs you, what ran and rang, and what comes next, in every namespace.",
    [
        Arg(
            "since",
            value_types.text("WHEN", lambda what, text: text),
            "Such as 8h, 22:00, friday or 'yesterday 6pm'.",
            default="24h",
        )
    ],
    example="timer report --since 'yesterday 6pm'",
    events=("report",),
    reads_only=True,
    reads_log=True,
)
def report(ctx: Context, args: Args) -> Reply:
    from timer.commands.report import activity
    from timer.commands.report.needs import needs
    from timer.core import past_times

    with ctx.read() as tx:
        zone = tx.settings["schedules.default_timezone"]
        since = past_times.resolve(args.since, tx.now, tx.zone, zone)
        runs, losses = activity.recent_runs(tx, since)
        return reply(
            "report",
            "timer.report.v1",
            since=tx.iso(since),
            **present(complete_after=activity.complete_after(tx, losses, since)),
            needs_you=[present(**need._asdict()) for need in needs(ctx, tx, since)],
            happened=activity.happened(tx, runs, losses, since),
            spending=activity.spending(runs),
            stopwatches=activity.stopwatch_totals(tx, since),
            running=activity.running(tx),
            pools=activity.unfinished_pools(tx),
            next=activity.upcoming(tx),
        )

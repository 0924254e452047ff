"""What bare `timer` adds on a terminal: what else is under way, and what nobody may have seen."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from timer.cli import cells, rows, summary, table
from timer.commands.report.needs import needs
from timer.core.record_kinds import TIMERS
from timer.store.documents import history

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.store.world import StoreWorld

RECENT_SECONDS = 12 * 3600
MOST_RECENT = 5
_MOST_HISTORY = 200


def lines(ctx: Context, namespace: str, listing: list[str], if_idle: str) -> list[str]:
    """The whole screen around the listing, safe to print."""
    look = cells.Look(ctx.env)
    with ctx.peek() as tx:
        found = needs(ctx, tx)
        wanting = summary.needs_you(found, look, ctx.store.clock)
        under_way = summary.stacked(summary.under_way(tx, namespace))
        failed = {need.run_id for need in found if need.run_id}
        expired = [look.line(f"  {note}") for note in _recently_expired(tx, namespace, failed)]
    blocks = [
        listing if listing or under_way or wanting else [if_idle],
        table.lay_out(under_way, look) if under_way else [],
        expired and ["Recently expired:", *expired],
        wanting,
    ]
    return [line for block in blocks if block for line in ("", *block)][1:]


def _recently_expired(tx: StoreWorld, namespace: str, failed: set[str]) -> list[str]:
    """Without the `failed` runs, which are among what needs the person."""
    notes: list[str] = []
    for done in islice(history.newest_first(tx, TIMERS), _MOST_HISTORY):
        if done["finished_at"] < tx.now - RECENT_SECONDS or len(notes) == MOST_RECENT:
            break
        timer = done["record"]
        is_told = "last_run" in timer and timer["last_run"]["run_id"] in failed
        if timer["namespace"] == namespace and timer["status"] == "expired" and not is_told:
            at = timer.get("expired_at", timer["due_at"])
            ago = rows.span(tx.now - at, round_up=False)
            notes.append(f"{timer['label']}, {ago} ago ({rows.clock_time(tx, at)})")
    return notes

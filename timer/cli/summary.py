"""What `report`, `watch` and bare `timer` all show: what needs you, and what is under way."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from timer.cli import cells, moments, output, rows
from timer.cli.rows import HEADING, Row
from timer.commands.report import activity
from timer.core import stopwatches

if TYPE_CHECKING:
    from collections.abc import Sequence

    from timer.commands.report.needs import Need
    from timer.core.records import Json, Stopwatch
    from timer.store.clock import Clock
    from timer.store.world import StoreWorld

LAP = "lap"
MOST_LAPS = 3
_RUNNING = Row("RUNNING", HEADING, "FOR")
_POOLS = Row("POOLS", HEADING, "DONE")
_STOPWATCHES = Row("STOPWATCHES", HEADING, "ELAPSED")
_WORD = re.compile(r"(?:`[^`]*`|\S)+")  # A line to type is never broken.
_UNFINISHED = ("blocked", "interrupted", "running", "claimed", "failed", "pending")


def needs_you(
    needs: Sequence[Need], look: cells.Look, clock: Clock, room: int | None = None
) -> list[str]:
    """The heading and each need, safe to print. With `room`, as many as fit in so many lines."""
    lines = [look.line("NEEDS YOU", cells.RED)] if needs else []
    for index, need in enumerate(needs):
        block = wrapped(moments.in_text(clock, need.message), look, "  ")
        if f"`{need.command}`" not in need.message:
            block.append("    " + look.paint(_safe(need.command), cells.BOLD))
        left = len(needs) - index
        if room is not None and len(lines) + len(block) + (left > 1) > room:
            return [*lines, look.line(f"  +{left} more: timer report")]
        lines += block
    return lines


def _safe(text: str) -> str:
    return output.encodable(output.escape(text))


def wrapped(text: str, look: cells.Look, indent: str) -> list[str]:
    lines: list[str] = []
    for word in map(_safe, _WORD.findall(text)):
        if lines and cells.width(f"{lines[-1]} {word}") <= look.width:
            lines[-1] += f" {word}"
        else:
            lines.append(indent + word)
    return lines


def name_of(item: Json) -> str:
    namespace = item["namespace"]
    return str(item["label"] if namespace == "default" else f"{item['label']} ({namespace})")


def under_way(tx: StoreWorld, namespace: str) -> dict[Row, list[Row]]:
    """Rows by their heading. The commands of `namespace` show with its timers and schedules."""
    elsewhere = (run for run in activity.running(tx) if run["namespace"] != namespace)
    return {
        _RUNNING: [Row(name_of(run), "running", elapsed(run["seconds"])) for run in elsewhere],
        _POOLS: list(map(pool_row, activity.unfinished_pools(tx))),
        _STOPWATCHES: [row for watch in tx.state["stopwatches"] for row in _watch_rows(tx, watch)],
    }


def stacked(sections: dict[Row, list[Row]]) -> list[Row]:
    """The sections that have rows, with a blank row between them."""
    blank = Row("", "")
    return [row for head, found in sections.items() if found for row in (blank, head, *found)][1:]


def elapsed(seconds: float) -> str:
    return rows.span(seconds, round_up=False)


def pool_row(pool: Json) -> Row:
    counts = pool["counts"]
    done = f"{counts.get('completed', 0)}/{sum(counts.values()) - counts.get('cancelled', 0)}"
    rest = ", ".join(f"{counts[status]} {status}" for status in _UNFINISHED if status in counts)
    is_halted = "blocked" in counts or "interrupted" in counts
    return Row(pool["label"], "paused" if is_halted else "running", done, detail=rest)


def _watch_rows(tx: StoreWorld, watch: Stopwatch) -> list[Row]:
    laps = [
        Row(
            f"  lap {lap['number']}",
            LAP,
            elapsed(lap["elapsed_seconds"]),
            detail=f"at {elapsed(lap['total_seconds'])}",
        )
        for lap in watch["laps"][-MOST_LAPS:]
    ]
    status = watch["status"]
    return [Row(watch["label"], status, elapsed(stopwatches.elapsed(tx, watch)), "", status), *laps]

"""Laying rows out in columns that fit the terminal. `list`, `wait` and `watch` all use it."""

from __future__ import annotations

from timer.cli import cells
from timer.cli.cells import Look
from timer.cli.render import items
from timer.cli.rows import HEADING, Row, row_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from timer.core.records import Scheduled
    from timer.store.world import StoreWorld

_TONES = {
    HEADING: cells.BOLD,
    "active": cells.GREEN,
    "running": cells.GREEN,
    "paused": cells.YELLOW,
    "expired": cells.RED,
}
_GAP = 2
_SHORTEST_LABEL, _SHORTEST_TAIL, _GOOD_TAIL, _LONGEST_BAR = 11, 6, 24, 80


def listing(tx: StoreWorld, found: list[Scheduled], env: Mapping[str, str]) -> list[str]:
    """`timer list`."""
    rows = [row_of(tx, item) for item in found]
    for row, label in zip(rows, items.distinct_labels(found), strict=True):
        row.label = label
        row.detail = f"{row.status}, {row.detail}" if row.detail else row.status
    heading = Row("LABEL", HEADING, "LEFT", "DUE", "STATUS")
    return lay_out([heading, *rows], Look(env)) if rows else []


def lay_out(rows: list[Row], look: Look, *, bars: bool = False) -> list[str]:
    """Label, amount, clock time and a tail: the detail, after a bar where there is one.

    As the window narrows the labels are cut, then the clock times go, and the tail last.
    """
    labels = [look.clip(row.label, look.width) for row in rows]
    longest = max(map(cells.width, labels))
    amounts = max(len(row.amount) for row in rows)
    wanted = _GOOD_TAIL if bars else min(_GOOD_TAIL, max(len(row.detail) for row in rows))
    for times in (max(len(row.when) for row in rows), 0):
        room = look.width - (amounts + _GAP) - (times and times + _GAP)
        names = max(1, min(longest, room, max(room - _GAP - wanted, _SHORTEST_LABEL)))
        tail = room - names - _GAP
        if tail >= min(wanted, _SHORTEST_TAIL):
            break
    return [
        _line(row, look, (names, amounts, times, tail), bars=bars and row.share is not None)
        for row in rows
    ]


def _line(row: Row, look: Look, widths: tuple[int, int, int, int], *, bars: bool) -> str:
    names, amounts, times, tail = widths
    tone = _TONES.get(row.status, cells.DIM)
    is_heading = row.status == HEADING
    label = look.clip(row.label, names)
    text = look.paint(label, tone if is_heading or tone == cells.DIM else cells.PLAIN)
    text += " " * (names - cells.width(label))
    if cells.is_disputed(label):
        text += f"\x1b[{names + 1}G"
    columns = [text, " " * (amounts - len(row.amount)) + look.paint(row.amount, tone)]
    if times:
        when = look.paint(row.when, tone if is_heading else cells.PLAIN)
        columns.append(when + " " * (times - len(row.when)))
    detail = row.detail
    if not times and row.when == "paused":  # Without its column, the word matters more than a bar.
        bars, detail = False, row.when
    if bars and tail > 2:
        length = min(tail, _LONGEST_BAR)
        columns.append(look.bar(row.share or 0, length, tone))
        tail -= length + _GAP
    if tail > 2:
        columns.append(look.paint(look.clip(detail, tail), tone if is_heading else cells.PLAIN))
    return (" " * _GAP).join(columns).rstrip()

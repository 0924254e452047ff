"""Plain columns, the same on a terminal and in a pipe."""

from __future__ import annotations

from timer.cli import cells, output

_WIDEST = 40  # One long cell pushes only its own row out of line.


def aligned(rows: list[list[str]]) -> list[str]:
    safe = [[output.escape(text) for text in row] for row in rows]
    widths = [min(max(map(cells.width, column)), _WIDEST) for column in zip(*safe, strict=True)]
    return ["  ".join(map(_padded, row, widths)).rstrip() for row in safe]


def _padded(text: str, width: int) -> str:
    return text + " " * (width - cells.width(text))

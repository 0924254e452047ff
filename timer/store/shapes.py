"""Checks that what a file holds has the shape that the rules rely on.

A shape maps each field to the types it may have. `ABSENT` among them makes the field optional; a
nested shape, or a list of one, describes records inside the record.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Shape = dict[str, tuple[Any, ...]]

MAX_INSTANT = 250e9  # Short of the year 10000, which no date format can show.
ABSENT, NULL = type(...), type(None)
TIME = (float, int)  # Like every stored number, it must lie from 0 to MAX_INSTANT.
TEXT, COUNT, OBJECT = (str,), (int,), (dict,)


def check(records: Sequence[Any], shape: Shape, what: str) -> None:
    """Raise ValueError unless every record fits. Works by column, which is fast for many."""
    if not records:
        return
    if {*map(type, records)} != {dict}:
        raise ValueError(f"{what} is not an object")
    in_use = set().union(*records)
    for field, allowed in shape.items():
        if field not in in_use and ABSENT in allowed:
            continue
        column = [record.get(field, ...) for record in records]
        found = {*map(type, column)}
        types = {kind if isinstance(kind, type) else type(kind) for kind in allowed}
        if not found <= types:
            raise ValueError(f'{what} has no valid "{field}"')
        if float in types and found & {float, int}:
            numbers = column if found <= {float, int} else [v for v in column if type(v) in TIME]
            if min(numbers) < 0 or max(numbers) > MAX_INSTANT:
                raise ValueError(f'{what} has "{field}" out of range')
        for inner in allowed:
            if type(inner) in found and not isinstance(inner, type):
                _check_inside([v for v in column if type(v) is type(inner)], inner, field)


def _check_inside(values: list[Any], inner: Any, field: str) -> None:
    if isinstance(inner, list):
        values, inner = [item for value in values for item in value], inner[0]
    if isinstance(inner, dict):
        check(values, inner, f'an entry of "{field}"')
    elif not {*map(type, values)} <= {inner}:
        raise ValueError(f'an entry of "{field}" has the wrong type')

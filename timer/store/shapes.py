"""Checks that what a file holds has the shape that the rules rely on.

A shape maps each field to what it may hold: types, a frozenset of words, the shape of a record,
`[allowed]` for a list and `{str: allowed}` for a map. `ABSENT` among them makes the field optional.
Where a float is allowed, a number must lie from 0 to MAX_INSTANT, unless `SIGNED` is there too.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Allowed = tuple[Any, ...]
    Shape = dict[str, Allowed]

MAX_INSTANT = 250e9  # Short of the year 10000, which no date format can show.
ABSENT, NULL, SIGNED = type(...), type(None), "signed"


def check(records: Sequence[Any], shape: Shape, what: str) -> None:
    """Raise ValueError unless every record fits. Works by column, which is fast for many."""
    if not records:
        return
    if {*map(type, records)} != {dict}:
        raise ValueError(f"{what} is not an object")
    in_use = set().union(*records)
    for field, allowed in shape.items():
        if field in in_use or ABSENT not in allowed:
            _check_column([record.get(field, ...) for record in records], allowed, what, field)


def _check_column(column: list[Any], allowed: Allowed, what: str, field: str) -> None:
    found = {*map(type, column)}
    types = {_type_of(choice) for choice in allowed if choice != SIGNED}
    if not found <= types:
        raise ValueError(f'{what} has no valid "{field}"')

    def of_type(*wanted: type) -> list[Any]:
        return column if found <= {*wanted} else [v for v in column if type(v) in wanted]

    is_bounded = float in types and SIGNED not in allowed
    numbers = of_type(float, int) if is_bounded else []
    if numbers and (min(numbers) < 0 or max(numbers) > MAX_INSTANT):
        raise ValueError(f'{what} has "{field}" out of range')
    inside = f'an entry of "{field}"'
    for choice in allowed:
        if isinstance(choice, frozenset) and not choice.issuperset(of_type(str)):
            raise ValueError(f'{what} has no valid "{field}"')
        if isinstance(choice, list):
            _check_column([v for each in of_type(list) for v in each], choice[0], what, field)
        elif isinstance(choice, dict) and str in choice:
            values = [v for each in of_type(dict) for v in each.values()]
            _check_column(values, choice[str], what, field)
        elif isinstance(choice, dict):
            check(of_type(dict), choice, inside)


def _type_of(choice: Any) -> type:
    if isinstance(choice, type):
        return choice
    return str if isinstance(choice, frozenset) else type(choice)

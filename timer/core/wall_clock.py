"""The calendar's names, and the instant at which a zone's clocks show a time."""

from __future__ import annotations

from datetime import datetime

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")


def _numbered(names: tuple[str, ...], first: int) -> dict[str, int]:
    return {
        spelling.lower(): number
        for number, name in enumerate(names, first)
        for spelling in (name, name[:3])
    }


MONTH_NUMBERS = _numbered(MONTHS, 1) | {"sept": 9}
WEEKDAY_NUMBERS = _numbered(WEEKDAYS, 0) | {"tues": 2, "weds": 3, "thur": 4, "thurs": 4}


def from_iso(text: str) -> float:
    """The instant of a time that Timer wrote, as in an event."""
    return datetime.fromisoformat(text).timestamp()


def readings(wall: datetime) -> tuple[float, float]:
    """`wall` as an instant by the offset before a clock change, and by the offset after it.

    They are equal on ordinary days, ascending where clocks go back and show `wall` twice, and
    descending where clocks go forward and skip it.
    """
    return wall.timestamp(), wall.replace(fold=1).timestamp()


def end_of_gap(wall: datetime) -> float:
    """The instant at which the clocks jump over `wall`."""
    after, before = map(int, readings(wall))
    old_offset = wall.utcoffset()
    while after - before > 1:
        middle = (before + after) // 2
        if datetime.fromtimestamp(middle, wall.tzinfo).utcoffset() == old_offset:
            before = middle
        else:
            after = middle
    return float(after)

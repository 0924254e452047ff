"""An instant as a person would say it: `tomorrow (Sat) 09:00`."""

from __future__ import annotations

import re
from datetime import datetime

from timer.core.wall_clock import MONTHS, WEEKDAYS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.store.clock import Clock

_ISO = r"\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d"


def said(clock: Clock, iso: str) -> str:
    """On this machine's clock, whatever offset `iso` has."""
    then, now = (
        datetime.fromisoformat(clock.iso(instant))
        for instant in (datetime.fromisoformat(iso).timestamp(), clock.now())
    )
    weekday = WEEKDAYS[then.isoweekday() % 7][:3]
    year = "" if then.year == now.year else f" {then.year}"
    names = {-1: f"yesterday ({weekday})", 0: "today", 1: f"tomorrow ({weekday})"}
    near = names.get((then.date() - now.date()).days)
    day = near or f"{weekday} {then.day} {MONTHS[then.month - 1][:3]}{year}"
    return f"{day} {then:%H:%M:%S}".removesuffix(":00")


def in_text(clock: Clock, text: str) -> str:
    """The text, with each of its timestamps as `said` has it."""

    def spoken(found: re.Match[str]) -> str:
        try:
            return said(clock, found[1])
        except (ValueError, OverflowError):  # A label or a program's output may have anything.
            return found[0]

    return re.sub(rf"(?:\bat )?({_ISO})", spoken, text)

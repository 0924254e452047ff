"""An instant as a person would say it: `tomorrow (Sat) 09:00`."""

from __future__ import annotations

from datetime import datetime

from timer.core.wall_clock import MONTHS, WEEKDAYS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.store.clock import Clock


def said(clock: Clock, iso: str) -> str:
    """On this machine's clock, whatever offset `iso` has."""
    then, now = (
        datetime.fromisoformat(clock.iso(instant))
        for instant in (datetime.fromisoformat(iso).timestamp(), clock.now())
    )
    weekday = WEEKDAYS[then.isoweekday() % 7][:3]
    year = "" if then.year == now.year else f" {then.year}"
    near = {0: "today", 1: f"tomorrow ({weekday})"}.get((then.date() - now.date()).days)
    day = near or f"{weekday} {then.day} {MONTHS[then.month - 1][:3]}{year}"
    return f"{day} {then:%H:%M:%S}".removesuffix(":00")

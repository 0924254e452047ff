"""A time that has passed: `8h`, `22:00`, `friday`, `yesterday 6pm`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.core import clock_phrases, clock_times, durations
from timer.core.errors import TimerError, invalid
from timer.core.wording import quoted

if TYPE_CHECKING:
    from timer.core.clock_times import ZoneOf

_DAY = 86400
_EXAMPLES = "write it like 8h, 22:00, friday, 'yesterday 6pm' or 2026-03-04"
# Within these many days, a time of day, a weekday, a day of the month and a date come round.
_CYCLES = (1, 7, 31, 366)


def resolve(text: str, now: float, zone_of: ZoneOf, zone_name: str | None) -> float:
    """The latest instant, up to `now`, that the text can mean. The words are those of `at`."""

    def seen_from(days_back: int, words: str) -> float:
        return clock_times.resolve(
            words, now - days_back * _DAY, zone_of, zone_name, allow_past=True
        )

    words = " ".join(text.split())
    try:
        if (length := _length(words)) is not None:
            return max(0, now - length)
        if words.lower().startswith("yesterday"):
            return seen_from(1, "today" + words[len("yesterday") :])
        latest = seen_from(0, words)
    except TimerError:
        raise invalid(f"cannot read {quoted(text)} as a time in the past", _EXAMPLES) from None
    if latest <= now:
        return latest
    if not clock_phrases.scan(words)[0].keys() & {"day", "wait"}:
        for days_back in _CYCLES:
            if (instant := seen_from(days_back, words)) <= now:
                return instant
    raise invalid(f"{quoted(text)} is still to come", _EXAMPLES)


def _length(words: str) -> float | None:
    """Here `22:00` is a time of day, and a bare number is too easily meant as one."""
    if ":" in words or words.isdigit() or words.lower().startswith(("in ", "+")):
        return None
    try:
        return durations.parse(words.lower().removesuffix(" ago"))
    except TimerError:
        return None

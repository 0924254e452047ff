"""Cron expressions and when they fire. Debian's cron is the reference.

Day fields: if either starts with `*`, a day must match both; otherwise one is enough.

Clock changes: an expression whose minute or hour starts with `*` follows the clock, so it loses
skipped times and fires in both passes of repeated ones. Any other is *fixed*: it fires just after
a gap, once however many slots the gap held, and in the first pass of a repeat. A change of three
hours or more is a correction, and every expression follows the clock through it.
"""

from __future__ import annotations

from bisect import bisect_left
from datetime import MAXYEAR, date, datetime
from functools import lru_cache

from timer.core import cron_fields, wall_clock
from timer.core.cron_fields import LAST
from timer.core.errors import invalid
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from datetime import tzinfo

_MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_FIVE_FIELDS = "write minute, hour, day of month, month and day of week, as in '0 9 * * mon-fri'"
_MAX_LENGTH = 1000
_CORRECTION_SECONDS = 3 * 3600
# The rarest day, 29 February on a given weekday, can be 40 years off.
_SEARCH_YEARS = 50
_MONTH_LENGTHS = (0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


class Cron:
    """A parsed expression. `parse` shares them, so they are never changed."""

    __slots__ = (
        *("text", "zone", "minutes", "hours", "months", "dates", "nearest_workdays"),
        *("weekdays", "nth_weekdays", "needs_both_days", "fixed", "_days_by_shape"),
    )

    def __init__(self, text: str, zone: str | None, fields: list[str]) -> None:
        minute, hour, day, month, weekday = fields
        day = "*" if day == "?" else day
        weekday = "*" if weekday == "?" else weekday
        read = cron_fields.Reader(text)
        self.text = text
        self.zone = zone
        self.minutes = read.values(cron_fields.MINUTE, minute)
        self.hours = read.values(cron_fields.HOUR, hour)
        self.dates, self.nearest_workdays = read.dates(day)
        self.months = read.values(cron_fields.MONTH, month)
        self.weekdays, self.nth_weekdays = read.weekdays(weekday)
        self.needs_both_days = day[0] == "*" or weekday[0] == "*"
        self.fixed = minute[0] != "*" and hour[0] != "*"
        self._days_by_shape: dict[tuple[int, int], list[int]] = {}

    def next_after(self, instant: float, zone: tzinfo) -> float | None:
        """The first fire strictly after `instant`. None if clock changes skip every slot."""
        try:
            wall = datetime.fromtimestamp(instant // 1, zone)
        except (OverflowError, OSError, ValueError):
            return None  # Beyond the calendar.
        found = self._first_fire(wall, instant)
        first, second = wall_clock.readings(wall)
        if first < second:
            # The clocks are about to go back, and bring slots before `wall` round again.
            rewound = datetime.fromtimestamp(2 * first - second, zone)
            again = self._first_fire(rewound, instant)
            if again is not None and (found is None or again < found):
                return again
        return found

    def _first_fire(self, wall: datetime, instant: float) -> float | None:
        for slot in self._slots_after(wall):
            for fire in self._fires(slot):
                if fire > instant:
                    return fire
        return None

    def _fires(self, slot: datetime) -> tuple[float, ...]:
        first, second = wall_clock.readings(slot)
        if first == second:
            return (first,)
        if self.fixed and abs(second - first) < _CORRECTION_SECONDS:
            return (first if first < second else wall_clock.end_of_gap(slot),)
        return (first, second) if first < second else ()

    def _slots_after(self, wall: datetime) -> Iterator[datetime]:
        """The matching clock readings after `wall`, in order, whether or not they exist."""
        today = (wall.year, wall.month, wall.day)
        for day in self._days_from(*today):
            from_hour, from_minute = (wall.hour, wall.minute + 1) if day == today else (0, 0)
            for hour in self.hours[bisect_left(self.hours, from_hour) :]:
                passed = bisect_left(self.minutes, from_minute) if hour == from_hour else 0
                for minute in self.minutes[passed:]:
                    yield datetime(*day, hour, minute, 0, 0, wall.tzinfo)

    def _days_from(self, year: int, month: int, day: int) -> Iterator[tuple[int, int, int]]:
        for y in range(year, min(year + _SEARCH_YEARS, MAXYEAR + 1)):
            leap = y % 4 == 0 and (y % 100 != 0 or y % 400 == 0)
            for m in self.months[bisect_left(self.months, month) if y == year else 0 :]:
                length = _MONTH_LENGTHS[m] + (leap and m == 2)
                days = self._days_of(length, date(y, m, 1).toordinal() % 7)
                for d in days[bisect_left(days, day) if y == year and m == month else 0 :]:
                    yield y, m, d

    def _days_of(self, length: int, first_weekday: int) -> list[int]:
        """The matching days of any month of that shape. There are only 28 shapes."""
        shape = (length, first_weekday)
        if shape not in self._days_by_shape:
            by_date, by_weekday = self._by_date(*shape), self._by_weekday(*shape)
            days = by_date & by_weekday if self.needs_both_days else by_date | by_weekday
            self._days_by_shape[shape] = sorted(days)
        return self._days_by_shape[shape]

    def _by_date(self, length: int, first_weekday: int) -> set[int]:
        days = _within(self.dates, length)
        for day in _within(self.nearest_workdays, length):
            weekday = (first_weekday + day - 1) % 7
            if weekday == 6:
                day += -1 if day > 1 else 2
            elif weekday == 0:
                day += 1 if day < length else -2
            days.add(day)
        return days

    def _by_weekday(self, length: int, first_weekday: int) -> set[int]:
        if len(self.weekdays) == 7:
            return set(range(1, length + 1))
        days: set[int] = set()
        for weekday in self.weekdays:
            days.update(_each(weekday, length, first_weekday))
        for n, weekday in self.nth_weekdays:
            each = _each(weekday, length, first_weekday)
            days.update(each[-1:] if n == LAST else each[n - 1 : n])
        return days

    def has_a_day(self) -> bool:
        if self.weekdays and min(self.dates, default=31) <= 28:
            return True  # Every month has that date, and in time it falls on every weekday.
        lengths = {_MONTH_LENGTHS[month] for month in self.months}
        if 28 in lengths:
            lengths.add(29)
        return any(self._days_of(length, weekday) for length in lengths for weekday in range(7))


def _within(dates: set[int], length: int) -> set[int]:
    days = dates.difference((LAST,), range(length + 1, 32))
    return days | {length} if LAST in dates else days


def _each(weekday: int, length: int, first_weekday: int) -> range:
    return range((weekday - first_weekday) % 7 + 1, length + 1, 7)


@lru_cache(maxsize=1024)
def parse(text: str) -> Cron:
    if len(text) > _MAX_LENGTH:
        raise invalid(f"a cron expression has at most {_MAX_LENGTH} characters", _FIVE_FIELDS)
    words, zone = text.split(), None
    if words and words[0].upper().startswith(("CRON_TZ=", "TZ=")):
        zone = words.pop(0).partition("=")[2].strip("\"'")
        if not zone:
            raise invalid(f"{quoted(text)} names no zone", "write it like CRON_TZ=Europe/Berlin")
    expression = " ".join(words)
    cron = Cron(expression, zone, _five_fields(expression))
    if not cron.has_a_day():
        raise invalid(
            f"{quoted(expression)} never fires: none of its months has such a day",
            "change the day or the month (L is a month's last day)",
        )
    return cron


def _five_fields(expression: str) -> list[str]:
    if not expression.isascii():
        odd = next(character for character in expression if not character.isascii())
        raise invalid(f"{quoted(odd)} in {quoted(expression)} is not cron syntax", _FIVE_FIELDS)
    text = expression.lower()
    fields = _MACROS.get(text, text).split()
    if text.startswith("@every "):
        raise invalid(f"{quoted(expression)} is an interval", f"use `timer {text[1:80]}`")
    if text.startswith("@") and text not in _MACROS:
        raise invalid(f"unknown schedule {quoted(expression)}", f"use {', '.join(_MACROS)}")
    if len(fields) != 5 or "h" in text.replace("thu", ""):
        from timer.core import cron_dialects

        if foreign := cron_dialects.refusal(expression):
            raise foreign
    if len(fields) != 5:
        extra = " (there is none for seconds, a year or a command)" if len(fields) > 5 else ""
        raise invalid(
            f"cron needs 5 fields, but {quoted(expression)} has {len(fields)}{extra}", _FIVE_FIELDS
        )
    return fields

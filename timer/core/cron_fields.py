"""Reading each of the five fields of a cron expression into the values that it allows."""

from __future__ import annotations

from timer.core.errors import TimerError, invalid
from timer.core.wall_clock import MONTH_NUMBERS, WEEKDAY_NUMBERS
from timer.core.wording import quoted

LAST = -1  # In place of a date or of the n in "nth Friday".


class Field:
    """`size` is the length of the field's cycle, `unit` its suffix in a duration."""

    __slots__ = ("name", "low", "high", "size", "unit", "wraps", "names", "advice", "all")

    def __init__(
        self,
        name: str,
        low: int,
        high: int,
        *,
        size: int = 0,
        unit: str = "",
        wraps: bool = False,
        names: dict[str, int] | None = None,
        also: str = "",
    ) -> None:
        self.name = name
        self.low = low
        self.high = high
        self.size = size or high - low + 1
        self.unit = unit
        self.wraps = wraps
        self.names = names or {}
        self.advice = f"use {low}-{high}{also}"
        self.all = tuple(range(low, low + self.size))


MINUTE = Field("minute", 0, 59, unit="m")
HOUR = Field("hour", 0, 23, unit="h", wraps=True)
DATE = Field("day of month", 1, 31, unit="d", also=", L, LW or the like of 15W")
MONTH = Field("month", 1, 12, wraps=True, names=MONTH_NUMBERS, also=" or jan-dec")
WEEKDAY = Field(
    "day of week",
    0,
    7,
    size=7,
    unit="d",
    wraps=True,
    names=WEEKDAY_NUMBERS,
    also=", sun-sat, or the like of 5L and mon#2",
)


class Reader:
    """Reads fields, given in lower case, and quotes the whole expression when one is wrong."""

    __slots__ = ("expression",)

    def __init__(self, expression: str) -> None:
        self.expression = expression

    def values(self, field: Field, text: str) -> tuple[int, ...]:
        if text == "*":
            return field.all
        return tuple(sorted({n for term in text.split(",") for n in self._term(field, term)}))

    def dates(self, text: str) -> tuple[set[int], set[int]]:
        """Plain dates, and those that move to the nearest workday. Both may hold LAST."""
        if text == "*":
            return set(DATE.all), set()
        plain: set[int] = set()
        nearest: set[int] = set()
        for term in text.split(","):
            if term in ("l", "lw"):
                (plain if term == "l" else nearest).add(LAST)
            elif term.endswith("w") and term[:-1].isdigit():
                nearest.add(self._number(DATE, term[:-1]))
            else:
                plain.update(self._term(DATE, term))
        return plain, nearest

    def weekdays(self, text: str) -> tuple[set[int], set[tuple[int, int]]]:
        """Plain weekdays with Sunday as 0, and (n, weekday) for each nth one of the month."""
        if text == "*":
            return set(WEEKDAY.all), set()
        plain: set[int] = set()
        nth: set[tuple[int, int]] = set()
        for term in text.split(","):
            day, hash_sign, n = term.partition("#")
            unmarked = term[1:] if term.startswith("l") else term.removesuffix("l")
            if hash_sign:
                if n not in ("1", "2", "3", "4", "5"):
                    raise self._refusal(WEEKDAY, quoted(term), "is not valid", "use #1 to #5")
                nth.add((int(n), self._number(WEEKDAY, day) % 7))
            elif unmarked != term and (unmarked.isdigit() or unmarked in WEEKDAY_NUMBERS):
                nth.add((LAST, self._number(WEEKDAY, unmarked) % 7))
            else:
                plain.update(number % 7 for number in self._term(WEEKDAY, term))
        return plain, nth

    def _term(self, field: Field, term: str) -> list[int] | range:
        span, slash, step_text = term.partition("/")
        step = self._step(field, term, step_text) if slash else 1
        if span == "*":
            return range(field.low, field.high + 1, step)
        start, dash, end = span.partition("-")
        if not start or (dash and not end):
            raise self._refusal(field, quoted(term), "lacks a value", field.advice)
        first = self._number(field, start)
        last = self._number(field, end) if dash else field.high if slash else first
        if first <= last:
            return range(first, last + 1, step)
        if not field.wraps:
            hint = f"write {last}-{first}, or {first}-{field.high},{field.low}-{last}"
            raise self._refusal(field, f"range {span}", "runs backwards", hint)
        unrolled = range(first, last + field.size + 1, step)
        return [(number - field.low) % field.size + field.low for number in unrolled]

    def _step(self, field: Field, term: str, text: str) -> int:
        if not text.isdigit() or int(text) == 0:
            raise self._refusal(field, quoted(term), "has a bad step", f"use 1-{field.size}")
        if int(text) > field.size:
            hint = f"use 1-{field.size}"
            if field.unit:
                hint = f"for an even interval, use `timer every {int(text)}{field.unit}`"
            problem = f"is over {field.size}, where cron starts counting again"
            raise self._refusal(field, f"step {text}", problem, hint)
        return int(text)

    def _number(self, field: Field, text: str) -> int:
        if text in field.names:
            return field.names[text]
        if not text.isdigit():
            raise self._refusal(field, quoted(text), "is not valid", field.advice)
        if not field.low <= int(text) <= field.high:
            raise self._refusal(field, text, "is out of range", field.advice)
        return int(text)

    def _refusal(self, field: Field, value: str, problem: str, hint: str) -> TimerError:
        return invalid(f"{field.name} {value} in {quoted(self.expression)} {problem}", hint)

"""Telling a duration from the label after it, so that no part of the one becomes the other.

Every `timer 10m rice` comes through here. What takes a calendar to judge is in `cli/calendar`,
which is loaded only for words that may call for it.
"""

from __future__ import annotations

from timer.core import durations, number_words
from timer.core.errors import TimerError, invalid
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    Words = Sequence[str]

# What may stand between two amounts: `2 to 3 minutes`, `20 more minutes`, `1h minus 5m`.
LINKS = {"and", "or", "to", "plus", "minus", "less", "more", "extra", "x", "times", "-", "+", "&"}
# What may lead to a clock time or a day: `1h before 5pm`.
PREPOSITIONS = {"at", "on", "from", "starting", "before", "after", "past", "until", "till", "by"}
_HALVES = ("am", "pm", "a.m", "p.m")
_DAY_STARTS = ("tom", "ton", "tmr", "tmw", "2mo")
_REPEATS = {"every", "each", "hourly", "daily", "nightly", "weekly", "repeat", "repeating"}
_LONG_UNITS = ("seconds", "minutes", "hours", "weeks", "second", "minute")
_UNIT_NAMES = {
    *(name for name in (*durations.UNITS, *durations.UNEVEN_UNITS) if len(name) > 2),
    *("night", "nights", "mth", "mths", "mos"),
}
# Too short, or too far from the unit, to be found by their spelling.
_OTHER_UNITS = {
    "seconds": "se sek sce scs secz seca secd scnds sec's segundos sekunden",
    "minutes": "mn mns mi mis mni mnis mim mims miin minn minns mints mnts minu minz min's",
    "hours": "hor hou huor hout houe hrz hr's ours hurs horas heure heures stunde stunden std",
    "days": "dya dyas dys dy dayz dais daays dias jours tage",
    "weeks": "wek weeek wekk",
}


class TimedLine:
    """A line taken apart. `flags` are the rest of it, which a hint must not lose."""

    __slots__ = ("command", "time", "label", "flags")

    def __init__(self, command: str, time: Words, label: Words, flags: Words) -> None:
        self.command = command
        self.time = list(time)
        self.label = list(label)
        self.flags = flags

    @property
    def has_quoted_label(self) -> bool:
        return len(self.label) == 1 and " " in self.label[0]

    def line(self, *, with_flag: bool = False) -> str:
        """What to type for it. With `--label`, nothing is left to doubt."""
        from timer.commands.hints import typed

        with_flag = with_flag and bool(self.label)
        command = [self.command] if self.command != "start" or with_flag else []
        label = ["--label", " ".join(self.label)] if with_flag else self.label
        return typed(*command, *self.time, *label, *self.flags)

    def unclear(self, words: str, as_time: str | None) -> TimerError:
        """The refusal for words that could be either, with the line for each reading."""
        first = f"type {as_time}" if as_time else "write the time in one piece"
        hint = f"{first}, or for a label {self.line(with_flag=True)}"
        return invalid(f"{quoted(words)} could belong to the time or to the label", hint)


def plain(word: str) -> str:
    return word.lower().strip(".,!;()")


def trailing_duration(words: list[str]) -> int:
    """Where the duration begins in `pasta 10 min`, or 0."""
    cuts = range(max(1, len(words) - durations.MAX_WORDS), len(words))
    return next(
        (cut for cut in cuts if durations.leading_words(words[cut:]) == len(words) - cut), 0
    )


def may_be_on_the_calendar(reading: TimedLine) -> bool:
    """Whether the line could be `5 pm leave` or `2 days at 9am`, and not a countdown."""
    if not reading.time or not reading.label:
        return not reading.time
    try:
        amount, unit = durations.parts_of(" ".join(reading.time))[0]
    except TimerError:
        return True
    has_no_unit = reading.time[-1].isdigit() and unit == 1
    return unit >= 86400 or (has_no_unit and (amount <= 31 or plain(reading.label[0]) in _HALVES))


def check_duration(reading: TimedLine) -> None:
    """Refuse a label whose words may be the rest of the duration."""
    if not reading.label or reading.has_quoted_label:
        return
    parts = durations.parts_of(" ".join(reading.time))
    words = [number_words.cardinals(plain(word)) for word in reading.label]
    has_no_unit = reading.time[-1].isdigit() and len(parts) == 1
    _check_order(reading)
    _check_spelling(reading, words, has_no_unit)
    _check_amounts(reading, words, None if has_no_unit else parts[-1][1])
    needs_calendar = (
        may_be_on_the_calendar(reading)
        or words[0] in PREPOSITIONS
        or (words[0] == "to" and "".join(words[1:2]).startswith((*"0123456789", "noon", "mid")))
        or words[0].startswith(_DAY_STARTS)
        or not _REPEATS.isdisjoint(words)
    )
    if needs_calendar and reading.command == "start":
        from timer.cli.calendar import splitting

        splitting.check_countdown(reading, has_no_unit)


def _check_order(reading: TimedLine) -> None:
    """The parts of a duration get smaller, so `20m 3d print` is not one."""
    time = reading.time
    for cut in range(1, len(time)):
        head, tail = time[:cut], time[cut:]
        if not (tail[0][:1].isdigit() and is_amount(head) and is_amount(tail)):
            continue
        if durations.parse(" ".join(tail)) >= durations.parts_of(" ".join(head))[-1][1]:
            shorter = TimedLine(reading.command, head, tail + reading.label, reading.flags)
            raise shorter.unclear(" ".join(tail), reading.line(with_flag=True))


def is_amount(words: Words) -> bool:
    """Whether they are one duration, which has a unit."""
    amounts = " ".join(word for word in words if word.lower() not in durations.LEAD_INS)
    has_unit = any(map(str.isalpha, amounts))
    return has_unit and durations.leading_words(list(words)) == len(words)


def _check_spelling(reading: TimedLine, words: list[str], has_no_unit: bool) -> None:
    """`10 mintues tea` and `1h 30 mintues tea`."""
    number = words[0][: len(words[0]) - len(words[0].lstrip("0123456789"))]
    at = 1 if number and number == words[0] and words[1:] else 0
    if (number or has_no_unit) and (unit := _unit_like(words[at].removeprefix(number))):
        time = [*reading.time, *filter(None, [number]), unit]
        meant = TimedLine(reading.command, time, reading.label[at + 1 :], reading.flags)
        hint = f"did you mean {meant.line()}? For a label, type {reading.line(with_flag=True)}"
        raise invalid(f"{quoted(reading.label[at])} is not a unit of time", hint)


def _unit_like(word: str) -> str | None:
    listed = (unit for unit, spellings in _OTHER_UNITS.items() if word in spellings.split())
    return next(listed, None) or slip_of(word, _LONG_UNITS)


def slip_of(word: str, choices: Iterable[str]) -> str | None:
    """The choice from which the word differs by one letter, or by two that changed places."""
    for choice in choices:
        pairs = enumerate(zip(word + "\0", choice + "\1", strict=False))
        at = next((index for index, (ours, theirs) in pairs if ours != theirs), 0)
        ours, theirs = word[at:], choice[at:]
        is_swap = ours[:2] == theirs[1::-1] and ours[2:] == theirs[2:]
        is_slip = is_swap or ours[1:] in (theirs, theirs[1:]) or ours == theirs[1:]
        # Short words with another first letter are other words: `tours`, `geeks`.
        if is_slip and word != choice and (at or is_swap or len(choice) > 6):
            return choice
    return None


def _check_amounts(reading: TimedLine, words: list[str], unit: float | None) -> None:
    """`unit` is the last one of the duration, or None for a number alone."""
    links = next((index for index, word in enumerate(words) if word not in LINKS), len(words))
    first, *rest = words[links:] or [""]
    is_count = bool(rest) and durations.is_plural(rest[0])
    if first.isdigit() and durations.could_be_last_part(unit, first):
        if not is_count or int(first) % 5 == 0:
            time = [*reading.time, first + ("m" if unit == 3600 else "s")]
            meant = TimedLine(reading.command, time, reading.label[links + 1 :], reading.flags)
            raise reading.unclear(first, meant.line())
        return
    # After a number alone, a duration anywhere is likelier to be the time: `2 eggs 10m`.
    for start in range(len(words) if unit is None else min(links + 1, len(words))):
        count = durations.leading_words(words[start:])
        if count and is_amount(words[start : start + count]) and words[start] != "for":
            others = reading.label[links:start] + reading.label[start + count :]
            label = reading.time + others if start > links else others
            meant = TimedLine(reading.command, words[start : start + count], label, reading.flags)
            is_sum = {"minus", "less", "x", "times", "-"} & set(words[:links])
            line = None if is_sum else meant.line(with_flag=True)
            raise reading.unclear(" ".join(meant.time), line)
    # `2 working days`, `20 or so minutes`
    if unit is None and (named := _UNIT_NAMES.intersection(words[:3])):
        raise reading.unclear(min(named), None)
    is_once = reading.command == "start" or links > 0  # A recurrence's count has its own hint.
    is_unclear = (
        words[:2] in (["p", "m"], ["a", "m"])
        or (first.isdigit() and unit is None and len(first) == 2 and not is_count)
        or (first.strip("x").isdigit() and ("x" in first or "x" in words[:1]) and is_once)
        or (first.isdigit() and rest == ["times"] and is_once)
        or (first in ("half", "1/2", "twice", "ago") and (not rest or first == "ago"))
    )
    if is_unclear:
        raise reading.unclear(" ".join(reading.label[: links + 1]), None)

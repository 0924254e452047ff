"""A cron expression in English. It says what fires, so `*/45` is not "every 45 minutes"."""

from __future__ import annotations

from itertools import pairwise

from timer.core.cron_fields import LAST
from timer.core.number_words import ordinal
from timer.core.wall_clock import MONTHS, WEEKDAYS
from timer.core.wording import counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from timer.core.cron import Cron

_MAX_LISTED_TIMES = 4
_KINDS_OF_DAY: dict[tuple[int, ...], str] = {(1, 2, 3, 4, 5): "weekdays", (6, 7): "weekends"}
_NTH = {1: "first", 2: "second", 3: "third", 4: "fourth", 5: "fifth", LAST: "last"}


def describe(cron: Cron) -> str:
    times = _times(cron.minutes, cron.hours)
    months = _months(cron) if len(cron.months) < 12 else ""
    if days := _days(cron, months):
        return f"{times} {days}"
    daily = times if "every" in times else f"{times} every day"
    return f"{daily} {_during(months)}" if months else daily


def _times(minutes: Sequence[int], hours: Sequence[int]) -> str:
    minute_step, hour_step = _even_step(minutes, 60), _even_step(hours, 24)
    if len(minutes) * len(hours) <= _MAX_LISTED_TIMES or (len(minutes) == 1 and _loose(hours)):
        return "at " + _join([_clock(hour, minute) for hour in hours for minute in minutes])
    if len(minutes) == 1 and hour_step and hours[0] == 0:
        past = f" at {counted(minutes[0], 'minute')} past" if minutes[0] else ""
        return _every(hour_step, "hour") + past
    if len(minutes) == 1 and (step := _step(hours)) > 1:
        first, last = _clock(hours[0], minutes[0]), _clock(hours[-1], minutes[0])
        return f"{_every(step, 'hour')} from {first} to {last}"
    if len(minutes) == 1:
        pace = "every hour"
    elif minute_step:
        pace = _every(minute_step, "minute")
        if minutes[0] and len(hours) == 24:
            pace += f" from {counted(minutes[0], 'minute')} past the hour"
    else:
        pace = f"at minutes {_spans(minutes, str)} of every hour"
    if len(hours) == 24:
        return pace
    if len(hours) > 3 and (step := _step(hours)) > 1:
        pace = pace.removesuffix(" of every hour")
        first, last = _clock(hours[0], minutes[0]), _clock(hours[-1], minutes[-1])
        return f"{pace} during every {ordinal(step)} hour from {first} to {last}"
    windows = [
        f"from {_clock(run[0], minutes[0])} to {_clock(run[-1], minutes[-1])}"
        for run in _runs(hours, 24)
    ]
    return f"{pace} {_join(windows)}"


def _days(cron: Cron, months: str) -> str:
    """Nothing where the day fields allow every day."""
    any_date, any_weekday = len(cron.dates - {LAST}) == 31, len(cron.weekdays) == 7
    if (any_date and any_weekday) if cron.needs_both_days else (any_date or any_weekday):
        return ""
    if any_date:
        return f"on {_weekdays(cron, months)}"
    dates = f"on {_dates(cron)} of {months or 'the month'}"
    if any_weekday:
        return dates
    if not cron.needs_both_days:
        return f"{dates}, and also on {_weekdays(cron, months)}"
    days = [f"a {WEEKDAYS[day]}" for day in sorted(cron.weekdays)] + _nth_weekdays(cron)
    return f"{dates}, if it is {_join(days, 'or')}"


def _dates(cron: Cron) -> str:
    plain = sorted(cron.dates - {LAST})
    step = _step(plain)
    parts = []
    if len(plain) > 4 and step > 1:
        span = f"from the {ordinal(plain[0])} to the {ordinal(plain[-1])}"
        parts.append("every odd day" if len(plain) == 16 else f"every {ordinal(step)} day {span}")
    elif plain:
        parts.append(f"the {_spans(plain, ordinal)}")
    parts += [
        f"the weekday nearest the {ordinal(n)}" for n in sorted(cron.nearest_workdays - {LAST})
    ]
    if LAST in cron.nearest_workdays:
        parts.append("the last weekday")
    if LAST in cron.dates:
        parts.append("the last day")
    return _join(parts)


def _weekdays(cron: Cron, months: str) -> str:
    parts = []
    if days := sorted(day or 7 for day in cron.weekdays):
        names = _KINDS_OF_DAY.get(tuple(days)) or _day_names(days)
        parts.append(f"{names} {_during(months)}" if months else names)
    if nth := _nth_weekdays(cron):
        parts.append(f"{_join(nth)} of {months or 'the month'}")
    return _join(parts)


def _day_names(days: Sequence[int]) -> str:
    if len(days) > 3 and len(_runs(days, 7)) == 1:
        return _spans(days, lambda day: WEEKDAYS[day % 7], cycle=7)
    return _join([f"{WEEKDAYS[day % 7]}s" for day in days])


def _nth_weekdays(cron: Cron) -> list[str]:
    in_order = sorted(cron.nth_weekdays, key=lambda pair: (pair[0] == LAST, pair))
    return [f"the {_NTH[n]} {WEEKDAYS[day]}" for n, day in in_order]


def _during(months: str) -> str:
    one_span = " to " in months and " and " not in months
    return f"{'from' if one_span else 'in'} {months}"


def _months(cron: Cron) -> str:
    return _spans(cron.months, lambda month: MONTHS[month - 1], cycle=12)


def _runs(values: Sequence[int], cycle: int = 0) -> list[list[int]]:
    """Stretches of consecutive values; given the length of their cycle, across its end too."""
    runs: list[list[int]] = []
    for value in values:
        if runs and runs[-1][-1] == value - 1:
            runs[-1].append(value)
        else:
            runs.append([value])
    if len(runs) > 1 and values[-1] - values[0] + 1 == cycle:
        runs[-1].extend(runs.pop(0))
    return runs


def _spans(values: Sequence[int], name: Callable[[int], str], cycle: int = 0) -> str:
    parts: list[str] = []
    for run in _runs(values, cycle):
        parts += [f"{name(run[0])} to {name(run[-1])}"] if len(run) > 2 else map(name, run)
    return _join(parts)


def _step(values: Sequence[int]) -> int:
    """The distance between neighbours, or 0 if it varies."""
    steps = {b - a for a, b in pairwise(values)}
    return steps.pop() if len(steps) == 1 else 0


def _even_step(values: Sequence[int], cycle: int) -> int:
    """The step, if it also holds from the last value round to the first."""
    step = _step(values)
    return step if step * len(values) == cycle else 0


def _loose(hours: Sequence[int]) -> bool:
    """Whether some hour stands alone, in no pattern."""
    return not _step(hours) and any(len(run) == 1 for run in _runs(hours, 24))


def _every(step: int, unit: str) -> str:
    return f"every {unit}" if step == 1 else f"every {step} {unit}s"


def _clock(hour: int, minute: int) -> str:
    return f"{hour:02}:{minute:02}"


def _join(parts: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(parts[:-1])} {word} {parts[-1]}" if len(parts) > 1 else parts[0]

"""Recognising the cron of other systems, to say how the same schedule is written here."""

from __future__ import annotations

import re

from timer.core.errors import TimerError, invalid
from timer.core.wall_clock import WEEKDAYS
from timer.core.wording import quoted

_ANY = ("*", "?")


def refusal(expression: str) -> TimerError | None:
    """None if the expression is of no other dialect."""
    text = expression.lower()
    if rate := re.fullmatch(r"rate\((\d+ \w+)\)", text):
        return invalid(f"{quoted(expression)} is an interval", f"use `timer every {rate[1]}`")
    wrapped = re.fullmatch(r"cron\((.*)\)", text)
    fields = (wrapped[1] if wrapped else text).split()
    if len(fields) == 6 and (wrapped or "?" in (fields[2], fields[4])):
        dialect = "AWS cron, which runs in UTC, ends with a year and counts Sunday as 1"
        hint = f"write {_five(fields[:5], sunday=1)} with --tz UTC{_years(fields[5:])}"
    elif len(fields) in (6, 7) and all(re.fullmatch(r"[\d*/,-]+", field) for field in fields[:3]):
        if not re.fullmatch(r"(?:[\d*?/,#l-]|sun|mon|tue|wed|thu|fri|sat)+", fields[5]):
            return None  # A line of a crontab, with its command.
        quartz, spring = (_five(fields[1:6], sunday) for sunday in (1, 0))
        dialect = "Quartz or Spring cron, which starts with seconds"
        hint = f"write {quartz}{_years(fields[6:])}"
        if quartz != spring and len(fields) == 6:
            hint = f"for Quartz, where Sunday is 1, write {quartz}; for Spring, {spring}"
        if not fields[0].isdigit():
            hint = "cron counts in minutes; for less, use an interval such as `timer every 30s`"
    elif len(fields) == 5 and any(re.match(r"h(?![a-z])", field) for field in fields):
        dialect = "Jenkins cron, where H stands for a value of Jenkins's choosing"
        hint = f"choose one, as in {_five(list(map(_without_hash, fields, '00110')), sunday=0)}"
    else:
        return None
    return invalid(f"{quoted(expression)} is {dialect}", hint)


def _five(fields: list[str], sunday: int) -> str:
    """Weekdays are written by name, since the numbers are the trap."""

    def name(number: re.Match[str]) -> str:
        return WEEKDAYS[(int(number[0]) - sunday) % 7][:3].lower()

    *others, weekday = ("*" if field in _ANY else field for field in fields)
    weekday = "sat" if weekday == "l" else re.sub(r"(?<![#/\d])\d", name, weekday)
    return f"'{' '.join([*others, weekday.replace('l', 'L')])}'"


def _years(fields: list[str]) -> str:
    return ", and --from and --until for the years" if fields and fields[0] not in _ANY else ""


def _without_hash(field: str, lowest: str) -> str:
    field = re.sub(r"h\((\d+-\d+)\)/", r"\1/", field)
    field = re.sub(r"h\((\d+)-\d+\)", r"\1", field).replace("h/", "*/")
    return re.sub(r"\bh\b", lowest, field)

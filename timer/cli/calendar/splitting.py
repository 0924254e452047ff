"""Cutting a line into its clock time or recurrence, and the label after it.

A label that may hold more of the time is refused, with a line for each reading.
"""

from __future__ import annotations

import re

from timer.cli import labels
from timer.cli.calendar import time_words
from timer.cli.calendar.doubts import doubt_at, piece_at, zone_words
from timer.cli.calendar.extent import (
    clock_pieces,
    is_valid,
    is_whole,
    leading_words,
    matches,
    pieces_of,
)
from timer.cli.calendar.suggestions import as_time
from timer.cli.labels import TimedLine, plain
from timer.core import clock_phrases, durations, number_words, recurrence
from timer.core.clock_phrases import FLAGS
from timer.core.errors import TimerError, invalid
from timer.core.inputs import check_name
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.cli.labels import Words


def split(command: str, words: Words, flags: Words) -> TimedLine:
    """The time and the label. Words that are no time at all count as one, to be refused."""
    count = leading_words(command, words)
    if command == "every" and (length := durations.leading_words(list(words))) >= max(count, 1):
        count = length
    reading = TimedLine(command, words[:count], words[count:], flags)
    lacks_hour = not is_whole(command, reading.time) and re.match(
        r"(?:at )?\d", number_words.cardinals(" ".join(reading.label)), FLAGS
    )
    if not count or (lacks_hour and command == "at"):
        return TimedLine(command, words, [], flags)
    check(reading)
    return reading


def check(reading: TimedLine) -> None:
    """Refuse a label that may hold more of the time, and a day that lacks its hour."""
    if reading.label:
        check_name("the label", " ".join(reading.label))  # This bounds the work below.
    time, is_recurring = reading.time, reading.command == "every"
    if is_recurring and durations.leading_words(time) == len(time):
        labels.check_duration(reading)
    if not reading.has_quoted_label:
        for index in range(len(reading.label)):
            if words := doubt_at(reading, index):
                line = as_time(reading, index)
                if line and not is_valid(reading):  # As a label it would leave no time.
                    raise invalid(f"{quoted(words)} comes after the label", f"type {line}")
                raise reading.unclear(words, line)
    if is_recurring:
        _check_wording(reading)
    hour = "6pm" if re.search(time_words.DAY_PART + "|tonite", " ".join(time), FLAGS) else "9am"
    whole = TimedLine(reading.command, [*time, hour], reading.label, reading.flags)
    if not is_valid(reading) and is_valid(whole) and "count" not in pieces_of("every", time):
        raise invalid(f"{quoted(' '.join(time))} has no time of day", f"add one: {whole.line()}")


def _check_wording(reading: TimedLine) -> None:
    """Where other words would do, refuse with whole lines."""
    try:
        recurrence.timing(" ".join(reading.time))
    except recurrence.NeedsRewordingError as error:
        names = (reading.label, reading.label and [*reading.label, "2"])
        lines = (
            TimedLine("every", wording.split(), label, reading.flags).line(with_flag=True)
            for wording, label in zip(error.wordings, names, strict=False)
        )
        raise invalid(error.message, f"type {' and '.join(lines)}") from None
    except TimerError:
        pass  # The command says what is wrong.


def check_countdown(reading: TimedLine, has_no_unit: bool) -> None:
    """The same for a duration, to which much less of a calendar could belong."""
    first = plain(reading.label[0])
    is_long = durations.parse(" ".join(reading.time)) >= 86400
    for index in range(len(reading.label)):
        words = reading.label[index:]
        is_repeat = matches((time_words.EVERY, rf"{time_words.ADVERB}$|repeat(?:ing)?$"), words)
        if is_repeat or (is_long and piece_at(reading, index) & {"time", "part of the day"}):
            raise reading.unclear(" ".join(words[:3]), as_time(reading, index))
    is_led = first in labels.PREPOSITIONS or (first == "to" and "time" in piece_at(reading, 1))
    words = reading.label[is_led:]
    kinds = piece_at(reading, is_led) - {"zone", "abbreviation"}
    is_near = is_long or has_no_unit or is_led or "day" in kinds
    is_date = has_no_unit and first != "may" and clock_pieces([reading.time[-1], first])
    is_hour = has_no_unit and matches((r"o.?clock|[ap]\.?m\b|past \d",), reading.label)
    if is_long and matches((f"before|(?:morning|{time_words.DAY_PART})$",), reading.label):
        raise reading.unclear(reading.label[0], None)
    if (kinds and is_near and not matches(time_words.NO_TIME, words)) or is_date or is_hour:
        raise reading.unclear(" ".join(reading.label[: 1 + is_led]), as_time(reading, 0))


def check_zone(reading: TimedLine) -> None:
    """The same for a cron expression, which has all of its time but the zone."""
    words = reading.label
    named = clock_pieces(words[:1]).get("zone")
    count = 1 if named and len(named[0]) > 1 else zone_words(words, is_first=True)
    if count and not reading.has_quoted_label and not matches(time_words.NO_TIME, words):
        said = " ".join(words[:count])
        zone = clock_phrases.spoken_zone(said) or (said if "/" in said else "UTC")
        meant = TimedLine(
            "cron", reading.time, words[count:] or ["job"], ["--tz", zone, *reading.flags]
        )
        raise reading.unclear(said, meant.line())

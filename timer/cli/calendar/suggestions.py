"""The line to type if the doubtful words of a label were meant as part of the time."""

from __future__ import annotations

import re

from timer.cli import labels
from timer.cli.calendar import time_words
from timer.cli.calendar.doubts import LEADING, is_plain, spelt_rightly, zone_words
from timer.cli.calendar.extent import clock_pieces, is_valid, leading_words, repeats, with_in
from timer.cli.labels import TimedLine, plain
from timer.core import clock_phrases, durations, recurrence
from timer.core.clock_phrases import FLAGS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from timer.cli.labels import Words

_LIMITS = {
    **dict.fromkeys(("until", "till", "til", "for", "through", "thru", "ending"), "--until"),
    **dict.fromkeys(("from", "starting", "beginning"), "--from"),
}


def as_time(reading: TimedLine, index: int) -> str | None:
    """The line that makes the label's words at `index` part of the time, if there is one."""
    for meant in _other_readings(reading, index):
        if is_valid(meant):
            count = leading_words(meant.command, meant.time + meant.label)
            return meant.line(with_flag=not is_plain(meant) or count != len(meant.time))
    return None


def _other_readings(reading: TimedLine, index: int) -> Iterator[TimedLine]:
    time, label, flags = reading.time, reading.label, reading.flags
    if count := zone_words(label[index:], is_first=True):
        zone = clock_phrases.spoken_zone(" ".join(label[index : index + count])) or ""
        yield TimedLine(
            reading.command, [*time, zone], label[:index] + label[index + count :], flags
        )
    while index and plain(label[index - 1]) in LEADING:
        index -= 1
    for end in range(min(len(label), index + 8), index, -1):
        moved, rest = list(map(spelt_rightly, label[index:end])), label[:index] + label[end:]
        moved = _likely_meant(moved)
        if plain(moved[-1]) not in LEADING or (moved[1:] and moved[-1] in ("week", "times")):
            read = _with_recurrence if reading.command == "every" else _with_single_time
            yield from read(TimedLine(reading.command, time, rest, flags), moved)


def _likely_meant(words: Words) -> list[str]:
    """Words that can be read, for `a few days`, `x3` or `stop after 1h`."""
    text = " ".join(words)
    for pattern, replacement in (
        (r"\b(?:a )?couple(?: of)?\b", "2"),
        (rf"\b{time_words.VAGUE}\b", "3"),
        (r"^(?:x ?(\d+)|(\d+)x|for (\d+) (?:doses|rounds))$", r"\1\2\3 times"),
        (r"^twice$", "2 times"),
        (r"^(?:within|after|in about|in around) ", "in "),
        (r"^(?:stop|end)\w* (?:at|after|on|in|by) |^for the rest of (?=today)", "until "),
        (r"^for the rest of the day$", "until today"),
        (r"^(.+) (?:early|earlier|in advance)$", r"minus \1"),
        (r"^for (\d+) (?:mornings|evenings|nights)$", r"for \1 days"),
    ):
        text = re.sub(pattern, replacement, text, flags=FLAGS)
    return text.split() or list(words)


def _with_recurrence(reading: TimedLine, moved: list[str]) -> Iterator[TimedLine]:
    time, label, flags = reading.time, reading.label, reading.flags
    flag, value = _LIMITS.get(plain(moved[0])), moved[1:]
    is_length = value and labels.is_amount(value) and value[-1] not in durations.UNEVEN_UNITS
    if flag and (clock_pieces(value) or is_length):
        yield TimedLine("every", time, label, [flag, " ".join(value), *flags])
    elif moved[0].isdigit() and value == ["times"]:
        yield TimedLine("every", time, label, ["--times", moved[0], *flags])
    yield TimedLine("every", time + moved, label, flags)


def _with_single_time(reading: TimedLine, moved: list[str]) -> Iterator[TimedLine]:
    time, label, flags = reading.time, reading.label, reading.flags
    is_countdown = reading.command == "start"
    yield TimedLine("at", time + moved, label, flags)
    if is_countdown:
        yield TimedLine("at", with_in(time) + moved, label, flags)
    if "--wait" in flags:
        return
    if repeats(moved) or "days" in recurrence.pieces(moved[0]):
        often = moved[plain(moved[0]) in ("every", "each", "on") :]
        often = [recurrence.ADVERBS.get(plain(word), word) for word in often]
        yield TimedLine("every", often if is_countdown else [*often, "at", *time], label, flags)
    if not is_countdown and (plain(moved[0]) == "and" or "days" in recurrence.pieces(moved[0])):
        yield TimedLine("every", time + moved, label, flags)

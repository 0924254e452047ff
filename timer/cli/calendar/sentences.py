"""Lines that name no command: `timer 5 pm leave`, `timer remind me at 9am to call mum`."""

from __future__ import annotations

from timer.cli import labels
from timer.cli.calendar import extent, splitting
from timer.cli.labels import TimedLine, plain
from timer.core import durations
from timer.core.errors import invalid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.cli.labels import Words

_BEFORE_THE_LABEL = ("to", "about", "that", "of")


def on_the_calendar(words: Words, flags: Words) -> TimedLine | None:
    """The reading of words that begin with a time of day, or with a day and then one."""
    count = durations.leading_words(list(words))
    if count and labels.is_amount(words[:count]):
        words = extent.with_in(words)
        count = durations.leading_words(words)
    length = extent.leading_words("at", words)
    if length > count and "time" in extent.clock_pieces(words[:length]):
        return splitting.split("at", words, flags)
    return None


def reminder(words: Words, flags: Words) -> TimedLine:
    """The words after `remind`. The time may come before the label, after it, or around it."""
    words = words[0].split() if len(words) == 1 else list(words)
    words = words[plain("".join(words[:1])) in ("me", "us") :]
    head = words[: _time(words)[1]]
    label = words[len(head) :]
    label = label[plain("".join(label[:1])) in _BEFORE_THE_LABEL :]
    if not _has_hour(head) and not (len(label) == 1 and " " in label[0]):
        for cut in range(max(1, len(label) - durations.MAX_WORDS), len(label)):
            # In "book a table for friday at 5pm", the day may be the table's.
            is_attached = plain(label[cut - 1]) in ("for", "from", "by", *_BEFORE_THE_LABEL)
            whole = head + label[cut:]
            if not is_attached and _time(whole)[1] == len(whole):
                head, label = whole, label[:cut]
                break
    if not head:
        hint = "write it like `timer remind me in 10m to stir` or `timer remind me at 5pm to leave`"
        raise invalid("the reminder has no time that can be read", hint)
    command = _time(head)[0]
    time = head[plain(head[0]) in ("at", "every", "each") :]
    reading = TimedLine(command, time, label, flags)
    if command == "start":
        labels.check_duration(reading)
    else:
        splitting.check(reading)
    return reading


def _time(words: Words) -> tuple[str, int]:
    """The command for the time with which the words begin, and how many words it has."""
    if not words:
        return "at", 0
    count = durations.leading_words(list(words))
    is_countdown = plain(words[0]) != "for" and labels.is_amount(words[:count])
    recurring = extent.leading_words("every", words)
    counts = {
        "start": count if is_countdown else 0,
        "at": extent.leading_words("at", words),
        "every": recurring if extent.repeats(words[:recurring]) else 0,
    }
    return max(counts.items(), key=lambda item: item[1])


def _has_hour(words: Words) -> bool:
    command, _ = _time(words)
    if command == "start":
        return durations.parse(" ".join(words)) < 86400
    return extent.has_hour(command, words)

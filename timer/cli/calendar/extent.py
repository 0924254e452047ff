"""How far a clock time or a recurrence reaches: the longest run of words that reads as one."""

from __future__ import annotations

import re

from timer.cli.calendar import time_words
from timer.cli.labels import TimedLine, plain
from timer.core import clock_phrases, clock_times, durations, number_words, recurrence
from timer.core.clock_phrases import FLAGS
from timer.core.durations import MAX_WORDS
from timer.core.errors import TimerError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.cli.labels import Words
    from timer.core.clock_phrases import Phrase


def clock_pieces(words: Words) -> Phrase:
    """Its pieces, if it is all pieces."""
    phrase, rest = clock_phrases.scan(" ".join(words))
    return {} if rest or ("year" in phrase and "date" not in phrase) else phrase


def pieces_of(command: str, words: Words) -> Phrase:
    return recurrence.pieces(" ".join(words)) if command == "every" else clock_pieces(words)


def matches(patterns: tuple[str, ...], words: Words) -> re.Match[str] | None:
    text = number_words.dates(" ".join(map(plain, words[:MAX_WORDS])))
    found = (re.match(pattern, number_words.cardinals(text), FLAGS) for pattern in patterns)
    return next(filter(None, found), None)


def leading_words(command: str, words: Words) -> int:
    """How many of the first words are a clock time (`at`) or a recurrence (`every`)."""
    found = 0
    for count in range(1, min(len(words), MAX_WORDS) + 1):
        if (
            found
            and matches(time_words.NO_TIME, words[count - 1 :])
            and is_whole(command, words[:found])
        ):
            break
        if " " in words[count - 1] and count == len(words) and is_whole(command, words[:found]):
            break
        phrase = pieces_of(command, words[:count])
        if phrase and not (found and _ends_loosely(phrase) and words[count:]):
            found = count
    return found


def has_hour(command: str, words: Words) -> bool:
    return bool(pieces_of(command, words).keys() & {"time", "times", "hours"})


def is_whole(command: str, words: Words) -> bool:
    """Whether they need no more to be a time."""
    kinds = pieces_of(command, words).keys() - recurrence.LIMITS
    return has_hour(command, words) or kinds in ({"wait"}, {"period"})


def _ends_loosely(phrase: Phrase) -> bool:
    """Whether its last piece could begin the label: `9am 2nd interview`, `7am morning run`."""
    kinds = list(phrase)
    last, before = phrase[kinds[-1]], "".join(kinds[-2:-1])
    is_led = last.string[: last.start()].lower().endswith(("at ", "on ", "on the "))
    if kinds[-1] in ("part", "part of the day"):
        return last["lead"] is None and before in ("time", "times", "period")
    if kinds[-1] == "lead":
        return True
    if kinds[-1] in ("period", "other"):
        return bool(before)
    if kinds[-1] in ("times", "dates") and before == "period" and last[0].isalpha():
        is_days = re.search("da[yi]|week|month", phrase["period"][0], FLAGS)
        return not (is_led or is_days)  # `45m midnight snack`, `hour first aid`
    if kinds[-1] == "numeric date":
        return not (is_led or last["year"])
    return kinds[-1] == "day of the month" and not (is_led or last["which"] or before == "weekday")


def with_in(duration: Words) -> list[str]:
    """Words that begin with a duration, as the start of a clock time."""
    return ["in", *duration[plain(duration[0]) in durations.LEAD_INS :]]


def repeats(words: Words) -> bool:
    """`on monday` is one day; `on mondays` and `at 9am every day` are many."""
    marks = ("every", "each", "weekends", *recurrence.ADVERBS)
    return any(word in marks or word[1:].endswith("days") for word in map(plain, words))


def is_valid(reading: TimedLine) -> bool:
    """Whether the time makes sense. It may still have passed, or name no zone that is known."""
    text = " ".join(reading.time)
    try:
        if reading.command == "at":
            return clock_times.is_whole(text)
        recurrence.timing(text)
    except TimerError:
        return False
    return True

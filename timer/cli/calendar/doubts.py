"""Finding the words of a label that could be more of its clock time or recurrence."""

from __future__ import annotations

import re

from timer.cli import labels
from timer.cli.calendar import time_words
from timer.cli.calendar.extent import clock_pieces, has_hour, leading_words, matches, pieces_of
from timer.cli.labels import TimedLine, plain
from timer.core import clock_phrases, durations, number_words, recurrence
from timer.core.clock_phrases import FLAGS
from timer.core.errors import TimerError
from timer.core.wall_clock import MONTHS, WEEKDAYS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.cli.labels import Words

_DAY_NAMES = tuple(name.lower() for name in (*WEEKDAYS, "tomorrow", "tonight", "weekdays"))
_LONG_MONTHS = tuple(name.lower() for name in MONTHS if len(name) > 5)
# Words before "time" that name no place.
_PASTIMES = "tea bed bath story screen family nap lunch dinner break play game quiet me my local"
# Words that would be left hanging if the time after them were taken away.
LEADING = {
    *(*labels.LINKS, *labels.PREPOSITIONS, *number_words.ORDINALS),
    *("last", "for", "of", "every", "each", "week"),
}


def is_plain(reading: TimedLine) -> bool:
    """Whether the label has nothing that could be more of the time."""
    try:
        if durations.leading_words(reading.time) == len(reading.time):
            labels.check_duration(reading)
    except TimerError:
        return False
    is_sure = reading.command == "start" or reading.has_quoted_label
    return is_sure or not any(doubt_at(reading, index) for index in range(len(reading.label)))


def doubt_at(reading: TimedLine, index: int) -> str | None:
    """The words from `index` on that could belong to the time, if any could."""
    words, is_recurring = reading.label[index:], reading.command == "every"
    if matches(time_words.NO_TIME, words):
        return None
    patterns: tuple[str, ...] = time_words.ANYWHERE + (
        time_words.AFTER_A_RECURRENCE if is_recurring else ()
    )
    if index == 0:
        patterns += (
            time_words.NEXT_TO_IT
            + _next_to(reading)
            + (time_words.ENDS_A_RECURRENCE if is_recurring else ())
        )
    if found := matches(patterns, words) or (is_recurring and _lifetime_in(reading, words)):
        count = len(found[0].split())
    elif _missing_pieces(reading, index):
        count = leading_words("at", words) or 1
    elif _is_a_day_in_other_words(words, index == 0):
        count = 1
    else:
        count = zone_words(words, index == 0) if has_hour(reading.command, reading.time) else 0
        count = count or 2 * (index == 0 and _is_a_place(words))
    return " ".join(words[:count]) or None


def piece_at(reading: TimedLine, index: int) -> set[str]:
    """The kinds of piece with which the label goes on from that word."""
    words = reading.label[index:]
    for count in range(min(len(words), 5), 0, -1):
        if phrase := clock_pieces(words[:count]):
            # A room may be called 4a, and a generation Z.
            is_letter = re.fullmatch(r"\d*[apz]", plain(words[count - 1]))
            is_bare_part = "part of the day" in phrase and phrase["part of the day"]["lead"] is None
            if not (is_letter or is_bare_part):
                return set(phrase)
    return set()


def _lifetime_in(reading: TimedLine, words: Words) -> re.Match[str] | None:
    found = matches((recurrence.FOR,), words)
    is_long = found and recurrence.is_lifetime(found, pieces_of("every", reading.time))
    return found if is_long else None


def _lacks_am_or_pm(reading: TimedLine) -> bool:
    return bool(
        re.search(r"(?<![\d:])(?:[1-9]|1[01]):\d\d(?! ?[ap])", " ".join(reading.time), FLAGS)
    )


def _next_to(reading: TimedLine) -> tuple[str, ...]:
    """What else could go on from this time in particular."""
    patterns = (time_words.DAY_PART + r"\b",) if _lacks_am_or_pm(reading) else ()
    if reading.command == "at":
        return (*patterns, time_words.ADVERB + r"\b")
    # A number is an hour in `every day 9 standup`, and none in `every hour 5 pushups`.
    if has_hour("every", reading.time):
        return patterns
    is_checked = labels.is_amount(reading.time) and not labels.may_be_on_the_calendar(reading)
    return (r"at \d",) if is_checked else (r"(?:at )?\d\d?\b(?! \w+s\b)",)


def _missing_pieces(reading: TimedLine, index: int) -> set[str]:
    """The kinds of piece at that word of the label that the time could still take."""
    words, kinds = reading.label[index:], piece_at(reading, index)
    word = plain(words[0])
    if has_hour(reading.command, reading.time):
        # `2:50pm join the 3pm call` has no second time; `9am 5pm` has.
        if index or not (word in LEADING or len(words) == 1):
            kinds.discard("time")
        if not _lacks_am_or_pm(reading) and word != "this":
            kinds.discard("part of the day")
    if index and word != "on" and len(words) > 2:
        kinds -= {"day of the month", "numeric date"}
    return kinds - {"abbreviation"} if len(word) < 3 else kinds


def _is_a_day_in_other_words(words: Words, is_first: bool) -> bool:
    """`mon-fri`, `wendesday`, `febuary 3` or `3 febuary`."""
    if not words[0].isalpha() and "days" in recurrence.pieces(words[0]):
        return True
    mended = list(map(spelt_rightly, words[:2]))
    is_day = mended[0] != words[0] and mended[0] in _DAY_NAMES and (is_first or len(words) == 1)
    return mended != list(words[:2]) and (is_day or "date" in clock_pieces(mended))


def spelt_rightly(word: str) -> str:
    """`wednesday` for `wendesday` or `wedn`, and `february` for `febuary`."""
    text = plain(word)
    begun = (name for name in _DAY_NAMES[:8] if name.startswith(text))
    name = next(begun, None) or labels.slip_of(text, _DAY_NAMES + _LONG_MONTHS)
    if not name or len(text) < 4 or clock_pieces([word]) or recurrence.pieces(word):
        return word
    return name


def _is_a_place(words: Words) -> bool:
    """`Lima time`, though the zone of Lima is not one that we could name."""
    is_name = words[0].istitle() and plain(words[0]) not in _PASTIMES.split()
    return is_name and plain("".join(words[1:2])) == "time"


def zone_words(words: Words, is_first: bool) -> int:
    """How many of the words name a zone. Further from the time, only `Tokyo time` does."""
    for count in range(min(len(words), 4), 0, -1):
        is_marked = is_first or plain(words[count - 1]) == "time"
        if is_marked and clock_phrases.spoken_zone(" ".join(words[:count])):
            return count
    return 0

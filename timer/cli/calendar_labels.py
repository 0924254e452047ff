"""Telling a clock time or a recurrence from the label after it.

The time is the longest run of words that reads as one. A label that holds more of it is refused.
"""

from __future__ import annotations

import re

from timer.cli import labels, time_words
from timer.cli.labels import TimedLine, plain
from timer.core import clock_phrases, clock_times, durations, number_words, recurrence
from timer.core.clock_phrases import FLAGS
from timer.core.durations import MAX_WORDS
from timer.core.errors import TimerError, invalid
from timer.core.inputs import check_name
from timer.core.wall_clock import MONTHS, WEEKDAYS
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from timer.cli.labels import Words
    from timer.core.clock_phrases import Phrase

_DAY_NAMES = tuple(name.lower() for name in (*WEEKDAYS, "tomorrow", "tonight", "weekdays"))
_LONG_MONTHS = tuple(name.lower() for name in MONTHS if len(name) > 5)
# Words before "time" that name no place.
_PASTIMES = "tea bed bath story screen family nap lunch dinner break play game quiet me my local"
_LIMITS = {
    **dict.fromkeys(("until", "till", "til", "for", "through", "thru", "ending"), "--until"),
    **dict.fromkeys(("from", "starting", "beginning"), "--from"),
}
# Words that would be left hanging if the time after them were taken away.
_LEADING = {
    *(*labels.LINKS, *labels.PREPOSITIONS, *number_words.ORDINALS),
    *("last", "for", "of", "every", "each", "week"),
}


def clock_pieces(words: Words) -> Phrase:
    """Its pieces, if it is all pieces."""
    phrase, rest = clock_phrases.scan(" ".join(words))
    return {} if rest or ("year" in phrase and "date" not in phrase) else phrase


def _pieces(command: str, words: Words) -> Phrase:
    return recurrence.pieces(" ".join(words)) if command == "every" else clock_pieces(words)


def _matches(patterns: tuple[str, ...], words: Words) -> re.Match[str] | None:
    text = number_words.dates(" ".join(map(plain, words[:MAX_WORDS])))
    found = (re.match(pattern, number_words.cardinals(text), FLAGS) for pattern in patterns)
    return next(filter(None, found), None)


def leading_words(command: str, words: Words) -> int:
    """How many of the first words are a clock time (`at`) or a recurrence (`every`)."""
    found = 0
    for count in range(1, min(len(words), MAX_WORDS) + 1):
        if (
            found
            and _matches(time_words.NO_TIME, words[count - 1 :])
            and _is_whole(command, words[:found])
        ):
            break
        if " " in words[count - 1] and count == len(words) and _is_whole(command, words[:found]):
            break
        phrase = _pieces(command, words[:count])
        if phrase and not (found and _ends_loosely(phrase) and words[count:]):
            found = count
    return found


def has_hour(command: str, words: Words) -> bool:
    return bool(_pieces(command, words).keys() & {"time", "times", "hours"})


def _is_whole(command: str, words: Words) -> bool:
    """Whether they need no more to be a time."""
    kinds = _pieces(command, words).keys() - recurrence.LIMITS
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


def split(command: str, words: Words, flags: Words) -> TimedLine:
    """The time and the label. Words that are no time at all count as one, to be refused."""
    count = leading_words(command, words)
    if command == "every" and (length := durations.leading_words(list(words))) >= max(count, 1):
        count = length
    reading = TimedLine(command, words[:count], words[count:], flags)
    lacks_hour = not _is_whole(command, reading.time) and re.match(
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
            if words := _doubt(reading, index):
                line = _as_time(reading, index)
                if line and not _is_valid(reading):  # As a label it would leave no time.
                    raise invalid(f"{quoted(words)} comes after the label", f"type {line}")
                raise reading.unclear(words, line)
    if is_recurring:
        _check_wording(reading)
    hour = "6pm" if re.search(time_words.DAY_PART + "|tonite", " ".join(time), FLAGS) else "9am"
    whole = TimedLine(reading.command, [*time, hour], reading.label, reading.flags)
    if not _is_valid(reading) and _is_valid(whole) and "count" not in _pieces("every", time):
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


def is_plain(reading: TimedLine) -> bool:
    """Whether the label has nothing that could be more of the time."""
    try:
        if durations.leading_words(reading.time) == len(reading.time):
            labels.check_duration(reading)
    except TimerError:
        return False
    is_sure = reading.command == "start" or reading.has_quoted_label
    return is_sure or not any(_doubt(reading, index) for index in range(len(reading.label)))


def check_countdown(reading: TimedLine, has_no_unit: bool) -> None:
    """The same for a duration, to which much less of a calendar could belong."""
    first = plain(reading.label[0])
    is_long = durations.parse(" ".join(reading.time)) >= 86400
    for index in range(len(reading.label)):
        words = reading.label[index:]
        is_repeat = _matches((time_words.EVERY, rf"{time_words.ADVERB}$|repeat(?:ing)?$"), words)
        if is_repeat or (is_long and _piece_at(reading, index) & {"time", "part of the day"}):
            raise reading.unclear(" ".join(words[:3]), _as_time(reading, index))
    is_led = first in labels.PREPOSITIONS or (first == "to" and "time" in _piece_at(reading, 1))
    words = reading.label[is_led:]
    kinds = _piece_at(reading, is_led) - {"zone", "abbreviation"}
    is_near = is_long or has_no_unit or is_led or "day" in kinds
    is_date = has_no_unit and first != "may" and clock_pieces([reading.time[-1], first])
    is_hour = has_no_unit and _matches((r"o.?clock|[ap]\.?m\b|past \d",), reading.label)
    if is_long and _matches((f"before|(?:morning|{time_words.DAY_PART})$",), reading.label):
        raise reading.unclear(reading.label[0], None)
    if (kinds and is_near and not _matches(time_words.NO_TIME, words)) or is_date or is_hour:
        raise reading.unclear(" ".join(reading.label[: 1 + is_led]), _as_time(reading, 0))


def check_zone(reading: TimedLine) -> None:
    """The same for a cron expression, which has all of its time but the zone."""
    words = reading.label
    named = clock_pieces(words[:1]).get("zone")
    count = 1 if named and len(named[0]) > 1 else _zone_words(words, is_first=True)
    if count and not reading.has_quoted_label and not _matches(time_words.NO_TIME, words):
        said = " ".join(words[:count])
        zone = clock_phrases.spoken_zone(said) or (said if "/" in said else "UTC")
        meant = TimedLine(
            "cron", reading.time, words[count:] or ["job"], ["--tz", zone, *reading.flags]
        )
        raise reading.unclear(said, meant.line())


def _piece_at(reading: TimedLine, index: int) -> set[str]:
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


def _doubt(reading: TimedLine, index: int) -> str | None:
    """The words from `index` on that could belong to the time, if any could."""
    words, is_recurring = reading.label[index:], reading.command == "every"
    if _matches(time_words.NO_TIME, words):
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
    if found := _matches(patterns, words) or (is_recurring and _lifetime_in(reading, words)):
        count = len(found[0].split())
    elif _missing_pieces(reading, index):
        count = leading_words("at", words) or 1
    elif _is_a_day_in_other_words(words, index == 0):
        count = 1
    else:
        count = _zone_words(words, index == 0) if has_hour(reading.command, reading.time) else 0
        count = count or 2 * (index == 0 and _is_a_place(words))
    return " ".join(words[:count]) or None


def _lifetime_in(reading: TimedLine, words: Words) -> re.Match[str] | None:
    found = _matches((recurrence.FOR,), words)
    is_long = found and recurrence.is_lifetime(found, _pieces("every", reading.time))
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
    words, kinds = reading.label[index:], _piece_at(reading, index)
    word = plain(words[0])
    if has_hour(reading.command, reading.time):
        # `2:50pm join the 3pm call` has no second time; `9am 5pm` has.
        if index or not (word in _LEADING or len(words) == 1):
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
    mended = list(map(_spelt_rightly, words[:2]))
    is_day = mended[0] != words[0] and mended[0] in _DAY_NAMES and (is_first or len(words) == 1)
    return mended != list(words[:2]) and (is_day or "date" in clock_pieces(mended))


def _is_a_place(words: Words) -> bool:
    """`Lima time`, though the zone of Lima is not one that we could name."""
    is_name = words[0].istitle() and plain(words[0]) not in _PASTIMES.split()
    return is_name and plain("".join(words[1:2])) == "time"


def _zone_words(words: Words, is_first: bool) -> int:
    """How many of the words name a zone. Further from the time, only `Tokyo time` does."""
    for count in range(min(len(words), 4), 0, -1):
        is_marked = is_first or plain(words[count - 1]) == "time"
        if is_marked and clock_phrases.spoken_zone(" ".join(words[:count])):
            return count
    return 0


def _as_time(reading: TimedLine, index: int) -> str | None:
    """The line that makes the label's words at `index` part of the time, if there is one."""
    for meant in _other_readings(reading, index):
        if _is_valid(meant):
            count = leading_words(meant.command, meant.time + meant.label)
            return meant.line(with_flag=not is_plain(meant) or count != len(meant.time))
    return None


def _other_readings(reading: TimedLine, index: int) -> Iterator[TimedLine]:
    time, label, flags = reading.time, reading.label, reading.flags
    if count := _zone_words(label[index:], is_first=True):
        zone = clock_phrases.spoken_zone(" ".join(label[index : index + count])) or ""
        yield TimedLine(
            reading.command, [*time, zone], label[:index] + label[index + count :], flags
        )
    while index and plain(label[index - 1]) in _LEADING:
        index -= 1
    for end in range(min(len(label), index + 8), index, -1):
        moved, rest = list(map(_spelt_rightly, label[index:end])), label[:index] + label[end:]
        moved = _likely_meant(moved)
        if plain(moved[-1]) not in _LEADING or (moved[1:] and moved[-1] in ("week", "times")):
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


def _spelt_rightly(word: str) -> str:
    """`wednesday` for `wendesday` or `wedn`, and `february` for `febuary`."""
    text = plain(word)
    begun = (name for name in _DAY_NAMES[:8] if name.startswith(text))
    name = next(begun, None) or labels.slip_of(text, _DAY_NAMES + _LONG_MONTHS)
    if not name or len(text) < 4 or clock_pieces([word]) or recurrence.pieces(word):
        return word
    return name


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


def with_in(duration: Words) -> list[str]:
    """Words that begin with a duration, as the start of a clock time."""
    return ["in", *duration[plain(duration[0]) in durations.LEAD_INS :]]


def repeats(words: Words) -> bool:
    """`on monday` is one day; `on mondays` and `at 9am every day` are many."""
    marks = ("every", "each", "weekends", *recurrence.ADVERBS)
    return any(word in marks or word[1:].endswith("days") for word in map(plain, words))


def _is_valid(reading: TimedLine) -> bool:
    """Whether the time makes sense. It may still have passed, or name no zone that is known."""
    text = " ".join(reading.time)
    try:
        if reading.command == "at":
            return clock_times.is_whole(text)
        recurrence.timing(text)
    except TimerError:
        return False
    return True

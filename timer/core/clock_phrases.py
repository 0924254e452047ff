"""Taking a typed clock time apart into its time, day, year and zone, given in any order."""

from __future__ import annotations

import re

from timer.core.errors import TimerError, invalid
from timer.core.wall_clock import MONTH_NUMBERS, WEEKDAY_NUMBERS
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    Phrase = dict[str, re.Match[str]]

EXAMPLES = "write it like 17:30, 9am, 'tomorrow 9am', 'fri 17:00' or 2027-05-06T10:00"
_MAX_LENGTH = 256
_MAX_TIME_WORDS = 12
_TIME_WORDS = ("next", "every", "days", "weeks", "afternoon", "evening", "night")
_MONTH = rf"(?P<month>{'|'.join(MONTH_NUMBERS)})\b\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_T = r"(?:t(?=\d)|(?![\w/-]))"
_END = r"(?![^\s,)\]])"
_AREAS = (
    "africa|america|antarctica|arctic|asia|atlantic|australia|brazil|canada|chile|etc|europe"
    "|indian|mexico|pacific|us"
)
_ABBREVIATIONS = (
    "[ecmp][sd]?t|[cew]es?t|a[cew][sd]t|ak[sd]t|nz[sd]t|[an][sd]t|[bhijk]st|msk|sgt|hkt|sast|brt"
)
_SPOKEN_ZONE = "(?:eastern|central|mountain|pacific)(?: standard| daylight)?(?: time)?"

# The first pattern that fits wins. They are compiled when first tried, the commonest first.
_PIECES = (
    (
        "time",
        r"(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d)(?::(?P<second>\d\d))?)?"
        r"(?: (?=.\.?m))?(?P<half>[ap])(?:\.?m\.?)?" + _END,
    ),
    (
        "time",
        r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?(?=[z+-]|" + _END + ")",
    ),
    ("time", r"(?:12 ?)?(?P<word>noon|midday|midnight)" + _END),
    ("day", r"(?:today|tonight|tomorrow|yesterday)" + _END),
    ("weekday", rf"(?:(?P<which>this|next) )?(?P<name>{'|'.join(WEEKDAY_NUMBERS)})\.?{_END}"),
    ("date", r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)" + _T),
    ("date", r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)t(?=\d)"),
    ("time", r"(?<=\dt)(?P<hour>\d\d)(?:(?P<minute>\d\d)(?P<second>\d\d)?)?(?![\d:])"),
    ("date", rf"{_MONTH} ?{_DAY}(?![:.]\d| ?[ap]\.?m\b)"),
    ("date", rf"{_DAY}(?: of | |-){_MONTH}(?:-(?P<year>\d{{4}}))?{_END}"),
    ("year", r"(?:19|2[01])\d\d" + _END),
    (
        "offset",
        r"(?P<base>utc ?|gmt ?)?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?(?![\w:])",
    ),
    ("zone", rf"[(\[]?(?P<name>utc|gmt|z|(?:{_AREAS})/[\w/+-]+)[)\]]?{_END}"),
    ("abbreviation", rf"\(?(?:{_ABBREVIATIONS})\)?{_END}"),
    ("numeric date", r"\d\d?(?:[/-]\d\d?(?:[/-]\d{2,4})?|\.\d\d?\.\d{0,4})" + _END),
)
_FILLER = r"(?:[ ,]|(?:at|on|the) )*"
_FLAGS = re.ASCII | re.IGNORECASE


def refusal(typed: str, cause: str, hint: str) -> TimerError:
    cause = cause.replace(quoted(typed), "it")
    return invalid(f"invalid time {quoted(typed)}: {cause}", hint)


def read(typed: str) -> Phrase:
    """The pieces of the text, by kind."""
    text = " ".join(typed.split())
    if not text or len(text) > _MAX_LENGTH:
        raise refusal(typed, "it is too long" if text else "it is empty", EXAMPLES)
    phrase: Phrase = {}
    end = 0
    for kind, piece in _pieces(text):
        if kind in phrase:
            raise refusal(typed, f"it has more than one {kind}", EXAMPLES)
        phrase[kind], end = piece, piece.end()
    if rest := text[end:].strip(" ,"):
        raise refusal(typed, *_diagnosis(rest))
    if "year" in phrase and "date" not in phrase:
        raise refusal(typed, *_diagnosis(phrase["year"][0]))
    if "numeric date" in phrase:
        cause = f"{quoted(phrase['numeric date'][0])} could have the day or the month first"
        raise refusal(typed, cause, "write the date like 2027-03-04 or 'Mar 4'")
    return phrase


def _pieces(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """The pieces with which the text begins."""
    position = 0
    while filler := re.compile(_FILLER, _FLAGS).match(text, position):
        if filler.end() == len(text):
            return
        for kind, pattern in _PIECES:
            if piece := re.compile(pattern, _FLAGS).match(text, filler.end()):
                yield kind, piece
                position = piece.end()
                break
        else:
            return


def _diagnosis(rest: str) -> tuple[str, str]:
    """The cause and the way out, for text that is no piece."""
    from timer.core.durations import leading_words

    words = rest.split()
    length = " ".join(words[: leading_words(words)])
    if length[-1:].isalpha():
        return f"{quoted(length)} is a length of time", f"for a countdown, use `timer {length}`"
    if number := re.match(r"(?:at )?(\d\d?)(?:[.h]?(\d\d))?(?= |$)", rest, _FLAGS):
        hour, minute = int(number[1]), number[2] or "00"
        if hour < 24 and int(minute) < 60:
            short = f"{hour}:{minute}".removesuffix(":00")
            halves = f"{short}am, {short}pm or " if 1 <= hour <= 12 else ""
            return f"{quoted(number[0])} is unclear", f"write {halves}{hour:02}:{minute}"
    return f"cannot read {quoted(rest)}", EXAMPLES


def starts_with_time(typed: str) -> bool:
    return any(kind == "time" for kind, _ in _pieces(typed[:_MAX_LENGTH]))


def split_label(words: list[str]) -> list[str]:
    """The time and, if there is one, the label in `timer at tomorrow 9am team standup`.

    The time is the longest run of whole words that are all pieces. Where that leaves no time of
    day and a number follows, every word counts as the time, and `read` says what is wrong.
    """
    count = min(len(words), _MAX_TIME_WORDS)
    while count and not _kinds(" ".join(words[:count])):
        count -= 1
    when, label = " ".join(words[:count]), words[count:]
    if not count or not label or ("time" not in _kinds(when) and label[0][:1].isdigit()):
        return [" ".join(words)]
    if re.fullmatch(_SPOKEN_ZONE, " ".join(label), _FLAGS):
        hint = "use a name like America/New_York, or give a label with --label"
        raise invalid(f"{quoted(' '.join(label))} could be a zone or the label", hint)
    for word in label:
        is_timely = word.lower() in _TIME_WORDS or _kinds(word) & {"time", "day", "weekday", "zone"}
        if is_timely and len(label) > 1:
            raise invalid(
                f"{quoted(word)} could belong to the time or to the label",
                "put the whole time first, and the label in quotes",
            )
    return [when, " ".join(label)]


def _kinds(typed: str) -> set[str]:
    """The kinds of piece in the text, or none unless it is all pieces."""
    text = " ".join(typed.split()).rstrip(",")
    pieces = list(_pieces(text))
    return {kind for kind, _ in pieces} if pieces and pieces[-1][1].end() == len(text) else set()

"""Taking a typed clock time apart into its time, day, year and zone, given in any order."""

from __future__ import annotations

import re
from functools import cache, lru_cache

from timer.core import durations, number_words
from timer.core.errors import TimerError, invalid
from timer.core.wall_clock import MONTH_NUMBERS, WEEKDAY_NUMBERS
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    Phrase = dict[str, re.Match[str]]
    Pieces = tuple[tuple[str, str], ...]

EXAMPLES = "write it like 17:30, 9am, 'tomorrow 9am', 'fri 17:00' or 2027-05-06T10:00"
DAYS_AHEAD = {
    "yesterday": -1,
    **dict.fromkeys(("today", "tdy", "tonight", "tonite"), 0),
    **dict.fromkeys(("tomorrow", "tomorow", "tommorow", "tommorrow", "2morrow", "2moro"), 1),
    **dict.fromkeys(("tmrw", "tmr", "tmw", "tmro", "tomo", "tomm", "tomoz", "2mrw"), 1),
    "day after tomorrow": 2,
}
KINDS_OF_DAY = {"day", "weekday", "date", "numeric date", "day of the month", "wait", "workdays"}
MAX_LENGTH = 256

END = r"(?![^\s,)\]])"
MONTH = rf"(?P<month>{'|'.join(MONTH_NUMBERS)})\b"
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
UNIT = rf"(?:{'|'.join((*durations.UNITS, *durations.UNEVEN_UNITS))})(?![a-z])"
_AMOUNT = rf"(?:(?:[\d./]+(?![\d./])|(?:an?|and|of|half|quarters?)\b) ?)+{UNIT}"
LENGTH = rf"(?:(?:{_AMOUNT}(?:,? (?=.)|(?=\d)))*{_AMOUNT}(?: and a half)?)"
PART = r"(?P<lead>in the |this |(?<=at ))?(?P<part>morning|afternoon|evening|night)"
_AREAS = (
    "africa|america|antarctica|arctic|asia|atlantic|australia|brazil|canada|chile|etc|europe"
    "|indian|mexico|pacific|us"
)
ZONE = rf"[(\[]?(?P<name>utc|gmt|z|(?:{_AREAS})/[\w/+-]+)[)\]]?{END}"
_ABBREVIATIONS = (
    "[ecmp][sd]?t|[cew]es?t|a[cew][sd]t|ak[sd]t|nz[sd]t|[an][sd]t|[bhijk]st|msk|sgt|hkt|sast|brt"
    "|aet|nzt|pht|pkt|npt|myt|wib|wita|idt|trt|clt"
)
_T = r"(?:t(?=\d)|(?![\w/-]))"
PAST = r"(?:half past|quarter past|quarter to|\d\d?(?: minutes)? past|(?:5|10|20|25) to)"
WORKDAY = r"(?:week|work|working|business) ?day"
_PAST = rf"(?:(?:a )?(?P<past>{PAST}) )?"
_HOUR = r"(?P<hour>\d\d?)(?:(?:[:.]| (?!1[012]))?(?P<minute>\d\d)(?::(?P<second>\d\d))?)?"
_OCLOCK = "(?: ?o.?clock)?"

# The first pattern that fits wins. They are compiled when first tried, the commonest first.
PIECES = (
    ("time", rf"{_PAST}{_HOUR}{_OCLOCK}(?: (?=.\.?m))?(?P<half>[ap])(?:\.?m)?{END}"),
    (
        "time",
        r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?(?=[z+-]|" + END + ")",
    ),
    ("time", rf"{_PAST}(?:12 ?)?(?P<word>noon|midday|midnight){END}"),
    ("day", rf"(?:{'|'.join(DAYS_AHEAD)}){END}"),
    (
        "weekday",
        rf"(?:(?P<which>this|next) )?(?:coming )?(?P<name>{'|'.join(WEEKDAY_NUMBERS)}){END}",
    ),
    ("date", r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)" + _T),
    ("date", r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)t(?=\d)"),
    ("time", r"(?<=\dt)(?P<hour>\d\d)(?:(?P<minute>\d\d)(?P<second>\d\d)?)?(?![\d:])"),
    ("date", rf"{MONTH}\.? ?(?:the )?{DAY}\b(?![:.]\d| ?[ap]\.?m\b)"),
    ("date", rf"{DAY}(?: of | |-)?{MONTH}(?:-(?P<year>\d{{4}}))?{END}"),
    ("year", r"(?:19|2[01])\d\d" + END),
    ("day of the month", rf"(?P<day>\d\d?)(?:st|nd|rd|th)(?: of (?P<which>the|next) month)?{END}"),
    ("part of the day", PART + END),
    (
        "wait",
        rf"(?:(?:now ?)?\+ ?|in |(?=.* from now))(?P<length>{LENGTH})(?: from now| time)?{END}",
    ),
    ("workdays", rf"(?:next|in (?P<count>\d{{1,3}}|a)) {WORKDAY}s?(?: time)?{END}"),
    ("shift", rf"(?P<way>minus|less|plus) (?P<length>{LENGTH}){END}"),
    (
        "lead",
        rf"(?P<length>{LENGTH}) (?P<way>before|to|till?|after|past)(?= (?:\d|noon|mid[dn]))",
    ),
    (
        "offset",
        r"(?P<base>utc ?|gmt ?)?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?(?![\w:])",
    ),
    ("zone", ZONE),
    ("abbreviation", rf"\(?(?:{_ABBREVIATIONS})\)?{END}"),
    (
        "numeric date",
        r"(?P<first>\d\d?)(?:/|[.-](?=\d\d?[.-]))(?P<second>\d\d?)"
        rf"(?:[/.-](?P<year>\d\d|\d{{4}})|\.)?{END}",
    ),
)
# Beside a part of the day, an hour needs no am or pm: `9 tonight`.
_BARE_HOUR = ("time", rf"{_PAST}{_HOUR}{_OCLOCK}{END}")
_PART_ANYWHERE = r"(?<!\d )\b(?:morning|afternoon|evening|night)\b|tonight|tonite"
_FILLER = r"(?:[ ,]|(?:at|on|the|around|by|@) |@(?=\d))*"
FLAGS = int(re.ASCII | re.IGNORECASE)  # `re` takes a plain number faster.


def refusal(typed: str, cause: str, hint: str) -> TimerError:
    cause = cause.replace(quoted(typed), "it")
    return invalid(f"invalid time {quoted(typed)}: {cause}", hint)


def read(typed: str) -> Phrase:
    """The pieces of the text, by kind."""
    if not typed.strip() or len(typed) > MAX_LENGTH:
        raise refusal(typed, "it is too long" if typed.strip() else "it is empty", EXAMPLES)
    phrase, rest = scan(typed)
    if rest:
        again = next(iter(scan(rest)[0]), None)
        if again in phrase:
            raise refusal(typed, f"it has more than one {again}", EXAMPLES)
        raise refusal(typed, *_diagnosis(rest))
    if "lead" in phrase and ("time" not in phrase or phrase["time"].start() < phrase["lead"].end()):
        raise refusal(typed, f"no time of day follows {quoted(phrase['lead'][0])}", EXAMPLES)
    if "year" in phrase and "date" not in phrase:
        raise refusal(typed, *_diagnosis(phrase["year"][0]))
    return phrase


def scan(typed: str, pieces: Pieces = PIECES) -> tuple[Phrase, str]:
    """The pieces with which the text begins, one of each kind, and the text that is left."""
    phrase, rest = _scan(typed[:MAX_LENGTH], pieces)
    return dict(phrase), rest


@cache
def _compiled(shape: str) -> re.Pattern[str]:
    return re.compile(shape, FLAGS)


@lru_cache(maxsize=2048)  # Telling a time from its label asks about the same words many times.
def _scan(typed: str, pieces: Pieces) -> tuple[Phrase, str]:
    text = _tidy(typed)
    if pieces is PIECES and re.search(_PART_ANYWHERE, text, FLAGS):
        pieces = (*PIECES, _BARE_HOUR)
    phrase: Phrase = {}
    end = 0
    while (filler := _compiled(_FILLER).match(text, end)) and filler.end() < len(text):
        tried = ((kind, _compiled(shape).match(text, filler.end())) for kind, shape in pieces)
        kind, piece = next(((kind, piece) for kind, piece in tried if piece), ("", None))
        if piece is None or kind in phrase:
            break
        phrase[kind], end = piece, piece.end()
    return phrase, text[end:].strip(" ,")


def _tidy(typed: str) -> str:
    """Single spaces, digits for numbers, and no stop after a word (but the date `3.4.` has two)."""
    text = " ".join(
        word if word.count(".") == 2 and word[-2].isdigit() else word.rstrip(".!;")
        for word in typed.split()
    )
    return number_words.cardinals(number_words.dates(text))


def spoken_zone(words: str) -> str | None:
    """The zone that `pacific`, `in Tokyo` or `UK time` probably means."""
    from timer.core.zone_names import SPOKEN

    name = words.lower().strip("().,").removeprefix("in ").removesuffix(" time")
    return SPOKEN.get(name.removesuffix(" standard").removesuffix(" daylight").removeprefix("us "))


def span_or_minutes(number: str, time: str) -> tuple[str, str]:
    cause = f'"{number} to {time}" could be a span'
    return cause, f"give its start with am or pm, or write '{number} minutes to {time}'"


def _diagnosis(rest: str) -> tuple[str, str]:
    """The cause and the way out, for text that is no piece."""
    words = rest.split()
    length = " ".join(words[: durations.leading_words(words)])
    if length[-1:].isalpha():
        return f"{quoted(length)} is a length of time", f"for a countdown, use `timer {length}`"
    if (spoken := re.match(rf"{_PAST}\d\d?{END}", rest, FLAGS)) and spoken["past"]:
        return f"{quoted(spoken[0])} is unclear", "add am or pm"
    if span := re.match(r"(\d\d?) (?:to|till?|before) (\d\S*|noon|midnight)", rest, FLAGS):
        return span_or_minutes(span[1], span[2])
    if zone := spoken_zone(rest):
        return f"{quoted(rest)} is not the name of a zone", f"write {zone}"
    if re.match(r"(?:on )?(?:every|each|daily|week(?:day|end)s|\w+days)\b", rest, FLAGS):
        return f"{quoted(rest)} repeats", "`every` takes such a time, and `at` only a single one"
    if number := re.match(r"(?:at )?(\d\d?)(?:[.h ]?(\d\d))?(?= |$)", rest, FLAGS):
        hour, minute = int(number[1]), number[2] or "00"
        if hour < 24 and int(minute) < 60:
            short = f"{hour}:{minute}".removesuffix(":00")
            halves = f"{short}am, {short}pm or " if 1 <= hour <= 12 else ""
            return f"{quoted(number[0])} is unclear", f"write {halves}{hour:02}:{minute}"
    return f"cannot read {quoted(rest)}", EXAMPLES

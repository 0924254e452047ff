"""The timing of a schedule, from `15m`, `weekday at 9am` or `month on the 1st 9am`.

What the calendar decides becomes a cron expression, and so keeps its time when the clocks change.
"""

from __future__ import annotations

import re

from timer.core import clock_phrases, clock_times, cron_fields, durations, number_words
from timer.core.clock_phrases import DAY, END, FLAGS, LENGTH, MONTH, PART, PAST, UNIT, ZONE
from timer.core.errors import TimerError, invalid
from timer.core.wall_clock import MONTH_NUMBERS, WEEKDAY_NUMBERS, WEEKDAYS
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.clock_phrases import Phrase
    from timer.core.records import Json

_EXAMPLES = "write it like 45m, 'weekday at 9am', 'mon and thu 7pm' or 'month on the 1st 9am'"
_HOUR, _DAY, _WEEK = 3600, 86400, 604800
ADVERBS = {
    "hourly": "hour",
    **dict.fromkeys(("daily", "nightly", "everyday"), "day"),
    "weekly": "week",
    "fortnightly": "fortnight",
    "monthly": "month",
    **dict.fromkeys(("yearly", "annually"), "year"),
}
_DAY_SETS = {
    **dict.fromkeys(
        ("weekday", "week day", "workday", "work day", "working day", "business day"), "1-5"
    ),
    "weekend": "0,6",
}
_DAYS_WITHIN: dict[float | str, set[str]] = {
    _DAY: {"days"},
    _WEEK: {"days"},
    "month": {"nth", "dates"},
    "year": {"date"},
}
_LAST_DAYS = {"last day": "L", "last weekday": "LW", "last working day": "LW"}
_NAMED_DAYS = {"days", "nth", "dates", "date"}
_USUAL_DAYS = {"mo": 30, "y": 365}
LIMITS = {"for", "count"}
_MINUTES_PAST = {"hour": 0, "quarter": 15, "half": 30}

_AND = r"(?:,? and | ?[,&/+] ?)"
_TO = r"(?: to | through | thru | until | till | ?- ?)"
_OF_MONTH = r"(?P<monthly> (?:of|in) (?:the |each |every )?month)?"
_WEEKDAY = rf"(?:{'|'.join(WEEKDAY_NUMBERS)})(?:(?<=day)s)?\b"
_DAYS = rf"(?:{_WEEKDAY}(?:{_TO}{_WEEKDAY})?|(?:{'|'.join(_DAY_SETS)})s?\b)"
_NTH = "(?:1st|2nd|3rd|4th|5th|last|first|second|third|fourth|fifth)"
_DATE = rf"(?:\d\d?(?:st|nd|rd|th)|first|{'|'.join(_LAST_DAYS)})"
_CLOCK = (
    rf"(?:(?:{PAST} )?\d\d?(?:[:.]?\d\d)? ?[ap]\.?m|\d\d?:\d\d|(?:12 )?(?:noon|midday|midnight))"
)
_ANY_HOUR = rf"(?:{_CLOCK}|\d\d?(?:[.h]?\d\d)?(?: o.?clock)?)"
_ONE_UNIT = rf"{UNIT}(?: and a half)?|{'|'.join(ADVERBS)}"
_BEFORE_HOUR = "(?:(?<=at )|(?<=morning )|(?<=afternoon )|(?<=evening )|(?<=night ))"
_LISTED_DAYS = rf"{_DAYS}(?:(?:{_AND}| or | ){_DAYS})*"
EXCEPT = "(?:except|excluding|but not|but|not|apart from|other than|skip(?:ping)?)"
FOR = rf"for (?:(?:the )?(?:next|coming) )?(?P<length>{LENGTH}|(?:(?<=next )|(?<=coming )){UNIT})"
_PIECES = (
    ("for", FOR + END),
    (
        "count",
        r"(?:for |up to |max |at most )?(?P<count>[1-9]\d{0,5}) times(?: in total| in all)?"
        rf"(?! (?:a|an|per|each) {UNIT}| (?:{'|'.join(ADVERBS)})){END}",
    ),
    ("except", rf"{EXCEPT} (?:on |for |at )?(?:the )?{_LISTED_DAYS}{END}"),
    ("hours", rf"between (?P<first>{_ANY_HOUR}) and (?P<last>{_ANY_HOUR}){END}"),
    ("hours", rf"(?:from )?(?P<first>{_ANY_HOUR}){_TO}(?P<last>{_CLOCK}){END}"),
    (
        "past",
        rf"(?:(?<=on the )(hour)|:(\d\d)|(half|quarter|\d\d?) past(?: the hour|(?! \d))){END}",
    ),
    ("times", rf"(?:{_ANY_HOUR}{_AND}(?:at )?)*{_CLOCK}{END}"),
    ("nth", rf"(?P<which>{_NTH}(?:{_AND}{_NTH})*) (?P<name>{_WEEKDAY}){_OF_MONTH}{END}"),
    ("date", rf"{MONTH} {DAY}\b(?![:.]\d| ?[ap]\.?m\b)"),
    ("date", rf"{DAY} (?:of )?{MONTH}"),
    ("dates", rf"(?P<which>{_DATE}(?:{_AND}(?:the )?{_DATE})*)(?P<day> day)?{_OF_MONTH}{END}"),
    ("days", rf"{_DAYS}(?:(?:{_AND}| ){_DAYS})*{END}"),
    ("period", rf"(?:(?P<other>other )?(?P<unit>{_ONE_UNIT})|(?P<length>{LENGTH})){END}"),
    ("other", "(?:other|alternate)" + END),
    ("times", rf"{_BEFORE_HOUR}{_ANY_HOUR}(?:{_AND}{_ANY_HOUR})*{END}"),
    ("part", f"{PART}s?{END}"),
    ("zone", ZONE),
    ("every", "(?:every|each) (?=.)"),
)


class NeedsRewordingError(TimerError):
    """A refusal that knows the `wordings` to use instead, one for each schedule that it takes."""

    def __init__(self, typed: str, cause: str, *wordings: str) -> None:
        self.wordings = wordings
        hint = "write " + " and, for a second schedule, ".join(f"'{text}'" for text in wordings)
        super().__init__("invalid", _refusal(typed, cause).message, hint)


def timing(typed: str) -> Json:
    """Options: `every` (seconds) or `cron`, and maybe `tz`, `from` (text), `until` and `times`."""
    phrase, rest = _scan(typed)
    if rest or not phrase or len(typed) > clock_phrases.MAX_LENGTH:
        words = typed.split()
        if words and durations.leading_words(words) == len(words):
            return {"every": durations.parse(typed)}
        if len(words) >= 5 and "*" in words:
            raise _refusal(typed, "it looks like a cron expression", "use `timer cron`")
        raise _refusal(typed, f"cannot read {quoted(rest or typed)}")
    found = _timing(typed, phrase) | _limits(typed, phrase)
    if "zone" in phrase:
        name = phrase["zone"]["name"]
        found["tz"] = name if "/" in name else "UTC"
    return found


def pieces(typed: str) -> Phrase:
    """Its pieces, if it is all pieces. They need not make sense together."""
    phrase, rest = _scan(typed)
    return {} if rest or ("for" in phrase and not is_lifetime(phrase["for"], phrase)) else phrase


def is_lifetime(piece: re.Match[str], phrase: Phrase) -> bool:
    """Whether FOR outlasts a round. In `hour for 5 minutes` it is how long the activity takes."""
    try:
        period = _period("", phrase)
        length = _days_in_months(piece) * _DAY or _lifetime(piece)
    except TimerError:
        return True  # Reading it will say what is wrong.
    if isinstance(period, float):
        return length > period
    is_weekly = "days" in phrase and len(_weekdays(phrase)) == 1
    return length > (_WEEK if is_weekly or phrase.keys() & {"nth", "dates", "date"} else _DAY)


def _lifetime(piece: re.Match[str]) -> float:
    length = piece["length"]
    return durations.parse(f"1 {length}" if length.isalpha() else length)


def _days_in_months(piece: re.Match[str]) -> int:
    """Roughly, for a length in months or years. For any other, 0."""
    found = re.fullmatch(r"(?:(\d+)|a)? ?(mo|y)[a-z]*", piece["length"].lower())
    return int(found[1] or 1) * _USUAL_DAYS[found[2]] if found else 0


def _limits(typed: str, phrase: Phrase) -> Json:
    found: Json = {}
    if piece := phrase.get("count"):
        if "times" not in phrase and _period(typed, phrase) in (_DAY, _WEEK):
            hint = "name the times, as in 'day at 9am and 9pm', or give the total with --times"
            raise _refusal(typed, f"{quoted(piece[0])} could be in each round or in all", hint)
        found["times"] = int(piece["count"])
    if piece := phrase.get("for"):
        if days := _days_in_months(piece):
            cause = "months and years vary in length"
            raise NeedsRewordingError(typed, cause, _reworded(phrase, {"for": f"for {days} days"}))
        if not is_lifetime(piece, phrase):
            cause = f"{quoted(piece[0])} would end it before it repeats"
            raise NeedsRewordingError(typed, cause, _reworded(phrase, {"for": ""}))
        number = re.fullmatch(r"(\d+) ?d[ays]*", piece["length"], FLAGS)
        if number and "times" in phrase and len(_weekdays(phrase)) < 7:
            cause = f"{quoted(piece[0])} could count all days or only those with a tick"
            times = int(number[1]) * len(_times(typed, phrase))
            raise NeedsRewordingError(typed, cause, _reworded(phrase, {"for": f"{times} times"}))
        found["until"] = _lifetime(piece)
    return found


def _reworded(phrase: Phrase, changes: dict[str, str]) -> str:
    """The text, with other words for some of its pieces."""
    text = next(iter(phrase.values())).string
    for kind, piece in reversed(phrase.items()):
        text = text[: piece.start()] + changes.get(kind, piece[0]) + text[piece.end() :]
    return " ".join(text.split())


def _scan(typed: str) -> tuple[Phrase, str]:
    phrase, rest = clock_phrases.scan(typed, _PIECES)
    phrase.pop("every", None)
    return phrase, rest


def _refusal(typed: str, cause: str, hint: str = _EXAMPLES) -> TimerError:
    return invalid(f"invalid duration or recurrence {quoted(typed)}: {cause}", hint)


def _timing(typed: str, phrase: Phrase) -> Json:
    period = _period(typed, phrase)
    named_days = phrase.keys() & _NAMED_DAYS
    if len(named_days | ({"days"} if "except" in phrase else set())) > 1:
        raise _refusal(typed, "it names its days in two ways")
    if isinstance(period, float):
        if phrase.keys() <= {"period", "zone", *LIMITS}:
            return {"every": period}
        if period < _DAY and ("times" not in phrase or "part" in phrase):
            return {"cron": f"{_within_days(typed, phrase, period)} {_day_fields(typed, phrase)}"}
    if phrase.keys() & {"hours", "past"}:
        raise _refusal(typed, "it does not say how often", "write it like 'hour from 9am to 5pm'")
    fitting = named_days if period is None else _DAYS_WITHIN.get(period, set())
    is_daily = period in (None, _DAY) and not named_days
    if is_daily or named_days & fitting:
        return {"cron": f"{_time_fields(typed, phrase)} {_day_fields(typed, phrase)}"}
    if isinstance(period, float):
        return {"every": period, "from": _first_slot(typed, phrase, period)}
    example = "month on the 1st 9am" if period == "month" else "year on Mar 4 9am"
    raise _refusal(typed, f"it needs a day of the {period}", f"write it like '{example}'")


def _period(typed: str, phrase: Phrase) -> float | str | None:
    """Seconds, `month` or `year`."""
    if "other" in phrase:
        if "period" in phrase or "days" not in phrase:
            raise _refusal(typed, f"cannot read {quoted(phrase['other'][0])}")
        return durations.parse("2w")
    if "period" not in phrase:
        return None
    piece = phrase["period"]
    unit = (piece["unit"] or "").lower()
    length = piece["length"] or f"{2 if piece['other'] else 1} {ADVERBS.get(unit, unit)}"
    if length.lower() in ("1 month", "1 year"):
        return length[2:].lower()
    if length.split()[-1].lower() in durations.UNEVEN_UNITS:
        hint = "name the months, as in `timer cron '0 9 1 jan,apr,jul,oct *' --dry-run`"
        raise _refusal(typed, "months and years vary in length", hint)
    return durations.parse(length)


def _minutes(typed: str, phrase: Phrase, time: str) -> int:
    """Since midnight."""
    part = f" in the {phrase['part']['part'].lower()}" if "part" in phrase else ""
    minutes = int(clock_times.time_of_day(time + part).total_seconds() // 60)
    is_on_named_days = phrase.keys() & {*_NAMED_DAYS, "except"} and "hours" not in phrase
    is_after_dark = minutes >= 1440 or (part.endswith("night") and minutes < 720)
    if is_after_dark and is_on_named_days:
        hint = "name the day on which the time falls, with a time from 00:00 to 23:59"
        raise _refusal(typed, f"{time} could begin the day or end it", hint)
    return minutes


def _times(typed: str, phrase: Phrase) -> set[tuple[int, int]]:
    if "times" not in phrase:
        raise _refusal(typed, "it has no time of day", f"add one, as in '{typed} at 9am'")
    listed = re.split(_AND, phrase["times"][0], flags=FLAGS)
    return {divmod(_minutes(typed, phrase, time) % 1440, 60) for time in listed}


def _time_fields(typed: str, phrase: Phrase) -> str:
    times = _times(typed, phrase)
    hours, minutes = ({time[field] for time in times} for field in (0, 1))
    if len(hours) * len(minutes) != len(times):
        cause = "one schedule's times must have the same minutes"
        raise _refusal(typed, cause, "start a schedule for each time")
    return " ".join(",".join(map(str, sorted(field))) for field in (minutes, hours))


def _within_days(typed: str, phrase: Phrase, period: float) -> str:
    """The minute and hour fields of `15m on weekdays` or `2 hours from 9am to 5pm`."""
    if "part" in phrase:
        raise _refusal(typed, "it needs hours", "write it like '30m from 9am to noon'")
    first, last = 0, None
    if "hours" in phrase:
        first, last = (_minutes(typed, phrase, phrase["hours"][end]) for end in ("first", "last"))
        first %= 1440
        if last < first:
            last = _overnight_end(typed, phrase, first, last, int(period // 60) or 1)
    if "past" in phrase:
        past = next(filter(None, phrase["past"].groups())).lower()
        first += _MINUTES_PAST[past] if past in _MINUTES_PAST else int(past)
    step = int(period // 60)
    if period % _HOUR == 0 and (last is not None or _DAY % period == 0):
        minute, hour_step = str(first % 60), step // 60
        last = last and last - first % 60
    elif period % 60 == 0 and 60 % step == 0 and first % 60 == (last or 0) % 60 == 0:
        minute, hour_step = f"*/{step}", 1
        last = last and last - 1
    else:
        cause = "on the clock, the interval must fit whole hours"
        raise _refusal(typed, cause, "give it alone, with --from and --until")
    hours = "*" if last is None else f"{first // 60 % 24}-{min(last // 60, 23)}"
    return f"{minute} {hours}" + (f"/{hour_step}" if hour_step > 1 else "")


def _overnight_end(typed: str, phrase: Phrase, first: int, last: int, step: int) -> int:
    """Cron's days change at midnight, so Friday's `22-2` would be Friday's own early hours."""
    if not phrase.keys() & {*_NAMED_DAYS, "except"}:
        return last or (1440 if step < 60 else 0)
    resumed = (first - 1440) % step
    if not last or resumed > last:
        return 1440
    cause = "its hours run past midnight, into another day"
    if phrase.keys() & {"nth", "dates", "date"}:
        raise _refusal(typed, cause, "start one schedule up to midnight, and one from 00:00")
    start, end = phrase["hours"].group("first", "last")
    days = ",".join(WEEKDAYS[(day + 1) % 7][:3].lower() for day in sorted(_weekdays(phrase)))
    morning = {"hours": f"from {resumed // 60:02}:{resumed % 60:02} to {end}", "except": ""}
    morning["days" if "days" in phrase else "except"] = days
    evening = {"hours": f"from {start} to midnight"}
    raise NeedsRewordingError(typed, cause, _reworded(phrase, evening), _reworded(phrase, morning))


def _weekdays(phrase: Phrase) -> set[int]:
    """The days of the week that it leaves, with Sunday as 0."""
    named, excepted = (
        cron_fields.Reader("").weekdays(_listed_days(phrase[kind]))[0] if kind in phrase else set()
        for kind in ("days", "except")
    )
    return (named or set(range(7))) - excepted


def _listed_days(piece: re.Match[str]) -> str:
    return ",".join(map(_span_of_days, re.findall(_DAYS, piece[0].lower())))


def _day_fields(typed: str, phrase: Phrase) -> str:
    """The day of the month, the month and the day of the week."""
    if "date" in phrase:
        return f"{int(phrase['date']['day'])} {MONTH_NUMBERS[phrase['date']['month'].lower()]} *"
    if "except" in phrase:
        if not (days := _weekdays(phrase)):
            raise _refusal(typed, "it leaves no day")
        return f"* * {','.join(map(str, sorted(days)))}"
    if "days" in phrase:
        return f"* * {_listed_days(phrase['days'])}"
    if not (piece := phrase.get("nth") or phrase.get("dates")):
        return "* * *"
    listed = re.split(_AND, piece["which"].lower().replace("the ", ""))
    which = [number_words.dates(f"the {word}").removeprefix("the ") for word in listed]
    is_monthly = piece["monthly"] or "period" in phrase or len(which) > 1
    if not is_monthly and (which == ["2nd"] if "nth" in phrase else piece["day"]):
        hint = "add 'of the month', or give an interval such as 'other monday' or '3 days'"
        raise _refusal(typed, f"{quoted(piece[0])} could be once a month or more often", hint)
    if "dates" in phrase:
        return f"{','.join(_LAST_DAYS.get(word) or word[:-2] for word in which)} * *"
    day = _weekday(piece["name"].lower())
    return f"* * {','.join(f'{day}L' if n == 'last' else f'{day}#{n[0]}' for n in which)}"


def _span_of_days(text: str) -> str:
    named = _DAY_SETS.get(text.removesuffix("s"))
    return named or "-".join(str(_weekday(name)) for name in re.split(_TO, text))


def _weekday(name: str) -> int:
    return WEEKDAY_NUMBERS[name[:3]]


def _first_slot(typed: str, phrase: Phrase, period: float) -> str:
    """When `2 weeks on monday 7am` or `3 days at 9am` starts."""
    (hour, minute), *other_times = _times(typed, phrase)
    day = phrase["days"][0].lower() if "days" in phrase else ""
    is_one_day = re.fullmatch(_WEEKDAY, day) and not period % _WEEK
    if (
        other_times
        or phrase.keys() & {"nth", "dates", "date", "except"}
        or (day and not is_one_day)
    ):
        cause = "an interval can start at only one time, on one day"
        raise _refusal(typed, cause, "start a schedule for each, with --from")
    return f"{day[:3]} {hour:02}:{minute:02}".strip()

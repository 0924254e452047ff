"""The instant that a person means by `17:30`, `tomorrow 9am` or `Aug 3, 7am (Europe/Zurich)`.

Whatever is left out means the next one to come. What could mean two things is refused.
"""

from __future__ import annotations

from datetime import date, datetime, timedelta, timezone

from timer.core import clock_phrases, durations, wall_clock
from timer.core.clock_phrases import DAYS_AHEAD, EXAMPLES, KINDS_OF_DAY, refusal
from timer.core.durations import MAX_SECONDS
from timer.core.errors import TimerError
from timer.core.wall_clock import MONTH_NUMBERS, WEEKDAY_NUMBERS, WEEKDAYS
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from datetime import tzinfo

    from timer.core.clock_phrases import Phrase

    ZoneOf = Callable[[str | None], tzinfo]

_DAY = timedelta(days=1)
_NOON = _DAY / 2
_DAWN = timedelta(hours=5)
_MINUTES = {"half": 30, "quarter": 15}
_FORWARDS = ("past", "after", "plus")
_MAX_YEARS_TO_A_LEAP_DAY = 8


def resolve(
    text: str,
    now: float,
    zone_of: ZoneOf,
    zone_name: str | None,
    *,
    strict: bool = False,
    allow_past: bool = False,
    is_an_end: bool = False,
) -> float:
    """`zone_name` serves where the text has no zone; if `strict`, the text must agree with it.

    A day that is given with no time means its start, or its last second if it `is_an_end`.
    """
    word = text.strip().lower()
    if word == "now":
        instants = [now]
    elif word[:1] == "@" and word.isascii() and word[1:].replace(".", "", 1).isdigit():
        instants = [float(word[1:])]
    else:
        phrase = clock_phrases.read(text)
        zone = _zone(text, phrase, zone_of, zone_name)
        if "abbreviation" in phrase:
            _check_abbreviation(text, phrase["abbreviation"][0].strip("()"), zone, now)
        today = datetime.fromtimestamp(now, zone).date()
        if phrase.keys() == {"wait"}:
            instants = [now + durations.parse(phrase["wait"]["length"])]
        else:
            time = _time_of_day(text, phrase, allow_past or is_an_end)
            if is_an_end and "time" not in phrase:
                time = _DAY - timedelta(seconds=1)
            days = _days(text, phrase, today, time)
            instants = [instant for day in days for instant in instants_at(day, time, zone)]
        if strict and _disagree(zone, zone_of(zone_name), instants):
            cause = f"it has its own zone or offset, but --tz is {zone_name}"
            raise refusal(text, cause, "give only one of them")
    instant = next((instant for instant in instants if instant > now), instants[0])
    if instant <= now and not allow_past:
        raise refusal(text, "it is in the past", "give a time that is still to come")
    if abs(instant - now) > MAX_SECONDS:
        raise refusal(text, "it is more than 100 years away", "check the year")
    return instant


def is_whole(text: str) -> bool:
    """Whether it names one time, as far as can be told without a clock and the zones."""
    try:
        phrase = clock_phrases.read(text)
        wait = durations.parse(phrase["wait"]["length"]) if "wait" in phrase else 0
        if phrase.keys() == {"wait"}:
            return True
        _time_of_day(text, phrase, day_is_enough=False)
    except TimerError:
        return False
    return len(phrase.keys() & KINDS_OF_DAY) <= 1 and not wait % 86400


def may_mean_pm(text: str, seconds_ahead: float) -> bool:
    """Whether `5:30`, which is 05:30, was perhaps meant for the afternoon."""
    phrase = clock_phrases.scan(text)[0]
    parts = phrase["time"].groupdict() if "time" in phrase else {}
    if len(parts.get("hour", "")) != 1 or "half" in parts or _part(phrase):
        return False
    return 1 <= int(parts["hour"]) <= 5 or (len(phrase) == 1 and seconds_ahead > 12 * 3600)


def _disagree(zone: tzinfo, other: tzinfo, instants: list[float]) -> bool:
    return any(
        datetime.fromtimestamp(at, zone).utcoffset()
        != datetime.fromtimestamp(at, other).utcoffset()
        for at in instants
    )


def instants_at(day: date, time: timedelta, zone: tzinfo) -> tuple[float, ...]:
    """When the clocks show that time on that day: twice if they go back over it."""
    wall = datetime(day.year, day.month, day.day, tzinfo=zone) + time
    first, second = wall_clock.readings(wall)
    return (
        (first, second)
        if first <= second
        else (wall_clock.end_of_gap(wall.replace(microsecond=0)),)
    )


def _zone(text: str, phrase: Phrase, zone_of: ZoneOf, default: str | None) -> tzinfo:
    name = phrase["zone"]["name"] if "zone" in phrase else None
    if name and "/" not in name:
        name = "UTC"
    if "offset" not in phrase:
        return zone_of(name or default)
    offset = phrase["offset"]
    if name:
        raise refusal(text, "it has both a zone and an offset", "give only one of them")
    has_year = "year" in phrase or ("date" in phrase and phrase["date"].groupdict().get("year"))
    if offset["sign"] == "-" and not offset["base"] and not has_year:
        cause = f"{quoted(offset[0])} could be an offset or the end of a span"
        raise refusal(text, cause, f"give one time, or write UTC{offset[0]}")
    hours, minutes = int(offset["hours"]), int(offset["minutes"] or 0)
    if hours > 14 or minutes > 59:
        raise refusal(text, f"no zone has the offset {offset[0]}", "use -12:00 to +14:00")
    size = timedelta(hours=hours, minutes=minutes)
    return timezone(-size if offset["sign"] == "-" else size)


def _check_abbreviation(text: str, short: str, zone: tzinfo, now: float) -> None:
    """Short names are not unique, so only those of the zone that is in use can be read."""
    seasons = (datetime.fromtimestamp(now + days * 86400, zone) for days in (0, 122, 244))
    if short.upper() not in {season.tzname() for season in seasons}:
        cause = f"{quoted(short)} can stand for several zones or offsets"
        name = clock_phrases.spoken_zone(short) or "America/New_York"
        raise refusal(text, cause, f"use a name like {name}, or an offset like UTC-5")


def time_of_day(text: str) -> timedelta:
    """The time on the clock in `9am` or `7 in the evening`, counted from 00:00."""
    return _time_of_day(text, clock_phrases.read(text), day_is_enough=False)


def _time_of_day(text: str, phrase: Phrase, day_is_enough: bool) -> timedelta:
    """It may reach into the next day."""
    if "time" not in phrase:
        is_whole_day = phrase.keys() & (KINDS_OF_DAY if day_is_enough else {"date", "numeric date"})
        if is_whole_day and "part of the day" not in phrase:
            return timedelta()
        raise refusal(text, "it has no time of day", EXAMPLES)
    parts = phrase["time"].groupdict()
    if (word := parts.get("word", "").lower()) == "midnight":
        if phrase.keys() & KINDS_OF_DAY and _days_ahead(phrase) != 0 and _part(phrase) != "night":
            cause = "midnight could begin that day or end it"
            raise refusal(text, cause, "write 00:00 for its start or 24:00 for its end")
        return _DAY + _shift(text, phrase)
    time = _NOON if word else _on_the_clock(text, parts)
    if part := _part(phrase):
        time = _within(text, part, time, is_settled=bool(word or parts.get("half")))
    return time + _shift(text, phrase)


def _shift(text: str, phrase: Phrase) -> timedelta:
    """What `quarter to`, `2 hours before` and `minus 10m` add to the time that is named."""
    pieces = filter(None, map(phrase.get, ("lead", "shift")))
    moves = [(piece["way"].lower(), float(durations.parse(piece["length"]))) for piece in pieces]
    time = phrase["time"].groupdict()
    if past := time.get("past"):
        amount, *_, way = past.lower().split()
        minutes = _MINUTES.get(amount) or int(amount)
        if way == "to" and minutes < int(time.get("hour") or 0):  # `5 to 6pm`
            hour = phrase["time"][0].partition(past)[2].strip()
            raise refusal(text, *clock_phrases.span_or_minutes(amount, hour))
        moves.append((way, minutes * 60))
    return timedelta(seconds=sum(size if way in _FORWARDS else -size for way, size in moves))


def _days_ahead(phrase: Phrase) -> int | None:
    if "day" in phrase:
        return DAYS_AHEAD[phrase["day"][0].lower()]
    lead = phrase["part of the day"]["lead"] if "part of the day" in phrase else None
    return 0 if lead and lead.lower() == "this " else None


def _part(phrase: Phrase) -> str | None:
    if "part of the day" in phrase:
        return phrase["part of the day"]["part"].lower()
    return "night" if "day" in phrase and phrase["day"][0].lower().startswith("toni") else None


def _within(text: str, part: str, time: timedelta, *, is_settled: bool) -> timedelta:
    """The reading of `time` that lies in that part of the day."""
    if part == "night" and not is_settled and _NOON <= time < _NOON + timedelta(hours=1):
        time -= _NOON
    if part == "night" and time < _DAWN:
        return time
    if part != "morning" and time < _NOON and not is_settled:
        return time + _NOON
    if (part == "morning") != (time < _NOON):
        raise refusal(text, f"that time is not in the {part}", "give one or the other")
    return time


def _on_the_clock(text: str, parts: dict[str, str]) -> timedelta:
    hour, minute = int(parts["hour"]), int(parts["minute"] or 0)
    second = float((parts["second"] or "0").replace(",", "."))
    if half := parts.get("half"):
        if not 1 <= hour <= 12:
            raise refusal(
                text, f"hour {hour} does not go with am or pm", "use 1-12, or leave it out"
            )
        hour = hour % 12 + (12 if half in "pP" else 0)
    if hour > 23 and (hour, minute, second) != (24, 0, 0):
        raise refusal(text, f"hour {hour} is out of range", "use 0-23")
    for unit, amount in (("minute", minute), ("second", second)):
        if amount >= 60:
            raise refusal(text, f"{unit} {amount:g} is out of range", "use 00-59")
    return timedelta(hours=hour, minutes=minute, seconds=second)


def _days(text: str, phrase: Phrase, today: date, time: timedelta) -> list[date]:
    """The days that the phrase could mean, earliest first."""
    named, ahead = phrase.keys() & KINDS_OF_DAY, _days_ahead(phrase)
    if len(named - {"weekday"}) > 1 or {"weekday", "wait"} <= named:
        raise refusal(text, "it has more than one day", EXAMPLES)
    if _part(phrase) == "night" and time < _DAWN:
        if named and ahead != 0:
            cause = "that night could begin the day or end it"
            raise refusal(text, cause, "name the day on which the time falls, and leave out night")
        return [today, today + _DAY]
    if named & {"date", "numeric date"}:
        day = _date(text, phrase, today)
    elif "day of the month" in phrase:
        days = _days_of_months(text, phrase, today)
        if "weekday" not in phrase:
            return days
        day = days[0]
    elif named & {"wait", "workdays"}:
        day = _after_waiting(text, phrase, today)
    elif "weekday" in phrase and "day" not in phrase:
        return _weekdays(text, phrase, today)
    elif ahead is not None:
        day = today + ahead * _DAY
    else:
        return [today, today + _DAY]
    actual = day.isoweekday() % 7
    if "weekday" in phrase and WEEKDAY_NUMBERS[phrase["weekday"]["name"].lower()] != actual:
        raise refusal(text, f"{day} is a {WEEKDAYS[actual]}", "correct the day or the weekday")
    return [day]


def _after_waiting(text: str, phrase: Phrase, day: date) -> date:
    """Working days are Monday to Friday: holidays are not known."""
    if "wait" in phrase:
        wait = timedelta(seconds=durations.parse(phrase["wait"]["length"]))
        if wait % _DAY:
            raise refusal(text, "it has both a time of day and hours to wait", "give one of them")
        return day + wait
    count = phrase["workdays"]["count"] or ""
    for _ in range(int(count) if count.isdigit() else 1):
        day += {4: 3, 5: 2}.get(day.weekday(), 1) * _DAY
    return day


def _weekdays(text: str, phrase: Phrase, today: date) -> list[date]:
    which, name = phrase["weekday"].group("which", "name")
    day = today + (WEEKDAY_NUMBERS[name.lower()] - today.isoweekday()) % 7 * _DAY
    week_later = day + 7 * _DAY
    if not which:
        return [day, week_later]
    if which.lower() == "this" or day.weekday() < today.weekday():
        return [day]
    if day == today:
        return [week_later]
    # To some people "next Friday" is the first to come, to others the one in next week.
    raise refusal(text, f"it could be on {day} or {week_later}", "give the date")


def _days_of_months(text: str, phrase: Phrase, today: date) -> list[date]:
    piece = phrase["day of the month"]
    if "weekday" in phrase and piece.start() < phrase["weekday"].start():
        raise refusal(text, f"{quoted(piece[0])} could be a date or count weeks", "give the date")
    is_next = (piece["which"] or "").lower() == "next"
    days = []
    for months in [1] if is_next else range(4):
        years, month = divmod(today.month - 1 + months, 12)
        first = date(today.year + years, month + 1, 1)
        day = first + (int(piece["day"]) - 1) * _DAY
        if day.month == first.month and day >= today:
            days.append(day)
    if not days:
        raise refusal(text, "the calendar has no such date", "check the day and the month")
    return days


def _month_day_and_year(text: str, phrase: Phrase) -> tuple[int, int, str | None]:
    if "date" in phrase:
        parts = phrase["date"].groupdict()
        month = MONTH_NUMBERS.get(parts["month"].lower()) or int(parts["month"])
        return month, int(parts["day"]), parts.get("year")
    piece = phrase["numeric date"]
    month, day = sorted((int(piece["first"]), int(piece["second"])))
    if len(piece["year"] or "") == 2:
        cause = f"{quoted(piece[0])} could have the year first or last"
    elif day <= 12 and day != month:
        cause = f"{quoted(piece[0])} could have the day or the month first"
    else:
        return month, day, piece["year"]
    raise refusal(text, cause, "write the date like 2027-03-04 or 'Mar 4'")


def _date(text: str, phrase: Phrase, today: date) -> date:
    month, day, year = _month_day_and_year(text, phrase)
    if "year" in phrase:
        if year:
            raise refusal(text, "it has more than one year", EXAMPLES)
        year = phrase["year"][0]
    if year and abs(int(year) - today.year) > 101:
        raise refusal(text, "it is more than 100 years away", "check the year")
    coming = range(today.year, today.year + _MAX_YEARS_TO_A_LEAP_DAY + 1)
    for candidate in [int(year)] if year else coming:
        try:
            found = date(candidate, month, day)
        except ValueError:
            continue
        if year or found >= today:
            return found
    raise refusal(text, "the calendar has no such date", "check the day and the month")

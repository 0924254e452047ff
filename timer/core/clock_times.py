"""The instant that a person means by `17:30`, `tomorrow 9am` or `Aug 3, 7am (Europe/Zurich)`.

Whatever is left out means the next one to come. What could mean two things is refused.
"""

from __future__ import annotations

from datetime import date, datetime, timedelta, timezone

from timer.core import clock_phrases, wall_clock
from timer.core.clock_phrases import EXAMPLES, refusal
from timer.core.durations import MAX_SECONDS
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
_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1}
_MAX_YEARS_TO_A_LEAP_DAY = 8


def resolve(
    text: str,
    now: float,
    zone_of: ZoneOf,
    zone_name: str | None,
    *,
    strict: bool = False,
    allow_past: bool = False,
) -> float:
    """`zone_name` serves where the text has no zone; if `strict`, the text must agree with it."""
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
        time = _time_of_day(text, phrase, allow_past)
        days = _days(text, phrase, today)
        instants = [instant for day in days for instant in _instants(day, time, zone)]
        if strict and _disagree(zone, zone_of(zone_name), instants):
            cause = f"it has its own zone or offset, but --tz is {zone_name}"
            raise refusal(text, cause, "give only one of them")
    instant = next((instant for instant in instants if instant > now), instants[0])
    if instant <= now and not allow_past:
        raise refusal(text, "it is in the past", "give a time that is still to come")
    if abs(instant - now) > MAX_SECONDS:
        raise refusal(text, "it is more than 100 years away", "check the year")
    return instant


def _disagree(zone: tzinfo, other: tzinfo, instants: list[float]) -> bool:
    return any(
        datetime.fromtimestamp(at, zone).utcoffset()
        != datetime.fromtimestamp(at, other).utcoffset()
        for at in instants
    )


def _instants(day: date, time: timedelta, zone: tzinfo) -> tuple[float, ...]:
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
        raise refusal(text, cause, "use a name like America/New_York, or an offset like UTC-5")


def _time_of_day(text: str, phrase: Phrase, allow_past: bool) -> timedelta:
    """The time on the clock, counted from 00:00. It may reach into the next day."""
    if "time" not in phrase:
        if "date" in phrase or (allow_past and phrase.keys() & {"day", "weekday"}):
            return timedelta()
        raise refusal(text, "it has no time of day", EXAMPLES)
    parts = phrase["time"].groupdict()
    day = phrase["day"][0].lower() if "day" in phrase else None
    if (word := parts.get("word", "").lower()) == "midnight":
        if day not in ("today", "tonight") and phrase.keys() & {"day", "weekday", "date"}:
            cause = "midnight could begin that day or end it"
            raise refusal(text, cause, "write 00:00 for its start or 24:00 for its end")
        return _DAY
    time = _NOON if word else _on_the_clock(text, parts)
    if day == "tonight" and time <= _NOON:
        raise refusal(text, "that is not an evening time", "add pm, or leave out 'tonight'")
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


def _days(text: str, phrase: Phrase, today: date) -> list[date]:
    """The days that the phrase could mean, earliest first."""
    if "date" in phrase and "day" in phrase:
        raise refusal(text, "it has more than one day", EXAMPLES)
    if "date" in phrase:
        day = _date(text, phrase, today)
    elif "day" in phrase:
        day = today + _DAYS_AHEAD[phrase["day"][0].lower()] * _DAY
    elif "weekday" in phrase:
        return _weekdays(text, phrase, today)
    else:
        return [today, today + _DAY]
    actual = day.isoweekday() % 7
    if "weekday" in phrase and WEEKDAY_NUMBERS[phrase["weekday"]["name"].lower()] != actual:
        raise refusal(text, f"{day} is a {WEEKDAYS[actual]}", "correct the day or the weekday")
    return [day]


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


def _date(text: str, phrase: Phrase, today: date) -> date:
    parts = phrase["date"].groupdict()
    month, day = MONTH_NUMBERS.get(parts["month"].lower()) or int(parts["month"]), int(parts["day"])
    year = parts.get("year")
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

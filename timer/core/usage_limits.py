"""Recognising an agent host's message that a usage limit is reached, and reading when it ends."""

from __future__ import annotations

import re

from timer.core import clock_times, durations
from timer.core.errors import TimerError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.clock_times import ZoneOf

# Limits are named one by one: a rate limit passes, and a disk quota has nothing to do with us.
_KIND = r"(?:usage|session|hourly|daily|weekly|monthly|spend|spending|\d+-hour|opus|sonnet)"
_SAYS_SO = (
    rf"(?:hit|reached|exceeded) (?:your|the) (?:[\w.-]+ ){{0,2}}{_KIND} limit",
    r"(?:hit|reached) your limit",
    rf"{_KIND} limit (?:has been |was |is )?(?:hit|reached)",
    r"(?<![\w-] )\blimit (?:hit|reached)\W+(?:resets|try again)",
    r"usage_limit_(?:reached|exceeded)|insufficient_quota|provider\.quota|(?-i:\bQUOTA:)",
    r"(?:exhausted|exceeded) your (?:(?!disk)\w+ )?(?:quota|capacity)",
    r"(?<!disk )\b(?:quota|capacity) (?:has been |was |is )?exhausted",
    r"quota exceeded for (?:quota )?metric",
)
# Words that only a host prints, and then those that a failing test of a login might print too.
_LOGGED_OUT = (
    r"please run /login|invalid api key ·|log out and sign in again"
    r"|unexpected status 401 unauthorized: .*, url: "
)
_UNAUTHORISED = r"\b401\b|unauthori[sz]ed|authenticat|api[ _-]?key|\blog ?in\b"
_LEAD_IN = r"\b(?:try again|retry|resets?) (?!now)(?:(?P<word>at|in|after) )?(?=(?P<rest>.{1,99}))"
_END_OF_CLAUSE = r"""[.!](?: (?!\d)|$)|[·∙•|"\\;]|,? or | - | to continue"""
# A host may write the date in the language of its user. Each row becomes English.
_MONTHS_ABROAD = {
    "Jan": "jan|jän|ene|gen",
    "Feb": "f[eé][bv]",
    "Mar": "m[aä]r|mrt|maa",
    "Apr": "a[pvb]r",
    "May": "ma[iyjg]|mei",
    "Jun": "jun|juin|giu",
    "Jul": "jul|juil|lug",
    "Aug": "aug|aoû|ago",
    "Sep": "se[pt]",
    "Oct": "o[ckut]t",
    "Nov": "nov",
    "Dec": "d[eéi][czs]",
}
_TRANSLATIONS = (
    (r"(\d{4}) ?[年년.] ?(\d\d?) ?[月월.] ?(\d\d?)[日일.]?", r"\1-\2-\3 "),
    (r"(?:上午|午前|오전) ?(\d\d?:\d\d)", r"\1am"),
    (r"(?:下午|午後|오후) ?(\d\d?:\d\d)", r"\1pm"),
    (r" (?:de|um|à|às|a las|alle|om|kl\.?|uhr)(?!\w)", ""),
    *(
        (rf"\b(\d\d?)\.? (?:{starts})[^\W\d]*\.?(?= \d{{4}})", rf"\1 {month}")
        for month, starts in _MONTHS_ABROAD.items()
    ),
)
# A message is read some time after it was written, so its time may have gone by.
_JUST_PASSED_SECONDS = 3600
_MOST_TRIED = 20  # The text may be a long log, with the message at its end.
_LONGEST_LIMIT_SECONDS = 180 * 86400


def is_limit(text: str) -> bool:
    """Whether the text says that a usage limit was reached. A passing rate limit is not one."""
    return bool(re.search("|".join(_SAYS_SO), text, re.IGNORECASE))


def is_logged_out(text: str, *, is_hosts: bool = False) -> bool:
    """Whether it says that a host needs a login. If it `is_hosts` own error, less will do."""
    pattern = f"{_LOGGED_OUT}|{_UNAUTHORISED}" if is_hosts else _LOGGED_OUT
    return bool(re.search(pattern, text, re.IGNORECASE))


def names_a_reset(text: str) -> bool:
    """Whether the text has the part of such a message that gives the time: `resets 4pm`."""
    return bool(re.search(_LEAD_IN, text, re.IGNORECASE))


def reset_at(text: str, now: float, zone: ZoneOf) -> float | None:
    """When the limit ends: `now` if it has ended, and None if the text does not say clearly.

    `zone` finds a zone by its name, and the machine's for None, as `World.zone` does.
    """
    if stamp := re.search(r'(?:reached ?\||resets_?at\\?"?: ?)(\d{10})\b', text, re.IGNORECASE):
        return max(now, float(stamp[1]))
    if seconds := re.search(r'resets_in_seconds\\?"?: ?(\d{1,8})\b', text):
        return now + int(seconds[1])
    lead_ins = list(re.finditer(_LEAD_IN, re.sub(r"[^\S\n]+", " ", text), re.IGNORECASE))
    for lead_in in lead_ins[-_MOST_TRIED:]:
        when = re.split(_END_OF_CLAUSE, _in_english(lead_in["rest"]))[0].strip()
        try:
            if (lead_in["word"] or "").lower() in ("in", "after"):
                return now + durations.parse(when.replace("less than a", "1"), allow_zero=True)
            return _clock_time(when, now, zone)
        except TimerError:
            continue  # "Try again later", or another sentence that only looks like the one.
    return None


def _in_english(when: str) -> str:
    for pattern, replacement in _TRANSLATIONS:
        when = re.sub(pattern, replacement, when, flags=re.IGNORECASE)
    return when


def _clock_time(when: str, now: float, zone: ZoneOf) -> float:
    instant = clock_times.resolve(when, now - _JUST_PASSED_SECONDS, zone, None, allow_past=True)
    # A date with no year is read as the next to come, which is a year off once it has passed.
    has_passed = instant - now > _LONGEST_LIMIT_SECONDS and not re.search(r"\d{4}", when)
    return now if has_passed else max(now, instant)

"""Lengths of time: reading what people type, and writing them back."""

from __future__ import annotations

from timer.core.errors import TimerError, invalid
from timer.core.wording import quoted

NEVER = float("inf")
MAX_SECONDS = 100 * 365.25 * 86400
# A clock that goes back by more than this was wrong. Less is waited out, so nothing fires twice.
CORRECTION_SECONDS = 3 * 86400
_DIGITS = "0123456789."
_UNITS = {
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
    **dict.fromkeys(("d", "day", "days"), 86400.0),
    **dict.fromkeys(("w", "wk", "week", "weeks"), 604800.0),
}
_UNEVEN_UNITS = ("mo", "month", "months", "y", "yr", "yrs", "year", "years")
_NEXT_SMALLER = {60.0: 1.0, 3600.0: 60.0, 86400.0: 3600.0, 604800.0: 86400.0}
_EXAMPLES = "write it like 45s, 10m, 1h30m or 2d"


class Duration(float):
    """Seconds, remembering the unit (`h`, `m` or `s`) in which to count them down."""

    __slots__ = ("unit",)
    unit: str

    def __new__(cls, seconds: float, largest_unit: float) -> Duration:
        self = super().__new__(cls, seconds)
        self.unit = "h" if largest_unit >= 3600 else "m" if largest_unit >= 60 else "s"
        return self


def parse(typed: str, *, allow_zero: bool = False) -> Duration:
    text = typed.strip().lower().removeprefix("in ").removeprefix("+").lstrip()
    if len(text) > 100 or not text.isascii():
        raise _refusal(typed, _EXAMPLES)
    if text.startswith("-"):
        raise _refusal(typed, "it must be greater than zero")
    if ":" in text:
        parts = _clock_parts(typed, text)
    else:
        parts = _unit_parts(typed, _from_iso_8601(typed, text) if text.startswith("p") else text)
    seconds = round(sum(amount * unit for amount, unit in parts), 9)
    if seconds <= 0 and not allow_zero:
        raise _refusal(typed, "it must be greater than zero")
    if seconds > MAX_SECONDS:
        raise _refusal(typed, "the limit is 100 years")
    return Duration(seconds, max(unit for _, unit in parts))


def _refusal(typed: str, hint: str) -> TimerError:
    return invalid(f"invalid duration {quoted(typed)}", hint)


def _clock_parts(typed: str, text: str) -> list[tuple[float, float]]:
    fields = text.split(":")
    if not all(field.isdigit() for field in fields) or len(fields) > 3:
        raise _refusal(typed, _EXAMPLES)
    if len(fields) == 2:
        big, small = map(int, fields)
        raise _refusal(
            typed, f"it could mean {big}m{small}s, {big}h{small}m or `timer at {text}`; choose one"
        )
    hours, minutes, seconds = map(float, fields)
    if minutes > 59 or seconds > 59:
        raise _refusal(typed, "minutes and seconds run from 00 to 59")
    return [(hours, 3600.0), (minutes, 60.0), (seconds, 1.0)]


def _from_iso_8601(typed: str, text: str) -> str:
    date, _, time = text[1:].partition("t")
    if date.strip(_DIGITS + "wd") or time.strip(_DIGITS + "hms") or not text[-1].isalpha():
        raise _refusal(typed, _EXAMPLES)
    return date + time


def _tokens(text: str) -> list[tuple[str, str]]:
    """Each number with the letters after it."""
    tokens = []
    while text:
        rest = text.lstrip(_DIGITS)
        number, rest = text[: len(text) - len(rest)], rest.lstrip()
        after = rest.lstrip("abcdefghijklmnopqrstuvwxyz")
        tokens.append((number, rest[: len(rest) - len(after)]))
        if not number:
            break
        text = after.lstrip(", ").removeprefix("and ")
    return tokens


def _unit_parts(typed: str, text: str) -> list[tuple[float, float]]:
    if text.isdigit():
        return [(float(text), 1.0)]
    tokens = _tokens(text)
    parts: list[tuple[float, float]] = []
    for number, word in tokens:
        if not number.replace(".", "", 1).isdigit() or number.endswith("."):
            raise _refusal(typed, _EXAMPLES)
        if word in _UNEVEN_UNITS:
            raise _refusal(typed, "months and years vary in length; use days, or `timer at DATE`")
        unit = _UNITS.get(word)
        if not word and parts and len(parts) == len(tokens) - 1:
            unit = _NEXT_SMALLER.get(parts[-1][1])
        if unit is None:
            raise _refusal(
                typed,
                _EXAMPLES
                if word or len(tokens) > 1
                else f"add a unit, as in {number}s or {number}m",
            )
        parts.append((float(number), unit))
    if not parts:
        raise _refusal(typed, _EXAMPLES)
    return parts


def leading_words(words: list[str]) -> int:
    """How many of the first words are meant as one duration, be it valid or not.

    After the first amount each needs its unit, so `10m 2 eggs` is ten minutes for "2 eggs".
    """
    start = 1 if words[0].lower() == "in" and len(words) > 1 else 0
    end = start + _amount_words(words[start:])
    if end == start:
        return start + 1 if _looks_like_duration(words[start]) else 0
    while end < len(words):
        joiner = words[end].lower() == "and"
        more = _amount_words(words[end + joiner :])
        if not more:
            break
        end += joiner + more
    return end


def _amount_words(words: list[str]) -> int:
    """1 for `30m ...`, 2 for `30 minutes ...`, else 0."""
    tokens = _tokens(words[0].lower().lstrip("+-")) if words else []
    if not tokens or not all(number for number, _ in tokens):
        return 0
    if all(_is_unit(word) for _, word in tokens):
        return 1
    spelt_out = len(tokens) == 1 and not tokens[0][1] and len(words) > 1
    return 2 if spelt_out and _is_unit(words[1].lower().rstrip(",")) else 0


def _is_unit(word: str) -> bool:
    return word in _UNITS or word in _UNEVEN_UNITS


def _looks_like_duration(word: str) -> bool:
    text = word.strip().lower().lstrip("+-")
    if text.replace(":", "").replace(".", "").isdigit():
        return True
    tokens = _tokens(text.removeprefix("p").replace("t", "", 1) if text[:1] == "p" else text)
    if not tokens or not _is_unit(tokens[0][1]):
        return False
    return all(number and (not unit or _is_unit(unit)) for number, unit in tokens)


def show(seconds: float, unit: str | None = None, *, round_up: bool = False) -> str:
    """`45s`, `9m 05s` or `1h 05m 00s`, in `unit` or else the largest that fits."""
    whole = max(0, int(-(-seconds // 1) if round_up else seconds))
    unit = unit or ("h" if whole >= 3600 else "m" if whole >= 60 else "s")
    if unit == "h":
        return f"{whole // 3600}h {whole // 60 % 60:02}m {whole % 60:02}s"
    return f"{whole // 60}m {whole % 60:02}s" if unit == "m" else f"{whole}s"


def taken(seconds: float) -> str:
    """How long some work took."""
    return f"{seconds:.1f}s" if seconds < 9.95 else show(round(seconds))


def exactly(seconds: float) -> str:
    """As `show`, but keeping a fraction: `500ms`, `1.5s` or `1m 30.25s`."""
    if seconds < 1:
        return f"{seconds * 1000:g}ms"
    whole, _, fraction = f"{seconds:.6f}".rstrip("0").partition(".")
    return f"{show(int(whole))[:-1]}.{fraction}s" if fraction else show(int(whole))


def is_set_back(now: float, then: float) -> bool:
    """Whether the clock has been corrected since it read `then`."""
    return now < then - CORRECTION_SECONDS


def rounded(seconds: float) -> float:
    """Seconds as JSON reports them: three places, and the integer 0 once exhausted."""
    return round(seconds, 3) if seconds > 0 else 0

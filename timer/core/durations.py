"""Lengths of time: reading what people type, and writing them back."""

from __future__ import annotations

from timer.core import number_words
from timer.core.errors import TimerError, invalid
from timer.core.wording import counted, quoted

NEVER = float("inf")
MAX_SECONDS = 100 * 365.25 * 86400
# A clock that goes back by more than this was wrong. Less is waited out, so nothing fires twice.
CORRECTION_SECONDS = 3 * 86400
_DIGITS = "0123456789."
UNITS = {
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
    **dict.fromkeys(("d", "day", "days"), 86400.0),
    **dict.fromkeys(("w", "wk", "wks", "week", "weeks"), 604800.0),
    **dict.fromkeys(("fortnight", "fortnights"), 1209600.0),
}
UNEVEN_UNITS = ("mo", "month", "months", "y", "yr", "yrs", "year", "years")
LEAD_INS = ("in", "for", "after", "about")
_JOINERS = ("and", "plus", "&", "+")
_NEXT_SMALLER = {60.0: 1.0, 3600.0: 60.0, 86400.0: 3600.0, 604800.0: 86400.0}
MAX_WORDS = 16  # In a time of any kind.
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
    parts = parts_of(typed)
    seconds = round(sum(amount * unit for amount, unit in parts), 9)
    if seconds <= 0 and not allow_zero:
        raise _refusal(typed, "it must be greater than zero")
    if seconds > MAX_SECONDS:
        raise _refusal(typed, "the limit is 100 years")
    return Duration(seconds, max(unit for _, unit in parts))


def parts_of(typed: str) -> list[tuple[float, float]]:
    """Each amount, with its unit in seconds."""
    text = _in_digits(typed)
    if len(text) > 100 or not text.isascii():
        raise _refusal(typed, _EXAMPLES)
    if text.startswith("-"):
        raise _refusal(typed, "it must be greater than zero")
    if ":" in text:
        return _clock_parts(typed, text)
    return _unit_parts(typed, _from_iso_8601(typed, text) if text.startswith("p") else text)


def _in_digits(typed: str) -> str:
    """The amounts alone, without the words and marks that people put around them."""
    words = typed.lower().removeprefix("+").split()
    if words[1:] and words[0] in LEAD_INS:
        del words[0]
    text = " ".join(words).removeprefix("+")
    if text.rstrip(".!")[-1:].isalpha():
        text = text.rstrip(".!").removesuffix(" from now")
    is_plain = text.isascii() and "/" not in text and "-" not in text
    if len(text) > 100 or (is_plain and number_words.WORDS.isdisjoint(text.split())):
        return text
    return number_words.amounts(text)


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
        text = after.lstrip(", ")
        joiner, _, rest = text.partition(" ")
        if joiner in _JOINERS and rest:
            text = rest
    return tokens


def _unit_parts(typed: str, text: str) -> list[tuple[float, float]]:
    if text.isdigit():
        if not any(character.isdigit() for character in typed):
            raise _refusal(typed, f"add a unit, as in {text}s or {text}m")
        return [(float(text), 1.0)]
    tokens = _tokens(text.removesuffix(".") if " " in text else text)
    parts: list[tuple[float, float]] = []
    for number, word in tokens:
        if not number.replace(".", "", 1).isdigit() or number.endswith("."):
            raise _refusal(typed, _EXAMPLES)
        if word in UNEVEN_UNITS:
            raise _refusal(typed, "months and years vary in length; use days, or `timer at DATE`")
        unit = UNITS.get(word)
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
    """How many of the first words are meant as one duration, be it valid or not."""
    start = 1 if words[0].lower() in LEAD_INS and len(words) > 1 else 0
    end = start + 1
    while end < min(len(words), MAX_WORDS) and _may_go_on(words[end]):
        end += 1
    for count in range(end, start, -1):
        tokens = _tokens(_in_digits(" ".join(words[start:count])).lstrip("-"))
        if tokens and all(number and is_unit(word) for number, word in tokens):
            return count + _is_last_part(UNITS.get(tokens[-1][1]), words[count:])
    return start + 1 if _looks_like_duration(words[start]) else 0


def _may_go_on(word: str) -> bool:
    """Words that were quoted together are a label."""
    word = word.lower().rstrip(".,!").partition("-")[0]
    is_known = word in number_words.WORDS or word in (*_JOINERS, "from", "now") or is_unit(word)
    return is_known or (word[:1] in _DIGITS and " " not in word)


def could_be_last_part(unit: float | None, word: str) -> bool:
    """Whether a number with no unit could be the rest of an amount in `unit`, as in `1h 30`."""
    word = number_words.cardinals(word.rstrip(".,"))
    if not (word.isascii() and word.isdigit() and len(word) <= 2):
        return False
    if unit == 3600:
        return 5 <= int(word) < 60
    return unit == 60 and int(word) in (10, 15, 20, 30, 40, 45, 50)


def _is_last_part(unit: float | None, rest: list[str]) -> bool:
    """The 30 in `1h 30 roast` is; in `1h 30 pushups` or `1h 20 page essay` it may not be."""
    if not rest or not could_be_last_part(unit, rest[0]):
        return False
    is_usual = number_words.cardinals(rest[0].rstrip(",")) in ("05", "15", "30", "45")
    return len(rest) == 1 or " " in rest[1] or (is_usual and not is_plural(rest[1]))


def is_plural(word: str) -> bool:
    return word.lower().endswith("s") and not word.lower().endswith(("ss", "us"))


def is_unit(word: str) -> bool:
    return word in UNITS or word in UNEVEN_UNITS


def _looks_like_duration(word: str) -> bool:
    text = word.strip().lower().lstrip("+-")
    if text.replace(":", "").replace(".", "").isdigit():
        return True
    tokens = _tokens(text.removeprefix("p").replace("t", "", 1) if text[:1] == "p" else text)
    if not tokens or not is_unit(tokens[0][1]):
        return False
    return all(number.strip(".") and (not unit or is_unit(unit)) for number, unit in tokens)


def show(seconds: float, unit: str | None = None, *, round_up: bool = False) -> str:
    """`45s`, `9m 05s` or `1h 05m 00s`, in `unit` (even `d`) or else the largest that fits."""
    whole = max(0, int(-(-seconds // 1) if round_up else seconds))
    unit = unit or ("h" if whole >= 3600 else "m" if whole >= 60 else "s")
    if unit == "d":
        return f"{whole // 86400}d {whole // 3600 % 24:02}h {whole // 60 % 60:02}m"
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


def in_words(seconds: float) -> str:
    """`45 minutes`, `1 hour 30 minutes` or `2 weeks`."""
    if seconds % 1:
        return exactly(seconds)
    said, left = [], int(seconds)
    for name in ("week", "day", "hour", "minute", "second"):
        if left >= UNITS[name] and (name != "week" or not left % UNITS[name]):
            number, left = divmod(left, int(UNITS[name]))
            said.append(counted(number, name))
    return " ".join(said)


def is_set_back(now: float, then: float) -> bool:
    """Whether the clock has been corrected since it read `then`."""
    return now < then - CORRECTION_SECONDS


def rounded(seconds: float) -> float:
    """Seconds as JSON reports them: three places, and the integer 0 once exhausted."""
    return round(seconds, 3) if seconds > 0 else 0

"""Turning numbers and fractions that are spelt out into digits."""

from __future__ import annotations

import re

_SMALL = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
    " sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = {
    **{word: number for number, word in enumerate(_SMALL.split(), 1)},
    **{word: 10 * number for number, word in enumerate(_TENS.split(), 2)},
    "fourty": 40,
}
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth"
    " fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
ORDINALS = {word: number for number, word in enumerate(_ORDINALS.split(), 1)} | {"thirtieth": 30}
FRACTION_SIGNS = {"½": " 1/2", "¼": " 1/4", "¾": " 3/4"}
# Every word that `amounts` knows.
WORDS = {*NUMBERS, *FRACTION_SIGNS, "a", "an", "half", "quarter", "quarters", "of"}
_FRACTION = r"(?<![\d.])([1-9])/([2-9])(?![\d/])"


def cardinals(text: str) -> str:
    """`twenty-five past six` as `25 past 6`."""
    if NUMBERS.keys().isdisjoint(text.lower().replace("-", " ").split()):
        return text
    tens, ones = _TENS.replace(" ", "|"), "|".join(_SMALL.split()[:9])
    return re.sub(
        rf"(?ai)\b(?:(?:{tens})[ -](?:{ones})|{'|'.join(NUMBERS)})\b",
        lambda found: str(sum(NUMBERS[word] for word in re.split("[ -]", found[0].lower()))),
        text,
    )


def ordinal(number: int) -> str:
    suffix = "th" if 11 <= number <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def dates(text: str) -> str:
    """`the twenty first` as `the 21st`, and `first of` as `1st of`. `a second` is left alone."""
    if ORDINALS.keys().isdisjoint(text.lower().replace("-", " ").split()):
        return text

    def in_digits(found: re.Match[str]) -> str:
        if not (found["the"] or found["of"]):
            return found[0]
        number = NUMBERS.get((found["tens"] or "").lower(), 0) + ORDINALS[found["word"].lower()]
        return f"{found['the'] or ''}{ordinal(number)}{found['of'] or ''}"

    words = rf"(?:(?P<tens>twenty|thirty)[ -])?(?P<word>{'|'.join(ORDINALS)})"
    return re.sub(rf"(?ai)\b(?P<the>the )?{words}\b(?P<of> of\b)?", in_digits, text)


def amounts(text: str) -> str:
    """`an hour and a half` as `1.5 hour`. The text is in lower case."""
    text = cardinals(text.translate(str.maketrans(FRACTION_SIGNS)))
    for pattern, replacement in (
        (r"(?<=\w)-(?=[a-z])| +", " "),
        (r"\b(?:a |1 (?=half))?half\b", "1/2"),
        (r"\b([13]) quarters?\b", r"\1/4"),
        (r"\b(?:a )?quarter\b", "1/4"),
        (r"(/\d) (?:of )?an? ", r"\1 "),
        (r"(^|and )an? (?=[a-z])", r"\g<1>1 "),
        (r"(\d+) ?([a-z]+) and (\d/\d)$", r"\1 \3 \2"),
    ):
        text = re.sub(pattern, replacement, text.strip())
    return re.sub(
        rf"(?a)(?:(?<![\d.])(\d+) (?:and )?)?{_FRACTION}",
        lambda found: f"{int(found[1] or 0) + int(found[2]) / int(found[3]):.12f}",
        text,
    )

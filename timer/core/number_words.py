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
ORDINALS = {"first": "1st", "second": "2nd", "third": "3rd", "fourth": "4th", "fifth": "5th"}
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

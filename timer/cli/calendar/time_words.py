"""Patterns for the words of a label that could be more of its time, and for their look-alikes."""

from __future__ import annotations

from timer.core import recurrence
from timer.core.clock_phrases import LENGTH, UNIT, WORKDAY
from timer.core.wall_clock import MONTHS

ADVERB = rf"(?:{'|'.join(recurrence.ADVERBS)})"
_MONTH = f"(?:{'|'.join(MONTHS)})"
_HOLIDAY = "(?:christmas|xmas|boxing day|new year.?s?|easter|halloween|thanksgiving)"
DAY_PART = "(?:afternoon|evening|night)"
EVERY = rf"(?:every|each) (?:other |\d+ ?)?(?:{UNIT}|morning|{DAY_PART}|week\w+|\w+day\b|\d)"
VAGUE = "(?:a )?(?:couple|few|several)"
# Ordinary words that only look like a day, an ordinal or a zone.
NO_TIME = (
    r"sun (?:cream|screen|block|lotion|salutations?|hat|bath\w*)|sat (?:nav|prep|exam|test)",
    r"(?:on )?(?:the )?(?:\d+\w\w|first|second|third) (?:floor|aid|grade|birthday|anniversary)",
    r"central (?:station|park|heating|bank|library|line|market)|mountain (?:bik|climb|hik|rescu)",
    r"pacific (?:rim|ocean)|eastern (?:europe|market)|ct scan|pt (?:session|app|exerc)|mt [a-z]",
    r"indian (?:food|take|rest)|german (?:class|less|home)|la [a-z]|24/7|1/1\b",
)
# What could be more of the time, at the start of the label.
NEXT_TO_IT = (
    r"[ap]\.?m\b|o.?clock|[+-] ?\d|(?:or|to|and|-|from|between|before|after) \d|\d\d?\.\d\d?\b",
    r"(?:the )?\d\d?(?:st|nd|rd|th)\b|(?:on )?\d\d?$|eo[dwm]\b|(?:after )?next$|(?:all )?week$",
    r"(?:repeat(?:ing|s)?|recurring|biweekly|fortnightly|week ?days?|work ?days?|m-f|mwf|tth)\b",
    r"(?:in|within|after) (?!the )(?:\S+ ){1,3}(?:min|minute|hour|day|week|month|year)s?\b",
    rf"minus \d|(?:less|plus) {LENGTH}|{LENGTH} (?:before|after|earl|late|prior|ahead|in advance)",
    r"(?:the )?(?:next|following) (?:day|morning)\b|the (?:day|night) (?:before|after)\b",
    r"(?:(?:on|at|over) the )?week ?end$|for (?:\d+|a) (?:day|week|month)s?$",
    rf"on (?:{_HOLIDAY}|\w+ birthday)|{_HOLIDAY}(?: day| eve|$)",
    rf"(?:in|of|during) {_MONTH}\b|(?!may){_MONTH}$|(?:their|his|her|server) time$",
)
# And anywhere in it.
ANYWHERE = (
    r"(?:next|this|last|following) (?:week|weekend|month|year)\b(?!.s)",
    r"(?:on |except |not )?(?:week(?:day|end)s|(?:mon|tues|wednes|thurs|fri|satur|sun)days)\b",
    EVERY,
    rf"in {VAGUE} (?:of )?(?:{UNIT}|{WORKDAY})",
    rf"{ADVERB}$|(?:once|twice|\d+ times)(?: (?:a|per) {UNIT}|$)|{LENGTH} (?:later|before|after)$",
    r"(?:end|last day|start) of (?:the )?(?:week|month|year)$|(?:work|office|business) hours",
)
AFTER_A_RECURRENCE = (
    r"(?:until|till?|starting|except|excluding|apart from|but not)\b|(?:\d+ times|x ?\d+|\d+x)$",
    rf"for (?:(?:the next )?{VAGUE} (?:of )?|the (?:rest of (?:the |this )?|whole )){UNIT}",
    rf"for (?:the next )?\d+ (?:doses|rounds|times|mornings|nights|evenings|{WORKDAY}s)\b",
)
# And only straight after it.
ENDS_A_RECURRENCE = (
    r"(?:\d+ times|twice|x ?\d+|\d+x)\b",
    r"(?:not|unless|skip\w*) (?:on |in |during )?(?:\w+ )?holiday",
    r"(?:for |only |just )?(?:today|tonight|the (?:day|week|month)|this (?:week|month))\b",
    r"(?:(?:stop|end|start|begin)\w* (?:at|after|on|in|by)|through|thru|up to) \w",
    r"(?:ending|beginning) \w",
)

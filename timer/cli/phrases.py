"""Values that people type as several words: `timer extend sunday roast 5 min`.

Each rule turns the words into arguments by name, or returns None to leave them a word apiece.
"""

from __future__ import annotations

from timer.core.durations import leading_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container

    from timer.commands.declare import Operation

    Values = dict[str, str] | None


def _start(words: list[str], flags: Container[str]) -> Values:
    count = leading_words(words)
    if count == len(words):
        return {"duration": " ".join(words)}
    if not count or "label" in flags:
        return None
    return {"duration": " ".join(words[:count]), "label": " ".join(words[count:])}


def _every(words: list[str], flags: Container[str]) -> Values:
    return {"interval": " ".join(words)} if leading_words(words) == len(words) else None


def _at(words: list[str], flags: Container[str]) -> Values:
    from timer.core.clock_phrases import split_label

    return dict(zip(("when", "name"), split_label(words), strict=False))


def _extend(words: list[str], flags: Container[str]) -> Values:
    if "key" in flags or "id" in flags:
        return {"duration": " ".join(words)}
    for cut in range(1, len(words)):
        if leading_words(words[cut:]) == len(words) - cut:
            return {"ident": " ".join(words[:cut]), "duration": " ".join(words[cut:])}
    if not (count := leading_words(words)):
        return None
    label = {"ident": " ".join(words[count:])} if words[count:] else {}
    return {"duration": " ".join(words[:count]), **label}  # The order of `timer 5m rice`.


def _label(words: list[str], flags: Container[str]) -> Values:
    return None if "key" in flags or "id" in flags else {"ident": " ".join(words)}


_RULES: dict[str, Callable[[list[str], Container[str]], Values]] = {
    "start": _start,
    "every": _every,
    "at": _at,
    "extend": _extend,
    **dict.fromkeys(("status", "cancel", "wait", "pause", "resume", "fire"), _label),
}


def read(operation: Operation, words: list[str], flags: Container[str]) -> Values:
    """`flags` are the names of the options that came with the words."""
    rule = _RULES.get(operation.name)
    return rule(words, flags) if rule else None

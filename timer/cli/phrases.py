"""Values that people type as several words: `timer extend sunday roast 5 min`.

Each rule turns the words into arguments by name, or returns None to leave them a word apiece.
"""

from __future__ import annotations

from timer.commands.operation import POSITIONAL
from timer.core.durations import leading_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Mapping
    from typing import Any

    from timer.commands.operation import Operation

    Values = Mapping[str, Any] | None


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


def _blockers(words: list[str], flags: Container[str]) -> Values:
    return {"task_id": words[0], "blocked_by": words[1:]} if words[2:] else None


_RULES: dict[str, Callable[[list[str], Container[str]], Values]] = {
    "start": _start,
    "every": _every,
    "at": _at,
    "extend": _extend,
    "task set-deps": _blockers,
    **dict.fromkeys(("status", "cancel", "wait", "pause", "resume", "fire"), _label),
}


def read(
    operation: Operation, words: list[str], given: Mapping[str, Any], argv: list[str]
) -> Values:
    """`words` are what is left of `argv` without the flags, whose values are `given`."""
    tags = given.get("capability") if operation.name == "task worker" else None
    if tags and _has_run(argv, ["--capability", tags[-1], *words[1:]]):
        return {"worker": words[0], "capability": [*tags, *words[1:]]}
    # Anywhere else, spare words after a flag may be the rest of its unquoted value.
    places = sum(arg.form == POSITIONAL for arg in operation.args)
    rule = _RULES.get(operation.name)
    return rule(words, given) if rule and (len(words) <= places or _has_run(argv, words)) else None


def _has_run(argv: list[str], run: list[str]) -> bool:
    return any(argv[start : start + len(run)] == run for start in range(len(argv)))

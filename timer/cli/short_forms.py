"""Rewriting what people type (`timer 10m rice`, `timer rice`) into a command and its arguments."""

from __future__ import annotations

from timer import commands
from timer.core.errors import did_you_mean, invalid, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.declare import Operation

STOPWATCH_SHORTCUTS = ("lap", "reset")
# What a family's name means by itself.
_DEFAULT_ACTIONS = {"config": "list", "dead": "list", "service": "status"}


def resolve(argv: list[str]) -> tuple[Operation, list[str]]:
    """The operation that the words call for, and the words that are its arguments."""
    if not argv:
        return commands.find("list"), ["--hint-if-empty"]
    first, rest = argv[0], argv[1:]
    if first in STOPWATCH_SHORTCUTS:
        return commands.find(f"stopwatch {first}"), rest
    if first in commands.FAMILIES:
        return _in_family(first, rest)
    words = _leading_words(argv)
    if words:
        from timer.core.durations import leading_words

        if count := leading_words(words):
            duration, label = " ".join(words[:count]), " ".join(words[count:])
            named = f"--label={label}" if words[count:] else f"--fallback-label={duration} timer"
            return commands.find("start"), [duration, named, *argv[len(words) :]]
    if len(words) > 1:
        raise _neither(first)
    return commands.find("status"), argv


def _leading_words(argv: list[str]) -> list[str]:
    for index, word in enumerate(argv):
        if word.startswith("-") and not (index == 0 and word[1:2].isdigit()):
            return argv[:index]
    return argv


def _neither(word: str) -> Exception:
    if word[:1].isdigit():
        return invalid(f"invalid duration {quoted(word)}", "write it like 45s, 10m, 1h30m or 2d")
    hint = did_you_mean(word, list(commands.FAMILIES)) or "see `timer --help`"
    return invalid(f"{quoted(word)} is neither a command nor a duration", hint)


def _in_family(word: str, rest: list[str]) -> tuple[Operation, list[str]]:
    family = {operation.name: operation for operation in commands.family(word)}
    if word in family:
        return family[word], rest
    for length in (2, 1):
        if len(rest) >= length and (name := " ".join([word, *rest[:length]])) in family:
            return family[name], rest[length:]
    if word == "stopwatch":
        if rest:
            return family["stopwatch status"], rest
        return family["stopwatch list"], ["--hint-if-empty"]
    typed = _leading_words(rest)
    if not typed and word in _DEFAULT_ACTIONS:
        return family[f"{word} {_DEFAULT_ACTIONS[word]}"], rest
    actions = [name.partition(" ")[2] for name in family]
    problem = f"has no action {quoted(typed[0])}" if typed else "needs an action"
    hint = did_you_mean(typed[0], actions) if typed else None
    raise invalid(f"{word} {problem}", hint or f"use one of {', '.join(actions)}")

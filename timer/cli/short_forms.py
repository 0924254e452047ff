"""Rewriting what people type (`timer 10m rice`, `timer rice`) into a command and its arguments."""

from __future__ import annotations

from timer import commands
from timer.core.durations import leading_words
from timer.core.errors import TimerError, invalid
from timer.core.wording import did_you_mean, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.operation import Operation

STOPWATCH_SHORTCUTS = ("lap", "reset")
# What a family's name means by itself.
_DEFAULT_ACTIONS = {"config": "list", "dead": "list", "service": "status", "task": "status"}
# What other tools call it.
_SYNONYMS = {
    **dict.fromkeys(("stop", "rm", "remove", "delete", "kill"), "cancel"),
    **dict.fromkeys(("snooze", "add"), "extend"),
    "ls": "list",
    "show": "status",
    "version": "--version",
}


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
    if words and (count := leading_words(words)):
        duration, label = " ".join(words[:count]), " ".join(words[count:])
        named = f"--label={label}" if words[count:] else f"--fallback-label={duration} timer"
        return commands.find("start"), [duration, named, *argv[len(words) :]]
    if len(words) > 1:
        raise _neither(words)
    return commands.find("status"), argv


def _leading_words(argv: list[str]) -> list[str]:
    for index, word in enumerate(argv):
        if word.startswith("-") and not (index == 0 and word[1:2].isdigit()):
            return argv[:index]
    return argv


def command_like(word: str) -> str | None:
    if word in _SYNONYMS:
        return f"did you mean {quoted(_SYNONYMS[word])}?"
    # A slip keeps the first letter. Without that, "rice" passes for "service".
    known = (*commands.FAMILIES, *STOPWATCH_SHORTCUTS, "help")
    return did_you_mean(word, [name for name in known if name[0] == word[:1].lower()])


def with_suggestion(error: TimerError, argv: list[str]) -> TimerError:
    """Words were taken for a label, and that failed: they may be a mistyped command."""
    is_lone = error.code == "invalid" and len(_leading_words(argv)) == 1
    if is_lone and meaning(argv[0]) is None and (hint := command_like(argv[0])):
        return invalid(f"there is no command {quoted(argv[0])}", hint)  # Its flags were refused.
    if error.code != "not_found" or error.hint or not argv:
        return error
    if argv[0].startswith("-"):
        is_misplaced = any(meaning(word) for word in argv if not word.startswith("-"))
        hint = "put the command or the duration before the flags" if is_misplaced else None
    elif meaning(argv[0]) is None:
        hint = _as_clock_time(argv[:1]) or command_like(argv[0])
    elif argv[0] == "stopwatch" and argv[1] not in _actions("stopwatch"):
        hint = did_you_mean(argv[1], _actions("stopwatch"))
    else:
        return error
    return TimerError(error.code, error.message, hint)


def _as_clock_time(words: list[str]) -> str | None:
    from timer.core.clock_phrases import starts_with_time

    is_time = starts_with_time(" ".join(words))
    return f"for a clock time, use `timer at {' '.join(words)}`" if is_time else None


def meaning(label: str, kind: str = "timer") -> str | None:
    """What `timer LABEL` or `timer stopwatch LABEL` is read as, if not as that label."""
    if label.startswith("-"):
        return "a flag"
    if kind == "stopwatch":
        return "a command" if label in _actions("stopwatch") else None
    if label in commands.FAMILIES or label in (*STOPWATCH_SHORTCUTS, "help"):
        return "a command"
    return "a duration" if leading_words([label]) else None


def _actions(word: str) -> list[str]:
    return [operation.name.partition(" ")[2] for operation in commands.family(word)]


def _neither(words: list[str]) -> Exception:
    word, hint = words[0], _as_clock_time(words)
    if word[:1].isdigit():
        hint = hint or "write it like 45s, 10m, 1h30m or 2d"
        return invalid(f"invalid duration {quoted(word)}", hint)
    if hint is None:
        hint = command_like(word)
        if leading_words(words[-1:]):
            order = f"timer {words[-1]} {' '.join(words[:-1])}"
            hint = (
                f"{hint} To start a timer: {order}"
                if hint
                else f"the duration comes first: {order}"
            )
    hint = hint or f"see `timer --help`, or for a timer, `timer status {' '.join(words)}`"
    return invalid(f"{quoted(word)} is neither a command nor a duration", hint)


def _in_family(word: str, rest: list[str]) -> tuple[Operation, list[str]]:
    family = {operation.name: operation for operation in commands.family(word)}
    if word in family:
        return family[word], rest
    for length in (2, 1):
        if len(rest) >= length and (name := " ".join([word, *rest[:length]])) in family:
            return family[name], rest[length:]
    typed = _leading_words(rest)
    if word == "stopwatch" and len(typed) < 2:
        if rest:
            return family["stopwatch status"], rest
        return family["stopwatch list"], ["--hint-if-empty"]
    if not typed and word in _DEFAULT_ACTIONS:
        return family[f"{word} {_DEFAULT_ACTIONS[word]}"], rest
    actions = _actions(word)
    problem = f"has no action {quoted(typed[0])}" if typed else "needs an action"
    hint = did_you_mean(typed[0], actions) if typed else None
    raise invalid(f"{word} {problem}", hint or f"use one of {', '.join(actions)}")

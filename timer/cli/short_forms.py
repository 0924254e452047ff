"""Rewriting what people type (`timer 10m rice`, `timer rice`) into a command and its arguments."""

from __future__ import annotations

from timer import commands
from timer.core.durations import is_unit, leading_words
from timer.core.errors import TimerError, invalid
from timer.core.wording import did_you_mean, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.cli.labels import TimedLine
    from timer.commands.context import Context
    from timer.commands.operation import Operation

STOPWATCH_SHORTCUTS = ("lap", "reset")
# What a family's name means by itself.
_DEFAULT_ACTIONS = {"config": "list", "dead": "list", "service": "status", "task": "status"}
# What other tools call it. These work.
ALIASES = {"ls": "list", "rm": "cancel", "stop": "cancel", "snooze": "extend"}
OTHER_WORDS = (*STOPWATCH_SHORTCUTS, *ALIASES, "remind", "help")
# These get a hint.
_SYNONYMS = {
    **dict.fromkeys(("remove", "delete", "kill"), "cancel"),
    "add": "extend",
    "reminder": "remind",
    "show": "status",
    "version": "--version",
}
# Commands that came after people could have taken their names for labels. A label keeps its name.
_NEWER_WORDS = (*ALIASES, "remind", "run", "logs", "import", "report")


def with_aliases_resolved(ctx: Context, argv: list[str]) -> list[str]:
    """The line, with whatever depends on the store decided."""
    words = _leading_words(argv)
    if not words or words[0] not in _NEWER_WORDS or "--" in argv:
        return argv
    if words[1:] and words[0] not in ("stop", "snooze"):
        return argv
    from timer.cli import aliases

    return aliases.resolve(ctx, words, argv[len(words) :], ALIASES.get(words[0], words[0]))


def resolve(argv: list[str]) -> tuple[Operation, list[str]]:
    """The operation that the words call for, and the words that are its arguments."""
    if not argv:
        return commands.find("list"), ["--hint-if-empty"]
    first, rest = ALIASES.get(argv[0], argv[0]), argv[1:]
    if first in STOPWATCH_SHORTCUTS:
        return commands.find(f"stopwatch {first}"), rest
    if first in commands.FAMILIES:
        return _in_family(first, rest)
    words = _leading_words(argv)
    flags = argv[len(words) :]
    if reading := _reading(words, flags):
        time, label = " ".join(reading.time), " ".join(reading.label)
        if label:
            flags = [f"--label={label}", *flags]
        elif reading.command == "start":
            flags = [f"--fallback-label={time} timer", *flags]
        return commands.find(reading.command), [time, *flags]
    if len(words) > 1:
        raise _neither(words, flags)
    return commands.find("status"), argv


def _reading(words: list[str], flags: list[str]) -> TimedLine | None:
    """The time and the label in a line that names no command."""
    from timer.cli import labels

    count = leading_words(words) if words else 0
    countdown = labels.TimedLine("start", words[:count], words[count:], flags)
    if words[:1] == ["remind"] or (words[1:] and labels.may_be_on_the_calendar(countdown)):
        from timer.cli.calendar import sentences

        if words[0] == "remind":
            return sentences.reminder(words[1:], flags)
        if reading := sentences.on_the_calendar(words, flags):
            return reading
    if not count:
        return None
    labels.check_duration(countdown)
    return countdown


def _leading_words(argv: list[str]) -> list[str]:
    for index, word in enumerate(argv):
        if word.startswith("-") and not (index == 0 and word[1:2].isdigit()):
            return argv[:index]
    return argv


def command_like(word: str) -> str | None:
    if word in _SYNONYMS:
        return f"did you mean {quoted(_SYNONYMS[word])}?"
    # A slip keeps the first letter. Without that, "rice" passes for "service".
    known = (*commands.FAMILIES, *STOPWATCH_SHORTCUTS, "snooze", "help")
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
    from timer.commands import hints
    from timer.core.clock_phrases import scan

    is_time = "time" in scan(" ".join(words))[0]
    return f"for a clock time, use {hints.typed('at', *words)}" if is_time else None


def meaning(label: str, kind: str = "timer") -> str | None:
    """What `timer LABEL` or `timer stopwatch LABEL` is read as, if not as that label."""
    if label.startswith("-"):
        return "a flag"
    if kind == "stopwatch":
        return "a command" if label in _actions("stopwatch") else None
    if label in commands.FAMILIES or label in OTHER_WORDS:
        return "a command"
    return "a duration" if leading_words([label]) else None


def _actions(word: str) -> list[str]:
    return [operation.name.partition(" ")[2] for operation in commands.family(word)]


def _neither(words: list[str], flags: list[str]) -> Exception:
    from timer.cli import labels
    from timer.commands import hints

    word, hint = words[0], _as_clock_time(words)
    is_vague = word in ("a", "few", "couple", "hour") and any(map(is_unit, words))
    if word[:1].isdigit() or is_vague:
        hint = hint or "write it like 45s, 10m, 1h30m or 2d"
        return invalid(f"invalid duration {quoted(' '.join(words) if is_vague else word)}", hint)
    if hint is None:
        hint = command_like(word)
        if cut := labels.trailing_duration(words):
            order = hints.line(*words[cut:], *words[:cut], *flags)
            hint = (
                f"{hint} To start a timer: {order}"
                if hint
                else f"the duration comes first: {order}"
            )
    hint = hint or f"see `timer --help`, or for a timer, {hints.typed('status', *words)}"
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

"""Values that people type as several words: `timer extend sunday roast 5 min`.

Each rule turns the words into arguments by name, or returns None to leave them a word apiece.
"""

from __future__ import annotations

from timer.cli import labels
from timer.commands.operation import POSITIONAL
from timer.core.durations import leading_words
from timer.core.errors import invalid
from timer.core.value_types import FLAG
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Mapping
    from typing import Any

    from timer.commands.operation import Operation

    Values = Mapping[str, Any] | None


# The argument that takes the time, and the one that takes the label.
_TIMED = {
    "start": ("duration", "label"),
    "at": ("when", "name"),
    "every": ("interval", "name"),
    "cron": ("expression", "name"),
}
_QUOTE_IT = "quote a value that has spaces, and put a label before the flags"
# Besides a duration, each takes the times of these commands.
_TIME_FLAGS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("--in", "--timeout"), ()),
    **dict.fromkeys(("--at", "--from", "--until"), ("at",)),
    "--every": ("every",),
}
# A label may follow these and their values. After any other, a word may be the rest of the value.
_SHORT_VALUES = ("--from", "--until", "--times", "--tz", "--missed", "--max-unacked")


def _timed(command: str, words: list[str], given: Container[str], flags: list[str]) -> Values:
    if command == "at" and _is_limit_message(words):
        is_labelled = len(words) == 2 and " " in words[0]
        return {"when": words[0], "name": words[1]} if is_labelled else {"when": " ".join(words)}
    if command == "cron":
        reading = _after_expression(words, flags)
    elif "label" in given:
        is_all_time = command != "start" or leading_words(words) == len(words)
        return {_TIMED[command][0]: " ".join(words)} if is_all_time else None
    elif command != "start":
        from timer.cli.calendar import splitting

        reading = splitting.split(command, words, flags)
    elif count := leading_words(words):
        reading = labels.TimedLine(command, words[:count], words[count:], flags)
        labels.check_duration(reading)
    elif cut := labels.trailing_duration(words):
        reading = labels.TimedLine(command, words[cut:], words[:cut], flags)
        if not labels.is_amount(reading.time) and len(words) > 2:
            return None  # The number may be part of the label: `start chapter one 2`.
    else:
        return {"duration": " ".join(words)}
    values = (" ".join(reading.time), " ".join(reading.label))
    return {name: value for name, value in zip(_TIMED[command], values, strict=True) if value}


def _is_limit_message(words: list[str]) -> bool:
    from timer.core import clock_phrases

    if clock_phrases.scan(" ".join(words))[0].keys() & {"time", *clock_phrases.KINDS_OF_DAY}:
        return False
    from timer.core import usage_limits

    text = " ".join(words)
    return usage_limits.is_limit(text) or usage_limits.names_a_reset(text)


def _after_expression(words: list[str], flags: list[str]) -> labels.TimedLine:
    if " " not in words[0] and not words[0].startswith("@"):
        hint = "put it in quotes, as in `timer cron '0 9 * * mon-fri' standup`"
        raise invalid("the cron expression must be one word", hint)
    from timer.cli.calendar import splitting

    reading = labels.TimedLine("cron", words[:1], words[1:], flags)
    splitting.check_zone(reading)
    return reading


def _extend(words: list[str], flags: Container[str]) -> Values:
    if "key" in flags or "id" in flags:
        return {"duration": " ".join(words)}
    if leading_words(words) == len(words) and not labels.is_amount(words[:1]):
        return {"duration": " ".join(words)}
    if cut := labels.trailing_duration(words):
        name = words[: cut - (cut > 1 and words[cut - 1] == "by")]
        return {"ident": " ".join(name), "duration": " ".join(words[cut:])}
    if not (count := leading_words(words)):
        return None
    label = {"ident": " ".join(words[count:])} if words[count:] else {}
    return {"duration": " ".join(words[:count]), **label}  # The order of `timer 5m rice`.


def _label(words: list[str], flags: Container[str]) -> Values:
    return None if "key" in flags or "id" in flags else {"ident": " ".join(words)}


def _blockers(words: list[str], flags: Container[str]) -> Values:
    return {"task_id": words[0], "blocked_by": words[1:]} if words[2:] else None


_RULES: dict[str, Callable[[list[str], Container[str]], Values]] = {
    "extend": _extend,
    "task set-deps": _blockers,
    **dict.fromkeys(("status", "cancel", "wait", "pause", "resume", "fire", "runs"), _label),
}


def read(
    operation: Operation, words: list[str], given: Mapping[str, Any], argv: list[str]
) -> Values:
    """`words` are what is left of `argv` without the flags, whose values are `given`."""
    tags = given.get("capability") if operation.name == "task worker" else None
    if tags and _place_of(["--capability", tags[-1], *words[1:]], argv) is not None:
        return {"worker": words[0], "capability": [*tags, *words[1:]]}
    if operation.name in _TIMED:
        return _around_flags(operation, words, given, argv)
    # Anywhere else, spare words after a flag may be the rest of its unquoted value.
    places = sum(arg.form == POSITIONAL for arg in operation.args)
    rule = _RULES.get(operation.name)
    is_clear = len(words) <= places or _place_of(words, argv) is not None
    return rule(words, given) if rule and is_clear else None


def _around_flags(
    operation: Operation, words: list[str], given: Mapping[str, Any], argv: list[str]
) -> Values:
    """The time and the label, side by side or as in `every 2 weeks --from mon bins`."""
    command = operation.name
    if (start := _place_of(words, argv)) is not None:
        return _timed(command, words, given, argv[:start] + argv[start + len(words) :])
    cut = next(index for index, word in enumerate(words) if argv[index] != word)
    label, others = words[cut:], argv[cut:]
    start = _place_of(label, others)
    if cut and start and command != "start":
        valued = {arg.spelling for arg in operation.args if arg.type is not FLAG}
        flag, value = ["", *others][start - 1 : start + 1]
        is_clear = flag not in valued or flag in _SHORT_VALUES or " " in value
        if is_clear or (command == "at" and len(words) == 2):
            return _timed(command, words, given, others[:start] + others[start + len(label) :])
    if command in ("every", "cron"):
        raise invalid(f"unrecognized arguments: {quoted(' '.join(words[cut or 1 :]))}", _QUOTE_IT)
    return None


def with_whole_hosts(argv: list[str]) -> list[str]:
    """Join `--agent codex claude`. A word with a dot or a slash in it is the plan's file."""
    joined: list[str] = []
    for word in argv:
        is_name = not word.startswith("-") and "." not in word and "/" not in word
        if is_name and joined[-2:-1] == ["--agent"]:
            joined[-1] += f",{word}"
        else:
            joined.append(word)
    return joined


def with_whole_times(argv: list[str]) -> list[str]:
    """Join what is one flag's time: `--until 30 minutes`, `--every weekday at 9am`."""
    joined: list[str] = []
    while argv:
        flag, *argv = argv
        count = next((at for at, word in enumerate(argv) if word.startswith("--")), len(argv))
        joined.append(flag)
        if flag in (*_TIME_FLAGS, "--since") and count > 1 and " " not in argv[0]:
            if flag in _TIME_FLAGS:  # `report` has no label, so all the words are for its --since.
                count = _time_words(flag, argv[:count])
            joined.append(" ".join(argv[:count]))
            argv = argv[count:]
    return joined


def _time_words(flag: str, words: list[str]) -> int:
    """How many of the words after a flag are its value. The others must be plainly a label."""
    from timer.cli.calendar import doubts, extent

    counts = {command: extent.leading_words(command, words) for command in _TIME_FLAGS[flag]}
    command, count = max({"start": leading_words(words), **counts}.items(), key=lambda c: c[1])
    line = labels.TimedLine(command, words[:count], words[count:], [])
    if count and line.label and not doubts.is_plain(line):
        problem = f"{quoted(' '.join(line.label))} could belong to {flag} or to the label"
        raise invalid(problem, _QUOTE_IT)
    return count or 1


def _place_of(run: list[str], argv: list[str]) -> int | None:
    return next((at for at in range(len(argv)) if argv[at : at + len(run)] == run), None)

"""The `timer run` line for a command that was given to something that only rings."""

from __future__ import annotations

from timer.cli import parser
from timer.commands.hints import shell_word, typed
from timer.core.errors import invalid
from timer.core.wording import quoted
from timer.system import pipes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from timer.commands.operation import Operation

# For each command: its argument with the time, and the flag of `run` that takes the same.
_TIMES = {
    "start": ("duration", "--in"),
    "at": ("when", "--at"),
    "every": ("interval", "--every"),
    "cron": ("expression", "--cron"),
}
_KEPT = ("key", "tz", "from", "until", "times", "message", "ref", "namespace", "owner")
_PATHS = ("/", "./", "../", "~/")
_SCRIPTS = (".sh", ".py", ".rb", ".pl", ".js")


def parse(
    operation: Operation, argv: list[str], env: Mapping[str, str]
) -> tuple[dict[str, Any], str | None]:
    """The arguments, and a note for a label that looks like a command. It is never run."""
    head = parser.before_dashes(argv)
    trailing = argv[len(head) + 1 :]
    if trailing and _looks_like_command(env, trailing):
        given = parser.parse(operation, head)
        if given.get(_TIMES[operation.name][0]):
            is_labelled = given.get("name") or given.get("label")
            if operation.name == "at" and len(trailing) == 1 and not is_labelled:
                note = _note(f"{quoted(trailing[0])} is a label", "at", given, trailing)
                return {**given, "name": trailing[0]}, note
            problem = f"{operation.name} only rings, and would not run {quoted(trailing[0])}"
            line = _line(operation.name, given, trailing)
            raise invalid(problem, f"to run it, type {line}; a label goes in --label")
    given = parser.parse(operation, argv)
    if not given.get(_TIMES[operation.name][0]):
        return given, None
    label = given.get("name") or ("--label" not in argv and given.get("label")) or ""
    if label.startswith(_PATHS):
        return given, _note(f"{quoted(label)} is a label", operation.name, given, [label])
    piped = pipes.peek(0) if operation.name == "at" else ""
    if piped is None or (piped.strip() and _looks_like_command(env, [piped])):
        command = ["sh", "-c", piped.strip()] if piped else ["COMMAND"]
        return given, _note("standard input is not read", "at", given, command)
    return given, None


def _note(fact: str, operation: str, given: Mapping[str, Any], command: Sequence[str]) -> str:
    """The timer is started anyway and takes the label and key, so the line leaves them out."""
    nameless = {**given, **dict.fromkeys(("key", "label", "name"))}
    return f"{fact}, and nothing will run; to run it, type {_line(operation, nameless, command)}"


def _looks_like_command(env: Mapping[str, str], words: Sequence[str]) -> bool:
    from timer.system import programs

    program = "".join(words[0].split()[:1])
    if words[1:] or program.startswith(_PATHS) or program.endswith(_SCRIPTS):
        return True
    return program in ("cd", "export") or "=" in program or bool(programs.which(env, program))


def _line(operation: str, given: Mapping[str, Any], command: Sequence[str]) -> str:
    """`given` are the arguments that the other command got."""
    argument, flag = _TIMES[operation]
    label = given.get("label") or given.get("name")
    words = ["run", *([label] if label else []), flag, given[argument]]
    for name in _KEPT:
        words += [f"--{name}", given[name]] if given.get(name) else []
    is_one_line = len(command) == 1 and shell_word(command[0]) != command[0]
    return typed(*words, "--", *(["sh", "-c", *command] if is_one_line else command))

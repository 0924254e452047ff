"""Help and the version, written from the declarations."""

from __future__ import annotations

import textwrap

from timer import __version__, commands
from timer.cli import output
from timer.commands.declare import POSITIONAL, TRAILING, Arg, Operation
from timer.commands.schema import AGENT_RECIPE
from timer.core.errors import did_you_mean, invalid, quoted
from timer.core.kinds import FLAG

_WIDTH = 80


def respond(argv: list[str]) -> int:
    if argv[0] in ("--version", "-V"):
        output.lines([f"timer {__version__}"])
        return 0
    words = [word for word in argv[argv[0] == "help" :] if not word.startswith("-")]
    if words and words[0] not in commands.FAMILIES and argv[0] == "help":
        hint = did_you_mean(words[0], list(commands.FAMILIES))
        raise invalid(f"there is no command {quoted(words[0])}", hint)
    family = commands.family(words[0]) if words else []
    named = [found for found in family if words[: found.name.count(" ") + 1] == found.name.split()]
    output.lines(command_help(named[0]) if named else _listing(family) if family else overview())
    return 0


def overview() -> list[str]:
    return [
        "timer: durable timers, schedules and wake-ups for you and your agents",
        "",
        "  timer 10m rice      start a timer",
        "  timer               list what is running",
        "",
        "Agent recipe (drain is for scripts only):",
        *(f"  {line}" for line in AGENT_RECIPE),
        "",
        *textwrap.wrap("Commands: " + ", ".join(commands.FAMILIES), _WIDTH, subsequent_indent="  "),
        "",
        "`timer help COMMAND` explains one. Every command takes --json.",
    ]


def _listing(family: list[Operation]) -> list[str]:
    return _columns([(f"timer {found.name}", found.summary) for found in family])


def usage(operation: Operation) -> str:
    words = ["timer", operation.name]
    for arg in sorted(operation.args, key=lambda arg: arg.form != POSITIONAL):
        if arg.form == POSITIONAL or (arg.required and arg.form != TRAILING):
            words.append(spelt(arg) if arg.required else f"[{spelt(arg)}]")
    words.append("[options]")
    return " ".join(
        words + [f"-- {arg.spelling}..." for arg in operation.args if arg.form == TRAILING]
    )


def spelt(arg: Arg) -> str:
    """An argument with a placeholder for its value."""
    if arg.kind is FLAG or arg.form in (POSITIONAL, TRAILING):
        return arg.spelling
    return f"{arg.spelling} {arg.kind.name}"


def explained(arg: Arg) -> str:
    choices = arg.kind.schema.get("enum")
    text = f"{arg.help} One of: {', '.join(choices)}." if choices else arg.help
    return f"{text} Default: {arg.default}." if arg.default else text


def command_help(operation: Operation) -> list[str]:
    rows = [(spelt(arg), explained(arg)) for arg in operation.args if not arg.hidden]
    return [
        *textwrap.wrap(operation.summary, _WIDTH),
        "",
        f"Example: {operation.example}",
        f"Usage:   {usage(operation)}",
        "",
        *_columns([*rows, ("--json", "Print one line of JSON.")]),
    ]


def _columns(rows: list[tuple[str, str]]) -> list[str]:
    width = max(len(left) for left, _ in rows) + 4
    return [
        line
        for left, right in rows
        for line in textwrap.wrap(
            right, _WIDTH, initial_indent=f"  {left}".ljust(width), subsequent_indent=" " * width
        )
    ]

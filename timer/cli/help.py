"""Help and the version, written from the declarations."""

from __future__ import annotations

import textwrap
from itertools import zip_longest

from timer import __version__, commands
from timer.cli import flags, output, short_forms
from timer.commands.operation import POSITIONAL, TRAILING, Arg, Operation
from timer.commands.schema import AGENT_RECIPE
from timer.core.durations import leading_words
from timer.core.errors import invalid
from timer.core.value_types import FLAG
from timer.core.wording import quoted

_WIDTH = 80
_FIRST_STEPS = [
    ("timer 10m rice", "start a timer; --wait counts down here"),
    ("timer at tomorrow 9am call mum", "ring at a clock time"),
    ("timer every weekday 9am standup", "ring again and again"),
    ("timer run --at 2am -- make test", "run a command, and hear how it went"),
    ("timer", "what is running, and what has expired"),
    ("timer setup --notify", "ring on the desktop from now on"),
]
# Shown in two columns. Every other command is only named.
_EVERYDAY = {
    "list": "what is live (ls)",
    "status": "one timer or schedule",
    "watch": "a live view of them all",
    "wait": "stay until one rings",
    "report": "what happened meanwhile",
    "runs": "how past runs went",
    "doctor": "find what is wrong",
    "connect": "let an agent set timers",
    "cancel": "end one (rm, stop)",
    "extend": "add time (snooze)",
    "pause": "hold one; resume goes on",
    "logs": "what a command printed",
    "when": "ring when something happens",
    "cron": "repeat by a cron expression",
    "stopwatch": "count up, with laps",
    "import": "take over your crontab",
}
# Examples in the forms that only the command line has.
_SHORT_EXAMPLES = {
    "start": ["timer 10m rice", "timer 1h 30m roast --wait"],
    "at": ["timer at 17:30 leave", "timer remind me tomorrow at 9am to call mum"],
    "every": [
        "timer every weekday at 9am standup",
        "timer every 45m stretch --until 17:00",
        "timer every 2 weeks --from 'mon 7am' bins",
    ],
    "cron": ["timer cron '30 17 * * 5L' timesheet"],
    "extend": ["timer snooze"],
    "list": ["timer list --format '{label} {remaining}'"],
    "status": ["timer rice"],
    "wait": ["timer wait rice"],
    "watch": ["timer watch"],
    **{f"stopwatch {word}": [f"timer {word}"] for word in short_forms.STOPWATCH_SHORTCUTS},
}


def respond(argv: list[str]) -> int:
    if argv[0] in ("--version", "-V"):
        output.lines([f"timer {__version__}"])
        return 0
    words = [word for word in argv[argv[0] == "help" :] if not word.startswith("-")]
    if words and words[0] in short_forms.STOPWATCH_SHORTCUTS:
        words.insert(0, "stopwatch")
    elif words and words[0] in (*short_forms.ALIASES, "remind"):
        words = [short_forms.ALIASES.get(words[0], "at")]
    elif words and leading_words(words):
        words = ["start"]
    if words and words[0] in commands.FAMILIES:
        output.lines(_about(words))
    elif words and argv[0] == "help" and words[0] != "help":
        raise invalid(f"there is no command {quoted(words[0])}", short_forms.command_like(words[0]))
    else:
        output.lines(overview())
    return 0


def overview() -> list[str]:
    cells = [f"{word:<11}{about}" for word, about in _EVERYDAY.items()]
    half = (len(cells) + 1) // 2
    pairs = zip_longest(cells[:half], cells[half:], fillvalue="")
    shown = {*_EVERYDAY, *(line.split()[1] for line, _ in _FIRST_STEPS if " " in line)}
    others = " ".join(word for word in commands.FAMILIES if word not in shown)
    return [
        "timer: durable timers, schedules and wake-ups for you and your agents",
        *_columns(_FIRST_STEPS),
        "",
        "Commands:",
        *(f"  {left:<37}{right}".rstrip() for left, right in pairs),
        *_columns([("also:", others)]),
        "Agent recipe (drain is for scripts only; `timer help claim` has the queue):",
        f"  {AGENT_RECIPE[0]}",
        "`timer help COMMAND` explains one. Every command takes --json.",
    ]


def _about(words: list[str]) -> list[str]:
    """Help for the command that the words name, or else for those that they begin."""
    family = commands.family(words[0])
    for length in range(len(words), 0, -1):
        named = [found for found in family if found.name.split()[:length] == words[:length]]
        for found in named:
            if found.name == " ".join(words[:length]):
                return command_help(found)
        if named:
            return [
                *_examples([named[0].example]),
                "",
                *_columns([(f"timer {found.name}", found.summary) for found in named]),
                "",
                f"`timer help {named[0].name}` explains one.",
            ]
    return overview()


def _examples(lines: list[str]) -> list[str]:
    return ["Examples:" if len(lines) > 1 else "Example:", *(f"  {line}" for line in lines)]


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
    if arg.type is FLAG or arg.form in (POSITIONAL, TRAILING):
        return arg.spelling
    return f"{arg.spelling} {arg.type.name}"


def explained(arg: Arg) -> str:
    choices = arg.type.schema.get("enum")
    text = f"{arg.help} One of: {', '.join(choices)}." if choices else arg.help
    text += " - reads stdin." if arg.stdin else ""
    return f"{text} Default: {arg.default}." if arg.default else text


def command_help(operation: Operation) -> list[str]:
    args = [*operation.args, *flags.own_flags(operation)]
    args.sort(key=lambda arg: arg.form != POSITIONAL)
    rows = [(spelt(arg), explained(arg)) for arg in args if not arg.hidden]
    recipe = ["", "Agent recipe:", *(f"  {line}" for line in AGENT_RECIPE)]
    return [
        *textwrap.wrap(operation.summary, _WIDTH),
        "",
        *_examples([*_SHORT_EXAMPLES.get(operation.name, ()), operation.example]),
        *(recipe if operation.name == "claim" else ()),
        "",
        f"Usage: {usage(operation)}",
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

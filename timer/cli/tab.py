"""What may come next on a command line. The scripts of `timer completion` ask here at each Tab.

    timer __complete bash LINE WORD      prints replacements for WORD, quoted for bash
    timer __complete zsh|fish WORDS...   prints candidates for the last word, with descriptions

It reads the store and never writes it. The exit status FILES asks the shell to offer file names.
"""

from __future__ import annotations

import re
import shlex
from typing import TYPE_CHECKING

from timer import commands
from timer.cli import flags, output, short_forms
from timer.commands import lookup
from timer.commands.completion import FILES
from timer.commands.operation import OPTION, POSITIONAL, REPEATED, Arg, Operation
from timer.core import value_types
from timer.core.errors import TimerError
from timer.core.names import key_of
from timer.core.record_kinds import (
    EVERY_KIND,
    SCHEDULED,
    STOPWATCHES,
    TIMERS,
    is_stopwatch,
    kind_of,
)

if TYPE_CHECKING:
    from collections.abc import Sequence

    from timer.commands.context import Context
    from timer.core.record_kinds import RecordKind
    from timer.core.records import Record

    Kinds = Sequence[RecordKind[Record]]
    Candidates = dict[str, str]  # Each with its description.

# What IDENT may name, where that is not a timer or a schedule.
_NAMED: dict[str, Kinds] = {
    **dict.fromkeys(("wait", "extend", "rename"), TIMERS),
    **dict.fromkeys(("pause", "resume"), EVERY_KIND),
    "stopwatch": STOPWATCHES,
}


def respond(ctx: Context, argv: list[str]) -> int:
    shell, *words = argv or [""]
    quote = replaced = ""
    if shell == "bash" and len(words) == 2:
        replaced = words[1]
        words, quote = _split(words[0])
        words = words[1:]
    *before, current = words or [""]
    try:
        found = candidates(ctx, before, current)
    except TimerError:  # Half a command line is often wrong, and a message would garble it.
        return 0
    if found is None:
        return FILES
    found = {value: about for value, about in found.items() if value.isprintable()}
    if shell == "bash":
        output.lines(_for_bash(found, current, replaced, quote))
    elif shell == "zsh":
        escaped = (re.sub(r"([\\:])", r"\\\1", value) for value in found)
        output.lines([f"{v}:{about}" for v, about in zip(escaped, found.values(), strict=True)])
    else:
        output.write("".join(f"{v}\t{output.escape(about)}\n" for v, about in found.items()))
    return 0


def _split(line: str) -> tuple[list[str], str]:
    """The words of an unfinished line, the last perhaps empty, and the quote that is open."""
    for quote in ("", "'", '"'):
        try:
            words = shlex.split(f"{line}x{quote}")
        except ValueError:
            continue
        return [*words[:-1], words[-1][:-1]], quote
    return [], ""


def _for_bash(found: Candidates, current: str, replaced: str, quote: str) -> list[str]:
    # Bash replaces only what follows the last `=`, `:` or open quote, and quotes nothing itself.
    start = len(current) - len("".join(_split(quote + replaced)[0]))
    ends = [value[start:] for value in found if value.startswith(current)]
    if quote == "'":
        return [end.replace("'", "'\\''") for end in ends]
    special = r'([\\"$`])' if quote else r"([^\w@%+=:,./\-\x80-\U0010ffff])"
    return [re.sub(special, r"\\\1", end) for end in ends]


def candidates(ctx: Context, before: list[str], current: str) -> Candidates | None:
    """None stands for file names."""
    if "--" in before:
        return None
    if not before and current.startswith("-"):
        return {"--help": "Show the commands.", "--version": "Show the version."}
    if before[:1] == ["help"]:
        return _next_words(before[1:], current)
    if not before:
        return {**_names(ctx, [], SCHEDULED, "label"), **_next_words([], current)}
    actions = {} if current.startswith("-") else _next_words(before, current)
    if actions and before != ["stopwatch"]:
        return actions
    operation, words = short_forms.resolve([*before, "--json"])
    found = _arguments(ctx, operation, words[:-1], current)
    return found if found is None else found | actions


def _next_words(before: list[str], current: str) -> Candidates:
    """The words that carry on the name of a command."""
    if before:
        names = [(found.name.split(), found) for found in commands.family(before[0])]
        longer = [(name[len(before) :], op) for name, op in names if name[: len(before)] == before]
        return {rest[0]: op.summary if len(rest) == 1 else "" for rest, op in longer if rest}
    words = {"help": "Explain a command."}
    for word in (*commands.FAMILIES, *short_forms.STOPWATCH_SHORTCUTS):
        if word.startswith(current):  # Describing the others would import their families.
            name = word if word in commands.FAMILIES else f"stopwatch {word}"
            family = {found.name: found.summary for found in commands.family(name.split()[0])}
            words[word] = family.get(name) or ", ".join(_next_words([word], ""))
    return words


def _arguments(
    ctx: Context, operation: Operation, words: list[str], current: str
) -> Candidates | None:
    args = [*operation.args, *flags.own_flags(operation)]
    options = {arg.spelling: arg for arg in args if arg.form in (OPTION, REPEATED)}
    valued = {flag: arg for flag, arg in options.items() if arg.type is not value_types.FLAG}
    if words and words[-1] in valued:
        return _values(ctx, operation, valued[words[-1]], words)
    flag, equals, _ = current.partition("=")
    if equals and flag in valued:
        values = _values(ctx, operation, valued[flag], words)
        return values and {f"{flag}={value}": about for value, about in values.items()}
    if current.startswith("-"):
        shown = {flag: arg.help for flag, arg in options.items() if not arg.hidden}
        return {**shown, "--json": "Print one line of JSON.", "--help": "Explain this command."}
    placed = sum(
        not word.startswith("-") and previous not in valued
        for previous, word in zip(["", *words], words, strict=False)
    )
    waiting = [arg for arg in args if arg.form == POSITIONAL][placed:]
    return _values(ctx, operation, waiting[0], words) if waiting else {}


def _values(ctx: Context, operation: Operation, arg: Arg, words: list[str]) -> Candidates | None:
    family = operation.name.partition(" ")[0]
    if arg.type.name == value_types.PATH.name:
        return None
    if choices := arg.type.schema.get("enum"):
        return dict.fromkeys(choices, "")
    if arg.type.name == "HOST":
        from timer_supervisor.contract import HOSTS

        return dict.fromkeys([*HOSTS, *ctx.store.config.last_good()["hosts"]], "")
    if family == "config" and arg.name == "key":
        from timer.store.settings import TABLE

        return {key: about for key, (_, _, about) in TABLE.items()}
    if arg.name == "consumer" or operation.name == "forget":
        with ctx.peek() as tx:
            return dict.fromkeys(tx.registry["consumers"], "")
    field = {"ident": "label", "key": "key", "id": "id"}.get(arg.name)
    if field and any(other.name == "ident" for other in operation.args):
        return _names(ctx, words, _NAMED.get(family, SCHEDULED), field)
    return {}


def _names(ctx: Context, words: list[str], among: Kinds, field: str) -> Candidates:
    """The labels, keys or ids of what is live, in the namespace that the line names."""
    namespace = ctx.namespace()
    for previous, word in zip(["", *words], words, strict=False):
        if previous == "--namespace" or word.startswith("--namespace="):
            namespace = word.removeprefix("--namespace=")
    with ctx.peek() as tx:
        found = [*lookup.live(tx, among, namespace), *lookup.live(tx, among, None)]
    return {
        name: f"{record['status']} {kind_of(record).name}"
        for record in found
        if (name := _name(record, field))
    }


def _name(record: Record, field: str) -> str | None:
    if field == "key":
        return None if is_stopwatch(record) else key_of(record)
    return record["id"] if field == "id" else record["label"]

"""Output for people. A module here is named after the family of commands that it renders.

Its `RENDERERS` map each operation to a function from its result and arguments to lines, which
are escaped before they are printed. An operation that needs more, such as an exit status or a
live view, is listed in `RUNNERS` instead, with a function that runs it and returns the status.
One that is in neither has its reply printed field by field. `ON_TERMINAL` has the renderers that
replace those of `RENDERERS` where a person is reading, and which also get the clock.
"""

from __future__ import annotations

import sys

from timer import commands
from timer.cli import output, short_forms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

    from timer.commands.context import Context
    from timer.commands.operation import Args, Operation
    from timer.core.records import Json
    from timer.store.clock import Clock

    TerminalRenderer = Callable[[Any, Args, Clock], list[str]]
    Renderer = Callable[[Any, Args], list[str]]
    Runner = Callable[[Operation, Context, Args], int]


def run(operation: Operation, ctx: Context, args: Args) -> int:
    name = f"{__name__}.{commands.FAMILIES[operation.name.partition(' ')[0]]}"
    module = _renderers(name)
    if runner := getattr(module, "RUNNERS", {}).get(operation.name):
        return int(runner(operation, ctx, args))
    result = operation.handler(ctx, args)
    is_for_a_person = output.is_decorated(ctx.env)
    if is_for_a_person and isinstance(result, dict):
        seconds = result.get("remaining_seconds") or result.get("interval_seconds") or 0
        if seconds >= 86400:  # A pipe gets hours, however many.
            result["display_unit"] = "d"
    if is_for_a_person and (worded := getattr(module, "ON_TERMINAL", {}).get(operation.name)):
        output.lines(worded(result, args, ctx.store.clock))
    else:
        output.lines(getattr(module, "RENDERERS", {}).get(operation.name, _fields)(result, args))
    if isinstance(result, dict):
        remark_on(operation, ctx, result)
    return 0


def _renderers(name: str) -> ModuleType | None:
    try:
        __import__(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
    return sys.modules.get(name)


def _fields(result: Json | list[Json] | None, args: Args) -> list[str]:
    replies = [result] if isinstance(result, dict) else result or []
    unsaid = ("ok", "schema", "warning", "hint")
    return [f"{k}: {value}" for reply in replies for k, value in reply.items() if k not in unsaid]


def remark_on(
    operation: Operation, ctx: Context, result: Json, *, is_awaited: bool = False
) -> None:
    """What else a person should know about a result, on stderr."""
    for field in ("warning", "hint"):
        if field in result:
            output.remark(f"timer: {result[field]}")
    if result.get("kind") not in ("timer", "series", "stopwatch"):
        return
    is_newly_named = result.get("event") == "started" or operation.name == "rename"
    meaning = short_forms.meaning(result["label"], result["kind"]) if is_newly_named else None
    is_on_terminal = sys.stdout.isatty() or sys.stderr.isatty()
    may_be_lost = "daemon_running" in result and is_on_terminal
    if meaning or may_be_lost:
        from timer.cli import advice

        if meaning:
            advice.note_shadowed(ctx, result, meaning)
        if may_be_lost:
            advice.warn_if_undelivered(ctx, result, is_awaited=is_awaited)

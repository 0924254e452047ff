"""Output of `stopwatch`."""

from __future__ import annotations

from timer.cli import output
from timer.cli.render import items
from timer.core.durations import show

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.cli.render import Renderer, Runner
    from timer.commands.context import Context
    from timer.commands.operation import Args, Operation
    from timer.core.records import Json

_HINT = "No active stopwatches. Start one: timer stopwatch start prep"


def _list(found: list[Json], args: Args) -> list[str]:
    return items.listing(found) or [_HINT if args.hint_if_empty else "No stopwatches."]


def _line(stopwatch: Json, args: Args) -> list[str]:
    return [items.line(stopwatch)]


def _lap(operation: Operation, ctx: Context, args: Args) -> int:
    stopwatch = operation.handler(ctx, args)
    assert isinstance(stopwatch, dict)
    lines = [items.line(stopwatch)]
    if output.is_decorated(ctx.env):
        lap = stopwatch["laps"][-1]
        lines.append(f"  lap {lap['number']}: {show(lap['elapsed_seconds'])}")
    output.lines(lines)
    return 0


RUNNERS: dict[str, Runner] = {"stopwatch lap": _lap}
RENDERERS: dict[str, Renderer] = {
    f"stopwatch {action}": _list if action == "list" else _line
    for action in ("start", "list", "status", "pause", "resume", "reset", "stop")
}

"""Output of `stopwatch`."""

from __future__ import annotations

from timer.cli.render import items
from timer.core.durations import show

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.cli.render import Renderer, TerminalRenderer
    from timer.commands.operation import Args
    from timer.core.records import Json
    from timer.store.clock import Clock

_HINT = "No active stopwatches. Start one: timer stopwatch start prep"


def _list(found: list[Json], args: Args) -> list[str]:
    return items.listing(found) or [_HINT if args.hint_if_empty else "No stopwatches."]


def _line(stopwatch: Json, args: Args) -> list[str]:
    return [items.line(stopwatch)]


def _lap(stopwatch: Json, args: Args, clock: Clock) -> list[str]:
    lap = stopwatch["laps"][-1]
    return [items.line(stopwatch), f"  lap {lap['number']}: {show(lap['elapsed_seconds'])}"]


ON_TERMINAL: dict[str, TerminalRenderer] = {"stopwatch lap": _lap}
RENDERERS: dict[str, Renderer] = {
    f"stopwatch {action}": _list if action == "list" else _line
    for action in ("start", "list", "status", "lap", "pause", "resume", "reset", "stop")
}

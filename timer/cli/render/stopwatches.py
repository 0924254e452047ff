from __future__ import annotations

from timer.cli.render import items

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.cli.render import Renderer
    from timer.commands.declare import Args
    from timer.core.records import Json

_HINT = "No active stopwatches. Start one: timer stopwatch start prep"


def _list(found: list[Json], args: Args) -> list[str]:
    return items.listing(found) or [_HINT if args.hint_if_empty else "No stopwatches."]


def _line(stopwatch: Json, args: Args) -> list[str]:
    return [items.line(stopwatch)]


RENDERERS: dict[str, Renderer] = {
    f"stopwatch {action}": _list if action == "list" else _line
    for action in ("start", "list", "status", "lap", "pause", "resume", "reset", "stop")
}

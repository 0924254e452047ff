"""Output of the commands that change a timer or a schedule."""

from __future__ import annotations

from timer.cli.render import items

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.cli.render import Renderer
    from timer.commands.operation import Args
    from timer.core.records import Json


def _line(item: Json, args: Args) -> list[str]:
    if item["kind"] == "series" and item["event"] == "fired" and "action" not in item:
        return [f"{item['key']}: fired tick {item['tick_count']}"]
    return [items.line(item, item["key"] if item["kind"] == "series" else None)]


RENDERERS: dict[str, Renderer] = dict.fromkeys(
    ("cancel", "rename", "extend", "pause", "resume", "fire"), _line
)

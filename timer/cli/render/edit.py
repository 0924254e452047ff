"""Output of the commands that change a timer or a schedule."""

from __future__ import annotations

from timer.cli.render import items
from timer.core.wording import counted, some

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.cli.render import Renderer
    from timer.commands.operation import Args
    from timer.core.records import Json


def _withdrawn(item: Json) -> str:
    return f"; withdrew {counted(item['withdrawn'], 'wake-up')}" if item.get("withdrawn") else ""


def _conversation(item: Json) -> str:
    ref, keys = item["ref"], some(item["keys"]) if item["keys"] else "no timer or schedule"
    return {
        "cancelled": f"{ref}: cancelled {keys}{_withdrawn(item)}",
        "paused": f"{ref}: paused; its wake-ups and runs are held until `timer resume --ref {ref}`",
        "resumed": f"{ref}: resumed",
    }[item["event"]]


def _line(item: Json, args: Args) -> list[str]:
    if item["kind"] == "conversation":
        return [_conversation(item)]
    if item["kind"] == "host":
        return [f"{item['host']}: {'no longer held' if item['was_held'] else 'was not held'}"]
    if item["kind"] == "series" and item["event"] == "fired" and "action" not in item:
        return [f"{item['key']}: fired tick {item['tick_count']}"]
    is_known_by_key = item["kind"] == "series" and "action" not in item
    return [items.line(item, item["key"] if is_known_by_key else None) + _withdrawn(item)]


RENDERERS: dict[str, Renderer] = dict.fromkeys(
    ("cancel", "rename", "extend", "pause", "resume", "fire"), _line
)

"""Output of `repair`."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from timer.cli.render import Renderer
    from timer.commands.operation import Args
    from timer.core.records import Json


def _item(item: Json) -> str:
    namespace = item.get("namespace", "default")
    return f"{item['kind']} {item['name']}" + ("" if namespace == "default" else f" in {namespace}")


def _repair(result: Json, args: Args) -> list[str]:
    lines = [] if result["files"] else ["Nothing to repair."]
    for file in result["files"]:
        lines.append(f"{file['path']}: {file['problem']}")
        if file["set_aside"] and not args.dry_run:
            lines.append(f"  set aside as {file['set_aside']}")
        for item in file["recovered"]:
            note = f": {item['note']}" if "note" in item else ""
            lines.append(f"  recovered {_item(item)} from the {item['source']}{note}")
        lines += [f"  lost {_item(item)}: {item['reason']}" for item in file["lost"]]
        lines += [f"  note: {note}" for note in file["notes"]]
    lines += [f"note: {note}" for note in result["notes"]]
    return [*lines, "Nothing was changed."] if result["event"] == "preview" else lines


RENDERERS: dict[str, Renderer] = {"repair": _repair}

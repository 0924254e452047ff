"""Output of `trust`."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from timer.cli.render import Renderer
    from timer.commands.operation import Args
    from timer.core.records import Json


def _command(item: Json, state: str) -> list[str]:
    """All that an approval covers."""
    program = [item["agent"]] if "agent" in item else []
    more = {
        "with:": ", ".join(item.get("variables", ())),
        "told:" if program else "fed:": item.get("stdin"),
    }
    return [
        f"{item['key']} ({item['kind']} in {item['namespace']}): {state}",
        f"  runs: {shlex.join([*program, *item['argv']])}",
        f"  in:   {item['cwd']}",
        f"  PATH: {item['path']}",
        *(f"  {title:5} {text}" for title, text in more.items() if text),
    ]


def _trust(result: Json, args: Args) -> list[str]:
    if result.get("kind") == "conversation":
        return [f"{result['ref']} may now be woken, with none of the limits that it ran under."]
    if result["event"] == "trusted":
        approved = filter(None, (result, result.get("gate")))
        return [line for item in approved for line in _command(item, "approved")]
    lines = [line for item in result["commands"] for line in _command(item, "waiting")]
    return [*lines, "Approve one with: timer trust KEY"] if lines else ["No command is waiting."]


RENDERERS: dict[str, Renderer] = {"trust": _trust}

"""Output of `connect`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer_supervisor.contract import HOSTS

if TYPE_CHECKING:
    from timer.cli.render import Renderer
    from timer.commands.operation import Args
    from timer.core.records import Json

_PARTS = {
    "mcp_server": "MCP server",
    "skill": "skill",
    "wake_hook": "wake hook",
    "tool_permission": "use of Timer's tools without asking",
    "budget": "budget",
    "allowed_command": "allowed command",
}
_DONE = {"add": "added", "update": "updated", "remove": "removed", "keep": "kept"}


def _headline(result: Json, args: Args) -> str:
    host = HOSTS[result["host"]].title
    if not result["changed"]:
        return f"Nothing to remove from {host}." if args.remove else f"{host} is already connected."
    if args.dry_run:
        return f"Dry run for {host}: nothing was changed."
    return f"Disconnected {host}." if args.remove else f"Connected {host}."


def _connect(result: Json, args: Args) -> list[str]:
    lines = [_headline(result, args)]
    for change in result["changes"]:
        action = change["action"]
        if action == "none" and args.remove:
            continue
        verb = f"would {action}" if args.dry_run else _DONE.get(action)
        verb = "unchanged" if action == "none" else verb
        lines.append(f"  {verb:<12}  {_PARTS[change['part']]}: {change['detail']}")
    return [*lines, "", "What remains:", *(f"  - {step}" for step in result["remaining"])]


RENDERERS: dict[str, Renderer] = {"connect": _connect}

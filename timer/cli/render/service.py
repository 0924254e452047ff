"""Output of `setup` and `service`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.cli.render.consumers import consumer_details

if TYPE_CHECKING:
    from timer.cli.render import Renderer
    from timer.commands.operation import Args
    from timer.core.records import Json


def _setup(result: Json, args: Args) -> list[str]:
    lines = [f"{result['event']} {result['platform']} service at {result['path']}"]
    if args.dry_run:
        hosts = ", ".join(result.get("hosts", ()))
        lines.append("Dry run: nothing was changed." + f" It would wake {hosts}." * bool(hosts))
    return lines


def _status(result: Json, args: Args) -> list[str]:
    health = result["consumer"]
    lines = [
        f"{result['event'].upper()} {result['platform']}: running={str(result['running']).lower()}"
        f" lag={health['lag_bytes']} fails={health['consecutive_failures']}"
    ]
    if health["stall_reasons"]:
        lines.append(f"  reasons: {', '.join(health['stall_reasons'])}")
        if len(result["consumers"]) > 1:
            lines.append(f"  consumer: {health['consumer']}")
    return lines + consumer_details(health)


RENDERERS: dict[str, Renderer] = {
    "setup": _setup,
    "service status": _status,
    "service uninstall": lambda result, args: [f"{result['event']}: {result['path']}"],
}

"""Output of `heartbeat`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.cli.columns import aligned

if TYPE_CHECKING:
    from timer.cli.render import Renderer
    from timer.commands.operation import Args
    from timer.core.records import Json


def _table(sources: list[Json]) -> list[str]:
    rows = [["SOURCE", "STATUS", "DETAIL"]]
    for source in sources:
        failures = source["consecutive_failures"]
        streak = f" ({failures} in a row)" if failures > 1 else ""
        rows.append([source["name"], source["status"] + streak, source["detail"]])
    return aligned(rows)


def _run(result: Json, args: Args) -> list[str]:
    if not result["sources"]:
        return ["Nothing to check: heartbeat.sources and heartbeat.checks are empty."]
    alerts = [event for event in result["events"] if event["event"] == "alert"]
    return _table(result["sources"]) + [f"Raised a {alert['severity']} alert." for alert in alerts]


def _status(result: Json, args: Args) -> list[str]:
    lines = ["No results yet; `timer heartbeat run` checks now."]
    if sources := result["sources"]:
        lines = [*_table(sources), f"Last checked at {max(s['checked_at'] for s in sources)}."]
    if "next_at" in result:
        lines.append(f"Next cycle at {result['next_at']}.")
    if not result["enabled"]:
        lines.append("The heartbeat is off; `timer config set heartbeat.enabled true` starts it.")
    return lines


RENDERERS: dict[str, Renderer] = {"heartbeat run": _run, "heartbeat status": _status}

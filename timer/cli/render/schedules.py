"""Output of `at`, `every` and `cron`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.cli.render import items
from timer.cli.rows import span
from timer.core.durations import show

if TYPE_CHECKING:
    from timer.cli.render import Renderer
    from timer.commands.operation import Args
    from timer.core.records import Json


def _at(timer: Json, args: Args) -> list[str]:
    if timer["event"] == "preview":
        return [f"{timer['due_at']} (in {span(timer['remaining_seconds'])})"]
    return [f"{items.line(timer)}, until {timer['due_at']}"]


def _schedule(schedule: Json, args: Args) -> list[str]:
    if schedule["event"] == "existing":
        return [f"{schedule['key']}: recurring schedule already active"]
    if "cron" in schedule:
        name = f"{schedule['key']}: " if "key" in schedule else ""
        return [name + schedule["description"], *(f"  {instant}" for instant in schedule["next"])]
    end = f"until {show(args.until)}" if isinstance(args.until, float) else "with no end"
    if args.times:
        end = f"for {args.times} ticks"
    return [f"{schedule['key']}: {items.cadence(schedule)} {end}"]


RENDERERS: dict[str, Renderer] = {"at": _at, "every": _schedule, "cron": _schedule}

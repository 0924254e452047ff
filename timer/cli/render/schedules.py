"""Output of `at`, `every` and `cron`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.cli.moments import said
from timer.cli.render import items
from timer.cli.rows import span
from timer.commands.schedules import in_words
from timer.core.durations import show
from timer.core.wording import counted

if TYPE_CHECKING:
    from timer.cli.render import Renderer, TerminalRenderer
    from timer.commands.operation import Args
    from timer.core.records import Json
    from timer.store.clock import Clock


def _at(timer: Json, args: Args) -> list[str]:
    if timer["event"] == "preview":
        return [f"{timer['due_at']} (in {span(timer['remaining_seconds'])})"]
    return [f"{items.line(timer)}, until {timer['due_at']}"]


def _at_on_terminal(timer: Json, args: Args, clock: Clock) -> list[str]:
    name = f"{timer['label']}: " if "label" in timer else ""
    if timer.get("status", "active") != "active":
        return [items.line(timer)]
    left = span(timer["remaining_seconds"])
    roughly = left.rpartition(" ")[0] if 3600 <= timer["remaining_seconds"] < 86400 else left
    return [f"{name}{said(clock, timer['due_at'])}, in {roughly}"]


def _schedule(schedule: Json, args: Args) -> list[str]:
    if schedule["event"] == "existing":
        return [f"{schedule['key']}: recurring schedule already active"]
    name = f"{schedule['key']}: " if "key" in schedule else ""
    times = [f"  {instant}" for instant in schedule["next"]]
    if "cron" in schedule or not name:
        return [name + schedule["description"], *times]
    end = f"until {schedule['until_at']}" if schedule["until_at"] else "with no end"
    if isinstance(args.until, float):
        end = f"until {show(args.until)}"
    if "times" in schedule:
        end = f"for {schedule['times']} ticks"
    return [f"{name}{items.cadence(schedule)} {end}", *(times if "starts_at" in schedule else ())]


def _schedule_on_terminal(schedule: Json, args: Args, clock: Clock) -> list[str]:
    if schedule["event"] in ("existing", "preview"):  # A preview is for checking exact times.
        return _schedule(schedule, args)
    words = schedule["description"] if "cron" in schedule else in_words(schedule)
    if not words.startswith(schedule["label"]):
        words = f"{schedule['label']}: {words}"
    if schedule["until_at"]:
        words += f", until {said(clock, schedule['until_at'])}"
    if "times" in schedule:
        words += f", {counted(schedule['times'], 'time')}"
    coming = [said(clock, instant) for instant in schedule["next"][:2]]
    return [words, f"  next: {', then '.join(coming)}"] if coming else [words]


RENDERERS: dict[str, Renderer] = {"at": _at, "every": _schedule, "cron": _schedule}
ON_TERMINAL: dict[str, TerminalRenderer] = {
    "at": _at_on_terminal,
    **dict.fromkeys(("every", "cron"), _schedule_on_terminal),
}

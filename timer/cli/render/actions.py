"""Output of `run`, and of `run --wait`."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from timer.cli import moments
from timer.cli.render import items
from timer.commands import hints

if TYPE_CHECKING:
    from timer.cli.render import Renderer, TerminalRenderer
    from timer.commands.operation import Args
    from timer.core.records import Json
    from timer.store.clock import Clock

# As `timeout` and sysexits.h have them.
_STATUS_OF = {"succeeded": 0, "timed_out": 124, "limited": 75, "cancelled": 2}


def exit_status(report: Json) -> int:
    return int(_STATUS_OF.get(report["outcome"], report["exit_status"] or 1))


def details(item: Json, args: Args) -> list[str]:
    """What `status` adds for a record with an action."""
    action, last = item["action"], item.get("last_run", {})
    program = [action["agent"]] if "agent" in action else []
    facts = {
        "runs": shlex.join([*program, *action["argv"]]),
        "prompt": action.get("prompt", "")[:500],
        "in": action["cwd"] if action["cwd"] != "." else "the config file's folder",
        "conversation": last.get("ref"),
        "denied": ", ".join(last.get("denied", ())),
        "output": (last or "current_run" in item) and _logs_line(item, args),
    }
    return [f"  {name}: {text}" for name, text in facts.items() if text]


def _logs_line(item: Json, args: Args) -> str:
    """It needs --namespace if the command that found the item did."""
    return hints.for_record("logs", item, None if args.namespace else item["namespace"])


def _run(item: Json, args: Args) -> list[str]:
    if item["kind"] == "series":
        return [f"{item['label']}: {item['description']}", *(f"  {at}" for at in item["next"][:3])]
    if "current_run" not in item:
        return [f"{items.line(item)}, at {item['due_at']}"]
    return [
        items.line(item)
        + f"; {_logs_line(item, args)} shows its output" * item.get("trusted", True)
    ]


def _run_on_terminal(item: Json, args: Args, clock: Clock) -> list[str]:
    if "current_run" in item or item["event"] == "existing" or item.get("cron") == "@reboot":
        return [moments.in_text(clock, line) for line in _run(item, args)]
    from timer.cli.render import schedules

    return schedules.ON_TERMINAL["at" if item["kind"] == "timer" else "every"](item, args, clock)


RENDERERS: dict[str, Renderer] = {"run": _run}
ON_TERMINAL: dict[str, TerminalRenderer] = {"run": _run_on_terminal}

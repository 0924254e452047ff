"""Output of `start`, `list` and `status`."""

from __future__ import annotations

import sys

from timer.cli import output
from timer.cli.render import items
from timer.commands.timers import selected

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.cli.render import Renderer, Runner, TerminalRenderer
    from timer.commands.context import Context
    from timer.commands.operation import Args, Operation
    from timer.core.records import Json
    from timer.store.clock import Clock

_FAR_OFF_SECONDS = 6 * 3600
_HINT = "No active timers or recurring schedules. Start one: timer 10m rice"


def _list(operation: Operation, ctx: Context, args: Args) -> int:
    is_bare = args.hint_if_empty
    if output.is_decorated(ctx.env):
        from timer.cli import table

        with ctx.read() as tx:
            lines = table.listing(tx, selected(ctx, tx, args), ctx.env)
    else:
        views = operation.handler(ctx, args)
        assert isinstance(views, list)
        lines = list(map(output.escape, items.listing(views)))
    if is_bare and sys.stdout.isatty():
        from timer.cli import overview

        lines = overview.lines(ctx, ctx.namespace(args), lines, _HINT)
    output.decorated(lines or [_HINT if is_bare else "No timers."])
    return 0


def _status(found: Json | list[Json], args: Args) -> list[str]:
    if isinstance(found, list):
        return items.listing(found) or [_HINT]
    lines = [items.line(found)]
    if "action" in found:
        from timer.cli.render import actions

        lines += actions.details(found, args)
    if "turn" in found:
        lines.append(f"  turn: {items.turn_line(found['turn'])}")
    if found.get("trusted") is False:
        lines.append("  its command waits for approval: see `timer trust`")
    if check := found.get("last_check"):
        ending = "no result" if check["exit_status"] is None else f"exit {check['exit_status']}"
        lines.append(f"  last check at {check['at']}: {ending}")
        lines += [f"  | {text}" for text in check["output"].splitlines()[-10:]]
    return lines


def _with_its_end(found: Json | list[Json], args: Args, clock: Clock) -> list[str]:
    """For what ends or ticks too far off to work out in one's head."""
    first, *rest = _status(found, args)
    if isinstance(found, dict) and "current_run" in found:
        from timer.cli import moments

        first = moments.in_text(clock, first)
    if isinstance(found, list) or found["status"] != "active":
        return [first, *rest]
    from_now = found.get("remaining_seconds", 0)
    if "current_run" not in found and from_now >= _FAR_OFF_SECONDS:
        first += f", until {_said(clock, found['due_at'])}"
    elif found["kind"] == "series":
        first = first.replace(f"at {found['next_at']}", _said(clock, found["next_at"]))
    return [first, *rest]


def _said(clock: Clock, iso: str) -> str:
    from timer.cli import moments  # A plain `timer 10m rice` has no use for the calendar.

    return moments.said(clock, iso)


ON_TERMINAL: dict[str, TerminalRenderer] = dict.fromkeys(("start", "status"), _with_its_end)
RENDERERS: dict[str, Renderer] = {
    "start": lambda timer, args: [items.line(timer)],
    "status": _status,
}
RUNNERS: dict[str, Runner] = {"list": _list}

"""Output of `start`, `list` and `status`."""

from __future__ import annotations

import sys

from timer.cli import output
from timer.cli.render import items
from timer.commands.timers import selected

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.cli.render import Renderer, Runner
    from timer.commands.context import Context
    from timer.commands.operation import Args, Operation
    from timer.core.records import Json

_HINT = "No active timers or recurring schedules. Start one: timer 10m rice"


def _list(operation: Operation, ctx: Context, args: Args) -> int:
    is_bare = args.hint_if_empty
    nothing = [_HINT if is_bare else "No timers."]
    if output.is_decorated(ctx.env):
        from timer.cli import table

        with ctx.read() as tx:
            lines = table.listing(tx, selected(ctx, tx, args), ctx.env)
        output.decorated(lines or nothing)
    else:
        views = operation.handler(ctx, args)
        assert isinstance(views, list)
        output.lines(items.listing(views) or nothing)
    if is_bare and sys.stdout.isatty():
        from timer.cli import overview

        output.lines(overview.lines(ctx, ctx.namespace(args)))
    return 0


def _status(found: Json | list[Json], args: Args) -> list[str]:
    if isinstance(found, list):
        return items.listing(found) or [_HINT]
    lines = [items.line(found)]
    if "action" in found:
        from timer.cli.render import actions

        lines += actions.details(found)
    if found.get("trusted") is False:
        lines.append("  its command waits for approval: see `timer trust`")
    if check := found.get("last_check"):
        ending = "no result" if check["exit_status"] is None else f"exit {check['exit_status']}"
        lines.append(f"  last check at {check['at']}: {ending}")
        lines += [f"  | {text}" for text in check["output"].splitlines()[-10:]]
    return lines


RENDERERS: dict[str, Renderer] = {
    "start": lambda timer, args: [items.line(timer)],
    "status": _status,
}
RUNNERS: dict[str, Runner] = {"list": _list}

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from timer.cli import output
from timer.cli.render import items
from timer.commands import lookup
from timer.commands.context import Context
from timer.commands.declare import Args, Operation
from timer.core.errors import invalid

if TYPE_CHECKING:
    from timer.cli.render import Runner
    from timer.core.records import Json

CANCELLED, TIMED_OUT = 2, 124


def _wait(operation: Operation, ctx: Context, args: Args) -> int:
    result = operation.handler(ctx, args)
    assert isinstance(result, dict)
    ended: list[Json] = result.get("timers", [])
    if not ended:
        with ctx.store.peek() as tx:
            found = lookup.by_ident(tx, lookup.TIMERS, result["namespace"], result["id"])
            ended = [lookup.view(tx, found)]
    output.lines(items.listing(ended))
    if result["event"] == "timeout":
        return TIMED_OUT
    return CANCELLED if any(timer["status"] == "cancelled" for timer in ended) else 0


def _watch(operation: Operation, ctx: Context, args: Args) -> int:
    if args.follow:
        raise invalid("--follow needs --json")
    while True:
        with ctx.store.peek() as tx:
            live = lookup.live(tx, lookup.TIMERS, ctx.namespace(args))
            timers = [lookup.view(tx, found) for found in live]
        if sys.stdout.isatty():
            output.write("\x1b[2J\x1b[H")
        output.lines(["Active timers", *(items.listing(timers) or ["No active timers."])])
        if args.once or not timers:
            return 0
        ctx.store.clock.sleep(min(args.interval, 86400))


RUNNERS: dict[str, Runner] = {"wait": _wait, "watch": _watch}

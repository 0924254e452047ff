"""Output of `wait`, `--wait` and `watch`: plain or live, with an exit status."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from timer import commands
from timer.cli import advice, output, render
from timer.cli.render import items
from timer.cli.render.actions import exit_status
from timer.commands import hints, lookup
from timer.commands.context import Context
from timer.commands.operation import Args, Operation
from timer.core.errors import TimerError, invalid
from timer.core.record_kinds import LIVE, SCHEDULED, TIMERS
from timer.engine.blocking import wait_for

if TYPE_CHECKING:
    from timer.cli.render import Runner
    from timer.core.records import Json
    from timer.store.world import StoreWorld

CANCELLED, TIMED_OUT = 2, 124
_UNMET = {
    "timeout": "timed out before its condition was met",
    "untrusted": "timed out, as its command was never approved",
    "error": "ended because its check could not run",
}


def start_and_wait(operation: Operation, ctx: Context, args: Args, *, as_json: bool) -> int:
    """`--wait`. With --json the one line is that of `wait`: the event that ended the timer."""
    if getattr(args, "dry_run", False):
        raise invalid("give --wait or --dry-run, not both")
    timer = operation.handler(ctx, args)
    assert isinstance(timer, dict)
    wait = commands.find("wait")
    wait_args = wait.bind({"id": timer["id"], "namespace": args.namespace, "owner": args.owner})
    if as_json:
        output.json_line(wait.handler(ctx, wait_args))
        return 0
    is_one_run = "action" in timer and timer["kind"] == "timer"
    if not (output.is_decorated(ctx.env) or is_one_run):
        output.lines([items.line(timer)])
    render.remark_on(operation, ctx, timer, is_awaited=True)
    return _follow_run(ctx, timer) if is_one_run else _wait(wait, ctx, wait_args)


def _follow_run(ctx: Context, item: Json) -> int:
    """Stdout has the command's output, or the agent's answer, and nothing else."""
    from timer.cli.render import logs

    which = {"id": item["id"], "namespace": item["namespace"]}
    wait, follow = commands.find("wait"), commands.find("logs")
    try:
        if "agent" not in item["action"]:
            logs.run_and_show(follow, ctx, follow.bind({**which, "follow": True}))
        else:
            _wait_unless_held(ctx, item)
        ending = wait.call(ctx, **which)
    except KeyboardInterrupt:
        _say_what_is_left(ctx, [item])
        raise
    except TimerError as error:
        if error.code != "not_found":  # It was cancelled before it could run.
            raise
        ending = wait.call(ctx, **which)
    if "agent" in item["action"] and "context" in ending:
        logs.show(ending["context"] + "\n")
    [ended] = _as_they_are(ctx, [item])
    status = exit_status(ended["last_run"]) if "last_run" in ended else CANCELLED
    if status:
        output.remark(f"timer: {items.line(ended)}")
    return status


def _wait_unless_held(ctx: Context, item: Json) -> None:
    """A usage limit may last for hours, which is too long to wait in silence."""

    def look(tx: StoreWorld) -> Json | None:
        view = lookup.view(tx, lookup.by_ident(tx, TIMERS, item["namespace"], item["id"]))
        return (
            view
            if view["status"] not in LIVE or "held_for" in view.get("current_run", ())
            else None
        )

    scope = item["namespace"]
    view = wait_for(
        ctx, look, None, namespace=scope, checks=lambda found: found["id"] == item["id"]
    )
    if view and view["status"] in LIVE:
        output.remark(f"timer: {items.line(view)}; Ctrl-C leaves it waiting")


def _wait(operation: Operation, ctx: Context, args: Args) -> int:
    ctx = ctx.staying(args.timeout)
    # A wait of no length says which timers are meant, unless they have ended already.
    result = operation.handler(ctx, Args(**{**vars(args), "timeout": 0}))
    assert isinstance(result, dict)
    if result["event"] == "timeout":
        result = _keep_waiting(operation, ctx, args, result["timers"])
    ended = result.get("timers") or _as_they_are(ctx, [result])
    output.lines(items.listing(ended))
    _show_messages(ctx, [timer for timer in ended if timer["status"] == "expired"])
    if result["event"] == "timeout":
        return TIMED_OUT
    if unmet := _UNMET.get(result.get("reason", "")):
        output.remark(f"timer: {result['label']} {unmet}")
    if any(timer["status"] == "cancelled" for timer in ended):
        return CANCELLED
    if output.is_decorated(ctx.env):
        output.bell()
    return next(filter(None, (exit_status(t["last_run"]) for t in ended if "last_run" in t)), 0)


def _show_messages(ctx: Context, expired: list[Json]) -> None:
    """A pipe has one line for each timer, so there they go to stderr."""
    for text in (text for timer in expired for text in timer.get("message", "").splitlines()):
        output.write(f"  {output.escape(text)}\n", stderr=not output.is_decorated(ctx.env))


def _keep_waiting(operation: Operation, ctx: Context, args: Args, waited: list[Json]) -> Json:
    if not (args.any or args.all):
        args.ident, args.id = None, waited[0]["id"]
    try:
        if output.is_decorated(ctx.env) and waited[0]["kind"] == "timer":
            from timer.cli.live import countdown

            result = countdown.run(operation, ctx, args, waited)
        else:
            result = operation.handler(ctx, args)
    except (KeyboardInterrupt, TimerError) as error:
        if isinstance(error, TimerError) and error.code != "cancelled":
            raise
        _say_what_is_left(ctx, waited)
        raise KeyboardInterrupt from None
    assert isinstance(result, dict)
    return result


def _as_they_are(ctx: Context, known: list[Json]) -> list[Json]:
    with ctx.peek() as tx:
        found = [lookup.by_ident(tx, SCHEDULED, t["namespace"], t["id"]) for t in known]
        return [lookup.view(tx, item) for item in found]


def _say_what_is_left(ctx: Context, waited: list[Json]) -> None:
    left = [timer for timer in _as_they_are(ctx, waited) if timer["status"] in LIVE]
    if len(left) > 1:
        output.remark(f"timer: {len(left)} timers are still running; `timer list` shows them")
    elif left:
        [timer] = left
        state = "running" if timer["status"] == "active" else "paused"
        if timer["kind"] == "timer" and "current_run" not in timer:
            state += f", with {items.time_left(timer)} left"
        cancel = hints.for_record("cancel", timer, ctx.namespace())
        output.remark(f"timer: {timer['label']} is still {state}; {cancel} ends it")
    if left and sys.stderr.isatty():
        advice.warn_if_undelivered(ctx, left[0])


def _watch(operation: Operation, ctx: Context, args: Args) -> int:
    if args.follow:
        raise invalid("--follow needs --json")
    ctx = ctx.staying(0 if args.once else None)
    if output.is_decorated(ctx.env):
        from timer.cli.live import dashboard

        return dashboard.run(ctx, args)
    while True:
        with ctx.peek() as tx:
            live = lookup.live(tx, TIMERS, ctx.namespace(args))
            views = [lookup.view(tx, found) for found in live]
        output.lines(["Active timers", *(items.listing(views) or ["No active timers."])])
        if args.once or not views:
            return 0
        ctx.store.clock.sleep(min(args.interval, 86400))


RUNNERS: dict[str, Runner] = {"wait": _wait, "watch": _watch}

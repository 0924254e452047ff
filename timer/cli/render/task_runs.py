"""Output of `task run` and `task work`."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from timer.cli import advice, output
from timer.cli.render import remark_on, tasks
from timer.commands import hints
from timer.core.audience import is_for_agent
from timer.core.durations import show
from timer.core.wording import counted

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Operation, Reply
    from timer.core.records import Json

_MOST_BLOCKED = 10


def work(operation: Operation, ctx: Context, args: Args) -> int:
    result = operation.handler(ctx, args)
    assert isinstance(result, dict)
    tally = f"{result['completed']} completed, {counted(result['failed'], 'failed attempt')}"
    output.lines([f"{result['worker']}: {tally}", tasks.why_none(result)])
    return 1 if result["reason"] in ("stuck", "no_tasks") else 0


def run(operation: Operation, ctx: Context, args: Args) -> int:
    began = ctx.store.clock.monotonic()
    try:
        result = _watched(operation, ctx, args)
    except KeyboardInterrupt:
        output.remark("Stopped. The same command carries on from here.")
        raise
    assert isinstance(result, dict)
    if result["event"] != "worked":
        output.lines([*_opening(result), *_detached(ctx, result)])
        remark_on(operation, ctx, result)
        if result["event"] == "started":
            advice.warn_if_undelivered(ctx, result, what="its end")
        return 0
    output.lines(_summary(result, args, ctx.store.clock.monotonic() - began))
    return int(result["reason"] != "all_done")


def _watched(operation: Operation, ctx: Context, args: Args) -> Reply:
    def begin(start: Json) -> None:
        for line in _opening(start):
            ctx.say(line)

    ctx.on_start = begin
    if args.detach or args.file == "-" or not output.is_decorated(ctx.env):
        return operation.handler(ctx, args)
    from timer.cli.live.pool import PoolView
    from timer.cli.live.screen import Screen

    with Screen(ctx.env, full=False) as screen:
        view = PoolView(ctx, args.root, screen)
        ctx.say, ctx.while_waiting = view.remark, view.draw
        return operation.handler(ctx, args)


def _opening(start: Json) -> list[str]:
    lines = tasks.what_was_read(start) if "source" in start else []
    if "created" in start:
        known = f"; the pool had {len(start['conflicts'])} already" * bool(start["conflicts"])
        lines.append(f"Planned {counted(len(start['created']), 'task')}{known}.")
    return lines + tasks.warnings(start)


def _detached(ctx: Context, result: Json) -> list[str]:
    if result["event"] == "existing":
        return [f"Workers are at it already, for {result['branch']}: see `timer task status`."]
    cancel = hints.typed("cancel", result["label"], *hints.scope(result["namespace"]))
    who = f"{result['ref']} is woken" if is_for_agent(result) else "You are told"
    ending = f" {who} at the end." if advice.is_delivered(ctx, result) else ""
    return [
        f"Started {counted(result['workers'], 'worker')} for {result['branch']}.{ending}",
        f"`timer task status` shows how far they are, and {cancel} stops them.",
    ]


def _summary(result: Json, args: Args, seconds: float) -> list[str]:
    counts, blocked = result["counts"], result["blocked"]
    total = counted(sum(counts.values()) - counts["cancelled"], "task")
    costs = [show(seconds), counted(result["failed"], "failed attempt")]
    costs += [f"{result['tokens']:,} tokens in all"] if result["tokens"] else []
    lines = [f"{counts['completed']} of {total} completed ({', '.join(costs)})."]
    if result["reason"] != "all_done":
        lines.append(tasks.why_none(result))
    for task in blocked[:_MOST_BLOCKED]:
        lines.append(f"  {task['task_id']}: {tasks.shortened(task['failure_reason'])}")
    if blocked:
        name = shlex.quote(blocked[0]["task_id"])
        which = "--all" if len(blocked) > 1 else name
        lines.append(
            f"See `timer task logs {name}`. After `timer task retry {which}`, run this again."
        )
    if result["merge"] and counts["completed"]:
        lines += [
            f"The work is on the branch {result['branch']}. To merge it:",
            f"  {result['merge']}",
        ]
    return lines

"""From the arguments of `task run` and `task work` to a loop with its jobs."""

from __future__ import annotations

import shlex
from contextlib import nullcontext
from functools import partial
from itertools import cycle, islice
from typing import TYPE_CHECKING

from timer.commands import approval
from timer.commands.tasks import detaching, lead, pool_commands
from timer.commands.tasks.jobs import CommittingJob, Job
from timer.commands.tasks.performers import (
    AgentPerformer,
    CommandPerformer,
    Performer,
    require_installed,
)
from timer.commands.tasks.pool_run import OUR_BRANCHES, PoolRun
from timer.commands.tasks.work_loop import WorkLoop
from timer.core.errors import TimerError, invalid
from timer.core.wording import counted
from timer.system import git, workspace

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args
    from timer.core.pool.pool import Pool
    from timer.core.records import Json

_COMMAND_WORKER = "command"
_USUAL_WORKERS = 3


def _end_rest(pool: Pool, worker: str) -> None:
    """Whoever starts a command's worker again wants it tried now."""
    pool.worker(worker).pop("rest", None)


def work(ctx: Context, args: Args) -> Json:
    loop = WorkLoop(ctx, args.root)
    folder = loop.handle.workspace.folder
    with loop.handle.write() as pool:  # Better to be refused now than once the work is done.
        pool_commands.launch_of(loop.handle, pool, "quality_gate", folder)
        _end_rest(pool, args.worker)
        is_away = pool.record.get("planned_in", folder) != folder
    if 0 < (most := pool.settings["max_workers"]) < args.jobs:
        ctx.say(f"[{args.worker}] only {most} jobs can run at once: that is the pool's max_workers")
    kind = CommittingJob if is_away and workspace.is_linked_worktree(folder) else Job
    performer = CommandPerformer(ctx, args.worker, args.command)
    job = partial(kind, loop, performer, args.timeout, block=args.block, is_alone=args.jobs == 1)
    jobs = [job() for _ in range(args.jobs)]
    return {**loop.run(jobs), "worker": args.worker}


def _performers(ctx: Context, args: Args) -> list[Performer]:
    if ctx.is_confined:
        _require_own_reach(ctx, args)
    if not args.agent:
        if not args.command:
            hint = "for example: timer task run tasks.json --agent codex"
            raise invalid("task run needs --agent, or a command after --", hint)
        argv = approval.argv_of(args.command, ctx.path("."))
        return [CommandPerformer(ctx, _COMMAND_WORKER, argv)]
    if args.command and len(args.agent) > 1:
        raise invalid("flags after -- fit only one --agent", "set agents.HOST.args for each")
    if args.workers and args.workers < len(args.agent):
        raise invalid(f"{len(args.agent)} agents need at least {len(args.agent)} workers")
    return [AgentPerformer(ctx, host, args.command or []) for host in args.agent]


def _require_own_reach(ctx: Context, args: Args) -> None:
    if not args.agent:
        raise invalid("task run needs an agent", "name a host that is in agents.allow")
    for host in args.agent:
        approval.require_may_delegate(ctx, host, args.command, ctx.path("."))
    if args.into and not args.into.startswith(OUR_BRANCHES):
        hint = f"name one such as {OUR_BRANCHES}{args.into}, or none"
        raise TimerError("untrusted", f"a model may move only a branch under {OUR_BRANCHES}", hint)


def _settle_workers(ctx: Context, args: Args, pool: Pool, least: int) -> list[str]:
    """Fill in `workers`, and give them room. A model gets no more than the user has set."""
    most = pool.settings["max_workers"]
    args.workers = args.workers or min(max(most or _USUAL_WORKERS, least), 64)
    if not 0 < most < args.workers:
        return []
    if ctx.is_confined:
        args.workers = max(most, least)
        return [f"only {counted(most, 'task')} can run at once: that is the pool's max_workers"]
    pool.settings["max_workers"] = args.workers
    return [f"the pool's max_workers is now {args.workers}; it was {most}"]


def _plan(ctx: Context, args: Args, loop: WorkLoop, least: int) -> Json:
    """Add the plan, if there is one. Returns fields for the reply."""
    handle, is_given = loop.handle, args.file is not None or args.tasks is not None
    planned = lead.read_plan(ctx, args, handle.workspace) if is_given else None
    with handle.write() as pool:
        fields: Json = {"warnings": []}
        if planned:
            fields = lead.add_plan(ctx, args, pool, planned, is_strict=True)
        elif not pool.tasks:
            hint = "give a plan: timer task run FILE ..."
            raise TimerError(
                "not_found", f"no task has been planned for {pool.record['root']}", hint
            )
        elif args.detach:
            fields["warnings"] = lead.settle_lead(ctx, args, pool)
        if args.detach and (going := detaching.existing(handle, pool)):
            return fields | going
        fields["warnings"] += _settle_workers(ctx, args, pool, least)
        _end_rest(pool, _COMMAND_WORKER)
    return fields


def run(ctx: Context, args: Args) -> Json:
    if args.detached_by:
        detaching.take_over(ctx, args.detached_by)
    elif ctx.is_confined:  # No tool call lasts that long.
        args.detach = True
    ctx.env, args.force = git.unplaced(ctx.env), False
    performers = _performers(ctx, args)
    for performer in performers:
        require_installed(ctx, performer)
    loop = WorkLoop(ctx, args.root)
    loop.handle.tells_ending = not args.detached_by  # Its keeper does, with the summary.
    pool_run = PoolRun(loop, args.into, args.file)
    name = pool_run.branch.name
    with nullcontext() if args.detach else pool_run.as_only_run():
        fields = _plan(ctx, args, loop, len(performers))
        if fields.get("event") == "existing":
            return fields
        fields["warnings"] += pool_run.warnings()
        if pool_run.begin() and args.detach:
            return fields | detaching.detach(loop.handle, args, name)
        ctx.on_start(fields)
        result = pool_run.work(list(islice(cycle(performers), args.workers)), args.timeout)
    merge = shlex.join(["git", "merge", name]) if pool_run.branch.exists() else None
    return result | fields | {"branch": name, "merge": merge}

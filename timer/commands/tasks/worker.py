"""A worker's commands: claiming a task, and all that it does under the lease."""

from __future__ import annotations

from timer.commands.operation import POSITIONAL, Arg, Operation
from timer.commands.tasks.claims import ClaimRequest
from timer.commands.tasks.pool import (
    BLOCK,
    OWNER,
    ROOT,
    TASK,
    PoolHandle,
    about,
    answer,
    require_lead,
)
from timer.core import value_types
from timer.core.errors import TimerError, invalid
from timer.core.pool import attempts, views, watchdog
from timer.core.pool.admission import PASSING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply

WORKER = Arg("worker", value_types.NAME, "Your name.", required=True)
_LEASE = Arg("lease_id", value_types.NAME, "From the claim.", required=True)
_STOP = "Stop working on this task now and change no more files for it. The lead has been told."


@Operation(
    "task claim",
    "Take a task: the one named, or the best that you can do.",
    [
        Arg("task_id", value_types.NAME, "The task; else the best one.", POSITIONAL),
        WORKER,
        Arg("start", value_types.FLAG, "Start it too."),
        Arg("wait", value_types.DELAY, "Wait this long for one."),
        BLOCK,
        ROOT,
    ],
    example="timer task claim --worker w1 --start --wait 5m --json",
    events=("claimed", "empty"),
    errors=(
        "not_found",
        "invalid_state",
        *PASSING,
        "worker_too_weak",
        "worker_lacks_capability",
        "worker_context_too_small",
        "worker_too_expensive",
        "worker_unreliable",
    ),
)
def claim(ctx: Context, args: Args) -> Reply:
    handle = PoolHandle(ctx, args.root)
    return ClaimRequest(handle, args.worker, args.task_id, args.block, start=args.start).make(
        args.wait
    )


@Operation(
    "task start",
    "Begin a task that you have claimed.",
    [TASK, _LEASE, ROOT],
    example="timer task start api --lease-id LEASE_ID",
    events=("started",),
    errors=(*attempts.LOST, "invalid_state"),
)
def start(ctx: Context, args: Args) -> Reply:
    with PoolHandle(ctx, args.root).write() as pool:
        task = attempts.leased(pool, args.task_id, args.lease_id)
        attempts.start(pool, task)
        return about("started", pool, task, **views.lease(pool, task))


@Operation(
    "task heartbeat",
    "Renew your lease on a task.",
    [TASK, _LEASE, ROOT],
    example="timer task heartbeat api --lease-id LEASE_ID",
    events=("renewed",),
    errors=attempts.LOST,
)
def heartbeat(ctx: Context, args: Args) -> Reply:
    with PoolHandle(ctx, args.root).write() as pool:
        task = attempts.leased(pool, args.task_id, args.lease_id)
        attempts.renew(pool, task)
        return about("renewed", pool, task, **views.lease(pool, task))


@Operation(
    "task release",
    "Hand a task back without using up an attempt.",
    [TASK, _LEASE, ROOT],
    example="timer task release api --lease-id LEASE_ID",
    events=("released",),
    errors=attempts.LOST,
)
def release(ctx: Context, args: Args) -> Reply:
    with PoolHandle(ctx, args.root).write() as pool:
        task = attempts.leased(pool, args.task_id, args.lease_id)
        pool.move(task, "release")
        return about("released", pool, task)


@Operation(
    "task complete",
    "Report a task done, or failed. Done must pass the pool's quality gate.",
    [
        TASK,
        _LEASE,
        Arg("failed", value_types.FLAG, "It did not work."),
        Arg("result", value_types.TEXT, "What you did, or why it failed.", stdin=True),
        Arg("tokens", value_types.AMOUNT, "Tokens spent."),
        ROOT,
    ],
    example='timer task complete api --lease-id LEASE_ID --result "Added the routes"',
    events=("completed", "failed", "blocked"),
    errors=(*attempts.LOST, "invalid_state", "result_too_long", "untrusted"),
)
def complete(ctx: Context, args: Args) -> Reply:
    from timer.commands.tasks import completing

    handle = PoolHandle(ctx, args.root)
    result, most = args.result or "", attempts.MAX_RESULT_CHARACTERS
    if len(result) > most:
        raise TimerError(
            "result_too_long",
            f"the result has {len(result)} characters; the limit is {most}",
            "sum it up, and leave the details in a file",
        )
    if args.failed:
        return completing.fail(handle, args.task_id, args.lease_id, result)
    return completing.succeed(handle, args.task_id, args.lease_id, result, args.tokens)


@Operation(
    "task escalate",
    "Give a task up and tell the lead why. Then stop working on it.",
    [
        TASK,
        Arg("lease_id", value_types.NAME, _LEASE.help),
        Arg("reason", value_types.MESSAGE, f'Why, such as "{attempts.TOO_LARGE}".', required=True),
        Arg("force", value_types.FLAG, "As the lead, without the lease."),
        OWNER,
        ROOT,
    ],
    example='timer task escalate api --lease-id LEASE_ID --reason "The schema is missing"',
    events=("escalated",),
    errors=(*attempts.LOST, "invalid_state", "owner_mismatch"),
)
def escalate(ctx: Context, args: Args) -> Reply:
    if not args.reason.strip():
        raise invalid("the reason is blank", "say what the lead needs to know")
    if not args.lease_id and not args.force:
        raise invalid("task escalate needs --lease-id", "the lead may pass --force instead")
    with PoolHandle(ctx, args.root).write() as pool:
        if args.force:
            require_lead(ctx, args, pool, forced=False)
            task = pool.get(args.task_id)
        else:
            task = attempts.leased(pool, args.task_id, args.lease_id)
        attempts.escalate(pool, task, args.reason)
        return about("escalated", pool, task, instruction=_STOP)


@Operation(
    "task reap",
    "Release, flag or fail the tasks of silent workers.",
    [ROOT],
    example="timer task reap",
    events=("reaped",),
)
def reap(ctx: Context, args: Args) -> Reply:
    with PoolHandle(ctx, args.root).write() as pool:
        reaped = watchdog.sweep(pool, asked=True)
        watchdog.tell_if_unattended(pool)
        by_outcome = {
            name: [task["task_id"] for outcome, task in reaped if outcome == name]
            for name in ("released", "stale", "failed", "blocked")
        }
        return answer("reaped", **by_outcome, tasks=[views.brief(pool, t) for _, t in reaped])

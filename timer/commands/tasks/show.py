"""Looking at a pool."""

from __future__ import annotations

from timer.commands.operation import Arg, Operation
from timer.commands.tasks.pool import BLOCK, ROOT, TASK, PoolHandle, about, answer
from timer.core import value_types
from timer.core.pool import views, watchdog
from timer.core.pool.admission import Admission, profile_refusal
from timer.core.pool.stored import CLAIMABLE
from timer.core.wording import quoted
from timer.store.documents import pools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.pool.pool import Pool
    from timer.core.pool.records import Task
    from timer.core.records import Json


@Operation(
    "task ready",
    "List the tasks that can start now. If none, `reason` says whether to wait.",
    [Arg("worker", value_types.NAME, "Only those that this worker could claim."), BLOCK, ROOT],
    example="timer task ready --worker w1",
    events=("ready",),
    errors=("not_found",),
    reads_only=True,
)
def ready(ctx: Context, args: Args) -> Reply:
    handle = PoolHandle(ctx, args.root)
    with handle.read() as pool:
        watchdog.sweep(pool)  # In memory only, to answer as a claim would.
    # Admission may read large files, so here and below it comes once the lock is let go.
    admission = Admission(pool, handle.workspace, args.worker)
    if tasks := [views.brief(pool, task) for task in admission.claimable(args.block)]:
        return answer("ready", tasks=tasks)
    reason, detail = admission.outlook(args.block)
    return answer("ready", tasks=[], reason=reason, detail=detail)


def _readiness(pool: Pool, admission: Admission, task: Task) -> Json:
    """Whether a task can start and, if it is waiting, for what."""
    if task["status"] not in CLAIMABLE:
        return {"ready": False}
    refusal = admission.refusal(task)
    if refusal is None:
        workers = pool.record["workers"] or [pool.worker("a worker with no profile")]
        refusals = [profile_refusal(task, worker) for worker in workers]
        refusal = refusals[0] if all(refusals) else None
    if refusal is None:
        return {"ready": True}
    why = refusal.message.removeprefix(f"task {quoted(task['task_id'])} ")
    return {"ready": False, "waiting": {"code": refusal.code, "message": why}}


@Operation(
    "task status",
    "Show the pool: counts, each task and why it waits, and the workers.",
    [BLOCK, ROOT],
    example="timer task status",
    events=("status",),
    errors=("not_found",),
    reads_only=True,
)
def status(ctx: Context, args: Args) -> Reply:
    handle = PoolHandle(ctx, args.root)
    with handle.read() as pool:
        tasks = pool.in_block(args.block)
        workers = [views.worker(pool, record) for record in pool.record["workers"]]
        is_running = pools.is_attended(pool)
    admission = Admission(pool, handle.workspace)
    rows = [views.brief(pool, task) | _readiness(pool, admission, task) for task in tasks]
    return answer(
        "status",
        pool=pool.record["root"],
        lead=pool.record["lead"],
        ref=pool.record["ref"],
        branch=pool.record.get("branch"),
        is_running=is_running,
        stopped_by=pool.record.get("stopped_by"),
        counts=views.counts(tasks),
        **{flag: sum(row[flag] for row in rows) for flag in ("ready", "stale", "overdue")},
        tasks=rows,
        workers=sorted(workers, key=lambda worker: worker["worker"]),
        settings=views.settings(pool),
    )


@Operation(
    "task show",
    "Show one task and its history.",
    [TASK, ROOT],
    example="timer task show api",
    events=("task",),
    errors=("not_found",),
    reads_only=True,
)
def show(ctx: Context, args: Args) -> Reply:
    handle = PoolHandle(ctx, args.root)
    with handle.read() as pool:
        task = pool.get(args.task_id)
        result = about("task", pool, task, history=views.history(pool, task))
        result["attempts"] = views.attempts(pool, task)
    result["task"] |= _readiness(pool, Admission(pool, handle.workspace), task)
    return result


@Operation(
    "task logs",
    "Show what each attempt at a task, and its gate, has printed.",
    [TASK, Arg("follow", value_types.FLAG, "Go on until the task is done or blocked."), ROOT],
    example="timer task logs api --follow",
    events=("logs", "output"),
    errors=("not_found", "cancelled"),
    reads_only=True,
    batchable=False,
)
def logs_(ctx: Context, args: Args) -> Reply:
    from timer.commands.tasks import logs

    return logs.show(PoolHandle(ctx, args.root), args.task_id, follow=args.follow)


@Operation(
    "task graph",
    "Draw the dependencies, as a tree or for Mermaid.",
    [
        Arg("format", value_types.choice("tree", "mermaid"), "How to draw.", default="tree"),
        BLOCK,
        ROOT,
    ],
    example="timer task graph --format mermaid",
    events=("graph",),
    errors=("not_found",),
    reads_only=True,
)
def graph_(ctx: Context, args: Args) -> Reply:
    from timer.core.pool import graph

    with PoolHandle(ctx, args.root).read() as pool:
        tasks = {task["task_id"]: task for task in pool.in_block(args.block)}
        result = answer("graph", tasks=[views.brief(pool, task) for task in tasks.values()])
    if args.format == "mermaid":
        labels = {name: f"{name} ({task['status']})" for name, task in tasks.items()}
        result["mermaid"] = graph.mermaid(tasks, labels)
    return result

"""The lead's commands: planning the work, and changing the plan."""

from __future__ import annotations

from timer.commands import common
from timer.commands.operation import POSITIONAL, Arg, Operation
from timer.commands.tasks.pool import (
    AS_LEAD,
    OWNER,
    ROOT,
    TASK,
    Site,
    about,
    answer,
    caller,
    require_lead,
)
from timer.core import value_types
from timer.core.errors import invalid
from timer.core.pool import views
from timer.core.wording import some
from timer.store.documents import pools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.pool.pool import Board
    from timer.core.records import Json

_TEXT, _NUMBER = {"type": "string"}, {"type": "number"}
_TEXTS = {"type": "array", "items": _TEXT}
_TASK_SCHEMA: Json = {
    "type": "object",
    "properties": {
        **dict.fromkeys(("task_id", "big_task_id", "title", "description"), _TEXT),
        **dict.fromkeys(("blocked_by", "write_scopes", "required_files"), _TEXTS),
        "required_hashes": {"type": "object"},
        "required_capabilities": _TEXTS,
        "required_worker_tier": {"enum": ["any", "standard", "premium"]},
        "complexity": {"enum": ["low", "medium", "high"]},
        **dict.fromkeys(("priority", "estimated_tokens", "max_cost_tokens"), _NUMBER),
        "max_duration_ms": _NUMBER,
    },
    "required": ["task_id", "big_task_id", "title", "description"],
}
_FILE = Arg(
    "file", value_types.PATH, "A file of tasks as JSON or JSON Lines; - is stdin.", POSITIONAL
)
_PLAN_ERRORS = ("invalid_dependency", "cycle_detected")
_LEAD_ERRORS = ("not_found", "invalid_state", "owner_mismatch")


def _inline(schema: Json, help: str) -> Arg:
    value_type = value_types.ValueType(
        "JSON", {"type": "array", "items": schema}, lambda what, value: value
    )
    return Arg("tasks", value_type, help)


def _given_tasks(ctx: Context, args: Args) -> object:
    from timer.core.pool import plans

    if (args.file is None) == (args.tasks is None):
        raise invalid("give the tasks in one way: as FILE, as - for standard input, or as --tasks")
    if args.file is None:
        return plans.parse("tasks", args.tasks) if isinstance(args.tasks, str) else args.tasks
    if ctx.door == "mcp":
        raise invalid("a plan is not read from a file over MCP", "pass it as tasks")
    name = "standard input" if args.file == "-" else args.file
    return plans.parse(name, ctx.read_file(args.file, plans.MAX_BYTES))


def _settle_lead(ctx: Context, args: Args, board: Board) -> list[str]:
    """The first to plan becomes the lead, and only the lead says whom to wake. Returns warnings."""
    pool, who, ref = board.pool, caller(ctx, args), ctx.ref(args.ref)
    if pool["lead"] is None:
        pool["lead"], pool["namespace"] = who, ctx.namespace(args)
        pool["ref"] = ref or (ctx.ref("auto") if len(ctx.calling_threads()) == 1 else None)
    elif ref and (args.force or who == pool["lead"]):
        pool["ref"] = ref
    elif ref and ref != pool["ref"]:
        return [f"alerts will not go to {ref}: only the lead, {pool['lead']}, can change that"]
    return []


@Operation(
    "task plan",
    "Add tasks to the pool, all or none. The first to plan is its lead.",
    [
        _FILE,
        _inline(_TASK_SCHEMA, "The tasks themselves."),
        Arg("dry_run", value_types.FLAG, "Only check the plan."),
        Arg("ref", value_types.REF, "Whom alerts wake; else the calling agent."),
        Arg("force", value_types.FLAG, "Change the ref even if you are not the lead."),
        common.SCOPE[0],
        OWNER,
        ROOT,
    ],
    example="timer task plan plan.json --ref auto",
    events=("planned",),
    errors=_PLAN_ERRORS,
)
def plan(ctx: Context, args: Args) -> Reply:
    from timer.core.pool import lead, plans

    site = Site(ctx, args.root)
    planned = plans.Plan(_given_tasks(ctx, args), site.workspace)
    with site.read() if args.dry_run else site.write() as board:
        warnings = planned.warnings + _settle_lead(ctx, args, board)
        created, conflicts = lead.plan(board, planned)
        return answer(
            "planned",
            pool=board.pool["root"],
            lead=board.pool["lead"],
            ref=board.pool["ref"],
            dry_run=args.dry_run,
            created=[task["task_id"] for task in created],
            conflicts=conflicts,
            warnings=warnings,
            ready=len(board.ready()),
            tasks=[{"task_id": task["task_id"], "status": task["status"]} for task in created],
        )


def _names(what: str, value: object) -> list[str]:
    """A list, or on a command line names with commas between them."""
    if isinstance(value, str):
        value = [name for name in value.split(",") if name.strip()]
    return [name.strip() for name in value_types.list_of(value_types.NAME).convert(what, value)]


@Operation(
    "task set-deps",
    "Replace a task's blockers. Lead only.",
    [
        TASK,
        Arg(
            "blocked_by",
            value_types.ValueType("IDS", _TEXTS, _names),
            'Task ids, such as a,b; "" for none.',
            POSITIONAL,
            required=True,
        ),
        *AS_LEAD,
    ],
    example="timer task set-deps docs api,schema",
    events=("updated",),
    errors=("not_found", "owner_mismatch", *_PLAN_ERRORS),
)
def set_deps(ctx: Context, args: Args) -> Reply:
    from timer.core.pool import lead

    with Site(ctx, args.root).write() as board:
        require_lead(ctx, args, board, forced=args.force)
        task = board.get(args.task_id)
        lead.set_deps(board, task, args.blocked_by)
        return about("updated", board, task)


def _priority(what: str, value: object) -> float:
    from timer.core.pool import plans

    return plans.number(what, value)


@Operation(
    "task edit",
    "Change a task's priority or time budget. Lead only.",
    [
        TASK,
        Arg("priority", value_types.ValueType("N", _NUMBER, _priority), "Higher goes first."),
        Arg(
            "max_duration", value_types.DELAY, "Overdue after this long, such as 20m; 0 for never."
        ),
        *AS_LEAD,
    ],
    example="timer task edit api --max-duration 45m",
    events=("updated",),
    errors=_LEAD_ERRORS,
)
def edit(ctx: Context, args: Args) -> Reply:
    from timer.core.pool import lead

    if args.priority is None and args.max_duration is None:
        raise invalid("task edit needs --priority or --max-duration")
    budget_ms = None if args.max_duration is None else round(args.max_duration * 1000)
    with Site(ctx, args.root).write() as board:
        require_lead(ctx, args, board, forced=args.force)
        task = board.get(args.task_id)
        lead.edit(board, task, args.priority, budget_ms)
        return about("updated", board, task)


@Operation(
    "task retry",
    "Give a blocked or failed task fresh attempts. Lead only.",
    [TASK, *AS_LEAD],
    example="timer task retry api",
    events=("retried",),
    errors=(*_LEAD_ERRORS, "needs_split"),
)
def retry(ctx: Context, args: Args) -> Reply:
    from timer.core.pool import lead

    with Site(ctx, args.root).write() as board:
        require_lead(ctx, args, board, forced=args.force)
        task = board.get(args.task_id)
        lead.retry(board, task)
        return about("retried", board, task)


@Operation(
    "task cancel",
    "Drop a task, ending its lease. Lead only.",
    [TASK, Arg("reason", value_types.MESSAGE, "Why."), *AS_LEAD],
    example="timer task cancel docs",
    events=("cancelled",),
    errors=_LEAD_ERRORS,
)
def cancel(ctx: Context, args: Args) -> Reply:
    from timer.core.pool import lead

    with Site(ctx, args.root).write() as board:
        require_lead(ctx, args, board, forced=args.force)
        task = board.get(args.task_id)
        stranded = [other["task_id"] for other in lead.cancel(board, task, args.reason or "")]
        result = about("cancelled", board, task, stranded=stranded)
    if stranded:
        result["warning"] = f"{some(stranded)} cannot start now: use set-deps or cancel on them"
    return result


@Operation(
    "task split",
    "Replace a task with 2 to 4 smaller ones, and rewire its dependants. Lead only.",
    [TASK, _FILE, _inline({"type": "object"}, "The parts, as in a plan."), *AS_LEAD],
    example="timer task split api parts.json",
    events=("split",),
    errors=(*_LEAD_ERRORS, *_PLAN_ERRORS, "conflict"),
)
def split(ctx: Context, args: Args) -> Reply:
    from timer.core.pool import lead

    site, given = Site(ctx, args.root), _given_tasks(ctx, args)
    with site.write() as board:
        require_lead(ctx, args, board, forced=args.force)
        task = board.get(args.task_id)
        parts, rewired = lead.split(board, task, given, site.workspace)
        return about(
            "split",
            board,
            task,
            tasks=[views.brief(board, board.tasks[name]) for name in parts.specs],
            rewired=[other["task_id"] for other in rewired],
            warnings=parts.warnings,
        )


@Operation(
    "task archive",
    "Put a finished pool away, freeing its ids and its lead. Lead only.",
    AS_LEAD,
    example="timer task archive",
    events=("archived",),
    errors=_LEAD_ERRORS,
)
def archive(ctx: Context, args: Args) -> Reply:
    from timer.core.pool import lead

    visit = Site(ctx, args.root).write()
    with visit as board:
        require_lead(ctx, args, board, forced=args.force)
        finished = board.pool.copy()
        lead.clear(board)
        path = pools.put_away(visit.tx, finished)
    return answer("archived", counts=views.counts(finished["tasks"]), path=path)

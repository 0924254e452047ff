"""The lead's commands: planning the work, and changing the plan."""

from __future__ import annotations

import os

from timer.commands import common
from timer.commands.operation import POSITIONAL, Arg, Operation
from timer.commands.tasks.pool import (
    AS_LEAD,
    LEAD_ERRORS,
    OWNER,
    ROOT,
    TASK,
    PoolHandle,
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
    from timer.core.pool.plans import Plan
    from timer.core.pool.pool import Pool
    from timer.core.pool.records import Checkout
    from timer.core.records import Json

_TEXT, _NUMBER = {"type": "string"}, {"type": "number"}
_TEXTS = {"type": "array", "items": _TEXT}
_TASK_FIELDS: dict[str, tuple[Json, str]] = {
    "task_id": (_TEXT, "A short, unique name"),
    "big_task_id": (_TEXT, "The larger job that it is part of"),
    "title": (_TEXT, "One line"),
    "description": (_TEXT, "All that its worker is told, with how to know that it is done"),
    "blocked_by": (_TEXTS, "Tasks to complete first"),
    "write_scopes": (_TEXTS, "Paths that it will change; tasks that overlap take turns"),
    "changes_nothing": (value_types.FLAG.schema, "It may be done with no file changed"),
    "required_files": (_TEXTS, "Paths that must exist"),
    "required_hashes": ({"type": "object"}, "The SHA-256 that each path must have"),
    "required_capabilities": (_TEXTS, "Tags that its worker must have"),
    "required_worker_tier": (value_types.choice("any", "standard", "premium").schema, "At least"),
    "complexity": (value_types.choice("low", "medium", "high").schema, "How hard it is"),
    "priority": (_NUMBER, "Higher goes first"),
    "estimated_tokens": (_NUMBER, "Must fit its worker's context"),
    "max_cost_tokens": (_NUMBER, "The most that it may cost, in money and not tokens"),
    "max_duration_ms": (_NUMBER, "Overdue after this long"),
}
_TASK_SCHEMA: Json = {
    "type": "object",
    "properties": {
        name: {**schema, "description": text} for name, (schema, text) in _TASK_FIELDS.items()
    },
    "required": ["task_id", "big_task_id", "title", "description"],
}
_PART_SCHEMA = {**_TASK_SCHEMA, "required": ["task_id", "title", "description"]}
_FILE = Arg(
    "file", value_types.PATH, "A file of tasks as JSON or JSON Lines; - is stdin.", POSITIONAL
)
PLAN_FILE = Arg(
    "file",
    value_types.PATH,
    "Timer's JSON, a Markdown checklist, or a Taskmaster, beads or Ralph file; - is stdin.",
    POSITIONAL,
)
PLAN_ERRORS = ("invalid_dependency", "cycle_detected")


def _inline(schema: Json, help: str) -> Arg:
    value_type = value_types.ValueType(
        "JSON", {"type": "array", "items": schema}, lambda what, value: value
    )
    return Arg("tasks", value_type, help)


TASKS = _inline(_TASK_SCHEMA, "The tasks themselves.")
REF = Arg("ref", value_types.REF, "Whom alerts wake; else the calling agent.")


def _given(ctx: Context, file: str | None, tasks: object) -> tuple[str, object]:
    """What to call the tasks in a refusal, and their text or parsed JSON."""
    from timer.core.pool import plans

    if (file is None) == (tasks is None):
        raise invalid("give the tasks in one way: as FILE, as - for standard input, or as --tasks")
    if file is None:
        return "tasks", tasks
    if ctx.is_confined:
        raise invalid("a plan is not read from a file over MCP", "pass it as tasks")
    return "standard input" if file == "-" else file, ctx.read_file(file, plans.MAX_BYTES)


def _given_tasks(ctx: Context, args: Args) -> object:
    from timer.core.pool import plans

    what, given = _given(ctx, args.file, args.tasks)
    return plans.parse(what, given) if isinstance(given, str) else given


def read_plan(ctx: Context, args: Args, checkout: Checkout) -> Plan:
    """The plan that was given, in any known format. FILE#TAG is one of Taskmaster's lists."""
    from timer.core.pool import plans

    if args.file in (None, "-") or ctx.is_confined:
        return plans.read(*_given(ctx, args.file, args.tasks), checkout)
    file, _, tag = args.file.rpartition("#")
    if os.path.exists(ctx.path(args.file)) or not os.path.isfile(ctx.path(file)):
        file, tag = args.file, None
    what, text = _given(ctx, file, args.tasks)
    return plans.read(what, text, checkout, (file, checkout.locate(ctx.path(file)), tag))


def add_plan(
    ctx: Context, args: Args, pool: Pool, planned: Plan, *, is_strict: bool = False
) -> Json:
    """Put a plan in the pool. Returns the fields of a reply that say what came of it."""
    from timer.core.pool import lead

    warnings = settle_lead(ctx, args, pool) if planned.specs or pool.tasks else []
    is_lead = bool(args.force) or pool.record["lead"] == caller(ctx, args)
    created, conflicts, changes = lead.plan(pool, planned, is_lead=is_lead, is_strict=is_strict)
    return {
        "source": planned.source,
        "created": [task["task_id"] for task in created],
        "conflicts": conflicts,
        "warnings": planned.warnings + warnings + changes,
    }


def settle_lead(ctx: Context, args: Args, pool: Pool) -> list[str]:
    """The first to plan becomes the lead, and only the lead says whom to wake. Returns warnings."""
    record, who, ref = pool.record, caller(ctx, args), ctx.ref(args.ref)
    if record["lead"] is None:
        record["lead"], record["namespace"] = who, ctx.namespace(args)
        record["ref"] = ref or (ctx.ref("auto") if len(ctx.calling_threads()) == 1 else None)
    elif ref and (args.force or who == record["lead"]):
        record["ref"] = ref
    elif ref and ref != record["ref"]:
        return [f"alerts will not go to {ref}: only the lead, {record['lead']}, can change that"]
    return []


@Operation(
    "task plan",
    "Add tasks to the pool, all or none. The first to plan is its lead.",
    [
        PLAN_FILE,
        TASKS,
        Arg("dry_run", value_types.FLAG, "Only check the plan."),
        REF,
        Arg("force", value_types.FLAG, "Change the ref even if you are not the lead."),
        common.SCOPE[0],
        OWNER,
        ROOT,
    ],
    example="timer task plan plan.json --ref auto",
    events=("planned",),
    errors=(*PLAN_ERRORS, "conflict"),
)
def plan(ctx: Context, args: Args) -> Reply:
    handle = PoolHandle(ctx, args.root)
    planned = read_plan(ctx, args, handle.workspace)
    with handle.read() if args.dry_run else handle.write() as pool:
        added = add_plan(ctx, args, pool, planned)
        return answer(
            "planned",
            pool=pool.record["root"],
            lead=pool.record["lead"],
            ref=pool.record["ref"],
            dry_run=args.dry_run,
            **added,
            ready=len(pool.ready()),
            tasks=[{"task_id": name, "status": "pending"} for name in added["created"]],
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
    errors=("not_found", "owner_mismatch", *PLAN_ERRORS),
)
def set_deps(ctx: Context, args: Args) -> Reply:
    from timer.core.pool import lead

    with PoolHandle(ctx, args.root).write() as pool:
        require_lead(ctx, args, pool, forced=args.force)
        task = pool.get(args.task_id)
        lead.set_deps(pool, task, args.blocked_by)
        return about("updated", pool, task)


@Operation(
    "task cancel",
    "Drop a task, ending its lease. Lead only.",
    [TASK, Arg("reason", value_types.MESSAGE, "Why."), *AS_LEAD],
    example="timer task cancel docs",
    events=("cancelled",),
    errors=LEAD_ERRORS,
)
def cancel(ctx: Context, args: Args) -> Reply:
    from timer.core.pool import lead

    with PoolHandle(ctx, args.root).write() as pool:
        require_lead(ctx, args, pool, forced=args.force)
        task = pool.get(args.task_id)
        stranded = [other["task_id"] for other in lead.cancel(pool, task, args.reason or "")]
        result = about("cancelled", pool, task, stranded=stranded)
    if stranded:
        cure = "use `timer task set-deps` or `timer task cancel` on them"
        result["warning"] = f"{some(stranded)} cannot start now: {cure}"
    return result


@Operation(
    "task split",
    "Replace a task with 2 to 4 smaller ones, and rewire its dependants. Lead only.",
    [TASK, _FILE, _inline(_PART_SCHEMA, "The parts, as in a plan."), *AS_LEAD],
    example="timer task split api parts.json",
    events=("split",),
    errors=(*LEAD_ERRORS, *PLAN_ERRORS, "conflict"),
)
def split(ctx: Context, args: Args) -> Reply:
    from timer.core.pool import lead

    handle, given = PoolHandle(ctx, args.root), _given_tasks(ctx, args)
    with handle.write() as pool:
        require_lead(ctx, args, pool, forced=args.force)
        task = pool.get(args.task_id)
        parts, rewired = lead.split(pool, task, given, handle.workspace)
        return about(
            "split",
            pool,
            task,
            tasks=[views.brief(pool, pool.tasks[name]) for name in parts.specs],
            rewired=[other["task_id"] for other in rewired],
            warnings=parts.warnings,
        )


@Operation(
    "task archive",
    "Put a finished pool away, freeing its ids and its lead. Lead only.",
    AS_LEAD,
    example="timer task archive",
    events=("archived",),
    errors=LEAD_ERRORS,
)
def archive(ctx: Context, args: Args) -> Reply:
    from timer.core.pool import lead

    handle = PoolHandle(ctx, args.root)
    with handle.write() as pool:
        require_lead(ctx, args, pool, forced=args.force)
        finished = pool.record.copy()
        lead.clear(pool)
        if pools.is_attended(pool):
            raise pools.busy(pool)
        path = pools.put_away(pool.world, finished)
    if "branch" in finished and handle.workspace.is_git:
        from timer.commands.tasks import pool_run

        pool_run.remove_leftovers(handle)
    return answer("archived", counts=views.counts(finished["tasks"]), path=path)

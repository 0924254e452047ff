"""The lead's commands for a task that is planned already."""

from __future__ import annotations

from timer.commands.operation import POSITIONAL, REPEATED, Arg, Operation
from timer.commands.tasks.pool import (
    AS_LEAD,
    LEAD_ERRORS,
    TASK,
    PoolHandle,
    about,
    answer,
    require_lead,
)
from timer.core import inputs, value_types
from timer.core.errors import invalid
from timer.core.pool import views
from timer.core.wording import quoted, some
from timer.store.documents import pools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.records import Json
    from timer.store.documents.pools import StoredPool

_MESSAGE = Arg(
    "message", value_types.MESSAGE, "What its next worker is to be told, such as an answer."
)


def _priority(what: str, value: object) -> float:
    from timer.core.pool import plans

    return plans.number(what, value)


def _assignment(what: str, text: str) -> tuple[str, str]:
    field, has_value, value = inputs.check_message(what, text).partition("=")
    if not has_value:
        raise invalid(
            f"{what} {quoted(text)} is not FIELD=VALUE", "for example: title=Add the routes"
        )
    return field.strip().replace("-", "_"), value


@Operation(
    "task edit",
    "Change any planned field of a task. Lead only.",
    [
        TASK,
        Arg(
            "set",
            value_types.list_of(value_types.text("FIELD=VALUE", _assignment)),
            "A field of the plan and its new value; a list has commas: write_scopes=src,tests.",
            REPEATED,
        ),
        Arg(
            "priority",
            value_types.ValueType("N", {"type": "number"}, _priority),
            "Higher goes first.",
        ),
        Arg(
            "max_duration", value_types.DELAY, "Overdue after this long, such as 20m; 0 for never."
        ),
        *AS_LEAD,
    ],
    example="timer task edit api --set write_scopes=src/api,tests --max-duration 45m",
    events=("updated",),
    errors=(*LEAD_ERRORS, "invalid_dependency", "cycle_detected"),
)
def edit(ctx: Context, args: Args) -> Reply:
    from timer.core.pool import lead

    changes: Json = dict(args.set or ())
    if args.priority is not None:
        changes["priority"] = args.priority
    if args.max_duration is not None:
        changes["max_duration_ms"] = round(args.max_duration * 1000)
    if not changes:
        raise invalid("task edit needs --set FIELD=VALUE, --priority or --max-duration")
    handle = PoolHandle(ctx, args.root)
    with handle.write() as pool:
        require_lead(ctx, args, pool, forced=args.force)
        task = pool.get(args.task_id)
        warnings = lead.edit(pool, task, changes, handle.workspace)
        result = about("updated", pool, task, changed=list(changes))
    return result | ({"warning": "; ".join(warnings)} if warnings else {})


def _if_unattended(pool: StoredPool) -> Json:
    """Workers leave a pool that is stuck or done, so the lead has to send for them again."""
    if pool.held() or pools.is_attended(pool) or not any(pool.each_ready()):
        return {}
    verb = "run" if "branch" in pool.record else "work"
    return {"warning": f"nobody seems to be working on this pool: start `timer task {verb}` again"}


@Operation(
    "task retry",
    "Give a blocked or failed task fresh attempts. Lead only.",
    [
        Arg("task_id", value_types.NAME, TASK.help, POSITIONAL),
        Arg("all", value_types.FLAG, "Every such task."),
        _MESSAGE,
        *AS_LEAD,
    ],
    example='timer task retry api --message "Use the v2 schema."',
    events=("retried",),
    errors=(*LEAD_ERRORS, "needs_split"),
)
def retry(ctx: Context, args: Args) -> Reply:
    from timer.core.pool import lead

    if bool(args.task_id) == args.all:
        raise invalid("task retry needs TASK_ID or --all", "for example: timer task retry api")
    with PoolHandle(ctx, args.root).write() as pool:
        require_lead(ctx, args, pool, forced=args.force)
        if args.task_id:
            lead.retry(pool, task := pool.get(args.task_id), args.message)
            return about("retried", pool, task, **_if_unattended(pool))
        retried, too_large = lead.retry_all(pool, args.message)
        hint = {"hint": f"{some(too_large)} must be split: `timer task split`"} if too_large else {}
        tasks = [views.brief(pool, task) for task in retried]
        return answer("retried", tasks=tasks, needs_split=too_large, **hint, **_if_unattended(pool))


@Operation(
    "task reopen",
    "Have a completed or cancelled task done again. Lead only.",
    [TASK, _MESSAGE, *AS_LEAD],
    example='timer task reopen api --message "It must also page the results."',
    events=("reopened",),
    errors=(*LEAD_ERRORS, "invalid_dependency"),
)
def reopen(ctx: Context, args: Args) -> Reply:
    from timer.core.pool import lead

    with PoolHandle(ctx, args.root).write() as pool:
        require_lead(ctx, args, pool, forced=args.force)
        lead.reopen(pool, task := pool.get(args.task_id), args.message)
        return about("reopened", pool, task, **_if_unattended(pool))

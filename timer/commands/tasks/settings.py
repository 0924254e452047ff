"""Workers' profiles and the pool's settings. Both are read afresh by every command."""

from __future__ import annotations

from timer.commands.operation import POSITIONAL, REPEATED, Arg, Operation
from timer.commands.tasks.pool import ROOT, PoolHandle, answer
from timer.core import value_types
from timer.core.errors import TimerError, invalid
from timer.core.events import present
from timer.core.pool import views, watchdog
from timer.core.wording import did_you_mean, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.command_records import StoredCommand
    from timer.core.pool.pool import Pool
    from timer.core.records import Json
    from timer.core.stored_commands import PoolCommand
    from timer.store.world import StoreWorld


def _window(what: str, value: object) -> float:
    return 0 if value == "off" else float(value_types.DELAY.convert(what, value))


def _command(what: str, value: object) -> list[str] | None:
    if isinstance(value, str) and value.strip() in ("", "off"):
        return None
    argv: list[str] = value_types.COMMAND.convert(what, value)
    return argv


def _paths(what: str, value: object) -> list[str]:
    given = value.split(",") if isinstance(value, str) else value
    paths = (path.strip() for path in value_types.list_of(value_types.TEXT).convert(what, given))
    return [value_types.NAME.convert(what, path.removeprefix("./")) for path in paths if path]


_SETTINGS = {
    "max_workers": value_types.AMOUNT.convert,
    "stale_after": _window,
    "auto_reap": value_types.SWITCH.convert,
    "max_retries": value_types.COUNT.convert,
    "quality_gate": _command,
    "gate_timeout": value_types.DURATION.convert,
    "setup": _command,
    "shared_paths": _paths,
}


def _tags(what: str, value: object) -> list[str]:
    given = value_types.list_of(value_types.TEXT).convert(what, value)
    tags = (tag.strip() for text in given for tag in text.split(","))
    return list(dict.fromkeys(value_types.NAME.convert(what, tag) for tag in tags if tag))


@Operation(
    "task worker",
    "Declare what a worker can do. What is left out stays as it was.",
    [
        Arg("worker", value_types.NAME, "Its name.", POSITIONAL, required=True),
        Arg("tier", value_types.choice("standard", "premium"), "Its tier."),
        Arg(
            "capability",
            value_types.ValueType("TAG", value_types.list_of(value_types.TEXT).schema, _tags),
            "Its capabilities, in place of the old ones.",
            REPEATED,
        ),
        Arg("context_tokens", value_types.COUNT, "The size of its context."),
        Arg("cost_per_1k", value_types.number(0, 1e9), "What 1,000 of its tokens cost."),
        ROOT,
    ],
    example="timer task worker w1 --tier premium --capability code --capability docs",
    events=("worker",),
)
def worker(ctx: Context, args: Args) -> Reply:
    changes: Any = present(
        registered=True,
        tier=args.tier,
        capabilities=args.capability,
        max_context_tokens=args.context_tokens,
        cost_per_1k_tokens=args.cost_per_1k,
    )
    with PoolHandle(ctx, args.root).write() as pool:
        record = pool.worker(args.worker, keep=True)
        record.update(changes)
        return answer("worker", worker=views.worker(pool, record))


def _approve(handle: PoolHandle, tx: StoreWorld, kind: PoolCommand, command: StoredCommand) -> Json:
    from timer.commands.approval import approve_if_possible
    from timer.core.stored_commands import of_pool

    item = of_pool(kind, handle.role, "default", command)  # Its key needs no namespace.
    return approve_if_possible(handle.ctx, tx, item, command)


def _refuse_worker_of_run(ctx: Context, pool: Pool) -> None:
    for lease in (task["lease"] for task in pool.held()):
        if lease.get("is_merged") and lease["lease_id"] == ctx.env.get("TIMER_LEASE_ID"):
            message = "a worker of `task run` may not change the settings by which it is judged"
            raise TimerError("owner_mismatch", message, "escalate the task to the lead")


@Operation(
    "task config set",
    "Change one of the pool's settings, with effect at once.",
    [
        Arg("key", value_types.NAME, f"One of {', '.join(_SETTINGS)}.", POSITIONAL, required=True),
        Arg("value", value_types.ANYTHING, "Its new value.", POSITIONAL, required=True),
        ROOT,
    ],
    example='timer task config set quality_gate "npm test && npx tsc --noEmit"',
    events=("set",),
    errors=("owner_mismatch",),
)
def config_set(ctx: Context, args: Args) -> Reply:
    key = args.key.replace("-", "_")
    if key not in _SETTINGS:
        hint = did_you_mean(key, list(_SETTINGS)) or f"use one of {', '.join(_SETTINGS)}"
        raise invalid(f"a pool has no setting {quoted(args.key)}", hint)
    handle, value = PoolHandle(ctx, args.root), _SETTINGS[key](key, args.value)
    notes = {}
    with handle.write() as pool:
        _refuse_worker_of_run(ctx, pool)
        if _SETTINGS[key] is _command and value:
            # Stored with the pool's root, so that one approval holds for every worktree.
            value = ctx.stored_command(value) | {"cwd": handle.workspace.root}
            notes = _approve(handle, pool.world, key, value)
        elif _SETTINGS[key] is _command:
            from timer.store.documents import trust

            pool.world.afterwards(trust.prune, handle.role)
        change: Any = {key: value}
        pool.settings.update(change)
        watchdog.refit_leases(pool)
        return answer("set", key=key, value=views.settings(pool)[key], **notes)


@Operation(
    "task config",
    "Show the pool's settings.",
    [ROOT],
    example="timer task config",
    events=("listed",),
    reads_only=True,
)
def config(ctx: Context, args: Args) -> Reply:
    with PoolHandle(ctx, args.root).read() as pool:
        return answer("listed", pool=pool.record["root"], settings=views.settings(pool))

"""`task run --detach`: the same command as a run, whose keeper wakes the lead at its end."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING

from timer.commands import approval, common, keeping
from timer.commands.tasks.interruptions import detached_key, is_going
from timer.commands.tasks.pool import answer
from timer.commands.timers import make_label_unique
from timer.core import timers
from timer.core.actions import options
from timer.core.durations import Duration
from timer.core.stored_commands import action_of
from timer.store.documents import trust
from timer.system import installation

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args
    from timer.commands.tasks.pool import PoolHandle
    from timer.core.command_records import Action
    from timer.core.records import Address, Json
    from timer.store.documents.pools import StoredPool

# It gives the detached run the sandbox of the model that asked. Its value is in the approval.
_SANDBOX_VARIABLE = "TIMER_CALLER_SANDBOX"


def take_over(ctx: Context, author: str) -> None:
    """In the detached process: have no more reach than whoever asked for it."""
    env = dict(ctx.env)
    sandbox, ctx.env = env.pop(_SANDBOX_VARIABLE, None), env
    if author == "model":
        ctx.is_confined, ctx.sandbox = True, json.loads(sandbox or "null")


def _action(handle: PoolHandle, args: Args, branch: str, variables: dict[str, str]) -> Action:
    ctx = handle.ctx
    argv = [*installation.command("timer"), "task", "run", f"--into={branch}"]
    argv += [f"--root={handle.workspace.folder}", f"--workers={args.workers}"]
    argv += [f"--timeout={float(args.timeout):f}s", *(f"--agent={a}" for a in args.agent or ())]
    argv += [f"--detached-by={'model' if ctx.is_confined else 'user'}", "--", *(args.command or ())]
    action = options.build({}, ctx.stored_command(argv, variables), repeats=False)
    if ctx.is_confined:
        action["delegates"] = args.agent
    return action


def _about(handle: PoolHandle, pool: StoredPool) -> Json:
    record = pool.record
    names = {"key": detached_key(handle.role), "namespace": record["namespace"]}
    return {**names, "ref": record["ref"], "branch": record.get("branch")}


def existing(handle: PoolHandle, pool: StoredPool) -> Json | None:
    """The reply, if the pool has a run already, or a detached one that is about to begin."""
    return answer("existing", **_about(handle, pool)) if is_going(pool) else None


def detach(handle: PoolHandle, args: Args, branch: str) -> Json:
    """Start the run, unless the pool has one."""
    ctx = handle.ctx
    variables = {_SANDBOX_VARIABLE: json.dumps(ctx.sandbox)} if ctx.sandbox else {}
    action = _action(handle, args, branch, variables)
    with ctx.write() as tx:
        pool = handle.load(tx)
        namespace, ref = pool.record["namespace"], pool.record["ref"]
        if going := existing(handle, pool):
            return going
        name = os.path.basename(handle.workspace.root)[:200]
        address: Address = {
            "key": detached_key(handle.role),
            "label": f"tasks in {name}",
            "namespace": namespace,
            "owner": ctx.owner(args),
            "message": None,
            "ref": ref,
            "payload": None,
        }
        make_label_unique(tx, address)
        timer, _ = timers.start(tx, address, Duration(0, 0), action=action)
        notes = approval.approve_if_possible(ctx, tx, action_of(timer), action, variables)
        grounds = trust.grounds(tx, action_of(timer))
        call = keeping.Call(
            ctx, tx, timer, is_author=bool(grounds and grounds[0] == trust.APPROVED)
        )
        started = answer(
            "started", **_about(handle, pool), label=timer["label"], workers=args.workers
        )
        view = common.created(ctx, tx, started, ref)
    return {**notes, **view, **call.make()}

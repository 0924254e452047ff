"""`timer trust`: approving the stored commands that wait for the user."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.commands import common
from timer.commands.operation import POSITIONAL, Arg, Operation, reply
from timer.core import audience, value_types
from timer.core.errors import TimerError
from timer.core.names import fold
from timer.store.documents import delegated, trust

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply


def _let_be_woken(ctx: Context, ref: str) -> bool:
    """Let a conversation that a model started be woken. Says whether it is one."""
    try:
        if not ((route := audience.route({"ref": ref})) and delegated.has(ctx.store, route)):
            return False
        delegated.remove(ctx.store, route)
    except OSError as error:
        raise common.config_unwritable(error, delegated.path_of(ctx.store)) from None
    return True


@Operation(
    "trust",
    "List the stored commands that wait for approval, or approve one.",
    [
        Arg(
            "key",
            value_types.NAME,
            "The one to show and approve, or a ref to let be woken.",
            POSITIONAL,
        ),
        common.SCOPE[0],
    ],
    example="timer trust ci",
    events=("listed", "trusted"),
    errors=("not_found", "ambiguous"),
    in_client=False,
)
def trust_(ctx: Context, args: Args) -> Reply:
    if args.key and _let_be_woken(ctx, args.key):
        return reply("trusted", "timer.trust.v1", kind="conversation", ref=args.key, trusted=True)
    with ctx.read(refresh=None) as tx:
        items = [item for item in trust.inventory(tx) if args.namespace in (None, item.namespace)]
        if args.key is None:
            waiting = [item.view() for item in items if not tx.may_run(item)]
            return reply("listed", "timer.trust.v1", commands=waiting)
        items = [item for item in items if fold(item.key) == fold(args.key)]
        if not items:
            raise TimerError(
                "not_found", f"stored command not found: {args.key}", "`timer trust` lists them"
            )
        is_gated_job = [item.kind for item in items] == ["gate", "job"]
        gate = items.pop(0) if is_gated_job and items[0].record_id == items[1].record_id else None
        if len(items) > 1:
            namespaces = ", ".join(item.namespace for item in items)
            raise TimerError(
                "ambiguous", f"multiple namespaces have that key; choose one: {namespaces}"
            )
        try:
            for item in filter(None, (items[0], gate)):
                # An approval would take the place of what the config file gives it.
                if not trust.is_declared(tx, item):
                    trust.approve(tx, item)
        except OSError as error:
            raise common.config_unwritable(error, ctx.store.paths.trusted) from None
    if items[0].kind in ("run", "job"):
        from timer.commands import keeping

        keeping.start_if_due(ctx, items[0].record_id)
    both = {"gate": gate.view()} if gate else {}
    return reply("trusted", "timer.trust.v1", **items[0].view(), **both, trusted=True)

"""`pause`, `resume` and `cancel` for all that concerns one conversation, or one host."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from timer.commands import lookup
from timer.commands.operation import reply
from timer.core import audience, turns
from timer.core.documents import FOLLOWUPS, LEDGER, TURNS
from timer.core.errors import invalid
from timer.core.followups import lifecycle as followups
from timer.core.names import key_of
from timer.core.turns import cancelling
from timer.core.wording import quoted
from timer.store import presence
from timer_supervisor.contract import HOSTS, choices

if TYPE_CHECKING:
    from collections.abc import Callable

    from timer.commands.context import Context
    from timer.commands.operation import Args
    from timer.core.records import Json, Scheduled
    from timer.store.world import StoreWorld

_WITHDRAWING_SECONDS = 5


def _ref(ctx: Context, args: Args) -> str:
    if args.ident or args.id or args.key or getattr(args, "host", None):
        raise invalid("--ref stands for all of a conversation's", "give it alone")
    given = args.ref if _is_in_use(ctx, args.ref) else ctx.ref(args.ref)
    if (ref := audience.conversation({"ref": given})) is None:
        raise invalid(f"{quoted(args.ref)} names no conversation", f"use one of {choices()}")
    return ref


def _is_in_use(ctx: Context, ref: str) -> bool:
    """A ref that is in use is accepted even if its host is no longer in the config."""
    with ctx.peek(refresh=None) as tx:
        return ref in turns.book(tx)["paused"] or bool(_records(tx, ref))


def _records(tx: StoreWorld, ref: str) -> list[Scheduled]:
    return [r for r in lookup.all_scheduled(tx) if audience.conversation_of(tx, r) == ref]


def _is_known(tx: StoreWorld, ref: str) -> bool:
    return any(tx.lines(LEDGER.role).scan_back([json.dumps(ref).encode()]))


def _reply(event: str, ref: str, records: list[Scheduled]) -> Json:
    return reply(event, kind="conversation", ref=ref, keys=list(map(key_of, records)))


def pause(ctx: Context, args: Args) -> Json:
    ref = _ref(ctx, args)
    with ctx.write() as tx:
        tx.document(TURNS)["paused"].setdefault(ref, tx.now)
        result = _reply("paused", ref, _records(tx, ref))
        if not (result["keys"] or _is_known(tx, ref)):
            result["warning"] = (
                f"nothing has lately been set for {ref}, so check that it is the whole ref:"
                " `timer runs --stats` lists them"
            )
    return result | wait_until_withdrawn(ctx, ref)


def resume(ctx: Context, args: Args) -> Json:
    if args.ref is None:
        return _lift_hold(ctx, args)
    ref = _ref(ctx, args)
    with ctx.write() as tx:
        tx.document(TURNS)["paused"].pop(ref, None)
        return _reply("resumed", ref, _records(tx, ref))


def _lift_hold(ctx: Context, args: Args) -> Json:
    if args.ident or args.id or args.key:
        raise invalid("--host stands for all of a host's", "give it alone")
    with ctx.write() as tx:
        was_held = tx.document(TURNS)["limits"].pop(args.host, None) is not None
    if not was_held and args.host not in (known := [*HOSTS, *ctx.settings["hosts"]]):
        raise invalid(f"--host cannot be {quoted(args.host)}", f"use one of {', '.join(known)}")
    return reply("resumed", kind="host", host=args.host, was_held=was_held)


def cancel(ctx: Context, args: Args, end: Callable[[StoreWorld, Scheduled], None]) -> Json:
    ref = _ref(ctx, args)
    with ctx.write() as tx:
        records = _records(tx, ref)
        declared = [r for r in records if r.get("declared_in") == ctx.store.config.path]
        others = [r for r in records if r not in declared]
        result = _reply("cancelled", ref, others)
        for record in others:
            end(tx, record)
        for item in tx.document(FOLLOWUPS)["items"]:
            if item["state"] == "pending" and audience.conversation(item["origin"]) == ref:
                followups.cancel(tx, item)
        result["withdrawn"] = cancelling.withdraw(tx, ref)
        if declared:
            keys = ", ".join(map(key_of, declared))
            result["warning"] = f"the config declares {keys}; `timer pause --ref {ref}` holds it"
    return wait_until_withdrawn(ctx, ref) | result


def wait_until_withdrawn(ctx: Context, ref: str) -> Json:
    """Give the daemon a moment to take back what a host has queued. Returns reply fields."""
    clock = ctx.store.clock
    give_up_at = clock.monotonic() + _WITHDRAWING_SECONDS
    while not ctx.holds_lock:
        with ctx.peek(refresh=None) as tx:
            if not cancelling.is_under_way(tx, ref):
                break
            is_served = presence.daemons(tx.store)
        if not is_served or clock.monotonic() > give_up_at:
            title = turns.host_of(ref).title
            return {"warning": f"{title} still has a turn queued, until the daemon takes it back"}
        clock.sleep(0.05)
    return {}

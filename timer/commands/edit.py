"""Changing a timer or a schedule that exists."""

from __future__ import annotations

from timer.commands import common, lookup
from timer.commands.operation import POSITIONAL, Arg, Operation
from timer.core import (
    audience,
    configured_hosts,
    durations,
    inputs,
    stopwatches,
    timers,
    value_types,
)
from timer.core.documents import LOG
from timer.core.errors import TimerError, invalid
from timer.core.names import fold, key_of
from timer.core.record_kinds import (
    LIVE,
    SCHEDULED,
    STOPWATCHES,
    TIMERS,
    is_schedule,
    is_stopwatch,
    is_timer,
)
from timer.core.wording import quoted
from timer.engine import refresh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TypeVar

    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.record_kinds import RecordKind
    from timer.core.records import Address, Record, Scheduled
    from timer.store.world import StoreWorld

    S = TypeVar("S", bound=Scheduled)

_REF = Arg("ref", value_types.REF, "Everything for this conversation instead.")
_HOST = Arg("host", configured_hosts.HOST, "Lift this host's hold for a usage limit instead.")
_ERRORS = ("not_found", "ambiguous", "owner_mismatch")


def _target(
    ctx: Context, tx: StoreWorld, args: Args, among: Sequence[RecordKind[S]], action: str
) -> S:
    """The caller's own record: the one named, or else the only live one of the first kind."""
    namespace = ctx.namespace(args)
    found = lookup.named(tx, among, namespace, args, risky=True)
    found = found or lookup.only(tx, among[:1], namespace, action)
    timers.check_owner(found, ctx.owner(args), force=args.force)
    return found


@Operation(
    "cancel",
    "Cancel a timer or schedule, and its turns that have not started.",
    [*common.LOOKUP, _REF, common.FORCE, *common.SCOPE],
    example="timer cancel rice",
    events=("cancelled", "expired", "completed"),
    errors=(*_ERRORS, "conflict"),
)
def cancel(ctx: Context, args: Args) -> Reply:
    if args.ref:
        from timer.commands import conversations

        return conversations.cancel(ctx, args, _cancel)
    with ctx.write() as tx:
        record = _target(ctx, tx, args, SCHEDULED, "cancel")
        execution, keepers_lock = record.get("execution"), None
        if record["status"] in LIVE:
            _cancel(tx, record)
        view = lookup.view(tx, record, record["status"])
        ref = audience.conversation(view)
        if has_woken := record.get("tick_count") or (ref and record["status"] == "expired"):
            from timer.core.turns import cancelling

            if count := cancelling.withdraw(tx, record["id"], is_for_agent=bool(ref)):
                view["withdrawn"] = count
        if execution and not ctx.holds_lock:
            from timer.commands import keeping

            keepers_lock = keeping.lock_of(tx, execution)
    if keepers_lock:
        keeping.wait_until_ended(ctx, keepers_lock)
    if ref and has_woken:
        from timer.commands import conversations

        return view | conversations.wait_until_withdrawn(ctx, ref)
    return view


def _cancel(tx: StoreWorld, record: Scheduled) -> None:
    if is_schedule(record):
        from timer.core.schedules import lifecycle

        if record.get("declared_in") == tx.store.config.path:
            lifecycle.require_undeclared(record)
        lifecycle.end(tx, record, "cancelled")
        return
    if "execution" in record:
        from timer.core.schedules import runs

        runs.abandon(tx, record)
    timers.cancel(tx, record)


def _require_reach(ctx: Context, tx: StoreWorld, record: Scheduled, verb: str) -> None:
    if "action" in record:
        from timer.commands.approval import require_own_reach

        require_own_reach(ctx, tx, record, verb)


@Operation(
    "rename",
    "Give a live timer another label.",
    [
        *common.LOOKUP,
        Arg("new", value_types.NAME, "The new label.", POSITIONAL),
        Arg("new_label", value_types.NAME, "The new label, with --id or --key."),
        common.FORCE,
        *common.SCOPE,
    ],
    example="timer rename rice risotto",
    events=("status",),
    errors=(*_ERRORS, "conflict"),
)
def rename(ctx: Context, args: Args) -> Reply:
    label = args.new_label or args.new
    if label is None or not (args.ident or args.id or args.key):
        raise invalid("rename needs a timer and a new label", "for example: timer rename OLD NEW")
    with ctx.write() as tx:
        timer = _target(ctx, tx, args, TIMERS, "rename")
        timers.rename(tx, timer, label)
        return timers.view(tx, timer)


@Operation(
    "extend",
    "Move a timer's deadline, or snooze one that has expired.",
    [
        *common.LOOKUP,
        Arg("duration", value_types.TEXT, "How much to add.", POSITIONAL),
        Arg("shorten", value_types.FLAG, "Take the time away instead."),
        common.FORCE,
        *common.SCOPE,
    ],
    example="timer extend rice 5m",
    events=("extended", "started", "existing"),
    errors=(*_ERRORS, "conflict", "untrusted"),
    starts_timer=True,
)
def extend(ctx: Context, args: Args) -> Reply:
    if args.duration is None and args.ident and durations.leading_words([args.ident]):
        args.ident, args.duration = None, args.ident  # A lone duration is for the only timer.
    if args.duration is None:
        raise invalid("extend needs DURATION", "for example: timer extend rice 5m")
    if args.duration.startswith("-"):
        hint = f"to take time away, write {args.duration[1:]} --shorten"
        raise invalid(f"invalid duration {quoted(args.duration)}", hint)
    duration = value_types.DURATION.convert("DURATION", args.duration)
    with ctx.write() as tx:
        is_named = args.ident or args.id or args.key
        if not (is_named or lookup.live(tx, TIMERS, ctx.namespace(args))):
            hint = f"to snooze one that has expired, name it: timer extend LABEL {args.duration}"
            raise invalid("no active timer to extend", hint)
        timer = _target(ctx, tx, args, TIMERS, "extend")
        if "action" in timer and timer["status"] not in LIVE:
            hint = "to run it again, give the `timer run` line again, with --in DURATION"
            raise invalid(f"cannot extend {quoted(timer['label'])}: its run has ended", hint)
        if args.shorten:
            _require_reach(ctx, tx, timer, "hasten")
        if timer["status"] != "expired" or args.shorten:
            timers.extend(tx, timer, -duration if args.shorten else duration)
            return timers.view(tx, timer, "extended")
        address: Address = {
            "key": timer["key"],
            "label": timer["label"],
            "namespace": timer["namespace"],
            "owner": timer["owner"],
            "message": timer["message"],
            "ref": timer["ref"],
            "payload": timer["payload"],
        }
        started = timers.start(tx, address, duration)
        return common.created(ctx, tx, timers.view(tx, *started), address["ref"])


def _pausable(ctx: Context, tx: StoreWorld, args: Args, action: str) -> Record:
    """With no name, or a name that both have, a stopwatch comes before a timer."""
    watches = tx.state["stopwatches"]
    if not (args.id or args.key or args.ident):
        live = lookup.live(tx, TIMERS, ctx.namespace(args))
        if watches or not live:
            return lookup.only(tx, STOPWATCHES, None, action)
        paused = [timer for timer in live if timer["status"] == "paused"]
        if action == "resume" and len(paused) == 1:
            args.id = paused[0]["id"]
    elif not (args.id or args.key):
        for watch in watches:
            if fold(watch["label"]) == fold(args.ident):
                return watch
    try:
        return _target(ctx, tx, args, SCHEDULED, action)
    except TimerError as error:
        if error.code != "not_found" or args.key is not None:
            raise
        try:
            return lookup.by_ident(tx, STOPWATCHES, None, args.id or args.ident)
        except TimerError:
            raise error from None


def _pause_or_resume(ctx: Context, args: Args, action: str) -> Reply:
    if args.ref or getattr(args, "host", None):
        from timer.commands import conversations

        return (conversations.pause if action == "pause" else conversations.resume)(ctx, args)
    with ctx.write() as tx:
        record = _pausable(ctx, tx, args, action)
        if is_stopwatch(record):
            stopwatches.apply(tx, record, action)
            return stopwatches.view(tx, record, f"{action}d")
        if action == "resume":
            _require_reach(ctx, tx, record, action)
        if is_timer(record):
            getattr(timers, action)(tx, record)
        else:
            from timer.core.schedules import lifecycle

            getattr(lifecycle, action)(tx, record)
        return lookup.view(tx, record, f"{action}d")


@Operation(
    "pause",
    "Pause a stopwatch, timer or schedule.",
    [*common.LOOKUP, _REF, common.FORCE, *common.SCOPE],
    example="timer pause rice",
    events=("paused",),
    errors=_ERRORS,
)
def pause(ctx: Context, args: Args) -> Reply:
    return _pause_or_resume(ctx, args, "pause")


@Operation(
    "resume",
    "Resume a stopwatch, timer or schedule.",
    [*common.LOOKUP, _REF, _HOST, common.FORCE, *common.SCOPE],
    example="timer resume rice",
    events=("resumed",),
    errors=(*_ERRORS, "untrusted"),
)
def resume(ctx: Context, args: Args) -> Reply:
    return _pause_or_resume(ctx, args, "resume")


@Operation(
    "fire",
    "Expire a timer now, or run a schedule once by hand.",
    [
        *common.LOOKUP,
        Arg("context", value_types.TEXT, "Text for the event; its end is kept.", stdin=True),
        common.FORCE,
        *common.SCOPE,
    ],
    example="make 2>&1 | tail | timer fire --key build --context -",
    events=("fired",),
    errors=(*_ERRORS, "untrusted"),
)
def fire(ctx: Context, args: Args) -> Reply:
    context = inputs.tail(args.context or "") or None
    with ctx.write(refresh.everything) as tx:
        record = _target(ctx, tx, args, SCHEDULED, "fire")
        if record["status"] not in LIVE and (is_schedule(record) or "action" in record):
            raise invalid(f"cannot fire {quoted(key_of(record))}: it is {record['status']}")
        if "action" not in record:
            _ring(tx, record, context)
            event_id = tx.unflushed(LOG)[-1]["event_id"]
            return {**lookup.view(tx, record, "fired"), "event_id": event_id}
        from timer.commands import keeping
        from timer.core.actions import attempts

        _require_reach(ctx, tx, record, "fire")
        attempts.begin_by_hand(tx, record, context)
        call, view = keeping.Call(ctx, tx, record), lookup.view(tx, record, "fired")
    return view | call.make()


def _ring(tx: StoreWorld, record: Scheduled, context: str | None) -> None:
    if is_timer(record):
        timers.expire_now(tx, record, reason="fired", context=context)
        return
    from timer.core.schedules import runs

    run = runs.begin(tx, record, tx.now, "manual")
    if context:
        run["context"] = context
    runs.fire(tx, record, run)

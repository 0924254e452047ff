"""The queue that workers use: claim an event, do the work, acknowledge it."""

from __future__ import annotations

from timer.commands import common
from timer.commands.operation import POSITIONAL, Arg, Operation, reply
from timer.core import consumers, events, inputs, leases, value_types
from timer.core.errors import TimerError, invalid
from timer.core.wording import quoted
from timer.engine import refresh
from timer.store.failures import UNWRITABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.queue_records import Consumer, Filters, OpenEvent
    from timer.core.records import Event, Json
    from timer.store.world import StoreWorld

SCHEMA = "timer.claim.v1"
# Consumers of hooks and wake folders are named after paths, which outgrow the limit on names.
CONSUMER_NAME = value_types.text("NAME", lambda what, name: inputs.check_name(what, name, 5000))
_CONSUMER = Arg(
    "consumer", CONSUMER_NAME, "Workers that share a name share a queue.", required=True
)
_FILTERS = (
    Arg("event", value_types.choice(*events.KINDS), "Only events of this kind."),
    common.MINE,
    *common.SCOPE,
)
_LEASE = (
    Arg("event_id", value_types.NAME, "The claimed event.", POSITIONAL, required=True),
    _CONSUMER,
    Arg("lease_id", value_types.NAME, "From the claim.", required=True),
)
_LEASE_ERRORS = ("consumer_not_found", "lease_mismatch")
_INSPECTION = (Arg("consumer", CONSUMER_NAME, "Else one named after the filters."), *_FILTERS)


def _filters(ctx: Context, args: Args) -> Filters:
    owner = ctx.owner(args) if args.mine else None
    return {"namespace": ctx.namespace(args), "owner": owner, "event_type": args.event}


def _after_gates(ctx: Context, namespace: str, take: Callable[[StoreWorld], Reply]) -> Reply:
    """Take from the queue, first running any due gates that no daemon will."""
    with ctx.write(refresh.everything) as tx:
        if not any("gate" in schedule for schedule in tx.state["series"]):
            return take(tx)
        from timer.engine.inline import InlineEngine

        inline = InlineEngine(ctx, namespace, lambda timer: False)
        if not inline.has_work(tx):
            return take(tx)
    with inline:
        inline.step()
    with ctx.write(refresh=None) as tx:
        return take(tx)


@Operation(
    "claim",
    "Lease the oldest available event.",
    [
        _CONSUMER,
        Arg("lease", value_types.DURATION, "How long you have to ack it.", default="60s"),
        Arg(
            "max_leases", value_types.COUNT, "Events that the consumer may hold at once.", default=1
        ),
        Arg("wait", value_types.DELAY, "Block up to this long for an event."),
        Arg("from_now", value_types.FLAG, "Start a new consumer at the log's end."),
        *_FILTERS,
    ],
    example="timer claim --consumer codex:cook --event expired --lease 2m --json",
    events=("claimed", "busy", "empty"),
    errors=("consumer_conflict", "cancelled"),
    reads_log=True,
)
def claim(ctx: Context, args: Args) -> Reply:
    filters = _filters(ctx, args)
    if args.from_now:
        with ctx.write(refresh=None) as tx:
            consumers.register(tx, args.consumer, filters, tx.log.size)
    if not args.wait:
        return _after_gates(ctx, filters["namespace"], lambda tx: _claim(tx, args, filters))
    from timer.engine.blocking import wait_for

    latest: Json = {}

    def look(tx: StoreWorld) -> Json | None:
        nonlocal latest
        latest = _claim(tx, args, filters)
        return latest if latest["event"] == "claimed" else None

    def next_at(tx: StoreWorld) -> float:
        return consumers.next_change_at(consumers.find(tx, args.consumer), tx.now)

    wait_for(
        ctx,
        look,
        args.wait,
        namespace=filters["namespace"],
        checks=lambda timer: True,
        writes=True,
        next_at=next_at,
    )
    return latest


def _claim(tx: StoreWorld, args: Args, filters: Filters) -> Json:
    consumer = consumers.register(tx, args.consumer, filters)
    held = consumers.under_lease(consumer, tx.now)
    if len(held) >= args.max_leases:
        return reply(
            "busy",
            SCHEMA,
            consumer=args.consumer,
            leased_event_id=held[0]["event_id"],
            lease_until=tx.iso(held[0]["lease"]["lease_until"]),
        )
    for entry, event in consumers.available(tx, consumer):
        if "lease" in entry and event.get("at_most_once"):
            from timer.core.dead_letters import bury

            bury(tx, args.consumer, consumer, entry, event, "its lease lapsed")
            continue
        if args.max_leases > consumer.get("max_leases", 1):
            consumer["max_leases"] = args.max_leases
        delivery = consumers.grant(tx, entry, event, args.lease)
        return reply(
            "claimed",
            SCHEMA,
            consumer=args.consumer,
            lease_id=entry["lease"]["lease_id"],
            lease_until=tx.iso(entry["lease"]["lease_until"]),
            delivery=delivery,
            attempt=entry["attempts"],
        )
    return reply("empty", SCHEMA, consumer=args.consumer)


def _leased(consumer: Consumer, args: Args) -> OpenEvent:
    entry = consumers.find_lease(consumer, args.event_id, args.lease_id)
    if entry is None:
        raise TimerError(
            "lease_mismatch",
            f"{quoted(args.lease_id)} is not the current lease on event {quoted(args.event_id)}",
            "claim again",
        )
    return entry


def _lease_reply(event: str, args: Args, **more: object) -> Json:
    ids = {"event_id": args.event_id, "lease_id": args.lease_id}
    return reply(event, SCHEMA, consumer=args.consumer, **ids, **more)


def _acknowledge(
    tx: StoreWorld,
    name: str,
    consumer: Consumer,
    entry: OpenEvent,
    event: Event | None,
    *,
    has_failed: bool = False,
) -> None:
    consumers.acknowledge(tx, consumer, entry, event)
    if event and "run_id" in event:
        from timer.core.schedules import breaker, runs

        runs.note_delivery(tx, name, event, "acked")
        (breaker.count_failure if has_failed else breaker.reset)(tx, event)


@Operation(
    "ack",
    "Acknowledge a claimed event: its work is done.",
    [
        *_LEASE,
        Arg(
            "outcome",
            value_types.choice("completed", "failed"),
            "How the work went, for the record.",
        ),
        Arg("detail", value_types.MESSAGE, "With --outcome: a few words on it."),
    ],
    example="timer ack EVENT_ID --consumer codex:cook --lease-id LEASE_ID --json",
    events=("acked", "already_acked"),
    errors=_LEASE_ERRORS,
    reads_log=True,
)
def ack(ctx: Context, args: Args) -> Reply:
    if args.detail and not args.outcome:
        raise invalid("--detail needs --outcome", "add --outcome completed, or --outcome failed")
    with ctx.write(refresh=None) as tx:
        consumer = consumers.find(tx, args.consumer)
        if [args.event_id, args.lease_id] in consumer["recent_acks"]:
            return _lease_reply("already_acked", args)
        entry = _leased(consumer, args)
        event = consumers.event_of(tx, entry)
        _acknowledge(tx, args.consumer, consumer, entry, event, has_failed=args.outcome == "failed")
        if event and args.outcome:
            from timer.core import turns

            detail = args.detail and args.detail[:300]
            turns.record(tx, event, args.outcome, is_first=True, detail=detail)
    return _lease_reply("acked", args)


@Operation(
    "nack",
    "Give a claimed event back.",
    [*_LEASE, Arg("delay", value_types.DELAY, "Keep it out of reach for this long.")],
    example="timer nack EVENT_ID --consumer codex:cook --lease-id LEASE_ID --delay 5m",
    events=("nacked",),
    errors=_LEASE_ERRORS,
    reads_log=True,
)
def nack(ctx: Context, args: Args) -> Reply:
    with ctx.write(refresh=None) as tx:
        entry = _leased(consumers.find(tx, args.consumer), args)
        consumers.put_off(entry, tx.now + args.delay if args.delay else None)
    return _lease_reply("nacked", args)


@Operation(
    "renew",
    "Keep a lease for longer.",
    [*_LEASE, Arg("lease", value_types.DURATION, "Counted from now.", default="60s")],
    example="timer renew EVENT_ID --consumer codex:cook --lease-id LEASE_ID --lease 5m",
    events=("renewed",),
    errors=_LEASE_ERRORS,
    reads_log=True,
)
def renew(ctx: Context, args: Args) -> Reply:
    with ctx.write(refresh=None) as tx:
        lease = _leased(consumers.find(tx, args.consumer), args)["lease"]
        leases.renew(lease, tx.now, args.lease)
        return _lease_reply("renewed", args, lease_until=tx.iso(lease["lease_until"]))


def _inspected(tx: StoreWorld, name: str | None, filters: Filters) -> tuple[str, Consumer]:
    kind, owner = filters["event_type"] or "all", filters["owner"] or "all"
    name = name or f"legacy:{filters['namespace']}:{owner}:{kind}"
    consumer = consumers.register(tx, name, filters)
    if name.startswith("legacy:") and abs(tx.now - consumer.get("last_used_at", 0)) > 3600:
        consumer["last_used_at"] = tx.now  # Idle ones are forgotten; the hour spares a write.
    return name, consumer


@Operation(
    "pending",
    "Show a consumer's available events without taking them.",
    _INSPECTION,
    example="timer pending --consumer inspector --event expired --json",
    errors=("consumer_conflict",),
    reads_only=True,
    reads_log=True,
)
def pending(ctx: Context, args: Args) -> Reply:
    def look(tx: StoreWorld) -> Reply:
        _, consumer = _inspected(tx, args.consumer, _filters(ctx, args))
        if consumers.under_lease(consumer, tx.now):
            return []
        entries = [entry for entry in consumer["open"] if consumers.is_eligible(entry, tx.now)]
        opened = filter(None, (consumers.event_of(tx, entry) for entry in entries))
        unread = (event for _, _, event in consumers.unread(tx, consumer))
        return [dict(event) for event in (*opened, *unread)]

    try:
        with ctx.write(refresh.everything) as tx:
            return look(tx)
    except TimerError as error:
        if error.code not in UNWRITABLE:
            raise
    with ctx.read() as tx:  # The consumer goes unregistered, but the answer is the same.
        return look(tx)


@Operation(
    "drain",
    "Take and acknowledge every available event at once. For scripts only: a crash loses them.",
    _INSPECTION,
    example="timer drain --consumer simple-script --event expired --json",
    errors=("consumer_conflict",),
    reads_log=True,
)
def drain(ctx: Context, args: Args) -> Reply:
    filters = _filters(ctx, args)

    def take(tx: StoreWorld) -> Reply:
        name, consumer = _inspected(tx, args.consumer, filters)
        if consumers.under_lease(consumer, tx.now):
            return []
        drained = []
        for entry, event in consumers.available(tx, consumer):
            consumers.lapse(entry)
            drained.append(dict(consumers.as_delivered(entry, event)))
            _acknowledge(tx, name, consumer, entry, event)
        return drained

    return _after_gates(ctx, filters["namespace"], take)

"""Looking after the queue: its consumers, its dead letters and the size of its log."""

from __future__ import annotations

from timer.commands.operation import POSITIONAL, Arg, Operation, reply
from timer.commands.queue import CONSUMER_NAME
from timer.core import closed_events, consumers, inputs, value_types
from timer.core.documents import DEAD_LETTERS
from timer.core.errors import TimerError, invalid
from timer.core.events import present
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.queue_records import DeadLetter
    from timer.core.records import Json
    from timer.store.world import StoreWorld

_CONSUMERS, _DEAD = "timer.consumers.v1", "timer.dead.v1"
# 0.9.0 stored names of any length, and those must be possible to forget.
_ANY_NAME = value_types.text("NAME", lambda what, name: inputs.check_name(what, name, len(name)))
_OF_CONSUMER = Arg("consumer", CONSUMER_NAME, "Only this consumer's.")
_WHICH = (
    Arg("event_id", value_types.NAME, "The event.", POSITIONAL),
    Arg("all", value_types.FLAG, "Every dead letter."),
    _OF_CONSUMER,
)


@Operation(
    "consumers",
    "List consumers with their lag, leases and failures.",
    example="timer consumers",
    events=("listed",),
    reads_only=True,
    reads_log=True,
)
def list_consumers(ctx: Context, args: Args) -> Reply:
    with ctx.read(refresh=None) as tx:
        registered = sorted(tx.registry["consumers"].items())
        items = [consumers.view(tx, name, consumer) for name, consumer in registered]
        if tx.migrating:
            from timer.store.legacy import migration

            migration.show_stored_filters(tx, items)
    return reply("listed", _CONSUMERS, consumers=items)


@Operation(
    "forget",
    "Remove a consumer, so that it no longer pins the log.",
    [
        Arg("name", _ANY_NAME, "The consumer.", POSITIONAL, required=True),
        Arg("force", value_types.FLAG, "Even if it holds a lease."),
    ],
    example="timer forget inspector",
    events=("forgotten",),
    errors=("consumer_not_found", "consumer_busy"),
    reads_log=True,
)
def forget(ctx: Context, args: Args) -> Reply:
    with ctx.write(refresh=None) as tx:
        consumer = consumers.find(tx, args.name)
        if not args.force and consumers.under_lease(consumer, tx.now):
            raise TimerError(
                "consumer_busy",
                f"consumer {quoted(args.name, 256)} has an active lease",
                "wait for its ack, or pass --force",
            )
        del tx.registry["consumers"][args.name]
    return reply("forgotten", _CONSUMERS, consumer=args.name)


@Operation(
    "compact",
    "Remove the events that every consumer has passed, and their finished records.",
    example="timer compact --json",
    events=("compacted",),
    errors=("compaction_blocked",),
    batchable=False,
)
def compact(ctx: Context, args: Args) -> Reply:
    from timer.store import compaction

    with ctx.write(refresh=None) as tx:
        return reply("compacted", "timer.compact.v1", **compaction.compact(tx))


def _letter_view(tx: StoreWorld, letter: DeadLetter) -> Json:
    why = {"attempts": letter["attempts"], "error": letter.get("error")}
    return {
        **letter["event"],
        "consumer": letter["consumer"],
        **why,
        "dead_at": tx.iso(letter["at"]),
    }


def _letters(tx: StoreWorld, consumer: str | None) -> list[DeadLetter]:
    return [letter for letter in tx.dead_letters if consumer in (None, letter["consumer"])]


def _take_letters(tx: StoreWorld, args: Args) -> list[DeadLetter]:
    if args.all == (args.event_id is not None):
        raise invalid("give an EVENT_ID or --all", "`timer dead list` shows the ids")
    letters = _letters(tx, args.consumer)
    taken = [letter for letter in letters if args.event_id in (None, letter["event"]["event_id"])]
    if args.event_id and not taken:
        raise TimerError("not_found", f"dead letter not found: {args.event_id}")
    gone = set(map(id, taken))
    tx.dead_letters[:] = [letter for letter in tx.dead_letters if id(letter) not in gone]
    return taken


@Operation(
    "dead list",
    "List the events that could not be delivered.",
    [_OF_CONSUMER],
    example="timer dead list",
    events=("listed",),
    reads_only=True,
    reads_log=True,
)
def dead_list(ctx: Context, args: Args) -> Reply:
    with ctx.read(refresh=None) as tx:
        views = [_letter_view(tx, letter) for letter in _letters(tx, args.consumer)]
        discarded = tx.document(DEAD_LETTERS).get("discarded")
    return reply("listed", _DEAD, events=views, **present(discarded=discarded))


@Operation(
    "dead retry",
    "Give dead letters back to their consumers, with fresh attempts.",
    _WHICH,
    example="timer dead retry --all",
    events=("retried",),
    errors=("not_found", "consumer_not_found"),
    reads_log=True,
)
def dead_retry(ctx: Context, args: Args) -> Reply:
    with ctx.write(refresh=None) as tx:
        taken = _take_letters(tx, args)
        for letter in taken:
            consumers.reopen(consumers.find(tx, letter["consumer"]), letter["event"])
        return reply("retried", _DEAD, events=[_letter_view(tx, letter) for letter in taken])


@Operation(
    "dead drop",
    "Discard dead letters.",
    _WHICH,
    example="timer dead drop EVENT_ID",
    events=("dropped",),
    errors=("not_found",),
    reads_log=True,
)
def dead_drop(ctx: Context, args: Args) -> Reply:
    with ctx.write(refresh=None) as tx:
        taken = _take_letters(tx, args)
        for letter in taken:
            closed_events.react(tx, letter["event"], "dropped")
        return reply("dropped", _DEAD, events=[_letter_view(tx, letter) for letter in taken])

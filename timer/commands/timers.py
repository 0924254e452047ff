"""Starting timers and looking at them: the commands whose start-up time matters most."""

from __future__ import annotations

from timer.commands import common
from timer.commands.operation import POSITIONAL, Arg, Operation
from timer.core import schedules, timers, value_types
from timer.core.record_kinds import SCHEDULED, is_timer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.records import Address, Json, Scheduled
    from timer.store.world import StoreWorld


@Operation(
    "start",
    "Start a timer.",
    [
        Arg(
            "duration",
            value_types.DURATION,
            "Such as 45s, 10m or 1h30m.",
            POSITIONAL,
            required=True,
        ),
        common.LABEL,
        common.KEY,
        common.RESTART,
        *common.WAKE_UP,
        *common.SCOPE,
        Arg("fallback_label", value_types.NAME, "The short form's label.", hidden=True),
    ],
    example='timer start 10m --key rice-check --ref auto --message "Check the rice" --json',
    events=("started", "existing", "restarted"),
    errors=("conflict", "owner_mismatch"),
    starts_timer=True,
)
def start(ctx: Context, args: Args) -> Reply:
    address = common.address(ctx, args, args.fallback_label)
    with ctx.write() as tx:
        if (
            args.key
            and not args.label
            and tx.names.find("label", address["namespace"], address["label"])
        ):
            address["label"] = args.key  # Two keys must not collide on a label that nobody chose.
        if args.fallback_label and not (args.key or args.label):
            make_label_unique(tx, address)
        timer, happened = timers.start(tx, address, args.duration, restart=args.restart)
        return common.created(ctx, tx, timers.view(tx, timer, happened), address["ref"])


def make_label_unique(tx: StoreWorld, address: Address) -> None:
    """A label that nobody chose must not stand in the way: the second `10m timer` is `-2`."""
    usual, namespace, number = address["label"], address["namespace"], 1
    while (
        tx.names.find("label", namespace, address["label"])
        or tx.names.find("key", namespace, address["label"])
        or timers.schedule_with_key(tx, namespace, address["label"])
    ):
        number += 1
        address["label"] = f"{usual[:250]}-{number}"


@Operation(
    "list",
    "List live timers and schedules.",
    [
        Arg("all", value_types.FLAG, "Include finished ones."),
        common.MINE,
        Arg("hint_if_empty", value_types.FLAG, "Say how to start one.", hidden=True),
        *common.SCOPE,
    ],
    example="timer list --all",
    events=("status",),
    reads_only=True,
)
def list_(ctx: Context, args: Args) -> Reply:
    with ctx.read() as tx:
        return _views(tx, selected(ctx, tx, args))


def selected(ctx: Context, tx: StoreWorld, args: Args) -> list[Scheduled]:
    """The records that `list` is asked for."""
    if args.all:
        from timer.commands import lookup

        found = lookup.everything(tx, SCHEDULED, ctx.namespace(args))
    else:
        found = _live(tx, ctx.namespace(args))
    return [item for item in found if item["owner"] == ctx.owner(args)] if args.mine else found


# These two spare a plain `list` the import of `lookup`, and with it of the history.
def _live(tx: StoreWorld, namespace: str) -> list[Scheduled]:
    return [r for kind in SCHEDULED for r in kind.live(tx.state) if r["namespace"] == namespace]


def _views(tx: StoreWorld, found: list[Scheduled]) -> list[Json]:
    return [timers.view(tx, r) if is_timer(r) else schedules.view(tx, r) for r in found]


@Operation(
    "status",
    "Show one timer or schedule.",
    [*common.LOOKUP, *common.SCOPE],
    example="timer status rice",
    events=("status",),
    errors=("not_found", "ambiguous"),
    reads_only=True,
)
def status(ctx: Context, args: Args) -> Reply:
    from timer.commands import lookup

    with ctx.read() as tx:
        if found := lookup.named(tx, SCHEDULED, ctx.namespace(args), args):
            return lookup.view(tx, found) | _last_turn(tx, found)
        items = _views(tx, _live(tx, ctx.namespace(args)))
    return items[0] if len(items) == 1 else items


def _last_turn(tx: StoreWorld, record: Scheduled) -> Json:
    if not (record.get("tick_count") or record["status"] == "expired"):
        return {}
    from timer.store.documents import ledger

    turn = ledger.last_turn(tx, record["id"])
    return {"turn": turn} if turn else {}

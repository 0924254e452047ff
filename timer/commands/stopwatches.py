"""Stopwatches. They have no namespace and no owner."""

from __future__ import annotations

from timer.commands import lookup
from timer.commands.operation import POSITIONAL, Arg, Operation
from timer.core import stopwatches, value_types
from timer.core.record_kinds import STOPWATCHES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.records import Stopwatch
    from timer.store.world import StoreWorld

_IDENT = Arg("ident", value_types.NAME, "A label or id; else the only stopwatch.", POSITIONAL)
_ACTIONS = {
    "lap": ("Record a lap.", "lap"),
    "pause": ("Pause a stopwatch.", "paused"),
    "resume": ("Resume a stopwatch.", "resumed"),
    "reset": ("Zero a stopwatch and its laps.", "reset"),
    "stop": ("Stop a stopwatch for good.", "stopped"),
}


def _find(tx: StoreWorld, ident: str | None, action: str) -> Stopwatch:
    if ident is None:
        return lookup.only(tx, STOPWATCHES, None, action)
    return lookup.by_ident(tx, STOPWATCHES, None, ident, risky=action in ("reset", "stop"))


@Operation(
    "stopwatch start",
    "Start a stopwatch.",
    [
        Arg("name", value_types.NAME, "Its label.", POSITIONAL, default="stopwatch"),
        Arg("label", value_types.NAME, "Its label, as a flag."),
    ],
    example="timer stopwatch start prep",
    events=("started",),
    errors=("conflict",),
)
def start(ctx: Context, args: Args) -> Reply:
    with ctx.write(refresh=None) as tx:
        return stopwatches.view(tx, stopwatches.start(tx, args.label or args.name), "started")


@Operation(
    "stopwatch list",
    "List stopwatches.",
    [
        Arg("all", value_types.FLAG, "Include stopped ones."),
        Arg("hint_if_empty", value_types.FLAG, "Say how to start one.", hidden=True),
    ],
    example="timer stopwatch list --all",
    events=("status",),
    reads_only=True,
)
def list_(ctx: Context, args: Args) -> Reply:
    with ctx.read(refresh=None) as tx:
        found = (lookup.everything if args.all else lookup.live)(tx, STOPWATCHES, None)
        return [stopwatches.view(tx, stopwatch) for stopwatch in found]


@Operation(
    "stopwatch status",
    "Show a stopwatch.",
    [_IDENT],
    example="timer stopwatch prep",
    events=("status",),
    errors=("not_found", "ambiguous"),
    reads_only=True,
)
def status(ctx: Context, args: Args) -> Reply:
    with ctx.read(refresh=None) as tx:
        return stopwatches.view(tx, _find(tx, args.ident, "show"))


def _declare(action: str, summary: str, event: str) -> None:
    @Operation(
        f"stopwatch {action}",
        summary,
        [_IDENT],
        example=f"timer stopwatch {action} prep",
        events=(event,),
        errors=("not_found", "ambiguous"),
    )
    def act(ctx: Context, args: Args) -> Reply:
        with ctx.write(refresh=None) as tx:
            stopwatch = _find(tx, args.ident, action)
            stopwatches.apply(tx, stopwatch, action)
            return stopwatches.view(tx, stopwatch, event)


for _action, (_summary, _event) in _ACTIONS.items():
    _declare(_action, _summary, _event)

"""Recovering from damage."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.commands.operation import Arg, Args, Operation, reply
from timer.commands.service import planning
from timer.commands.service.planning import Flags
from timer.core import value_types
from timer.core.errors import TimerError
from timer.store import presence, repair

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Reply
    from timer.core.world import World


def _deliverers(ctx: Context, world: World) -> list[tuple[str, str]]:
    """Those of the running daemons and of the service, whose cursors matter most."""
    in_use = [Flags.of_card(card) for card in presence.daemons(ctx.store)]
    try:
        service = planning.manager(ctx).installed()
    except (TimerError, OSError):  # A repair must not depend on the service.
        service = None
    if not planning.other_state(ctx, service) and (flags := Flags.of(service)):
        in_use.append(flags)
    return [(base, flags.namespace) for flags in in_use for base in flags.bases(world).values()]


@Operation(
    "repair",
    "Set damaged store files aside, and rebuild what the log and the history allow.",
    [
        Arg("dry_run", value_types.FLAG, "Report what would come back, and change nothing."),
        Arg(
            "replay",
            value_types.DELAY,
            "If the daemon's cursors are lost, repeat only this far back.",
        ),
        Arg(
            "adopt", value_types.FLAG, "Take every live timer in the log, though it may be shared."
        ),
    ],
    example="timer repair --dry-run",
    events=("intact", "repaired", "preview"),
    in_client=False,
)
def repair_(ctx: Context, args: Args) -> Reply:
    choices = repair.Choices(
        ctx.stored_command,
        lambda world: _deliverers(ctx, world),
        replay_seconds=args.replay,
        adopt=args.adopt,
        dry_run=args.dry_run,
    )
    found, notes = repair.run(ctx.store, choices)
    event = "intact" if not found else "preview" if args.dry_run else "repaired"
    return reply(event, "timer.repair.v1", files=[damage.view() for damage in found], notes=notes)

"""`timer daemon`: choosing its duties from its flags."""

from __future__ import annotations

import copy
import os
from functools import partial
from typing import TYPE_CHECKING

from timer import __version__
from timer.commands import common
from timer.commands.operation import Arg, Args, Operation
from timer.core import value_types
from timer.core.audience import is_supervisor
from timer.core.delivery import EVERY_NAMESPACE
from timer.core.errors import TimerError, invalid
from timer.engine import loop
from timer.engine.brakes import Brakes
from timer.engine.conditions import Conditions
from timer.engine.deliverers import Deliverer, Hook, Policy, WakeFolder
from timer.engine.engine import Duty
from timer.engine.followups import Followups
from timer.engine.gates import Gates
from timer.engine.heartbeat import Heartbeat
from timer.engine.housekeeping import Housekeeping
from timer.engine.inboxes import InboxRetry
from timer.engine.pools import Watchdog
from timer.engine.remarks import Remarks
from timer.engine.ringing import Desktop, Webhook
from timer.engine.runs import Runs
from timer.engine.supervising import Supervisor
from timer.engine.upgrades import UpgradeWatch
from timer.store import formats, presence
from timer.system import notifications, programs

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Reply
    from timer.store.presence import Card


def _distinct(ctx: Context, paths: list[str] | None) -> list[str]:
    """Two names for one file would share a consumer."""
    return list({os.path.realpath(path): path for path in map(ctx.path, paths or ())}.values())


def _checked_hook(ctx: Context, args: Args, path: str) -> str:
    """A hook that cannot run refuses the start, but with `--once` it is a failed delivery."""
    try:
        programs.hook(path)
    except TimerError as error:
        if not args.once:
            raise
        ctx.say(f"timer: {error}")
    return path


def _can_notify(ctx: Context, args: Args) -> bool:
    """With no notifier the daemon refuses to start, unless it has agents to wake as well."""
    try:
        notifications.require_a_way(ctx.env, ctx.store.config.last_good())
    except TimerError as error:
        if not (args.hook or args.wake_dir):
            raise
        ctx.say(f"timer: {error}")
        return False
    return True


def deliverers(ctx: Context, args: Args, namespace: str) -> list[Deliverer]:
    policy = Policy(
        namespace,
        once=args.once,
        max_failures=args.max_hook_failures,
        lease_seconds=max(1, min(args.delivery_lease, 86400)),
    )
    chosen: list[Deliverer] = []
    for folder in _distinct(ctx, args.wake_dir):
        chosen.append(WakeFolder(ctx.store.disk, folder, policy))
    for hook in _distinct(ctx, args.hook):
        kind = partial(Supervisor, ctx.store) if is_supervisor(hook) else Hook
        chosen.append(kind(hook, args.hook_timeout, ctx.env, policy))
    if args.notify:
        chosen += [Desktop(ctx.env, policy), Webhook(policy)]
    return chosen


def duties(ctx: Context, namespace: str, chosen: list[Deliverer]) -> list[Duty]:
    """In the order that they plan: those that may log an event come before those that deliver."""

    def serves(name: str) -> bool:
        return namespace in (EVERY_NAMESPACE, name)

    return [
        Gates(ctx.env, "daemon", lambda schedule: serves(schedule["namespace"])),
        Runs(ctx.env, lambda record: serves(record["namespace"])),
        Conditions(ctx.env, lambda timer: serves(timer["namespace"])),
        Watchdog(serves),
        Heartbeat(ctx.env, serves),
        Followups(ctx.env, serves),
        Brakes(serves),
        *chosen,
        *(found.following for found in chosen if isinstance(found, Supervisor)),
        Housekeeping(),
    ]


@Operation(
    "daemon",
    "Record what falls due as it does, and deliver wake events.",
    [
        Arg("hook", common.PATHS, "Run this program with each wake event on stdin.", repeats=True),
        Arg(
            "wake_dir",
            common.PATHS,
            "Write each wake event to a file in this folder.",
            repeats=True,
        ),
        Arg("notify", value_types.FLAG, "Ring the desktop and notify.url for a person's events."),
        Arg("all_namespaces", value_types.FLAG, "Serve every namespace, later ones too."),
        Arg("once", value_types.FLAG, "Do one pass and exit."),
        Arg("hook_timeout", value_types.SECONDS, "The hook's time limit.", default=30),
        Arg("max_hook_failures", value_types.COUNT, "Attempts before a dead letter.", default=5),
        Arg("delivery_lease", value_types.SECONDS, "Lease on a delivery.", default=60, hidden=True),
        Arg("poll_interval", value_types.SECONDS, "Accepted for 0.8.0's scripts.", hidden=True),
        *common.SCOPE,
    ],
    example='timer daemon --notify --hook "$(command -v timer-supervisor)"',
    errors=("consumer_conflict", "missing_dependency"),
    in_client=False,
    runs_until_stopped=True,
)
def daemon(ctx: Context, args: Args) -> Reply:
    if args.all_namespaces and args.namespace:
        raise invalid("give --namespace or --all-namespaces, not both")
    upgrade = None if args.once else UpgradeWatch(ctx.env)
    while True:
        with Remarks(ctx.say) as remarks:
            serving = copy.copy(ctx)
            serving.say = remarks.say
            is_upgraded = _serve(serving, args, upgrade)
        if not (upgrade and is_upgraded):
            return None
        upgrade.restart()


def _serve(ctx: Context, args: Args, upgrade: UpgradeWatch | None) -> bool:
    namespace = EVERY_NAMESPACE if args.all_namespaces else ctx.namespace(args)
    chosen = deliverers(ctx, args, namespace)
    hooks = [_checked_hook(ctx, args, hook) for hook in _distinct(ctx, args.hook)]
    card: Card = {
        "home": ctx.store.paths.state_tag,
        "namespace": namespace,
        "pid": os.getpid(),
        "pid_namespace": presence.pid_namespace(),
        "hook": next(iter(hooks), None),
        "more_hooks": hooks[1:],
        "wake_dir": next(iter(_distinct(ctx, args.wake_dir)), None),
        "notify": args.notify and _can_notify(ctx, args),
        "version": __version__,
        "format_version": formats.VERSION,
        "trouble": None,
    }
    work = duties(ctx, namespace, chosen)
    work += [InboxRetry(ctx.env, hook) for hook in hooks if is_supervisor(hook)]
    return loop.serve(ctx.store, card, work, ctx.env, ctx.say, upgrade)

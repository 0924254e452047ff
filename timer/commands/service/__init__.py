"""The user service: installing it, asking whether it delivers, and removing it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer import hosts
from timer.commands import common
from timer.commands.operation import Arg, Args, Operation, reply
from timer.commands.service import planning
from timer.commands.service.installing import Installation, between_old_writes, refuse_rival
from timer.commands.service.planning import Flags
from timer.core import delivery, health, value_types
from timer.core.errors import TimerError
from timer.core.events import present
from timer.store import presence
from timer.store.failures import UNWRITABLE
from timer.system import notifications, webhooks

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Reply
    from timer.core.records import Json
    from timer.store.world import StoreWorld
    from timer.system.services.manager import Manager

SCHEMA = "timer.service.v1"
_TEST = notifications.Notification("Timer", "Notifications work.")
LONGEST_LEASE_SECONDS = 60
_WITH_DAEMON = [host for host in hosts.every() if host.daemon]
_MANAGER_ERRORS = ("missing_dependency", "service_failed", "unsupported_platform")


def _own_consumer(tx: StoreWorld, flags: Flags) -> str:
    """The consumer that replies name: the first deliverer's, in the default namespace if served."""
    namespace = "default" if flags.namespace == delivery.EVERY_NAMESPACE else flags.namespace
    return delivery.consumer_name(
        next(iter(flags.bases(tx).values()), f"{delivery.HOOK}unknown"), namespace
    )


def _companions(ctx: Context) -> dict[str, Manager]:
    """The managers of the services that keep hosts' daemons running."""
    return {host.name: planning.manager(ctx, host.name) for host in _WITH_DAEMON}


def _deliverers(flags: Flags) -> Json:
    return present(
        namespace=flags.namespace,
        hook=flags.hook,
        more_hooks=flags.more_hooks or None,
        wake_dir=flags.wake_dir,
        notify=flags.notify,
    )


@Operation(
    "setup",
    "Install the daemon as a user service, or add to the one that is installed.",
    [
        Arg("notify", value_types.FLAG, "Ring the desktop and notify.url. Needs no agent."),
        Arg(
            "hook",
            common.PATHS,
            "Run this program for each wake event, not the supervisor.",
            repeats=True,
        ),
        Arg(
            "wake_dir",
            common.PATHS,
            "Write each wake event to a file in this folder.",
            repeats=True,
        ),
        *(
            Arg(
                f"{host.name}_daemon",
                value_types.FLAG,
                f"Keep a {host.facts.title} daemon running, to wake closed threads.",
            )
            for host in _WITH_DAEMON
        ),
        Arg("dry_run", value_types.FLAG, "Run the checks, and change nothing."),
        Arg("namespace", common.SCOPE[0].type, "Serve only this namespace; else all of them."),
        Arg("owner", common.SCOPE[1].type, "Accepted for 0.8.0's scripts.", hidden=True),
    ],
    example="timer setup --notify",
    events=("validated", "installed"),
    errors=(*_MANAGER_ERRORS, "preflight_failed", "consumer_conflict"),
    in_client=False,
)
def setup(ctx: Context, args: Args) -> Reply:
    manager = planning.manager(ctx)
    ctx.store.config.checked()
    installed = manager.installed()
    plan = planning.make(ctx, args, installed)
    companions = [
        (name, companion, planning.host_daemon_service(plan, name, companion))
        for name, companion in _companions(ctx).items()
        if name in planning.daemons_asked_for(args)
        or (name in plan.hosts and companion.read() is not None)
    ]
    with ctx.peek(refresh=None) as tx:
        if installed is None:
            refuse_rival(tx, plan.flags.namespace)
    facts: Json = {"platform": manager.platform, "path": manager.path, "checks": plan.checks}
    if not args.dry_run:
        manager.program()
        with Installation(ctx, plan) as installation:
            facts["restarted"] = installation.daemon(manager)
            plan.checks.append("service_running")
            for name, companion, service in companions:
                installation.host_daemon(name, companion, service)
                plan.checks.append(f"{name}_daemon_running")
        with ctx.peek(refresh=None) as tx:
            name = facts["consumer"] = _own_consumer(tx, plan.flags)
        facts["consumer_created"] = name in installation.created
        facts |= present(cursor_from=installation.inherited.get(name))
        if args.notify:
            hints = _try_desktop(ctx), _try_url(ctx, plan.warnings)
            facts |= present(hint="; ".join(filter(None, hints)) or None)
    facts |= _deliverers(plan.flags)
    facts |= present(hosts=list(plan.hosts) or None, warning="; ".join(plan.warnings) or None)
    return reply("validated" if args.dry_run else "installed", SCHEMA, **facts)


def _try_url(ctx: Context, warnings: list[str]) -> str | None:
    if not ctx.settings["notify.url"]:
        return None
    attempt = webhooks.post(ctx.settings, _TEST)
    if attempt.outcome in delivery.SUCCESSES:
        return "a test was posted to notify.url"
    warnings.append(f"the test notification failed: {attempt.detail}")
    return None


def _try_desktop(ctx: Context) -> str | None:
    """Where only the person can tell whether a notification shows, send one and say what to do."""
    try:
        notifier = notifications.notifier(ctx.env, ctx.settings)
    except TimerError:  # Only the service's PATH has one, or `notify.url` stands in for it.
        return None
    if advice := notifications.PERMISSION_ADVICE.get(notifier.name):
        notifications.show(ctx.runner(), ctx.env, notifier, _TEST)
        return f"a test notification was sent; if you saw none, {advice}"
    return None


def healths(tx: StoreWorld, flags: Flags, *, running: bool, longest_lease: float) -> list[Json]:
    """The health of each consumer that these flags serve: the stalled first, then its own."""
    attended = bool(presence.daemons(tx.store, flags.namespace))
    names = []
    for base in flags.bases(tx).values():
        served_now = delivery.consumers_of(tx, base)
        served = delivery.consumer_name(base, flags.namespace)
        if flags.namespace == delivery.EVERY_NAMESPACE and served_now.keys() - {served}:
            names += sorted(served_now.keys() - {served})  # The scout itself delivers nothing.
        elif served in served_now:
            names.append(served)
    found = [
        health.judge(tx, name, running=running, attended=attended, longest_lease=longest_lease)
        for name in names
    ]
    own = _own_consumer(tx, flags)
    found.sort(key=lambda item: (item["delivering"], item["consumer"] != own))
    return found or [health.unknown(own)]


def _note_lag(tx: StoreWorld, found: list[Json]) -> None:
    """Remember each lag for the next call to compare with, where the store allows it."""
    if tx.migrating:  # Looking must not migrate a folder that 0.8.0 is still using.
        return
    registered = tx.registry["consumers"]
    for item in found:
        if item["consumer"] in registered:
            registered[item["consumer"]]["health_last_lag_bytes"] = item["lag_bytes"]


@Operation(
    "service status",
    "Say whether the service is delivering, and if not, why.",
    [
        Arg(
            "delivery_lease",
            value_types.SECONDS,
            "A delivery that takes longer is stuck.",
            default=LONGEST_LEASE_SECONDS,
            hidden=True,
        )
    ],
    example="timer service status",
    events=("delivering", "stalled"),
    errors=_MANAGER_ERRORS,
    reads_only=True,
    in_client=False,
)
def status(ctx: Context, args: Args) -> Reply:
    manager = planning.manager(ctx)
    service = manager.installed()
    running = service is not None and manager.is_running()
    flags = Flags.of(service) or Flags()
    with ctx.peek(refresh=None) as tx:
        found = healths(tx, flags, running=running, longest_lease=args.delivery_lease)
    if any(item["lag_bytes"] != item.get("previous_lag_bytes", 0) for item in found):
        try:
            with ctx.write(refresh=None) as tx:
                _note_lag(tx, found)
        except TimerError as error:
            if error.code not in UNWRITABLE:
                raise
    elsewhere = planning.other_state(ctx, service)
    delivering = found[0]["delivering"] and not elsewhere
    advice: Json = {}
    if service is None:
        advice = {"hint": "no service is installed; run `timer setup`"}
    elif elsewhere:
        warning = f"the service watches {elsewhere}, not {ctx.store.paths.state}"
        advice = {"warning": warning, "hint": "run `timer setup` to point it here"}
    elif not running:
        advice = {"hint": f"see {manager.where_to_look()}; `timer setup` starts it again"}
    elif unwoken := planning.left_unwoken(found, _WITH_DAEMON):
        is_fixed = planning.manager(ctx, unwoken.host.name).read() is not None
        advice = {
            "warning": unwoken.problem,
            "hint": "open that thread" if is_fixed else unwoken.fix,
        }
    return reply(
        "delivering" if delivering else "stalled",
        SCHEMA,
        ok=delivering,
        platform=manager.platform,
        path=manager.path,
        installed=service is not None,
        running=running,
        consumer=found[0],
        consumers=found,
        **(_deliverers(flags) if service else {}),
        **advice,
    )


@Operation(
    "service uninstall",
    "Stop and remove the service. Timers and cursors stay.",
    example="timer service uninstall",
    events=("uninstalled", "not_installed"),
    errors=_MANAGER_ERRORS,
    in_client=False,
)
def uninstall(ctx: Context, args: Args) -> Reply:
    manager = planning.manager(ctx)
    installed = [m for m in (*_companions(ctx).values(), manager) if m.read() is not None]
    for each in installed:
        with between_old_writes(ctx.store):
            each.uninstall()
    event = "uninstalled" if installed else "not_installed"
    return reply(event, SCHEMA, platform=manager.platform, path=manager.path)

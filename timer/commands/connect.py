"""`timer connect`: everything that an agent host needs in order to use Timer, in one step."""

from __future__ import annotations

import os
import shlex
from functools import partial
from typing import TYPE_CHECKING, Any, Final

from timer import hosts
from timer.commands.operation import POSITIONAL, REPEATED, Arg, Args, Operation, reply
from timer.core import value_types
from timer.core.audience import hooks_of, is_supervisor
from timer.core.errors import TimerError
from timer.core.events import present
from timer.store import presence, settings
from timer.system import programs
from timer.system.connection import Adjustment, servers, skills
from timer.system.connection.servers import Connection
from timer_supervisor.contract import HOSTS

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Reply
    from timer.hosts.host import Host

_ALLOW: Final = "commands.allow"
_BUDGET: Final = "wakes.max_per_hour"
_GENEROUS_BUDGET = 120


@Operation(
    "connect",
    "Set up an agent host to use Timer: its tools, skills and wake-ups.",
    [
        Arg(
            "host",
            value_types.choice(*HOSTS),
            "The host.",
            POSITIONAL,
            required=True,
        ),
        Arg(
            "allow",
            value_types.list_of(value_types.COMMAND),
            "Let agents' conditions and gates run commands that start with this.",
            REPEATED,
        ),
        Arg(
            "ask", value_types.FLAG, "Have the host ask before it uses Timer's tools, as it would."
        ),
        Arg("dry_run", value_types.FLAG, "Show what would change, and change nothing."),
        Arg("remove", value_types.FLAG, "Undo it, and withdraw any prefixes given with --allow."),
    ],
    example="timer connect codex --allow 'gh run view'",
    events=("connected", "disconnected", "preview"),
    errors=("missing_dependency", "conflict", "service_failed"),
    in_client=False,
)
def connect(ctx: Context, args: Args) -> Reply:
    host = hosts.named(args.host)
    connection = _find_connection(ctx, host, args)
    try:
        changes = _plan(ctx, host, connection, args)  # All first, so a refusal changes nothing.
        remaining = (
            _after_removal(ctx, args)
            if args.remove
            else _remaining(ctx, host, connection, changes, args)
        )
        if not args.dry_run:
            for change in changes:
                change.apply()
    except OSError as error:
        raise TimerError(
            "io_error",
            f"cannot use {error.filename or connection.folder}: {error.strerror}",
            "put that right and run this again, outside any sandbox",
        ) from None
    return reply(
        "preview" if args.dry_run else "disconnected" if args.remove else "connected",
        "timer.connect.v1",
        host=host.name,
        changed=any(change.action not in ("keep", "none") for change in changes),
        changes=[{"part": c.part, "action": c.action, "detail": c.detail} for c in changes],
        remaining=remaining,
        **present(warning=_too_broad(args)),
    )


def _find_connection(ctx: Context, host: Host, args: Args) -> Connection:
    variable = host.facts.program_variable
    program = programs.find(ctx.env, host.name, variable)
    if program is None and not args.remove:
        raise TimerError(
            "missing_dependency", f"{host.name} is not on PATH", f"install it, or set {variable}"
        )
    return Connection(host.facts, ctx.env, ctx.store, ctx.runner(), program)


def _plan(ctx: Context, host: Host, connection: Connection, args: Args) -> list[Adjustment]:
    changes = [servers.plan(host, connection, remove=args.remove)]
    changes += skills.plan(connection, is_shared=host.reads_shared_skills, remove=args.remove)
    changes += host.adjustments(connection, remove=args.remove)
    changes.append(host.permission(connection, changes[0], is_given=not (args.remove or args.ask)))
    if not args.remove:
        changes.append(_plan_budget(ctx))
    for prefix in dict.fromkeys(map(tuple, args.allow or ())):
        changes.append(_plan_prefix(ctx, list(prefix), args.remove))
    return changes


def _plan_budget(ctx: Context) -> Adjustment:
    """A 0 that the user has written stands."""
    from timer.commands.config import store_value

    if _BUDGET in dict(settings.flatten(ctx.store.config.document())):
        return Adjustment("budget", "none", f"{_BUDGET} is {ctx.settings[_BUDGET]}")
    detail = f"{_BUDGET} = {_GENEROUS_BUDGET}, against an agent that wakes itself without end"
    return Adjustment("budget", "add", detail, partial(store_value, ctx, _BUDGET, _GENEROUS_BUDGET))


def _plan_prefix(ctx: Context, prefix: list[str], remove: bool) -> Adjustment:
    if (prefix in ctx.settings[_ALLOW]) != remove:
        return Adjustment("allowed_command", "none", shlex.join(prefix))
    apply = partial(_set_prefix, ctx, prefix, remove)
    return Adjustment("allowed_command", "remove" if remove else "add", shlex.join(prefix), apply)


def _set_prefix(ctx: Context, prefix: list[str], remove: bool) -> None:
    from timer.commands.config import store_value

    # The other entries stay as the user wrote them.
    written: Any = dict(settings.flatten(ctx.store.config.document())).get(_ALLOW) or []
    others = [entry for entry in written if value_types.COMMAND.convert(_ALLOW, entry) != prefix]
    line = shlex.join(prefix)
    entry = line if value_types.COMMAND.convert(_ALLOW, line) == prefix else prefix
    store_value(ctx, _ALLOW, (others if remove else [*others, entry]) or None)


def _too_broad(args: Args) -> str | None:
    bare = [prefix[0] for prefix in args.allow or () if len(prefix) == 1]
    if args.remove or not bare:
        return None
    return f"agents may run {' and '.join(bare)} with any arguments, outside their sandbox"


def _remaining(
    ctx: Context, host: Host, connection: Connection, changes: list[Adjustment], args: Args
) -> list[str]:
    steps = []
    with ctx.read() as tx:
        is_served = any(
            is_supervisor(hook) for card in presence.daemons(tx.store) for hook in hooks_of(card)
        )
    if not is_served:
        flag = f" --{host.name}-daemon" if host.daemon else ""
        steps.append(f"Run `timer setup{flag}`: without the service, nothing wakes the agent.")
    if any(
        c.action in ("add", "update") and c.part not in ("allowed_command", "budget")
        for c in changes
    ):
        steps.append(f"Restart any {host.name} session that is open.")
    if args.ask:
        steps.append("A woken turn has nobody to ask, so it may stall on one of Timer's tools.")
    for folder in (connection.folder, ctx.path(skills.SHARED_FOLDER)):
        if os.path.lexists(old := os.path.join(folder, "skills", "timer-agent")):
            steps.append(f"Remove {old}: it is Timer 0.8.0's skill, and would load beside the new.")
    return steps + host.steps_left(connection, changes[0])


def _after_removal(ctx: Context, args: Args) -> list[str]:
    steps = ["Timers and the service stay; `timer service uninstall` removes the service."]
    allowed = ctx.store.config.last_good()[_ALLOW]
    if left := [shlex.join(prefix) for prefix in allowed if prefix not in (args.allow or ())]:
        steps.append(f"{_ALLOW}, which every host shares, still has: {', '.join(left)}.")
    if budget := ctx.store.config.last_good()[_BUDGET]:
        steps.append(f"{_BUDGET}, which every host shares, stays at {budget}.")
    return steps

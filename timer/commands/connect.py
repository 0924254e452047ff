"""`timer connect`: everything that an agent host needs in order to use Timer, in one step."""

from __future__ import annotations

import os
import shlex
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from timer import hosts
from timer.commands.mcp import TOOLS
from timer.commands.operation import POSITIONAL, REPEATED, Arg, Args, Operation, reply
from timer.core import value_types
from timer.core.audience import hooks_of, is_supervisor
from timer.core.errors import TimerError, invalid
from timer.core.events import present
from timer.hosts import preflight
from timer.store import presence, settings
from timer.system import programs
from timer.system.connection import Adjustment, servers, skills
from timer.system.connection.receipts import Receipt
from timer.system.connection.servers import Connection
from timer_supervisor.contract import HOSTS

if TYPE_CHECKING:
    from collections.abc import Iterator

    from timer.commands.context import Context
    from timer.commands.operation import Reply
    from timer.core.records import Json
    from timer.hosts.host import Host

_ALLOW: Final = "commands.allow"
_BUDGET: Final = "wakes.max_per_hour"
_GENEROUS_BUDGET = 120
_BUILT_IN = value_types.choice(*HOSTS)
_OTHER_HOSTS = "any other host needs hosts.NAME.wake and `timer setup`: see docs/other-hosts.md"


def _host(what: str, value: object) -> object:
    try:
        return _BUILT_IN.convert(what, value)
    except TimerError as error:
        raise invalid(error.message, "; ".join(filter(None, [error.hint, _OTHER_HOSTS]))) from None


_HOST = value_types.ValueType(_BUILT_IN.name, _BUILT_IN.schema, _host)


class _Plan(NamedTuple):
    """For one host. `steps` are what it leaves to the user."""

    host: Host
    changes: list[Adjustment]
    steps: list[str]

    def view(self) -> Json:
        return {"host": self.host.name, **_view(self.changes)}


@Operation(
    "connect",
    "Set up agent hosts to use Timer: its tools, skills and wake-ups.",
    [
        Arg("host", _HOST, "The host; else each that is installed.", POSITIONAL),
        Arg(
            "allow",
            value_types.list_of(value_types.COMMAND),
            "Let agents' conditions and gates run commands that start with this.",
            REPEATED,
        ),
        Arg(
            "tools",
            TOOLS,
            "Which tools the host gets, as for `timer mcp`; else those it has, or at first core.",
        ),
        Arg(
            "ask", value_types.FLAG, "Have the host ask before it uses Timer's tools, as it would."
        ),
        Arg("dry_run", value_types.FLAG, "Show what would change, and change nothing."),
        Arg("remove", value_types.FLAG, "Undo it, and withdraw any prefixes given with --allow."),
    ],
    example="timer connect --allow 'gh run view'",
    events=("connected", "disconnected", "preview"),
    errors=("missing_dependency", "conflict", "service_failed", "preflight_failed"),
    in_client=False,
)
def connect(ctx: Context, args: Args) -> Reply:
    # Each host is planned in full before any of it is applied, so a refusal changes nothing.
    common = _plan_common(ctx, args)
    needs_service = not (args.remove or _is_served(ctx))
    plans, failures = _connect_each(ctx, _chosen(ctx, args), args)
    with _explaining_io(ctx.store.paths.config):
        _apply(common, args)
    setup = _setup_line(plans) if needs_service else None
    steps = _after_removal(ctx, args) if args.remove else _remaining(plans, setup, args)
    if args.host:
        facts = {"host": args.host, **_view([*plans[0].changes, *common])}
    else:
        facts = {"hosts": [plan.view() for plan in plans], **_view(common), **present(setup=setup)}
        facts["changed"] |= any(each["changed"] for each in facts["hosts"])
    return reply(
        "preview" if args.dry_run else "disconnected" if args.remove else "connected",
        "timer.connect.v1",
        **facts,
        remaining=steps,
        **present(warning="; ".join(filter(None, [*failures, _too_broad(args)])) or None),
    )


def _view(changes: list[Adjustment]) -> Json:
    return {
        "changed": any(change.action not in ("keep", "none") for change in changes),
        "changes": [{"part": c.part, "action": c.action, "detail": c.detail} for c in changes],
    }


def _chosen(ctx: Context, args: Args) -> list[Host]:
    if args.host:
        return [hosts.named(args.host)]
    if args.remove:  # One that has been uninstalled may still have its hook and skills.
        return [
            host
            for host in hosts.every()
            if host.is_installed(ctx.env) or os.path.isdir(host.folder(ctx.env))
        ]
    if installed := [host for host in hosts.every() if host.is_installed(ctx.env)]:
        return installed
    raise TimerError(
        "missing_dependency",
        f"no agent host is on PATH; Timer knows {', '.join(HOSTS)}",
        "a configured host needs only `timer setup`: see docs/other-hosts.md"
        if ctx.settings["hosts"]
        else "install one; for desktop notifications alone, run `timer setup --notify`",
    )


def _connect_each(ctx: Context, chosen: list[Host], args: Args) -> tuple[list[_Plan], list[str]]:
    """A host that fails holds up no other. It is an error only if they all do."""
    plans: list[_Plan] = []
    failures: list[tuple[Host, TimerError]] = []
    for host in chosen:
        try:
            with _explaining_io(host.folder(ctx.env)):
                plan = _plan(ctx, host, args, after=[each.host.name for each in plans])
                _apply(plan.changes, args)
            plans.append(plan)
        except TimerError as error:
            failures.append((host, error))
    if failures and not plans:
        raise failures[0][1]
    done = "disconnected" if args.remove else "connected"
    return plans, [f"{host.facts.title} cannot be {done}: {error}" for host, error in failures]


@contextmanager
def _explaining_io(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TimerError(
            "io_error",
            f"cannot use {error.filename or path}: {error.strerror}",
            "put that right and run this again, outside any sandbox",
        ) from None


def _apply(changes: list[Adjustment], args: Args) -> None:
    if not args.dry_run:
        for change in changes:
            change.apply()


def _find_connection(ctx: Context, host: Host, args: Args) -> Connection:
    variable = host.facts.program_variable
    program = programs.find(ctx.env, host.name, variable)
    if program is None and not args.remove:
        raise TimerError(
            "missing_dependency", f"{host.name} is not on PATH", f"install it, or set {variable}"
        )
    if program and not (args.host or args.remove):  # Another program may have the same name.
        preflight.check_host(ctx.runner(), host.name, program, ctx.env)
    return Connection(host.facts, ctx.env, ctx.store, ctx.runner(), program)


def _plan(ctx: Context, host: Host, args: Args, after: list[str]) -> _Plan:
    connection, remove = _find_connection(ctx, host, args), args.remove
    is_shared = host.reads_shared_skills(ctx.env)
    server = servers.plan(host, connection, args.tools, remove=remove)
    changes = [
        server,
        *skills.plan(connection, is_shared=is_shared, remove=remove, after=after),
        *host.adjustments(connection, remove=remove),
    ]
    choice = Receipt(connection, "ask")  # So that connecting after an upgrade does not undo it.
    asks = host.would_ask and not remove and (args.ask or choice.exists)
    permission = host.permission(connection, server, is_given=not (remove or asks))
    permission.apply = choice.around(permission.apply, is_ours=asks)
    changes.append(permission)
    if remove:
        return _Plan(host, changes, [])
    folders = connection.folder, ctx.path(skills.SHARED_FOLDER)
    steps = [
        f"Remove {old}: it is Timer 0.8.0's skill, and would load beside the new."
        for old in (os.path.join(folder, "skills", "timer-agent") for folder in folders)
        if os.path.lexists(old)
    ]
    if asks and not args.ask:
        steps.append(
            f"--ask still holds for {host.facts.title}. To end it, run"
            f" `timer connect {host.name} --remove`, and connect again."
        )
    return _Plan(host, changes, steps + host.steps_left(connection, server))


def _plan_common(ctx: Context, args: Args) -> list[Adjustment]:
    """The settings of Timer's own, which every host shares."""
    changes = [] if args.remove else [_plan_budget(ctx)]
    for prefix in dict.fromkeys(map(tuple, args.allow or ())):
        changes.append(_plan_prefix(ctx, list(prefix), args.remove))
    return changes


def _plan_budget(ctx: Context) -> Adjustment:
    """A budget that the user has set stays, even 0."""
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


def _is_served(ctx: Context) -> bool:
    with ctx.read() as tx:
        cards = presence.daemons(tx.store)
    return any(is_supervisor(hook) for card in cards for hook in hooks_of(card))


def _setup_line(plans: list[_Plan]) -> str:
    flags = (f"--{plan.host.name}-daemon" for plan in plans if plan.host.daemon)
    return " ".join(["timer setup", *flags])


def _remaining(plans: list[_Plan], setup: str | None, args: Args) -> list[str]:
    steps = [f"Run `{setup}`: without the service, nothing wakes the agent."] if setup else []
    if stale := [
        plan.host.name
        for plan in plans
        if any(change.action in ("add", "update") for change in plan.changes)
    ]:
        steps.append(f"Restart any {' or '.join(stale)} session that is open.")
    if args.ask:
        steps.append("A woken turn has nobody to ask, so it may stall on one of Timer's tools.")
    return list(dict.fromkeys([*steps, *(step for plan in plans for step in plan.steps)]))


def _after_removal(ctx: Context, args: Args) -> list[str]:
    steps = ["Timers and the service stay; `timer service uninstall` removes the service."]
    allowed = ctx.store.config.last_good()[_ALLOW]
    if left := [shlex.join(prefix) for prefix in allowed if prefix not in (args.allow or ())]:
        steps.append(f"{_ALLOW}, which every host shares, still has: {', '.join(left)}.")
    if budget := ctx.store.config.last_good()[_BUDGET]:
        steps.append(f"{_BUDGET}, which every host shares, stays at {budget}.")
    return steps

"""`timer connect`: everything that an agent host needs in order to use Timer, in one step."""

from __future__ import annotations

import json
import os
import shlex
from functools import partial
from typing import TYPE_CHECKING, Any

from timer.commands.operation import POSITIONAL, REPEATED, Arg, Args, Operation, reply
from timer.core import value_types
from timer.core.audience import is_supervisor
from timer.core.errors import TimerError
from timer.core.events import present
from timer.store import presence, settings

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Reply
    from timer.system.connection import Adjustment
    from timer.system.connection.servers import Host

_ALLOW = "commands.allow"


@Operation(
    "connect",
    "Set up Codex or Claude Code to use Timer: its tools, skills and wake-ups.",
    [
        Arg(
            "host",
            value_types.choice("codex", "claude"),
            "codex or claude.",
            POSITIONAL,
            required=True,
        ),
        Arg(
            "allow",
            value_types.list_of(value_types.COMMAND),
            "Let agents' conditions and gates run commands that start with this.",
            REPEATED,
        ),
        Arg("dry_run", value_types.FLAG, "Show what would change, and change nothing."),
        Arg("remove", value_types.FLAG, "Undo it, and withdraw any prefixes given with --allow."),
    ],
    example="timer connect codex --allow 'gh run view'",
    events=("connected", "disconnected", "preview"),
    errors=("missing_dependency", "conflict", "service_failed"),
)
def connect(ctx: Context, args: Args) -> Reply:
    host = _find_host(ctx, args)
    try:
        changes = _plan(ctx, host, args)  # All of it first, so that a refusal changes nothing.
        remaining = _after_removal(ctx, args) if args.remove else _remaining(ctx, host, changes)
        if not args.dry_run:
            for change in changes:
                change.apply()
    except OSError as error:
        raise TimerError(
            "io_error",
            f"cannot use {error.filename or host.folder}: {error.strerror}",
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


def _find_host(ctx: Context, args: Args) -> Host:
    from timer.system import programs
    from timer.system.connection.servers import HOSTS
    from timer.system.preflight import HOST_VARIABLES

    variable = HOST_VARIABLES[args.host]
    program = programs.find(ctx.env, args.host, variable)
    if program is None and not args.remove:
        raise TimerError(
            "missing_dependency", f"{args.host} is not on PATH", f"install it, or set {variable}"
        )
    return HOSTS[args.host](ctx.env, ctx.store, ctx.runner(), program)


def _plan(ctx: Context, host: Host, args: Args) -> list[Adjustment]:
    from timer.system.connection import servers, skills, wake_hook

    changes = [servers.plan(host, remove=args.remove)]
    changes += skills.plan(ctx.store.disk, host.folder, remove=args.remove)
    if host.name == "claude":
        changes.append(wake_hook.plan(ctx.store, host.folder, remove=args.remove))
    for prefix in dict.fromkeys(map(tuple, args.allow or ())):
        changes.append(_plan_prefix(ctx, list(prefix), args.remove))
    return changes


def _plan_prefix(ctx: Context, prefix: list[str], remove: bool) -> Adjustment:
    from timer.system.connection import Adjustment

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


def _remaining(ctx: Context, host: Host, changes: list[Adjustment]) -> list[str]:
    steps = []
    with ctx.read() as tx:
        is_served = any(is_supervisor(card["hook"]) for card in presence.daemons(tx.store))
    if not is_served:
        flag = " --codex-daemon" if host.name == "codex" else ""
        steps.append(f"Run `timer setup{flag}`: without the service, nothing wakes the agent.")
    if any(c.action in ("add", "update") and c.part != "allowed_command" for c in changes):
        steps.append(f"Restart any {host.name} session that is open.")
    if host.name == "claude":
        steps.append(
            'To use the tools without being asked, as a resumed session must, add "mcp__timer" to'
            f" permissions.allow in {host.folder}/settings.json."
        )
        return steps
    config_file = f"{host.folder}/config.toml"
    if changes[0].action == "update":
        steps.append("Codex resets [mcp_servers.timer] on an update: restore any keys you added.")
    steps.append(
        "To let it cancel timers without asking, as a resumed thread must, add"
        f' default_tools_approval_mode = "approve" under [mcp_servers.timer] in {config_file}.'
    )
    paths = ctx.store.paths
    folders = list(dict.fromkeys(map(os.path.dirname, (paths.state, paths.log, paths.registry))))
    steps.append(
        "The tools work in Codex's sandbox. To run `timer` in its shell too, add"
        f" writable_roots = {json.dumps(folders, ensure_ascii=False)} under"
        f" [sandbox_workspace_write] in {config_file}."
    )
    return steps


def _after_removal(ctx: Context, args: Args) -> list[str]:
    steps = ["Timers and the service stay; `timer service uninstall` removes the service."]
    allowed = ctx.store.config.last_good()[_ALLOW]
    if left := [shlex.join(prefix) for prefix in allowed if prefix not in (args.allow or ())]:
        steps.append(f"{_ALLOW}, which every host shares, still has: {', '.join(left)}.")
    return steps

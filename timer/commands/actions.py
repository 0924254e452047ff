"""`timer run`: a timer or a schedule with an action."""

from __future__ import annotations

import os
import shlex
from typing import TYPE_CHECKING

from timer.commands import approval, common, keeping, lookup, schedules
from timer.commands.operation import POSITIONAL, TRAILING, Arg, Operation
from timer.commands.timers import make_label_unique
from timer.core import configured_hosts, timers, value_types
from timer.core.actions import attempts, options
from timer.core.actions.labels import label_for
from timer.core.durations import Duration
from timer.core.errors import invalid
from timer.core.stored_commands import action_of
from timer.core.wording import quoted
from timer.store.documents import trust
from timer.system import programs

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.command_records import Action
    from timer.core.records import Address, Json, Scheduled
    from timer.store.world import StoreWorld

_FOR_SCHEDULES = (
    *("from", "until", "times", "max_unacked", "missed", "late_limit"),
    *("gate", "gate_timeout", "critical", "at_most_once"),
)


def _repeats(args: Args) -> bool:
    """Refuses flags that do not go together."""
    given = [
        f"--{name}" for name in ("in", "at", "every", "cron") if getattr(args, name) is not None
    ]
    if len(given) > 1:
        raise invalid(f"give only one of {' and '.join(given)}")
    repeats = args.every is not None or args.cron is not None
    if not repeats and (flag := next((n for n in _FOR_SCHEDULES if getattr(args, n)), None)):
        flag = flag.replace("_", "-")
        raise invalid(f"--{flag} is for a run that repeats", "add --every or --cron")
    if args.tz and not (repeats or args.at):
        raise invalid("--tz needs --at, --every or --cron")
    return repeats


def _action(ctx: Context, args: Args, variables: dict[str, str], *, repeats: bool) -> Action:
    if not (args.command or args.agent):
        raise invalid("run needs a command after --, or --agent", "for example: timer run -- make")
    folder = ctx.path(args.cwd or ".")
    if args.cwd and not os.path.isdir(folder):
        raise invalid(f"--cwd {folder} is not a folder")
    if args.agent:
        configured_hosts.require_runs("--agent", args.agent, ctx.store.config.last_good())
    if args.agent and ctx.is_confined:
        approval.require_may_delegate(ctx, args.agent, args.command, folder)
    argv = (args.command or []) if args.agent else approval.argv_of(args.command, folder)
    command = ctx.stored_command(argv, variables)
    command["cwd"] = folder
    return options.build(vars(args), command, repeats=repeats)


def _usual_label(action: Action) -> str:
    argv = action["argv"]
    line = argv[2] if argv[1:2] == ["-c"] and argv[0] == "sh" and argv[2:] else shlex.join(argv)
    return action.get("agent") or label_for(line)


def _warnings(ctx: Context, action: Action, variables: dict[str, str]) -> Json:
    """A missing program is only a warning: it may be installed before the run is due."""
    env = {**ctx.env, **variables}
    if "agent" in action:
        from timer import hosts

        program = hosts.named(action["agent"], ctx.store.config.last_good()).program(env)
    else:
        program = action["argv"][0]
    path = os.path.join(action["cwd"], program) if "/" in program else program
    if not programs.which(env, path):
        where = "an executable file" if "/" in program else "on the PATH"
        return {"warning": f"{quoted(program)} is not {where}, so the run would fail"}
    return common.privacy_warning(ctx, action["cwd"])


def _delay(ctx: Context, tx: StoreWorld, args: Args) -> Duration:
    if args.at is None:
        return getattr(args, "in") or Duration(0, 0)
    due_at, _ = schedules.deadline(ctx, args.at, args.tz)
    return Duration(max(0, due_at - tx.now), due_at - tx.now)


def _start_once(
    ctx: Context, tx: StoreWorld, args: Args, address: Address, action: Action
) -> tuple[Scheduled, Json]:
    if not (args.name or args.label or args.key):
        make_label_unique(tx, address)
    elif args.replace:  # A label is enough to say which, as it is for a run that repeats.
        address["key"] = args.key or address["label"]
    delay = _delay(ctx, tx, args)
    timer, happened = timers.start(
        tx,
        address,
        delay,
        restart=args.replace,
        by_deadline=args.at is not None,
        action=action,
    )
    return timer, {"event": happened, **(schedules.morning_hint(args.at, delay) if args.at else {})}


def _with_name(tx: StoreWorld, namespace: str, name: str) -> Scheduled | None:
    timer = tx.names.find("key", namespace, name) or tx.names.find("label", namespace, name)
    return timer or timers.schedule_with_key(tx, namespace, name)


def _start_repeating(
    ctx: Context, tx: StoreWorld, args: Args, address: Address, action: Action
) -> tuple[Scheduled, Json]:
    address["key"] = args.key or address["label"]
    timing = {"action": action, "every": None, "cron": args.cron, **(args.every or {})}
    return schedules.start(ctx, tx, args, address, schedules.spec_from(ctx, tx, args, timing))


@Operation(
    "run",
    "Run a command or a fresh agent, now, later or on a schedule, and report how it ended.",
    [
        Arg("command", value_types.COMMAND, "What to run; with --agent, its flags.", TRAILING),
        Arg("name", value_types.NAME, "Its label; else one is made from the command.", POSITIONAL),
        common.KEY,
        Arg("in", value_types.DURATION, "Run it once, after this long."),
        Arg("at", value_types.MESSAGE, "Run it once, at this time."),
        Arg("every", schedules.RECURRENCE, "Run it this often: 15m, or 'weekday at 9am'."),
        Arg("cron", value_types.TEXT, "Run it by five cron fields, or @daily, or @reboot."),
        schedules.TZ,
        Arg(
            "agent",
            options.AGENT,
            f"Give --message to a fresh agent: {configured_hosts.CHOICES}.",
        ),
        Arg("cwd", value_types.PATH, "Its folder; else the current one."),
        approval.ENV,
        Arg("timeout", value_types.DURATION, "End an attempt after this long."),
        Arg("retries", options.RETRIES, "Further attempts after a failure."),
        Arg("wake_on", options.WAKE_ON, "Which endings wake anyone."),
        Arg("overlap", options.OVERLAP, "A slot that comes while it still runs (skip)."),
        *schedules.SCHEDULE,
    ],
    example="timer run backup --cron '30 2 * * *' -- ./backup.sh",
    events=("started", "existing", "restarted", "replaced"),
    errors=("conflict", "owner_mismatch", "untrusted"),
    batchable=False,
    starts_timer=True,
)
def run(ctx: Context, args: Args) -> Reply:
    label = common.label_of(args, "give one, and put the command after --")
    ctx.store.config.checked()
    repeats, variables = _repeats(args), approval.variables_of(ctx, args.env)
    action = _action(ctx, args, variables, repeats=repeats)
    address = common.address(ctx, args, label or args.key or _usual_label(action))
    if args.agent:
        address["message"] = None  # It is the prompt. Whoever is woken gets the answer.
    notes = _warnings(ctx, action, variables)
    with ctx.write() as tx:
        name = args.key or address["label"]
        if args.replace and (old := _with_name(tx, address["namespace"], name)):
            approval.require_own_reach(ctx, tx, old, "replace")
        start = _start_repeating if repeats else _start_once
        record, view = start(ctx, tx, args, address, action)
        is_new, owned = view["event"] != "existing", action_of(record)
        if is_new or "execution" not in record:
            notes |= approval.approve_if_possible(ctx, tx, owned, action, variables, is_new=is_new)
        grounds = trust.grounds(tx, owned) if is_new and not ctx.is_confined else None
        is_author = grounds is not None and grounds[0] == trust.APPROVED
        call = keeping.Call(ctx, tx, record, is_author=is_author)
        if is_new and "execution" in record:
            attempts.check_room_to_wait(tx)
        view = common.created(
            ctx, tx, view | lookup.view(tx, record, view["event"]), address["ref"]
        )
    return {**notes, **view, **call.make()}

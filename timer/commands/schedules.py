"""Timers set by the clock, and recurring schedules."""

from __future__ import annotations

from timer.commands import common
from timer.commands.operation import POSITIONAL, Arg, Operation, reply
from timer.core import durations, schedules, timers, value_types
from timer.core.durations import NEVER, Duration
from timer.core.errors import invalid
from timer.core.schedules import lifecycle, options, slots
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.records import Address, Json, Schedule, ScheduleSpec
    from timer.store.world import StoreWorld


def _window(what: str, value: object) -> object:
    forever = isinstance(value, str) and value.strip().lower() == "forever"
    return "forever" if forever else value_types.DURATION.convert(what, value)


TZ = Arg("tz", value_types.NAME, "IANA zone; else schedules.default_timezone, else the machine's.")
_DRY_RUN = Arg("dry_run", value_types.FLAG, "Show when it would fire, and store nothing.")
SCHEDULE = (
    common.LABEL,
    Arg(
        "until",
        value_types.ValueType("DURATION", {"type": "string"}, _window),
        "Its lifetime, or forever.",
    ),
    Arg("times", value_types.COUNT, "End after this many ticks."),
    Arg("max_unacked", value_types.COUNT, "Pause at this many unacknowledged ticks (every: 3)."),
    Arg("missed", options.MISSED, "Slots that passed unseen: fire once, skip, or all."),
    Arg("late_limit", value_types.DURATION, "Count a slot as missed once it is this late."),
    Arg("gate", value_types.COMMAND, "A command that decides, at each slot, whether to wake."),
    Arg("gate_timeout", value_types.DURATION, "The gate's time limit (30s)."),
    Arg("critical", value_types.FLAG, "Deliver during quiet hours too."),
    Arg("at_most_once", value_types.FLAG, "Never repeat a delivery that was cut off."),
    Arg("replace", value_types.FLAG, "If the key is live, change its settings."),
    *common.CARGO,
    *common.SCOPE,
)
_SCHEDULE_EVENTS = ("started", "existing", "replaced")


@Operation(
    "at",
    "Start a timer that expires at a clock time.",
    [
        Arg(
            "when",
            value_types.NAME,
            "Such as 17:30, 'fri 9am' or 2027-05-06T10:00.",
            POSITIONAL,
            required=True,
        ),
        Arg("name", value_types.NAME, "Its label.", POSITIONAL),
        TZ,
        _DRY_RUN,
        common.LABEL,
        common.KEY,
        common.RESTART,
        *common.CARGO,
        *common.SCOPE,
    ],
    example="timer at 'tomorrow 9am' standup",
    events=("started", "existing", "restarted", "preview"),
    errors=("conflict", "owner_mismatch"),
    starts_timer=True,
)
def at(ctx: Context, args: Args) -> Reply:
    from timer.core import clock_times

    clock = ctx.store.clock
    if args.name and args.label:
        both = f"{quoted(args.name)} and {quoted(args.label)}"
        raise invalid(f"the timer has two labels, {both}", "give one")
    address = common.address(ctx, args, args.name or args.key or f"{args.when} timer"[:256])
    zone = args.tz or ctx.settings["schedules.default_timezone"]
    due_at = clock_times.resolve(args.when, clock.now(), clock.zone, zone, strict=bool(args.tz))
    if args.dry_run:
        left = durations.rounded(due_at - clock.now())
        return reply("preview", kind="timer", due_at=clock.iso(due_at), remaining_seconds=left)
    with ctx.write() as tx:
        duration = Duration(max(0, due_at - tx.now), due_at - tx.now)
        started = timers.start(tx, address, duration, restart=args.restart, by_deadline=True)
        return common.created(tx, timers.view(tx, *started), address["ref"])


@Operation(
    "every",
    "Start a schedule that ticks at an interval.",
    [
        Arg("interval", value_types.DURATION, "Time between ticks.", POSITIONAL, required=True),
        Arg("key", value_types.NAME, common.KEY.help, required=True),
        *SCHEDULE,
    ],
    example='timer every 2m --until 30m --key deploy-check --message "Read the status" --json',
    events=_SCHEDULE_EVENTS,
    errors=("conflict", "owner_mismatch"),
)
def every(ctx: Context, args: Args) -> Reply:
    if args.until is None and args.times is None:
        raise invalid("every needs --until or --times", "for no end, pass --until forever")
    if isinstance(args.until, float) and args.interval > args.until:
        raise invalid("the interval is longer than --until", "it would never tick")
    return _start(ctx, args, every=args.interval)


@Operation(
    "cron",
    "Start a schedule that ticks by the calendar.",
    [
        Arg(
            "expression",
            value_types.TEXT,
            "Five cron fields, or @daily and the like.",
            POSITIONAL,
            required=True,
        ),
        common.KEY,
        TZ,
        _DRY_RUN,
        Arg("from", value_types.NAME, "With --dry-run: preview from this instant."),
        Arg("count", value_types.number(1, 1000, whole=True), "How many fires to show.", default=5),
        *SCHEDULE,
    ],
    example="timer cron '0 9 * * mon-fri' --key standup --tz Europe/Berlin",
    events=(*_SCHEDULE_EVENTS, "preview"),
    errors=("conflict", "owner_mismatch"),
)
def cron(ctx: Context, args: Args) -> Reply:
    start_text = getattr(args, "from")
    if not args.dry_run:
        if start_text:
            raise invalid("--from only moves a preview", "add --dry-run, or leave it out")
        if args.key is None:
            from timer.core.cron import parse

            parse(args.expression)  # A wrong expression is the more useful thing to hear of.
            raise invalid("cron needs --key", "name the schedule, or preview it with --dry-run")
        return _start(ctx, args, cron=args.expression)
    from timer.core import clock_times

    ctx.store.config.checked()
    with ctx.peek() as tx:
        spec = spec_from(ctx, tx, args, {"cron": args.expression})
        since = tx.now
        if start_text:
            zone = spec["timezone"]
            since = clock_times.resolve(start_text, tx.now, tx.zone, zone, allow_past=True)
        end = since + (spec["window_seconds"] or NEVER)
        count = min(args.count, spec.get("times", args.count))
        outlook = _outlook(tx, spec, slots.after(tx, spec, since), end, count)
        return reply("preview", kind="series", **schedules.settings_view(spec), **outlook)


def spec_from(ctx: Context, tx: StoreWorld, args: Args, timing: Json) -> ScheduleSpec:
    given = {**vars(args), **timing, "until": None if args.until == "forever" else args.until}
    gate = args.gate and ctx.stored_command(args.gate)
    spec = options.build(given, tx.default_zone, gate)
    if slots.after(tx, spec, tx.now) == NEVER:
        raise invalid(
            f"{quoted(spec['cron'])} never fires in {spec['timezone']}:"
            " the clocks always skip its times",
            "choose another hour",
        )
    return spec


def _outlook(
    tx: StoreWorld, spec: ScheduleSpec, first: float, end: float, count: int, stagger: float = 0
) -> Json:
    if spec.get("cron") == slots.AT_BOOT:
        return {"description": "each time the machine starts", "next": []}
    upcoming = [slot + stagger for slot in slots.upcoming(tx, spec, first, end, count)]
    if "cron" not in spec:
        interval = durations.exactly(spec["interval_seconds"] or 0)
        return {"description": f"every {interval}", "next": list(map(tx.iso, upcoming))}
    from datetime import datetime

    from timer.core.cron import parse
    from timer.core.cron_words import describe

    zone = tx.zone(spec["timezone"])
    return {
        "description": f"{describe(parse(spec['cron']))} ({spec['timezone']})",
        "next": [datetime.fromtimestamp(slot // 1, zone).isoformat() for slot in upcoming],
    }


def _start(ctx: Context, args: Args, **timing: object) -> Json:
    address = common.address(ctx, args)
    ctx.store.config.checked()
    with ctx.write() as tx:
        return start(ctx, tx, args, address, spec_from(ctx, tx, args, timing))[1]


def start(
    ctx: Context, tx: StoreWorld, args: Args, address: Address, spec: ScheduleSpec
) -> tuple[Schedule, Json]:
    """The schedule that is now live under this key, and the reply that says so."""
    started, happened = lifecycle.start(tx, address, spec, replace=args.replace)
    notes: Json = {}
    if "gate" in started:
        from timer.commands.approval import approve_if_possible
        from timer.core.stored_commands import gate_of

        notes = approve_if_possible(
            ctx, tx, gate_of(started), spec["gate"], is_new=happened != "existing"
        )
        notes |= common.privacy_warning(ctx, started["gate"]["cwd"])
    if schedules.is_switched_off(tx, started):
        notes["warning"] = "schedules.enabled is false, so it will not fire"
    left = started.get("times", 1000) - started.get("fires", 0)
    outlook = _outlook(
        tx,
        started,
        started["next_at"],
        schedules.window_end(started),
        min(getattr(args, "count", 5), left),
        started.get("stagger_seconds", 0),
    )
    view = {**schedules.view(tx, started, happened), **outlook, **notes}
    return started, common.created(tx, view, address["ref"])

"""Timers set by the clock, and recurring schedules."""

from __future__ import annotations

from timer.commands import common
from timer.commands.operation import POSITIONAL, Arg, Operation, reply
from timer.commands.timers import make_label_unique
from timer.core import durations, schedules, timers, value_types
from timer.core.durations import NEVER, Duration
from timer.core.errors import TimerError, invalid
from timer.core.names import key_of
from timer.core.schedules import lifecycle, options, slots
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.records import Address, Json, Schedule, ScheduleSpec
    from timer.store.world import StoreWorld


def _recurrence(what: str, value: object) -> Json:
    try:
        return {"every": value_types.DURATION.convert(what, value)}
    except TimerError:
        if not isinstance(value, str):
            raise
    from timer.core import recurrence

    return recurrence.timing(value)


def _moment(what: str, value: object) -> object:
    """A duration, or else text for `_instant`: a clock time can only be read once it is now."""
    try:
        return value_types.DURATION.convert(what, value)
    except TimerError:
        if not isinstance(value, str) or not value.strip():
            raise
    return "forever" if value.strip().lower() == "forever" else value


# Its value is the `timing` that `spec_from` takes.
RECURRENCE = value_types.ValueType("DURATION", {"type": "string"}, _recurrence)
_MOMENT = value_types.ValueType("DURATION", {"type": "string"}, _moment)
TZ = Arg("tz", value_types.NAME, "IANA zone; else schedules.default_timezone, else the machine's.")
_NAME = Arg("name", value_types.NAME, "Its label.", POSITIONAL)
_DRY_RUN = Arg("dry_run", value_types.FLAG, "Show when it would fire, and store nothing.")
SCHEDULE = (
    common.LABEL,
    Arg("from", value_types.NAME, "When it starts: a date, a time or a duration from now."),
    Arg("until", _MOMENT, "Its lifetime, a date or time, or forever."),
    Arg("times", value_types.COUNT, "End after this many ticks."),
    Arg("max_unacked", value_types.COUNT, "Pause at this many unacknowledged ticks (every: 3)."),
    Arg("missed", options.MISSED, "Slots that passed unseen: fire once, skip, or all."),
    Arg("late_limit", value_types.DURATION, "Count a slot as missed once it is this late."),
    Arg("gate", value_types.COMMAND, "A command that decides, at each slot, whether to wake."),
    Arg("gate_timeout", value_types.DURATION, "The gate's time limit (30s)."),
    Arg("critical", value_types.FLAG, "Deliver during quiet hours too."),
    Arg("at_most_once", value_types.FLAG, "Never repeat a delivery that was cut off."),
    Arg("replace", value_types.FLAG, "If the key is live, change its settings."),
    *common.WAKE_UP,
    *common.SCOPE,
)
_SCHEDULE_EVENTS = ("started", "existing", "replaced")


@Operation(
    "at",
    "Start a timer that expires at a clock time.",
    [
        Arg(
            "when",
            value_types.MESSAGE,
            "Such as 17:30, 'fri 9am', 2027-05-06T10:00 or an agent's usage-limit message.",
            POSITIONAL,
            required=True,
        ),
        _NAME,
        TZ,
        _DRY_RUN,
        common.LABEL,
        common.KEY,
        common.RESTART,
        *common.WAKE_UP,
        *common.SCOPE,
    ],
    example="timer at 'tomorrow 9am' standup",
    events=("started", "existing", "restarted", "preview"),
    errors=("conflict", "owner_mismatch"),
    starts_timer=True,
)
def at(ctx: Context, args: Args) -> Reply:
    clock = ctx.store.clock
    label = common.label_of(args)
    due_at, usual_label = deadline(ctx, args.when, args.tz)
    address = common.address(ctx, args, label or args.key or usual_label)
    if args.dry_run:
        left = durations.rounded(due_at - clock.now())
        return reply("preview", kind="timer", due_at=clock.iso(due_at), remaining_seconds=left)
    with ctx.write() as tx:
        if not (label or args.key):
            make_label_unique(tx, address)
        duration = Duration(max(0, due_at - tx.now), due_at - tx.now)
        started = timers.start(tx, address, duration, restart=args.restart, by_deadline=True)
        view = timers.view(tx, *started)
        return common.created(ctx, tx, view | morning_hint(args.when, duration), address["ref"])


def morning_hint(when: str, seconds_ahead: float) -> Json:
    from timer.core import clock_times

    if not clock_times.may_mean_pm(when, seconds_ahead):
        return {}
    return {"hint": f"{quoted(when)} is in the morning; for later in the day, add pm"}


def deadline(ctx: Context, when: str, tz: str | None) -> tuple[float, str]:
    """The instant that `at` is given, and a label for a timer that has none."""
    from timer.core import clock_times

    clock, now = ctx.store.clock, ctx.store.clock.now()
    zone = tz or ctx.settings["schedules.default_timezone"]
    try:
        due_at = clock_times.resolve(when, now, clock.zone, zone, strict=bool(tz))
        return due_at, f"{when} timer"[:256]
    except TimerError:
        from timer.core import usage_limits

        if not usage_limits.is_limit(when) and not usage_limits.names_a_reset(when):
            raise
    # The host wrote it in the machine's zone, whatever the default for schedules is.
    reset = usage_limits.reset_at(when, now, lambda name: clock.zone(name or tz))
    if reset is None or reset - now > durations.MAX_SECONDS:
        hint = "give the time yourself, as in `timer at 16:15`"
        raise invalid("the message does not say clearly when the limit ends", hint)
    return reset, "limit reset"


@Operation(
    "every",
    "Start a schedule that ticks at an interval, or on days given in words.",
    [
        Arg("interval", RECURRENCE, "Such as 15m or 'weekday at 9am'.", POSITIONAL, required=True),
        _NAME,
        common.KEY,
        TZ,
        _DRY_RUN,
        *SCHEDULE,
    ],
    example='timer every 2m --until 30m --key deploy-check --message "Read the status" --json',
    events=(*_SCHEDULE_EVENTS, "preview"),
    errors=("conflict", "owner_mismatch"),
)
def every(ctx: Context, args: Args) -> Reply:
    label, timing = common.label_of(args), args.interval
    if args.dry_run:
        return _preview(ctx, args, timing)
    # An agent's poll costs a turn each time, so it has to say that it means no end.
    if (args.key or ctx.is_confined) and _limits(args, timing) == (None, None):
        raise invalid("every needs --until or --times", "for no end, pass --until forever")
    if args.key is None and args.missed is None:
        args.missed = "once"  # Nobody wants a night's reminders to stretch all at once.
    usual_label = in_words({"interval_seconds": timing.get("every"), **timing})[:256]
    return _start(ctx, args, label or args.key or usual_label, timing)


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
        _NAME,
        common.KEY,
        TZ,
        _DRY_RUN,
        Arg("count", value_types.number(1, 1000, whole=True), "How many fires to show.", default=5),
        *SCHEDULE,
    ],
    example="timer cron '0 9 * * mon-fri' --key standup --tz Europe/Berlin",
    events=(*_SCHEDULE_EVENTS, "preview"),
    errors=("conflict", "owner_mismatch"),
)
def cron(ctx: Context, args: Args) -> Reply:
    timing = {"cron": args.expression}
    if args.dry_run:
        return _preview(ctx, args, timing, after_start=True)
    if not (label := common.label_of(args) or args.key):
        from timer.core.cron import parse

        parse(args.expression)  # A wrong expression is the more useful thing to hear of.
        hint = "put a name after the expression, or preview it with --dry-run"
        raise invalid("cron needs --key or a label", hint)
    return _start(ctx, args, label, timing)


def _preview(ctx: Context, args: Args, timing: Json, *, after_start: bool = False) -> Json:
    """Unlike the schedule itself, a preview goes back to a start that has passed."""
    ctx.store.config.checked()
    with ctx.peek() as tx:
        spec = spec_from(ctx, tx, args, timing)
        since = spec["starts_at"] - (0 if after_start else 0.001) if "starts_at" in spec else tx.now
        end = NEVER if spec["window_seconds"] is None else tx.now + spec["window_seconds"] + 0.0005
        count = min(getattr(args, "count", 5), spec.get("times", 1000))
        outlook = _outlook(tx, spec, slots.after(tx, spec, since), end, count)
        settings = schedules.settings_view(spec)
        if "starts_at" in spec:
            settings["starts_at"] = tx.iso(spec["starts_at"])
        return reply("preview", kind="series", **settings, **outlook)


def spec_from(ctx: Context, tx: StoreWorld, args: Args, timing: Json) -> ScheduleSpec:
    """`timing` is a value of RECURRENCE, or has just `every` or `cron`."""
    until, times = _limits(args, timing)
    given = {**vars(args), **timing, "until": None, "times": times}
    if getattr(args, "tz", None) not in (None, given.get("tz")):
        raise invalid(f"the schedule names the zone {given['tz']}, but --tz is {args.tz}")
    spec = options.build(given, tx.default_zone, args.gate and ctx.stored_command(args.gate))
    zone = spec.get("timezone") or given.get("tz") or tx.settings["schedules.default_timezone"]
    interval = spec["interval_seconds"]
    # `every 2 weeks at 7am --from monday` has half of its start in each.
    if start := " ".join(filter(None, (getattr(args, "from", None), timing.get("from")))):
        spec["starts_at"] = _start_of(tx, start, zone)
        if interval and not interval % 86400:
            spec["timezone"] = zone or tx.default_zone()
    if isinstance(until, float):
        if interval and interval > until and not start:
            raise invalid("the interval is longer than --until", "it would never tick")
        spec["window_seconds"] = spec.get("starts_at", tx.now) - tx.now + until
    elif until not in (None, "forever"):
        spec["window_seconds"] = _end_of(tx, until, zone, spec) - tx.now
    if slots.after(tx, spec, tx.now) == NEVER:
        raise invalid(
            f"{quoted(spec['cron'])} never fires in {spec['timezone']}:"
            " the clocks always skip its times",
            "choose another hour",
        )
    return spec


def _limits(args: Args, timing: Json) -> tuple[Any, int | None]:
    """--until and --times, or what a recurrence says in their place: `8 hours for 3 days`."""
    for name in ("until", "times"):
        if name in timing and getattr(args, name) is not None:
            raise invalid(f"both the recurrence and --{name} say when it ends", "give one of them")
    return timing.get("until", args.until), timing.get("times", args.times)


def _start_of(tx: StoreWorld, text: str, zone: str | None) -> float:
    from timer.core import clock_times

    delay = _moment("--from", text)
    if isinstance(delay, float) and not text.isdigit():
        return tx.now + delay
    return clock_times.resolve(text, tx.now, tx.zone, zone, allow_past=True)


def _end_of(tx: StoreWorld, text: str, zone: str | None, spec: ScheduleSpec) -> float:
    """`--from 'mon 9am' --until 17:00` ends on that Monday."""
    from timer.core import clock_phrases, clock_times

    words = text.split()
    if durations.leading_words(words) == len(words) and ":" not in text:
        durations.parse(text)  # It is meant as a duration, so say what is wrong with it as one.
    phrase = clock_phrases.scan(text)[0]
    is_from_today = phrase.keys() & {"day", "wait"}
    since = tx.now if is_from_today else max(tx.now, spec.get("starts_at", tx.now))
    end = clock_times.resolve(text, since, tx.zone, zone, is_an_end=True)
    is_weekday = phrase.keys() == {"weekday"} and not phrase["weekday"]["which"]
    if is_weekday and end - tx.now < 86400 and end < slots.after(tx, spec, tx.now):
        # On a Friday with no tick left, "friday" can only be the next one.
        return clock_times.resolve(text, end + 1, tx.zone, zone, is_an_end=True)
    return end


def in_words(spec: Mapping[str, Any]) -> str:
    """How often a schedule ticks, as a person would say it."""
    if "cron" not in spec:
        length = durations.in_words(spec["interval_seconds"])
        return f"every {length.removeprefix('1 ') if length.count(' ') == 1 else length}"
    from timer.core.cron import parse
    from timer.core.cron_words import describe

    return describe(parse(spec["cron"]))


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

    zone = tx.zone(spec["timezone"])
    return {
        "description": f"{in_words(spec)} ({spec['timezone']})",
        "next": [datetime.fromtimestamp(slot // 1, zone).isoformat() for slot in upcoming],
    }


def _start(ctx: Context, args: Args, label: str, timing: Json) -> Json:
    address = common.address(ctx, args, label)
    address["key"] = args.key or label
    ctx.store.config.checked()
    with ctx.write() as tx:
        return start(ctx, tx, args, address, spec_from(ctx, tx, args, timing))[1]


def start(
    ctx: Context, tx: StoreWorld, args: Args, address: Address, spec: ScheduleSpec
) -> tuple[Schedule, Json]:
    """The schedule that is now live under this key, and the reply that says so."""
    old = timers.schedule_with_key(tx, address["namespace"], key_of(address))
    if old and not args.replace:
        _keep_equal_bounds(tx, old, spec)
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
    return started, common.created(ctx, tx, view, address["ref"])


def _keep_equal_bounds(tx: StoreWorld, old: Schedule, spec: ScheduleSpec) -> None:
    """The same `--from mon` or `--until 17:00`, given again later, is the same schedule."""
    is_same_start = (
        "starts_at" in old
        and "starts_at" in spec
        and abs(slots.after(tx, old, tx.now) - slots.after(tx, spec, tx.now)) < 0.001
    )
    if is_same_start:
        spec["starts_at"] = old["starts_at"]
    window = spec["window_seconds"]
    if window and abs(tx.now + window - schedules.window_end(old)) < 0.002:
        spec["window_seconds"] = old["window_seconds"]

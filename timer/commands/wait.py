"""Waiting for timers to end, and watching the log."""

from __future__ import annotations

from contextlib import suppress

from timer.commands import common, lookup
from timer.commands.operation import Arg, Operation, reply
from timer.core import consumers, timers, value_types
from timer.core.errors import TimerError, invalid
from timer.core.names import fold, key_of
from timer.core.record_kinds import LIVE, SCHEDULE, SCHEDULED, TIMERS, is_schedule
from timer.engine.blocking import wait_for
from timer.store.documents import history

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.queue_records import Filters
    from timer.core.records import Finished, Json, Schedule, Scheduled, Timer
    from timer.store.disk import Lock
    from timer.store.world import StoreWorld


def _keys(what: str, value: object) -> list[str]:
    parts = value.split(",") if isinstance(value, str) else value
    keys = [
        key.strip()
        for key in value_types.list_of(value_types.TEXT).convert(what, parts)
        if key.strip()
    ]
    if not keys:
        raise invalid(f"{what} needs at least one key")
    return keys


class _Waited:
    """The timers that a wait pinned at its outset, and how each has ended so far."""

    def __init__(self, ctx: Context, args: Args) -> None:
        self._ctx = ctx
        self._args = args
        self.timers: dict[str, Timer] = {}
        self._endings: dict[str, Finished] = {}

    def look(self, tx: StoreWorld) -> Json | None:
        if not self.timers:
            self.timers = {timer["id"]: timer for timer in self._pin(tx)}
        live = {timer["id"]: timer for timer in tx.state["timers"] if timer["id"] in self.timers}
        self.timers.update(live)
        self._find_endings(tx, self.timers.keys() - live.keys() - self._endings.keys())
        if self._args.all:
            return None if live else reply("all_complete", timers=self.views(tx))
        for timer_id in self.timers:
            if timer_id in self._endings:
                return _terminal_event(tx, self._endings[timer_id])
        return None

    def views(self, tx: StoreWorld) -> list[Json]:
        return [timers.view(tx, timer, timer["status"]) for timer in self.timers.values()]

    def includes(self, record: Scheduled) -> bool:
        return record["id"] in self.timers

    def _pin(self, tx: StoreWorld) -> list[Timer]:
        args, namespace = self._args, self._ctx.namespace(self._args)
        if args.all:
            return _newest_with_prefix(tx, namespace, args.key_prefix)
        if args.any:
            return [lookup.by_key(tx, TIMERS, namespace, key) for key in args.any]
        if args.ident:
            return [lookup.by_ident(tx, TIMERS, namespace, args.ident)]
        found = lookup.named(tx, TIMERS, namespace, args)
        return [found or lookup.only(tx, TIMERS, namespace, "wait for")]

    def _find_endings(self, tx: StoreWorld, ids: set[str]) -> None:
        if not ids:
            return
        needles = [history.id_starting(timer_id) for timer_id in ids] if len(ids) < 8 else []
        for done in history.newest_first(tx, TIMERS, needles):
            if (timer_id := done["record"]["id"]) in ids:
                self._endings[timer_id], self.timers[timer_id] = done, done["record"]
                ids.remove(timer_id)
                if not ids:
                    return
        label = self.timers[min(ids)]["label"]
        raise TimerError("not_found", f"timer not found: {label} ended and was compacted away")


class _WaitedSchedule:
    """A schedule, until its next tick, the ending of its action's next run, or its own end."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._mark = self._progress()

    def _progress(self) -> object:
        last_run = self._schedule.get("last_run")
        return self._schedule["tick_count"], last_run and last_run["run_id"]

    def look(self, tx: StoreWorld) -> Json | None:
        old = self._schedule
        self._schedule = lookup.by_ident(tx, (SCHEDULE,), old["namespace"], old["id"])
        status = self._schedule["status"]
        if self._progress() != self._mark and status != "cancelled":
            return lookup.view(tx, self._schedule, "tick")
        return None if status in LIVE else lookup.view(tx, self._schedule, status)

    def views(self, tx: StoreWorld) -> list[Json]:
        return [lookup.view(tx, self._schedule, self._schedule["status"])]

    def includes(self, record: Scheduled) -> bool:
        return record["id"] == self._schedule["id"]


def _waited(ctx: Context, args: Args) -> _Waited | _WaitedSchedule:
    if not (args.any or args.all):
        with ctx.peek(refresh=None) as tx, suppress(TimerError):
            if tx.state["series"] or args.id:
                found = lookup.named(tx, SCHEDULED, ctx.namespace(args), args)
                if found and is_schedule(found):
                    return _WaitedSchedule(found)
    return _Waited(ctx, args)


def _terminal_event(tx: StoreWorld, done: Finished) -> Json:
    # A timer from 0.8.0 may have outlived its event.
    return dict(done.get("event") or timers.view(tx, done["record"], done["record"]["status"]))


def _newest_with_prefix(tx: StoreWorld, namespace: str, prefix: str) -> list[Timer]:
    newest: dict[str, Timer] = {}
    needles = history.named(prefix, or_longer=True) if prefix.isascii() else []
    ended = lookup.finished(tx, TIMERS, namespace, needles)
    for timer in (*lookup.live(tx, TIMERS, namespace), *ended):
        if key_of(timer).startswith(prefix):
            newest.setdefault(fold(key_of(timer)), timer)
    if not newest:
        raise TimerError("not_found", f"timer not found: no key starts with {prefix}")
    return sorted(newest.values(), key=lambda timer: timer["created_at"])


@Operation(
    "wait",
    "Block until a timer expires or is cancelled, or until a schedule's next tick or run.",
    [
        *common.LOOKUP,
        Arg(
            "any",
            value_types.ValueType("KEYS", {"type": "string"}, _keys),
            "Until the first of K1,K2 ends.",
        ),
        Arg("all", value_types.FLAG, "Until every timer with --key-prefix has ended."),
        Arg("key_prefix", value_types.TEXT, "With --all: the start of their keys."),
        Arg("timeout", value_types.DELAY, "Give up after this long; exits 124 without --json."),
        Arg("poll_interval", value_types.SECONDS, "Accepted for 0.8.0's scripts.", hidden=True),
        *common.SCOPE,
    ],
    example="timer wait --key rice-check --timeout 15m --json",
    events=("expired", "cancelled", "all_complete", "timeout", "tick", "completed"),
    errors=("not_found", "ambiguous", "cancelled"),
    reads_only=True,
    batchable=False,
)
def wait(ctx: Context, args: Args) -> Reply:
    if args.any and args.all:
        raise invalid("give --any or --all, not both")
    if args.all != (args.key_prefix is not None):
        raise invalid("--all and --key-prefix go together")
    ctx = ctx.staying(args.timeout)
    waited, namespace = _waited(ctx, args), ctx.namespace(args)
    result = wait_for(ctx, waited.look, args.timeout, namespace=namespace, checks=waited.includes)
    if result is None:
        with ctx.read() as tx:
            return waited.look(tx) or reply("timeout", timers=waited.views(tx))
    return result


class _Follower:
    """A place in the log that outlasts compaction, and that compaction will not pass."""

    def __init__(self, filters: Filters, position: int | None) -> None:
        self._filters = filters
        self._position = position
        self._pin: Lock | None = None

    def read(self, tx: StoreWorld) -> list[Json] | None:
        """The next few events. The caller prints them with the lock released."""
        base = tx.registry["compacted_bytes"]
        offset = tx.log.size if self._position is None else max(0, self._position - base)
        found, end = [], tx.log.size
        for _, line_end, event in consumers.matching(tx.log, self._filters, offset):
            found.append(dict(event))
            if len(found) == 1000:
                end = line_end
                break
        self._position = base + end
        self._hold_place(tx)
        return found or None

    def _hold_place(self, tx: StoreWorld) -> None:
        from timer.store.compaction import followers_path

        if self._pin is None and tx.log.size:
            try:
                self._pin = tx.store.disk.open_lock(followers_path(tx.store), create=True)
            except OSError:
                return  # In a read-only folder; only a compaction within one poll can then cost us.
        if self._pin and self._position is not None:
            self._pin.pin(self._position)

    def close(self) -> None:
        if self._pin:
            self._pin.close()


@Operation(
    "watch",
    "Show a live, read-only countdown; with --json, print the event log.",
    [
        Arg("once", value_types.FLAG, "Show one frame and exit."),
        Arg("follow", value_types.FLAG, "With --json: print new events as they are logged."),
        common.MINE,
        Arg("interval", value_types.SECONDS, "Seconds between frames.", default=1, hidden=True),
        *common.SCOPE,
    ],
    example="timer watch --json --follow",
    errors=("cancelled",),
    reads_only=True,
    in_client=False,
    runs_until_stopped=True,
)
def watch(ctx: Context, args: Args) -> Reply:
    namespace, owner = ctx.namespace(args), ctx.owner(args) if args.mine else None
    filters: Filters = {"namespace": namespace, "owner": owner, "event_type": None}
    follower = _Follower(filters, None if args.follow else 0)
    timeout = None if args.follow and not args.once else 0
    ctx = ctx.staying(timeout)
    if args.follow:
        # Start before the refresh, so that its events are shown.
        with ctx.peek(refresh=None) as tx:
            follower.read(tx)

    def show(events: list[Json]) -> None:
        for event in events:
            ctx.stream(event)

    try:
        wait_for(ctx, follower.read, timeout, namespace=namespace, each=show)
    finally:
        follower.close()
    return None

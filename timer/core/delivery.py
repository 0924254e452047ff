"""What the daemon delivers next, and what becomes of an event after each attempt."""

from __future__ import annotations

from itertools import chain, islice

from timer.core import audience, backoff, consumers, dead_letters, holds
from timer.core.documents import DEAD_LETTERS
from timer.core.durations import NEVER, is_set_back
from timer.core.errors import TimerError
from timer.core.events import WAKE_KINDS
from timer.core.schedules import breaker, runs
from timer.core.turns import cancelling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from timer.core.queue_records import Consumer, Filters, OpenEvent
    from timer.core.records import Event
    from timer.core.world import World

SUCCESSES = ("woke", "queued", "delivered")
ENDINGS = (*SUCCESSES, "skipped")  # With any other outcome, the event is still to be dealt with.
STATED_OUTCOMES = ("woke", "queued", "skipped", "dependency", "permanent")
EVERY_NAMESPACE = consumers.EVERY_NAMESPACE
# How the names of the deliverers' consumers begin. A real path follows the first two.
HOOK, WAKE_DIR, DESKTOP, WEBHOOK = "daemon-hook:", "wake-dir:", "desktop", "webhook"
DEPENDENCY_PATIENCE_SECONDS = 86400
_BURIAL_RETRY_SECONDS = 60
_MOST_OPENED = 1000


class Attempt:
    """How one delivery ended: a stated outcome, `delivered`, `failed` or `unknown` (cut off)."""

    __slots__ = ("outcome", "detail", "reason", "blameless", "is_followed", "sent_at")

    def __init__(
        self,
        outcome: str,
        detail: str | None = None,
        *,
        reason: str | None = None,
        blameless: bool = False,
    ) -> None:
        self.outcome = outcome
        self.reason = reason  # A code of the supervisor's contract.
        self.blameless = blameless  # Cut short or held by us: due again at once, and not counted.
        self.detail = detail[-1000:] if detail else None
        self.is_followed = False  # How its turn ends will be known.
        self.sent_at = 0.0


def consumer_name(base: str, namespace: str) -> str:
    return base if namespace == "default" else f"{base}@{namespace}"


def base_name(world: World, kind: str, path: str, real_path: str) -> str:
    """A deliverer is named by its real path, and keeps the name if a link is pointed elsewhere."""
    links = world.registry.get("links", {})
    for known in (links.get(kind + path), kind + path, links.get(kind + real_path)):
        if known and has_consumers(world, known):
            return known
    return kind + real_path


def wake_filters(namespace: str) -> Filters:
    return {"namespace": namespace, "owner": None, "event_type": ",".join(WAKE_KINDS)}


def register(world: World, base: str, namespace: str, offset: int = 0) -> dict[str, Consumer]:
    """The consumers of one deliverer, by name: one for each namespace that it serves, if not idle.

    To serve every namespace, a scout (`BASE@*`) reads ahead and starts a consumer at the first
    wake event of each new one. So the same cursors hold whichever way the daemon is run.
    """
    name = consumer_name(base, namespace)
    registry = world.registry
    if namespace == EVERY_NAMESPACE and base in registry.get("retired_scouts", ()):
        reached = registry["retired_scouts"].pop(base) - registry["compacted_bytes"]
        offset = reached if 0 <= reached <= world.log.size else 0
    if namespace == EVERY_NAMESPACE and name not in registry["consumers"]:
        consumers.distrust_scouts(registry)
    consumer = consumers.register(world, name, wake_filters(namespace), offset)
    if namespace != EVERY_NAMESPACE:
        return {name: consumer}
    _scout(world, base, consumer)
    return {
        name: found
        for name, found in consumers.not_idle(registry)
        if found is not consumer and _is_of(base, name, found)
    }


def _scout(world: World, base: str, scout: Consumer) -> None:
    for start, end, event in consumers.unread(world, scout):
        namespace = str(event.get("namespace", "default"))
        name = consumer_name(base, namespace)
        consumer = consumers.register(world, name, wake_filters(namespace), start)
        if consumers.is_idle(consumer) and consumer["scan"] < start:
            consumers.move_scan(consumer, start)
        if consumer is not scout:
            consumer["clear_from"] = end
    consumers.move_scan(scout, world.log.size)


def retire_scout(world: World, base: str) -> None:
    """Its deliverer now serves one namespace. Left where it is, it would pin the log for ever."""
    registry = world.registry
    consumers.move_up_idle(registry)
    scout = registry["consumers"].pop(consumer_name(base, EVERY_NAMESPACE))
    registry.setdefault("retired_scouts", {})[base] = registry["compacted_bytes"] + scout["scan"]


def keep_up(world: World, consumer: Consumer) -> None:
    """Move one that nobody may be serving past the events that are not for it."""
    first = next(consumers.unread(world, consumer), None)
    consumers.move_scan(consumer, first[0] if first else world.log.size)


def _is_of(base: str, name: str, consumer: Consumer) -> bool:
    is_named = name == consumer_name(base, consumer["filters"]["namespace"])
    return is_named and ("clear_from" in consumer or consumers.is_deliverer(consumer))


def consumers_of(world: World, base: str) -> dict[str, Consumer]:
    """Every registered consumer of one deliverer, its scout included."""
    registered = world.registry["consumers"].items()
    return {name: consumer for name, consumer in registered if _is_of(base, name, consumer)}


def has_consumers(world: World, base: str) -> bool:
    return any(_is_of(base, *found) for found in world.registry["consumers"].items())


def lane_of(event: Event) -> str:
    """Whom an event is for, so that a slow delivery to one holds up no other."""
    return str(audience.conversation(event) or event.get("ref", ""))[:256]


def waits_for_lanes(consumer: Consumer, busy_lanes: set[str]) -> bool:
    """Whether all that a scout has found for it is in busy lanes, so that nothing can be due."""
    has_news = consumer["open"] or consumer["scan"] < consumer.get("clear_from", NEVER)
    return not has_news and busy_lanes.issuperset(consumer.get("lanes", ()))


def due(
    world: World,
    name: str,
    consumer: Consumer,
    busy_lanes: set[str],
    *,
    ignore_delays: bool,
    is_scouted: bool = False,
) -> Iterator[tuple[OpenEvent, Event]]:
    """The events to deliver now, each lane's oldest first, except those in `busy_lanes`.

    The caller may add to `busy_lanes` as it goes. `is_scouted` says that the consumer's scout has
    just read to the end of the log.
    """
    for entry, event in chain(
        _already_open(world, consumer, busy_lanes, ignore_delays),
        _left_behind(world, consumer, busy_lanes),
        _not_yet_scanned(world, consumer, busy_lanes, is_scouted),
    ):
        entry["lane"] = lane_of(event)
        if _admit(world, name, consumer, entry, event) and entry["lane"] not in busy_lanes:
            yield entry, event


def _already_open(
    world: World, consumer: Consumer, busy_lanes: set[str], ignore_delays: bool
) -> Iterator[tuple[OpenEvent, Event]]:
    now = world.now
    longest = max(_BURIAL_RETRY_SECONDS, *world.settings["delivery.retry_delays"])
    latest = now if ignore_delays else now + longest
    # A backlog is mostly entries that wait for their lane or their time, so those go first.
    for entry in [
        entry
        for entry in consumer["open"]
        if entry.get("lane") not in busy_lanes
        and "held_as" not in entry
        and not now < entry.get("not_before", now) <= latest
    ]:
        if not ignore_delays and is_set_back(now, entry.get("not_before", 0) - longest):
            del entry["not_before"]
        if entry.get("lane") in busy_lanes or consumers.is_leased(entry, now):
            continue
        if ignore_delays or consumers.is_eligible(entry, now):
            if (event := consumers.event_of(world, entry)) is None:
                consumers.close(consumer, entry)
            else:
                yield entry, event


def _left_behind(
    world: World, consumer: Consumer, busy_lanes: set[str]
) -> Iterator[tuple[OpenEvent, Event]]:
    lanes = consumer.get("lanes", {})
    for lane in sorted(lanes.keys() - busy_lanes, key=lanes.__getitem__):
        passed = consumers.unread(world, consumer, lanes[lane], consumer["scan"])
        ours = ((start, event) for start, _, event in passed if lane_of(event) == lane)
        found = next(ours, None)
        while lane in lanes and lane not in busy_lanes:
            opened = found and (consumers.open_event(consumer, *found), found[1])
            if found := next(ours, None):
                lanes[lane] = found[0]
            else:
                del lanes[lane]
            if not lanes:
                del consumer["lanes"]
            consumers.move_scan(consumer, consumer["scan"])
            if opened:
                yield opened


def _not_yet_scanned(
    world: World, consumer: Consumer, busy_lanes: set[str], is_scouted: bool
) -> Iterator[tuple[OpenEvent, Event]]:
    until = consumer.get("clear_from", world.log.size) if is_scouted else world.log.size
    for start, end, event in consumers.unread(world, consumer, until=until):
        if (lane := lane_of(event)) in busy_lanes:
            consumer.setdefault("lanes", {}).setdefault(lane, start)
            continue
        entry = consumers.open_event(consumer, start, event)
        consumers.move_scan(consumer, end)
        yield entry, event
    consumers.move_scan(consumer, max(until, consumer["scan"]))
    if is_scouted:
        consumer["clear_from"] = until


def _admit(world: World, name: str, consumer: Consumer, entry: OpenEvent, event: Event) -> bool:
    """Deal with an event that must not go out now, and say whether it may."""
    if "given_up" in entry:
        _give_up(world, name, consumer, entry, event, entry["given_up"])
        return False
    if "lease" in entry:
        cut_off = Attempt("unknown", "the delivery was cut off", blameless=True)
        conclude(world, name, consumer, entry, event, cut_off)
        if "given_up" in entry or entry not in consumer["open"]:
            return False
    if event.get("silent"):
        consumers.close(consumer, entry)
        return False
    # If it was cut off, the host may have it already: then it is withdrawn once that is known.
    if "is_cut_off" not in entry and cancelling.is_void(world, consumer, entry, event):
        holds.drop(world, name, consumer, entry, "withdrawn", "cancelled")
        return False
    return not holds.hold(world, name, consumer, entry, event)


def all_for_lane(
    world: World, name: str, consumer: Consumer, lane: str
) -> list[tuple[OpenEvent, Event]]:
    """Every event of one lane that may go now, even before its retry is due, oldest first."""
    for start, _, event in consumers.unread(world, consumer):
        consumer.setdefault("lanes", {}).setdefault(lane_of(event), start)
    consumers.move_scan(consumer, world.log.size)
    others = consumer.get("lanes", {}).keys() - {lane}
    for entry, _ in islice(_left_behind(world, consumer, others), _MOST_OPENED):
        entry["lane"] = lane
    ready = []
    for entry in [
        e for e in consumer["open"] if e.get("lane", lane) == lane and "held_as" not in e
    ]:
        found = entry in consumer["open"] and consumers.event_of(world, entry)
        if found and lane_of(found) == lane and not consumers.is_leased(entry, world.now):
            entry["lane"] = lane
            if _admit(world, name, consumer, entry, found):
                ready.append((entry, found))
    return sorted(ready, key=lambda pair: pair[0]["offset"] or 0)


def conclude(
    world: World,
    name: str,
    consumer: Consumer,
    entry: OpenEvent,
    event: Event,
    attempt: Attempt,
    max_failures: int = 0,
) -> bool:
    """Record how a delivery ended. Says whether that made the event a dead letter."""
    outcome = attempt.outcome
    is_first_deferral = outcome == "dependency" and "deferrals" not in entry
    runs.note_delivery(world, name, event, outcome, attempt.detail)
    if name.startswith(HOOK) and outcome in SUCCESSES and not attempt.is_followed:
        breaker.reset(world, event)
    elif name.startswith(HOOK) and is_first_deferral and not attempt.blameless:
        breaker.count_failure(world, event)
    if outcome == "skipped":
        consumers.close(consumer, entry)
        return False
    consumer["last_delivery"] = {
        "event_id": entry["event_id"],
        "outcome": outcome,
        "detail": attempt.detail,
        "at": world.now,
    }
    if attempt.reason and (route := audience.route(event)):
        consumer["last_delivery"].update({"reason": attempt.reason, "host": route.host.name})
    if outcome in SUCCESSES:
        consumers.acknowledge(world, consumer, entry, event)
        return False
    if outcome == "unknown":
        consumers.lapse(entry)
    if outcome == "unknown" and consumer.get("wakes_agents"):
        entry["is_cut_off"] = True
    else:
        entry.pop("is_cut_off", None)
    return fail(world, name, consumer, entry, event, attempt, max_failures)


def fail(
    world: World,
    name: str,
    consumer: Consumer,
    entry: OpenEvent,
    event: Event,
    attempt: Attempt,
    max_failures: int,
) -> bool:
    """Put the event off, or give it up. Says whether that made it a dead letter."""
    outcome = attempt.outcome
    delay: float | None = 0
    if not attempt.blameless:
        delay = _count_failure(world, consumer, entry, attempt, max_failures)
    if delay is None or (outcome == "unknown" and event.get("at_most_once")):
        return _give_up(
            world,
            name,
            consumer,
            entry,
            event,
            attempt.detail or outcome,
            is_permanent=outcome == "permanent",
        )
    consumers.put_off(entry, world.now + delay if delay else None)
    return False


def _count_failure(
    world: World, consumer: Consumer, entry: OpenEvent, attempt: Attempt, max_failures: int
) -> float | None:
    """Seconds until the next attempt, or None if there is to be none."""
    consumer["consecutive_failures"] += 1
    consumer["last_error"] = {
        "code": "hook_failed",
        "message": attempt.detail or attempt.outcome,
        "at": world.now,
        "event_id": entry["event_id"],
    }
    entry["error"] = (attempt.detail or attempt.outcome)[:300]
    delays: list[float] = world.settings["delivery.retry_delays"]
    if attempt.outcome == "dependency":
        count = entry["deferrals"] = entry.get("deferrals", 0) + 1
        waited = world.now - entry.setdefault("deferred_since", world.now)
        # A day spent asleep is not a day of trying, so the delays must have run their course too.
        give_up = waited > DEPENDENCY_PATIENCE_SECONDS and count > len(delays)
    else:
        count = entry["failures"] = entry.get("failures", 0) + 1
        give_up = attempt.outcome == "permanent" or count >= max_failures
    return None if give_up else backoff.listed(delays, count)


def _give_up(
    world: World,
    name: str,
    consumer: Consumer,
    entry: OpenEvent,
    event: Event,
    error: str,
    *,
    is_permanent: bool = False,
) -> bool:
    """Make it a dead letter or, while those cannot be read, keep it open but never send it."""
    try:
        world.document(DEAD_LETTERS)
    except TimerError as failure:
        entry["given_up"] = error
        consumers.put_off(entry, world.now + _BURIAL_RETRY_SECONDS)
        world.messages.append(str(failure))
        return False
    dead_letters.bury(world, name, consumer, entry, event, error, is_permanent=is_permanent)
    return True

"""A deliverer's consumers, and what becomes of an event after each attempt to deliver it."""

from __future__ import annotations

from timer.core import audience, backoff, consumers, dead_letters
from timer.core.documents import DEAD_LETTERS
from timer.core.errors import TimerError
from timer.core.events import WAKE_KINDS
from timer.core.schedules import breaker, runs
from timer_supervisor.contract import HOSTS, MAY_HAVE_ARRIVED

TYPE_CHECKING = False
if TYPE_CHECKING:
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
GIVE_UP_RETRY_SECONDS = 60  # While the dead letters cannot be read.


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
    may_have_arrived = outcome == "unknown" or attempt.reason == MAY_HAVE_ARRIVED
    if may_have_arrived:
        consumers.lapse(entry)
    if outcome != "unknown" and not _has_built_in_host(event):
        # Its turn cannot be followed or taken back, so a cancel or a hold must stop it here.
        entry.pop("is_cut_off", None)
    elif may_have_arrived and consumer.get("wakes_agents"):
        entry["is_cut_off"] = True
    return fail(world, name, consumer, entry, event, attempt, max_failures)


def _has_built_in_host(event: Event) -> bool:
    route = audience.route(event)
    return route is not None and route.host.name in HOSTS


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
        return give_up(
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
        is_last = waited > DEPENDENCY_PATIENCE_SECONDS and count > len(delays)
    else:
        count = entry["failures"] = entry.get("failures", 0) + 1
        is_last = attempt.outcome == "permanent" or count >= max_failures
    return None if is_last else backoff.listed(delays, count)


def give_up(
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
        consumers.put_off(entry, world.now + GIVE_UP_RETRY_SECONDS)
        world.messages.append(str(failure))
        return False
    dead_letters.bury(world, name, consumer, entry, event, error, is_permanent=is_permanent)
    return True

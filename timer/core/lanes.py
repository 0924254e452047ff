"""Which events a deliverer sends next. A *lane* is whom an event is for, and gets one at a time."""

from __future__ import annotations

from itertools import chain, islice

from timer.core import audience, consumers, delivery, holds
from timer.core.durations import NEVER, is_set_back
from timer.core.turns import cancelling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from timer.core.queue_records import Consumer, OpenEvent
    from timer.core.records import Event
    from timer.core.world import World

_MOST_OPENED = 1000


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
    longest = max(delivery.GIVE_UP_RETRY_SECONDS, *world.settings["delivery.retry_delays"])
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
        delivery.give_up(world, name, consumer, entry, event, entry["given_up"])
        return False
    if "lease" in entry:
        cut_off = delivery.Attempt("unknown", "the delivery was cut off", blameless=True)
        delivery.conclude(world, name, consumer, entry, event, cut_off)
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

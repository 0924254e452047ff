"""Taking back the wake-ups of a cancelled record or conversation that have not begun."""

from __future__ import annotations

from timer.core import audience, consumers, holds, turns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.queue_records import Consumer, OpenEvent
    from timer.core.records import Event
    from timer.core.world import World

_MOST_NOTED = 200
_WAKES = ("tick", "expired")


def _names(event: Event) -> list[str | None]:
    """What can be cancelled to void the event: its record, and its conversation."""
    return [event.get("id") if event["event"] in _WAKES else None, turns.to_be_woken(event)]


def _is_ours_to_drop(consumer: Consumer, entry: OpenEvent, event: Event) -> bool:
    """The supervisor drops any wake-up; other deliverers, a held or failed tick; workers, none."""
    if consumer.get("wakes_agents") and audience.is_for_agent(event):
        return True
    is_kept_back = bool(entry["attempts"]) or "held_as" in entry
    return consumers.is_deliverer(consumer) and event["event"] == "tick" and is_kept_back


def withdraw(world: World, name: str, *, is_for_agent: bool = True) -> int:
    """`name` is a record's id, or a conversation's ref. Says how many were known to be waiting."""
    found = set()
    for consumer_name, consumer in world.registry["consumers"].items():
        for entry in list(consumer["open"]):
            event = consumers.event_of(world, entry)
            if event and name in _names(event) and _is_ours_to_drop(consumer, entry, event):
                found.add(event["event_id"])
                if "lease" in entry or "is_cut_off" in entry:
                    entry["is_cancelled"] = True
                else:
                    holds.drop(world, consumer_name, consumer, entry, "withdrawn", "cancelled")
    if not is_for_agent:
        return len(found)
    for turn in turns.book(world)["turns"]:
        for wake in [wake for wake in turn["wakes"] if name in _names(wake["event"])]:
            wake["is_cancelled"] = True
            if turn["outcome"] == "waiting":
                found.add(wake["event"]["event_id"])
    _note_for_unread(world, name)
    return len(found)


def _note_for_unread(world: World, name: str) -> None:
    """The supervisor may not have reached all of the events yet."""
    registry = world.registry
    base = registry["compacted_bytes"]
    waking = (n for n, consumer in registry["consumers"].items() if consumer.get("wakes_agents"))
    read = base + min((consumers.cursor_of(registry, n) for n in waking), default=0)
    noted = {**registry.get("cancelled", {}), name: base + world.log.size}
    needed = sorted((at, other) for other, at in noted.items() if at > read)[-_MOST_NOTED:]
    if needed:
        registry["cancelled"] = {other: at for at, other in needed}
    else:
        registry.pop("cancelled", None)


def is_void(world: World, consumer: Consumer, entry: OpenEvent, event: Event) -> bool:
    if "is_cancelled" in entry:
        return True
    noted, offset = world.registry.get("cancelled"), entry["offset"]
    if not (noted and consumer.get("wakes_agents") and audience.is_for_agent(event)):
        return False
    position = max(noted.get(name or "", 0) for name in _names(event))
    return offset is not None and world.registry["compacted_bytes"] + offset < position


def is_under_way(world: World, ref: str) -> bool:
    """Whether the conversation's host has, or is being given, a turn that is to be taken back."""
    book = turns.book(world)
    is_paused = ref in book["paused"]
    for turn in book["turns"]:
        is_unwanted = is_paused or any(wake["is_cancelled"] for wake in turn["wakes"])
        if turn["ref"] == ref and is_unwanted and turns.is_queued(turn):
            return True
    waking = (c for c in world.registry["consumers"].values() if c.get("wakes_agents"))
    return any(
        ("lease" in entry or "is_cut_off" in entry) and (is_paused or "is_cancelled" in entry)
        for consumer in waking
        for entry in consumer["open"]
        if entry.get("lane") == ref
    )

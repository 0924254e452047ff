"""Holding wake-ups back: one mechanism, with several reasons.

A held event stays open, and a later tick of its schedule takes its place, with a count. Quiet hours
apply to every deliverer, and the other reasons to the supervisor alone.
"""

from __future__ import annotations

from timer.core import audience, closed_events, consumers, inputs, quiet, turns
from timer.core.durations import NEVER
from timer.core.schedules import runs
from timer.core.schedules.ledger import FOLDED
from timer.core.turns import budgets, limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.queue_records import Consumer, OpenEvent
    from timer.core.records import Event, Scheduled
    from timer.core.world import World

QUIET, PAUSED, LIMIT, BUDGET, BEHIND = "quiet_hours", "paused", "host", "budget", "earlier_turn"


def _ends_at(world: World, reason: str, name: str, ref: str | None, group: str) -> float | None:
    """When that reason ends: NEVER if no time will end it, and None if it does not apply."""
    if reason == QUIET or ref is None:
        return quiet.ends_at(world)
    if reason == PAUSED:
        return NEVER if ref in turns.book(world)["paused"] else None
    if reason == LIMIT:
        return limits.ends_at(world, turns.host_of(ref).name)
    if reason == BUDGET:
        return budgets.ends_at(world, ref)
    return NEVER if _is_behind(world, name, ref, group) else None


def _is_behind(world: World, name: str, ref: str, group: str) -> bool:
    """Whether a turn that has not started is in the way.

    One that can be taken back and merged holds up every event. One whose host could not be asked
    for it holds up only later ticks of its own schedules.
    """
    for turn in turns.book(world)["turns"]:
        if (turn["ref"], turn["consumer"], turn["outcome"]) == (ref, name, "waiting"):
            is_own = any(group_of(wake["event"]) == group for wake in turn["wakes"])
            if "doubt" not in turn or (turn["doubt"] == "unasked" and is_own):
                return True
    # The host may have a delivery that was cut off. Only its repeat makes a turn of that.
    # One that quiet hours hold is not in the way, or it would hold what they let through.
    return any(
        entry.get("lane") == ref and "given_up" not in entry and "held_as" not in entry
        for entry in world.registry["consumers"][name]["open"]
        if "is_cut_off" in entry
    )


def group_of(event: Event) -> str:
    """A later tick of a schedule, or a later report of the heartbeat, stands for the earlier."""
    repeats = event["event"] == "tick" or event.get("kind") == "heartbeat"
    return str(event.get("id")) if repeats else event["event_id"]


def _reason(
    world: World, name: str, consumer: Consumer, entry: OpenEvent, event: Event
) -> tuple[str, float] | None:
    if (until := quiet.holds_until(world, event)) is not None:
        return QUIET, until
    # The host may have one that was just cut off, and its turn has to be followed.
    may_wait = consumer.get("wakes_agents") and "is_cut_off" not in entry
    if may_wait and (ref := turns.to_be_woken(event)):
        for reason in (PAUSED, LIMIT, BUDGET, BEHIND):
            if (until := _ends_at(world, reason, name, ref, group_of(event))) is not None:
                return reason, until
    return None


def hold(world: World, name: str, consumer: Consumer, entry: OpenEvent, event: Event) -> bool:
    """Hold the event if there is a reason to, and say whether there was."""
    if (found := _reason(world, name, consumer, entry, event)) is None:
        return False
    reason, until = found
    if event["event"] == "notice":
        drop(world, name, consumer, entry, "suppressed", "quiet hours")
        return True
    group = entry["held_as"] = group_of(event)
    entry["held_for"] = reason
    _wait_until(entry, until)
    if reason == BUDGET:
        budgets.announce(world, turns.to_be_woken(event), event)
    if consumer.get("wakes_agents") and turns.to_be_woken(event) and "attempt" not in event:
        turns.record(world, event, "waiting", is_first=True, held_for=reason)
    if group != entry["event_id"]:
        held = [other for other in consumer["open"] if other.get("held_as") == group]
        fold(world, name, consumer, held, "quiet hours" if reason == QUIET else None)
    return True


def _wait_until(entry: OpenEvent, until: float) -> None:
    if until == NEVER:
        entry.pop("not_before", None)
    elif entry.get("not_before") != until:
        entry["not_before"] = until


def fold(
    world: World, name: str, consumer: Consumer, entries: list[OpenEvent], cause: str | None = None
) -> OpenEvent:
    """Close all but the newest, which keeps their count and the end of what they had to say."""

    def age(entry: OpenEvent) -> tuple[int, int]:
        """By tick first, since one that has come back from a host has no offset."""
        event = consumers.event_of(world, entry)
        tick = event.get("tick") if event else 0
        return tick if isinstance(tick, int) else 0, entry["offset"] or 0

    *older, newest = sorted(entries, key=age) if len(entries) > 1 else entries
    said = []
    for entry in older:
        newest["suppressed"] = newest.get("suppressed", 0) + entry.get("suppressed", 0) + 1
        event = drop(world, name, consumer, entry, "suppressed", cause or FOLDED)
        if event and consumer.get("wakes_agents"):
            said += [entry.get("folded_context"), *_news_in(event)]
    if context := "\n".join(filter(None, [*said, newest.get("folded_context")])):
        newest["folded_context"] = inputs.tail(context)
    return newest


def _news_in(event: Event) -> list[str | None]:
    gate, run = event.get("gate"), event.get("run")
    found = [
        run.get("summary") if isinstance(run, dict) else None,
        gate.get("context") if isinstance(gate, dict) else None,
        event.get("context"),
    ]
    return [text if isinstance(text, str) else None for text in found]


def drop(
    world: World, name: str, consumer: Consumer, entry: OpenEvent, outcome: str, cause: str
) -> Event | None:
    """Close an event that this consumer is never to get."""
    event = consumers.event_of(world, entry)
    consumers.close(consumer, entry)
    if event is not None:
        closed_events.react(world, event, "dropped")
        runs.note_delivery(world, name, event, outcome, cause)
        if consumer.get("wakes_agents") and turns.to_be_woken(event):
            detail = FOLDED if outcome == "suppressed" else cause
            turns.record(world, event, "withdrawn", is_first=True, detail=detail)
    return event


def release(world: World, name: str, consumer: Consumer) -> None:
    """Free the events whose reasons have ended. Another reason may then hold them again."""
    known: dict[object, float | None] = {}
    for entry in [entry for entry in consumer["open"] if "held_as" in entry]:
        reason, lane = entry.get("held_for", QUIET), entry.get("lane")
        case = reason, lane, entry["held_as"] if reason == BEHIND else ""
        if case not in known:
            ref = audience.conversation({"ref": lane})
            known[case] = _ends_at(world, reason, name, ref, entry["held_as"])
        if (until := known[case]) is not None:
            _wait_until(entry, until)
        else:
            _free(entry)


def _free(entry: OpenEvent) -> None:
    del entry["held_as"]
    entry.pop("held_for", None)
    entry.pop("not_before", None)


def set_waking(consumer: Consumer, wakes_agents: bool) -> None:
    """The supervisor has taken the consumer on, or another hook has taken it over."""
    if wakes_agents:
        consumer["wakes_agents"] = True
        return
    del consumer["wakes_agents"]
    for entry in consumer["open"]:
        if "held_as" in entry:
            _free(entry)


def on_run(world: World, record: Scheduled) -> str | None:
    """Why the record's action must not start now, if there is a reason."""
    ref, host = audience.conversation_of(world, record), record["action"].get("agent")
    if ref and ref in turns.book(world)["paused"]:
        return PAUSED
    if host and limits.ends_at(world, host):
        return LIMIT
    return BUDGET if host and budgets.ends_at(world, None) else None

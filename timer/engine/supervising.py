"""Delivering through the supervisor: one turn for all that is waiting for a conversation.

Where the host keeps no record of the conversation that we can read, it is a hook like any other.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import TYPE_CHECKING

from timer.core import (
    audience,
    configured_hosts,
    consumers,
    delivery,
    handover,
    holds,
    lanes,
    turns,
    usage_limits,
)
from timer.core.delivery import Attempt
from timer.core.turns import budgets, cancelling, lifecycle, limits
from timer.core.wall_clock import from_iso
from timer.engine.deliverers import Hook, Policy, judge
from timer.engine.engine import Errand
from timer.engine.following import Following
from timer.store import lines
from timer_supervisor import contract

if TYPE_CHECKING:
    from timer.core.queue_records import Consumer, OpenEvent
    from timer.core.records import Event
    from timer.core.turn_records import Wake
    from timer.store.store import Store
    from timer.store.world import StoreWorld
    from timer.system.process import Runner

    Offered = list[tuple[OpenEvent, Event]]


def variables(env: Mapping[str, str], tx: StoreWorld) -> dict[str, str]:
    """For the supervisor, which reads no config, and must not take this from an event."""
    return {**env, contract.BYPASS_VARIABLE: "1" if tx.settings["wakes.keep_bypass"] else ""}


class Supervisor(Hook):
    wakes_agents = True

    def __init__(
        self, store: Store, path: str, timeout: float, env: Mapping[str, str], policy: Policy
    ) -> None:
        super().__init__(path, timeout, env, policy)
        self.following = Following(store, env, self)
        self._running: Set[str] = set()
        self._clock = store.clock
        self._settings = store.config.last_good()

    def _has_moved(self, tx: StoreWorld) -> bool:
        is_new = not delivery.has_consumers(tx, self._base_name(tx))
        return is_new and self._former_name(tx) is not None

    def _former_name(self, tx: StoreWorld) -> str | None:
        """Take over from any other copy of the supervisor, even one that is still installed.

        Starting afresh would repeat old events: merged in new ways, they pass for new turns.
        """
        hooks = (base for base in handover.bases(tx) if base.startswith(delivery.HOOK))
        return next(filter(audience.is_supervisor, hooks), None) or super()._former_name(tx)

    def plan(self, tx: StoreWorld, running: Set[str]) -> Iterable[Errand]:
        self._running, self._env = running, variables(self._env, tx)
        self._settings = tx.settings
        return super().plan(tx, running)

    def _errands_of(
        self, tx: StoreWorld, name: str, consumer: Consumer, busy_lanes: set[str]
    ) -> Iterator[Errand]:
        while first := next(self._due(tx, name, consumer, busy_lanes), None):
            batch, ref = [first], turns.to_be_woken(first[1])
            if ref and not self.following.has_looked_for(ref):
                busy_lanes.add(first[0]["lane"])
                if (search := self.following.search(ref)).key not in self._running:
                    yield search
                continue
            if ref and self.following.can_follow(ref):
                batch = _merged(tx, name, consumer, first[0])
            if ref and (self.following.can_follow(ref) or _configured_host(ref)):
                limits.note_sending(tx, turns.host_of(ref).name)
            if ref:
                budgets.spend(tx, contract.key_of([event for _, event in batch]), ref)
            yield self._errand(tx, name, batch, busy_lanes)

    def _grant(self, tx: StoreWorld, entry: OpenEvent, event: Event) -> Event:
        granted = super()._grant(tx, entry, event)
        if "folded_context" in entry:
            granted["folded_context"] = entry["folded_context"]
        try:
            due_at = from_iso(granted.get("due_at") or granted["scheduled_at"])
            if "run" not in granted and tx.now - due_at > granted["late_seconds"] + 2:
                granted["late_seconds"] = round(tx.now - due_at)
        except (KeyError, TypeError, ValueError):  # Others may write the log too.
            pass
        return granted

    def send(self, runner: Runner, events: list[Event]) -> list[Attempt]:
        first, *others = events
        stdin = lines.encode({**first, "also": others} if others else first)
        ref, env, sent_at = turns.to_be_woken(first), self._env, self._clock.now()
        if host := _configured_host(ref):
            wake = configured_hosts.command(self._settings, host, configured_hosts.WAKE)
            env = {**env, contract.WAKE_VARIABLE: json.dumps(wake)}
        attempt = judge(runner.run([self.path], stdin=stdin, env=env, timeout=self._timeout))
        attempt.sent_at = sent_at
        attempt.is_followed = bool(ref and self.following.can_follow_by_now(ref))
        return [attempt] * len(events)

    def _finish(
        self, name: str, sent: list[tuple[Event, str]], tx: StoreWorld, attempts: list[Attempt]
    ) -> None:
        events, attempt = [event for event, _ in sent], attempts[0]
        ref, consumer = turns.to_be_woken(events[0]), tx.registry["consumers"].get(name)
        if ref and consumer and attempt.outcome in delivery.SUCCESSES:
            if attempt.is_followed:
                wakes = [_wake(tx, consumer, *each) for each in sent]
                lifecycle.begin(tx, name, ref, wakes, attempt.reason)
            else:
                turns.record(tx, events[0], "unknown", is_first=True)
        elif ref and attempt.outcome in ("dependency", "permanent", "skipped"):
            was_cut_off = consumer and any(_is_cut_off(consumer, *each) for each in sent)
            if not (was_cut_off or attempt.reason == contract.MAY_HAVE_ARRIVED):
                budgets.refund(tx, contract.key_of(events))
        if host := _configured_host(ref):
            _note_limit(tx, host, events[0], attempt)
        before = _errors(consumer)
        super()._finish(name, sent, tx, attempts)
        if ref and consumer and attempt.outcome not in delivery.SUCCESSES:
            _note_refusal(tx, events, attempt, before, _errors(consumer))


def _is_cut_off(consumer: Consumer, event: Event, lease_id: str) -> bool:
    return "is_cut_off" in (consumers.find_lease(consumer, event["event_id"], lease_id) or ())


def _errors(consumer: Consumer | None) -> dict[str, str | None]:
    """The last error of each open event, by its id."""
    return {entry["event_id"]: entry.get("error") for entry in consumer["open"]} if consumer else {}


def _note_refusal(
    tx: StoreWorld,
    events: list[Event],
    attempt: Attempt,
    before: dict[str, str | None],
    after: dict[str, str | None],
) -> None:
    """So that `status` and `runs` tell of it, whether or not its turn could have been followed."""
    dead = []
    for event in events:
        event_id = event["event_id"]
        if attempt.outcome == "skipped":
            if before.get(event_id):  # It is on record as waiting.
                turns.record(tx, event, "withdrawn", detail=attempt.detail)
        elif event_id not in after:
            dead.append(event)
        elif (error := after[event_id]) and error != before.get(event_id):
            lifecycle.put_off(tx, event, error)
    if dead:
        lifecycle.give_up(tx, dead, attempt.detail or attempt.outcome)


def _configured_host(ref: str | None) -> str | None:
    name = turns.host_of(ref).name if ref else None
    return None if name in contract.HOSTS else name


def _note_limit(tx: StoreWorld, host: str, event: Event, attempt: Attempt) -> None:
    """No turn of a configured host is followed, so only its command can tell of a usage limit."""
    detail = attempt.detail or ""
    is_limit = attempt.reason == contract.USAGE_LIMIT or usage_limits.is_limit(detail)
    if attempt.outcome in delivery.SUCCESSES:
        limits.lift(tx, host, attempt.sent_at)
    elif attempt.outcome == "dependency" and is_limit:
        turns.record(tx, event, "limited", is_first=True, detail=detail[-300:])
        reset_at = limits.reset_in_words(tx, detail)
        attempt.blameless = limits.hold(tx, host, event, sent_at=attempt.sent_at, reset_at=reset_at)


def _merged(tx: StoreWorld, name: str, consumer: Consumer, first: OpenEvent) -> Offered:
    """The events for one turn, `first` among them.

    Those whose delivery was cut off go again by themselves, so that the supervisor sees a repeat.
    """
    was_cut_off = "is_cut_off" in first
    ready = lanes.all_for_lane(tx, name, consumer, first["lane"])
    groups: dict[str, Offered] = {}
    for entry, event in ready:
        if ("is_cut_off" in entry) == was_cut_off and turns.to_be_woken(event):
            group = entry["event_id"] if was_cut_off else holds.group_of(event)
            groups.setdefault(group, []).append((entry, event))
    batch: Offered = []
    room = turns.MOST_MERGED_BYTES
    for members in groups.values():
        newest = holds.fold(tx, name, consumer, [entry for entry, _ in members])
        event = next(event for entry, event in members if entry is newest)
        room -= turns.size_in_turn(event, newest.get("folded_context"))
        if not batch or (room >= 0 and len(batch) < contract.MOST_MERGED):
            batch.append((newest, event))
    return [pair for pair in ready if pair in batch]


def _wake(tx: StoreWorld, consumer: Consumer, event: Event, lease_id: str) -> Wake:
    entry = consumers.find_lease(consumer, event["event_id"], lease_id)
    wake: Wake = {
        "event": event,
        "failures": entry.get("failures", 0) if entry else 0,
        "is_cancelled": bool(entry and cancelling.is_void(tx, consumer, entry, event)),
    }
    if entry and "error" in entry:
        wake["error"] = entry["error"]
    return wake

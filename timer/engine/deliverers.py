"""Handing wake events over: the part that all deliverers share, the hook and the wake folder."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from timer.core import consumers, delivery, handover, holds, inputs, lanes, leases
from timer.core.delivery import Attempt
from timer.core.durations import NEVER
from timer.engine.engine import Errand
from timer.store import lines, presence
from timer.store.disk import Disk
from timer.system import process

if TYPE_CHECKING:
    from timer.core.queue_records import Consumer, OpenEvent
    from timer.core.records import Event
    from timer.store.world import StoreWorld


class Policy:
    """The daemon's flags, as far as deliverers care."""

    def __init__(
        self,
        namespace: str = "default",
        *,
        once: bool = False,
        max_failures: int = 5,
        lease_seconds: float = 60,
    ) -> None:
        self.namespace = namespace
        self.once = once
        self.max_failures = max_failures
        self.lease_seconds = lease_seconds


class Deliverer:
    """Leases events from its own consumers, sends them in errands, and records how each went.

    A subclass gives `send`. By default one errand at a time carries a whole batch; where several
    run at once, each has a lane to itself.
    """

    batch_size = 100
    starts_at_end = False
    wakes_agents = False

    def __init__(self, kind: str, path: str, policy: Policy) -> None:
        """`kind` begins its consumers' names, which go on with the real path, if it has one."""
        self._kind = kind
        self.path = path
        self.real_path = path and os.path.realpath(path)
        self.policy = policy
        self._halted = False
        self._with_open_events: list[Consumer] = []  # At least those, as `plan` left them.

    def send(self, runner: process.Runner, events: list[Event]) -> list[Attempt]:
        raise NotImplementedError

    def max_errands(self, tx: StoreWorld) -> int:
        return 1

    def max_failures(self, tx: StoreWorld, event: Event) -> int:
        if event["event"] == "followup":
            return int(tx.settings["followups.pre_acceptance_retry_limit"]) + 1
        return self.policy.max_failures

    @staticmethod
    def is_running(running: Set[str]) -> bool:
        return any(key.startswith("delivery ") for key in running)

    def _base_name(self, tx: StoreWorld) -> str:
        return delivery.base_name(tx, self._kind, self.path, self.real_path)

    def _note_link(self, tx: StoreWorld) -> None:
        """Have the link, and the file that it leads to now, stand for the same consumers."""
        base = self._base_name(tx)
        if not delivery.has_consumers(tx, base):
            base = self._former_name(tx) or base
        links = tx.registry.setdefault("links", {})
        if self._kind + self.real_path not in links and os.path.exists(self.real_path):
            for name in [name for name in links if links[name] == base]:
                if not os.path.lexists(name.removeprefix(self._kind)):
                    del links[name]  # A version that has since been removed.
            links[self._kind + self.real_path] = base
        links[self._kind + self.path] = base

    def _has_moved(self, tx: StoreWorld) -> bool:
        """Whether it is to go on with the consumers of another path, though it is no link."""
        return False

    def _former_name(self, tx: StoreWorld) -> str | None:
        """0.9.0 noted no links. A file of the same name that has gone was most likely ours."""
        names = {os.path.basename(self.path), os.path.basename(self.real_path)}
        for base in handover.bases(tx):
            path = base.removeprefix(self._kind)
            if path != base and os.path.basename(path) in names and not os.path.lexists(path):
                return base
        return None

    def consumers(self, tx: StoreWorld) -> dict[str, Consumer]:
        offset = tx.log.size if self.starts_at_end else 0
        if self.path != self.real_path or self._has_moved(tx):
            self._note_link(tx)
        base = self._base_name(tx)
        served = delivery.register(tx, base, self.policy.namespace, offset)
        if self.policy.namespace != delivery.EVERY_NAMESPACE:
            self._unpin_others(tx, base, served)
        for consumer in served.values():
            if self.wakes_agents != ("wakes_agents" in consumer):
                holds.set_waking(consumer, self.wakes_agents)
        return served

    def consumer_for(self, tx: StoreWorld, namespace: str) -> str:
        """The name of its consumer, which is registered again if it has been forgotten."""
        base = self._base_name(tx)
        scout = tx.registry["consumers"].get(delivery.consumer_name(base, delivery.EVERY_NAMESPACE))
        [name] = delivery.register(tx, base, namespace, scout["scan"] if scout else 0)
        return name

    def _unpin_others(self, tx: StoreWorld, base: str, served: dict[str, Consumer]) -> None:
        """Those that are left from serving every namespace must not keep the log from shrinking."""
        for name, consumer in delivery.consumers_of(tx, base).items():
            if consumer["filters"]["namespace"] != delivery.EVERY_NAMESPACE:
                if name not in served:
                    delivery.keep_up(tx, consumer)
            elif not any(card.get("namespace") == "*" for card in presence.cards(tx.store)):
                delivery.retire_scout(tx, base)

    def plan(self, tx: StoreWorld, running: Set[str]) -> Iterable[Errand]:
        served = self.consumers(tx)
        busy_lanes: set[str] = set()
        in_flight = set()
        self._with_open_events = []
        for name, consumer in [found for found in served.items() if found[1]["open"]]:
            self._with_open_events.append(consumer)
            holds.release(tx, name, consumer)
            for entry in [entry for entry in consumer["open"] if "lease" in entry]:
                if errand_key := self._watch_lease(tx, entry, running):
                    in_flight.add(errand_key)
                    busy_lanes.add(entry.get("lane", ""))
        room = 0 if self._halted else self.max_errands(tx) - len(in_flight)
        return self._errands(tx, served, busy_lanes, room) if room > 0 else []

    def _errands(
        self, tx: StoreWorld, served: dict[str, Consumer], busy_lanes: set[str], room: int
    ) -> list[Errand]:
        errands: list[Errand] = []
        is_scouted = self.policy.namespace == delivery.EVERY_NAMESPACE
        for name, consumer in sorted(served.items(), key=lambda item: item[1]["cursor"]):
            if is_scouted and lanes.waits_for_lanes(consumer, busy_lanes):
                continue
            self._with_open_events.append(consumer)
            errands += islice(self._errands_of(tx, name, consumer, busy_lanes), room - len(errands))
            if len(errands) == room:
                break
        return errands

    def _due(
        self, tx: StoreWorld, name: str, consumer: Consumer, busy_lanes: set[str]
    ) -> Iterator[tuple[OpenEvent, Event]]:
        is_scouted, once = self.policy.namespace == delivery.EVERY_NAMESPACE, self.policy.once
        return lanes.due(tx, name, consumer, busy_lanes, ignore_delays=once, is_scouted=is_scouted)

    def _errands_of(
        self, tx: StoreWorld, name: str, consumer: Consumer, busy_lanes: set[str]
    ) -> Iterator[Errand]:
        due = self._due(tx, name, consumer, busy_lanes)
        while batch := list(islice(due, self.batch_size)):
            yield self._errand(tx, name, batch, busy_lanes)

    def _watch_lease(self, tx: StoreWorld, entry: OpenEvent, running: Set[str]) -> str | None:
        """Keep a lease alive while its errand runs, and say which errand that is."""
        lease = entry["lease"]
        state_tag, _, errand_key = lease.get("holder", tx.store.paths.state_tag).partition(" ")
        if errand_key in running:
            if lease["lease_until"] - tx.now < self.policy.lease_seconds / 2:
                leases.renew(lease, tx.now, self.policy.lease_seconds)
            return errand_key
        if state_tag == tx.store.paths.state_tag:
            # Only one daemon serves this state and namespace, so the holder has died.
            leases.renew(lease, tx.now, 0)
        return None

    def _errand(
        self, tx: StoreWorld, name: str, batch: list[tuple[OpenEvent, Event]], busy_lanes: set[str]
    ) -> Errand:
        key = f"delivery {tx.new_id()}"
        sent, lease_ids = [], []
        for entry, event in batch:
            sent.append(self._grant(tx, entry, event))
            entry["lease"]["holder"] = f"{tx.store.paths.state_tag} {key}"
            lease_ids.append(entry["lease"]["lease_id"])
            busy_lanes.add(entry["lane"])
        finish = partial(self._finish, name, list(zip(sent, lease_ids, strict=True)))
        return Errand(key, partial(self._send_safely, sent), finish)

    def _grant(self, tx: StoreWorld, entry: OpenEvent, event: Event) -> Event:
        return consumers.grant(tx, entry, event, self.policy.lease_seconds)

    def _send_safely(self, events: list[Event], runner: process.Runner) -> list[Attempt]:
        try:
            return self.send(runner, events)
        except Exception as error:  # With no result, the events would be retried without pause.
            return [Attempt("failed", f"delivery failed: {error!r}")] * len(events)

    def _finish(
        self, name: str, sent: list[tuple[Event, str]], tx: StoreWorld, attempts: list[Attempt]
    ) -> None:
        consumer = tx.registry["consumers"].get(name)
        for (event, lease_id), attempt in zip(sent, attempts, strict=True):
            entry = consumer and consumers.find_lease(consumer, event["event_id"], lease_id)
            if not consumer or not entry:
                continue  # The consumer was forgotten meanwhile.
            limit = self.max_failures(tx, event)
            if delivery.conclude(tx, name, consumer, entry, event, attempt, limit):
                tx.messages.append(
                    f"dropped {event['event_id']} for {name} after {entry['attempts']} failures:"
                    f" {attempt.detail or attempt.outcome}"
                )
            if self.policy.once and attempt.outcome not in delivery.ENDINGS:
                self._halted = True

    def next_at(self, tx: StoreWorld) -> float:
        # Waking when a running errand's lease lapses is in time: `plan` renews it before it claims.
        times = (consumers.next_change_at(found, tx.now) for found in self._with_open_events)
        return min(times, default=NEVER)


class Hook(Deliverer):
    batch_size = 1

    def __init__(self, path: str, timeout: float, env: Mapping[str, str], policy: Policy) -> None:
        super().__init__(delivery.HOOK, path, policy)
        self._timeout = timeout
        self._env = env

    def max_errands(self, tx: StoreWorld) -> int:
        return 1 if self.policy.once else int(tx.settings["delivery.max_parallel"])

    def send(self, runner: process.Runner, events: list[Event]) -> list[Attempt]:
        stdin = lines.encode(events[0])
        return [judge(runner.run([self.path], stdin=stdin, env=self._env, timeout=self._timeout))]


def judge(result: process.Result, what: str = "hook") -> Attempt:
    """What a hook's exit status and last line of output come to."""
    if result.status is None:
        unstarted = "dependency" if result.is_passing else "failed"
        outcome = unstarted if result.ending == process.UNSTARTABLE else "unknown"
        detail = f"{what} could not run: {result.describe()}"
        return Attempt(outcome, detail, blameless=result.ending == process.STOPPED)
    answer = inputs.last_json_object(result.stdout) or {}
    outcome = str(answer.get("outcome"))
    said, reason = (
        answer[f] if isinstance(answer.get(f), str) else None for f in ("detail", "reason")
    )
    if outcome == "skipped" or (result.ok and outcome not in ("dependency", "permanent")):
        outcome = outcome if outcome in delivery.STATED_OUTCOMES else "delivered"
        return Attempt(outcome, said, reason=reason and reason[:64])
    if outcome not in ("dependency", "permanent"):
        outcome = "unknown" if result.status < 0 else "failed"
    cause = result.stderr.strip()[-900:] or said or result.describe()
    return Attempt(outcome, f"{what} failed: {cause}", reason=reason and reason[:64])


class WakeFolder(Deliverer):
    def __init__(self, disk: Disk, folder: str, policy: Policy) -> None:
        super().__init__(delivery.WAKE_DIR, folder, policy)
        self._disk = disk

    def send(self, runner: process.Runner, events: list[Event]) -> list[Attempt]:
        folder = self.real_path  # Not where a link leads now: a sandbox may have replaced it.
        paths = [stem and os.path.join(folder, stem) for stem in map(_file_stem, events)]
        staged = {path: event for path, event in zip(paths, events, strict=True) if path}
        shown: set[str] = set()
        if_shown = if_not = Attempt("delivered")
        try:
            self._disk.make_folder(folder)
            for count, (path, event) in enumerate(staged.items(), 1):
                self._disk.remove(path + ".tmp")
                self._disk.write(path + ".tmp", lines.encode(event))
                self._disk.sync(path + ".tmp", flush=count == len(staged))
            for path in staged:
                self._disk.rename(path + ".tmp", path + ".json")
                shown.add(path)
            self._disk.sync(folder)
        except OSError as error:
            # The files that did appear may have been read, so their repeats must be marked.
            detail = f"cannot write to {folder}: {error.strerror}"
            if_shown, if_not = Attempt("unknown", detail), Attempt("dependency", detail)
        unnamed = Attempt("permanent", "its id or timestamp cannot be part of a file name")
        return [if_shown if path in shown else if_not if path else unnamed for path in paths]


def _file_stem(event: Event) -> str | None:
    stem = f"{str(event.get('timestamp')).replace(':', '-')}-{event['event_id']}"
    plain = stem.replace("-", "").replace("+", "").replace("_", "")
    return stem if plain.isascii() and plain.isalnum() and len(stem) < 200 else None

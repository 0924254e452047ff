"""Looking at the turns that hosts have accepted, and asking for those back that are to go."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from functools import partial
from typing import TYPE_CHECKING

from timer import hosts
from timer.core import turns
from timer.core.delivery import EVERY_NAMESPACE
from timer.core.durations import NEVER
from timer.core.turns import lifecycle
from timer.core.turns.lifecycle import Sighting
from timer.engine.engine import Errand, describe
from timer.hosts.trackers import SentTurn
from timer.store.failures import is_passing
from timer_supervisor import contract

if TYPE_CHECKING:
    from timer.core.turn_records import Turn
    from timer.engine.deliverers import Deliverer
    from timer.hosts.trackers import Tracker
    from timer.store.store import Store
    from timer.store.world import StoreWorld
    from timer.system.process import Runner

_REMEMBERED_SECONDS = 60
_SHORTEST_GAP_SECONDS, _LONGEST_GAP_SECONDS = 0.1, 30


class Following:
    def __init__(self, store: Store, env: Mapping[str, str], deliverer: Deliverer) -> None:
        self._store = store
        self._env = env
        self._deliverer = deliverer
        self._searches: dict[str, tuple[float, bool]] = {}  # When, and whether it may have one.
        self._trackers: dict[str, Tracker] = {}
        self._looked_at: dict[str, float] = {}

    def has_looked_for(self, ref: str) -> bool:
        searched_at = self._searches.get(ref, (-NEVER, False))[0]
        return self._store.clock.monotonic() - searched_at < _REMEMBERED_SECONDS

    def can_follow(self, ref: str) -> bool:
        return self._searches.get(ref, (0, False))[1]

    def can_follow_by_now(self, ref: str) -> bool:
        """A new conversation's record may appear only a moment after its first turn."""
        if not self.can_follow(ref):
            self._search(ref)
        return self.can_follow(ref)

    def search(self, ref: str) -> Errand:
        """An errand that looks for the host's record of the conversation."""
        return Errand(f"search {ref}", lambda runner: self._search(ref), lambda tx, path: None)

    def _search(self, ref: str) -> str | None:
        """A shortage finds no path, but leaves `can_follow` true: it rules nothing out."""
        host, path, is_short = hosts.named(turns.host_of(ref).name), None, False
        try:
            path = host.record_of(ref.partition(":")[2], self._env, self._store.disk)
        except OSError as error:
            is_short = is_passing(error)
        finally:  # Or a fault here would keep the wake-up waiting.
            self._searches[ref] = self._store.clock.monotonic(), bool(path) or is_short
        return path

    def _mine(self, tx: StoreWorld) -> list[Turn]:
        served = self._deliverer.policy.namespace
        followed = turns.book(tx)["turns"]
        return [turn for turn in followed if served in (EVERY_NAMESPACE, _namespace_of(turn))]

    def _next_look_at(self, tx: StoreWorld, turn: Turn) -> float:
        """Often at first, and seldom once the conversation has long been still."""
        looked_at = self._looked_at.get(turn["key"], NEVER)
        tracker = self._trackers.get(turn["key"])
        if looked_at > tx.now:
            return tx.now
        active_at = max(turn["sent_at"], tracker.seen.active_at if tracker else 0)
        shortest = min(max(_SHORTEST_GAP_SECONDS, (looked_at - turn["sent_at"]) / 4), 2)
        gap = min(max(shortest, (looked_at - active_at) / 10), _LONGEST_GAP_SECONDS)
        return min(looked_at + gap, lifecycle.ask_back_at(tx, turn))

    def plan(self, tx: StoreWorld, running: Set[str]) -> Iterable[Errand]:
        mine = {turn["key"]: turn for turn in self._mine(tx)}
        for ended in self._looked_at.keys() - mine.keys():
            del self._looked_at[ended]
            self._trackers.pop(ended, None)
        lifecycle.forget_delays(tx)
        errands = []
        for key, turn in mine.items():
            lifecycle.follow_clock(tx, turn)
            if f"turn {key}" not in running and self._next_look_at(tx, turn) <= tx.now:
                if asks := lifecycle.ask_back_at(tx, turn) <= tx.now:
                    lifecycle.note_asking(tx, turn)
                self._looked_at[key] = tx.now
                mark = contract.mark_of(turn["wakes"][0]["event"])
                work = partial(self._look, key, turn["ref"], mark, asks)
                errands.append(Errand(f"turn {key}", work, partial(self._finish, key)))
        return errands

    def _look(self, key: str, ref: str, mark: str, asks: bool, runner: Runner) -> Sighting:
        try:
            # The path that was found before the delivery may be a minute old, and records move.
            if key not in self._trackers and (path := self._search(ref)):
                turn = SentTurn(self._store, self._env, path, key, mark)
                self._trackers[key] = hosts.named(turns.host_of(ref).name).tracker(turn)
            if tracker := self._trackers.get(key):
                return tracker.look(runner, asks_back=asks)
            if self.can_follow(ref):
                return Sighting()
            cause = "its host no longer has a record of the conversation"
        except Exception as error:  # Following a turn must never be what holds up the next.
            if is_passing(error):
                return self._trackers[key].seen if key in self._trackers else Sighting()
            cause = f"its host's record cannot be read: {describe(error)}"
        unknown = Sighting()
        unknown.outcome, unknown.detail = "unknown", cause
        return unknown

    def _finish(self, key: str, tx: StoreWorld, seen: Sighting) -> None:
        if turn := lifecycle.find(tx, key):
            if turn["consumer"] not in tx.registry["consumers"]:
                turn["consumer"] = self._deliverer.consumer_for(tx, _namespace_of(turn))
            lifecycle.observe(tx, turn, seen, partial(self._deliverer.max_failures, tx))

    def next_at(self, tx: StoreWorld) -> float:
        times = (self._next_look_at(tx, turn) for turn in self._mine(tx))
        return min((time for time in times if time > tx.now), default=NEVER)


def _namespace_of(turn: Turn) -> str:
    return turn["wakes"][0]["event"].get("namespace", "default")

"""The daemon's part in pools: reaping silent workers, and telling the lead what is amiss."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Set
from typing import NamedTuple

from timer.core.documents import POOL
from timer.core.durations import NEVER
from timer.core.errors import TimerError
from timer.core.pool import watchdog
from timer.engine.engine import Errand
from timer.store.documents import pools
from timer.store.failures import is_passing
from timer.store.world import StoreWorld

_RETRY_SECONDS = 5


class _Seen(NamedTuple):
    stamp: object
    clock_origin: float
    next_at: float
    trouble: str | None = None


class Watchdog:
    """Loads a pool only when its file has changed, its time has come or the clock has jumped."""

    def __init__(self, serves: Callable[[str], bool]) -> None:
        self._serves = serves
        self._seen: dict[str, _Seen] = {}

    def plan(self, tx: StoreWorld, running: Set[str]) -> Iterable[Errand]:
        self._seen = {role: self._look(tx, role) for role in tx.store.roles(POOL)}
        tx.messages += [seen.trouble for seen in self._seen.values() if seen.trouble]
        return ()

    def _look(self, tx: StoreWorld, role: str) -> _Seen:
        stamp, origin = tx.files.stamps(role), pools.clock_origin(tx.store.clock)
        seen = self._seen.get(role)
        is_known = seen and seen.stamp == stamp and tx.now < seen.next_at
        if seen and is_known and not watchdog.clock_has_jumped(origin, seen.clock_origin):
            return seen
        try:
            pool = pools.load(tx, role)
        except (TimerError, OSError) as error:  # One damaged pool must not stop the others.
            again_at = tx.now + _RETRY_SECONDS if is_passing(error) else NEVER
            return _Seen(stamp, origin, again_at, str(error))
        if not self._serves(pool.record["namespace"]):
            return _Seen(stamp, origin, NEVER)
        before = [dict(task["lease"]) for task in pool.held()], pool.record["announced"]
        watchdog.sweep(pool)
        watchdog.tell_if_unattended(pool)
        # The commit may yet fail, so a pool that the sweep has changed is looked at again.
        changed = before != ([task["lease"] for task in pool.held()], pool.record["announced"])
        next_at = min(watchdog.next_at(pool), watchdog.unattended_at(pool))
        return _Seen(None if changed else stamp, origin, next_at)

    def next_at(self, tx: StoreWorld) -> float:
        return min((seen.next_at for seen in self._seen.values()), default=NEVER)

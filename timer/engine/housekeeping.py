"""The daemon's duty that belongs to no feature."""

from __future__ import annotations

from collections.abc import Iterable, Set

from timer.engine import refresh
from timer.engine.engine import Errand
from timer.store.world import LARGE_LOG_BYTES, StoreWorld


class Housekeeping:
    """Wakes the loop for deadlines, compacts now and then, and mentions a broken config file."""

    def plan(self, tx: StoreWorld, running: Set[str]) -> Iterable[Errand]:
        tx.schedule_tidying()
        if warning := tx.store.config.warning():
            tx.messages.append(warning)
        return ()

    def next_at(self, tx: StoreWorld) -> float:
        due = refresh.next_due(tx)
        return min(due, tx.state.get("tidy_at", due)) if tx.log.size > LARGE_LOG_BYTES else due

"""Saying that a schedule has paused itself because nobody takes its ticks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Set
from typing import TYPE_CHECKING

from timer.core import turns
from timer.core.durations import NEVER
from timer.core.names import key_of
from timer.core.schedules import BACKLOG_PAUSE
from timer.core.wording import quoted

if TYPE_CHECKING:
    from timer.core.records import Schedule
    from timer.engine.engine import Errand
    from timer.store.world import StoreWorld

_LASTING_SECONDS = 60  # After a sleep, a brake goes on and comes off again at once.
_QUIET_SECONDS = 86400


class Brakes:
    def __init__(self, serves: Callable[[str], bool]) -> None:
        self._serves = serves

    def _untold(self, tx: StoreWorld) -> list[Schedule]:
        return [
            schedule
            for schedule in tx.state["series"]
            if schedule.get("pause_reason") == BACKLOG_PAUSE
            and self._serves(schedule["namespace"])
            and "braked_at" in schedule
            and schedule.get("brake_told_at", -NEVER) < schedule["braked_at"] - _QUIET_SECONDS
        ]

    def plan(self, tx: StoreWorld, running: Set[str]) -> Iterable[Errand]:
        for schedule in self._untold(tx):
            if tx.now >= schedule["braked_at"] + _LASTING_SECONDS:
                schedule["brake_told_at"] = tx.now
                message = (
                    f"Schedule {quoted(key_of(schedule))} paused itself: nobody is taking its"
                    " ticks. `timer doctor` says why."
                )
                turns.tell(tx, schedule, message, kind="brake", pause_reason=BACKLOG_PAUSE)
        return ()

    def next_at(self, tx: StoreWorld) -> float:
        return min((s["braked_at"] + _LASTING_SECONDS for s in self._untold(tx)), default=NEVER)

"""The daemon's part in follow-ups: it has queued turns read, and sends what is due."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Set
from typing import TYPE_CHECKING

from timer.core.documents import FOLLOWUPS
from timer.core.durations import NEVER
from timer.core.errors import TimerError
from timer.core.followups import lifecycle, turns
from timer.engine.engine import Errand

if TYPE_CHECKING:
    from timer.core.followups.records import FinishedTurn
    from timer.store.world import StoreWorld

_ERRAND_KEY = "follow-up extraction"


class Followups:
    """Works for the namespaces that `serves` picks, on one batch at a time."""

    def __init__(self, env: Mapping[str, str], serves: Callable[[str], bool]) -> None:
        self._env = env
        self._serves = serves
        self._may_have_turns = True  # While switched off, this spares it from looking again.

    def _waiting(self, tx: StoreWorld) -> list[FinishedTurn]:
        return [
            turn
            for turn in tx.document(FOLLOWUPS)["turns"]
            if self._serves(turn["origin"]["namespace"])
        ]

    def _leave_no_turns(self, tx: StoreWorld) -> None:
        # With a broken config file, "off" may not be what it says.
        if self._may_have_turns and not tx.store.config.problem():
            try:  # The commit may yet fail, so a deletion is checked on the next pass.
                self._may_have_turns = bool(turns.drop(tx, self._serves))
            except TimerError:  # Damage to a feature that is off is for the doctor to report.
                self._may_have_turns = False

    def plan(self, tx: StoreWorld, running: Set[str]) -> Iterable[Errand]:
        if not tx.settings["followups.enabled"]:
            self._leave_no_turns(tx)
            return ()
        self._may_have_turns = True
        document = tx.document(FOLLOWUPS)
        lifecycle.tidy(tx, document["items"])
        lifecycle.send_due(tx, document["items"], self._serves)
        if _ERRAND_KEY in running:
            return ()
        document["turns"] = [turn for turn in document["turns"] if not turns.is_spent(tx, turn)]
        waiting = self._waiting(tx)
        if turns.next_batch_at(tx, waiting) > tx.now:
            return ()
        if not tx.settings["followups.model"]:
            tx.messages.append("follow-ups: turns are queued, but followups.model is not set")
            return ()
        from timer.engine.extraction import Consultation

        consultation = Consultation(tx, self._env, turns.ready(tx, waiting))
        return [Errand(_ERRAND_KEY, consultation.work, consultation.finish)]

    def next_at(self, tx: StoreWorld) -> float:
        if not tx.settings["followups.enabled"]:
            return NEVER
        times = [
            lifecycle.next_at(tx, tx.document(FOLLOWUPS)["items"], self._serves),
            turns.next_batch_at(tx, self._waiting(tx)),
            *(
                turn["submitted_at"] + turns.MAX_AGE_SECONDS + 1
                for turn in tx.document(FOLLOWUPS)["turns"]
            ),
        ]
        return min((time for time in times if time > tx.now), default=NEVER)

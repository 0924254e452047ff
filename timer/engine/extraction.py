"""One batch of turns on its way through the model, for the daemon or `timer followup extract`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from timer.core import inputs, leases
from timer.core.documents import FOLLOWUPS
from timer.core.followups import extraction, lifecycle, turns
from timer.hosts import models
from timer.system import process

if TYPE_CHECKING:
    from timer.core.followups.records import Extraction, FinishedTurn
    from timer.store.world import StoreWorld

# Beyond the model's own limits: what a runner may need to get the lock and report.
_REPORTING_SECONDS = 15
_ECHO_CHARACTERS = 12  # An error that shares this much with a turn is taken to quote it.


class Unanswered(NamedTuple):
    cause: str
    blameless: bool = False


INTERRUPTED = Unanswered("the extraction was interrupted", blameless=True)


class Consultation:
    """Leases its turns when made, so that no other process asks about them meanwhile."""

    def __init__(self, tx: StoreWorld, env: Mapping[str, str], waiting: list[FinishedTurn]) -> None:
        timeout = tx.settings["followups.model_timeout"]
        self._lease_id = tx.new_id()
        seconds = 2 * models.RUNS_PER_ANSWER * timeout + _REPORTING_SECONDS
        self._turns = turns.take_batch(tx, waiting, leases.grant(self._lease_id, tx.now, seconds))
        self._soonest = min(tx.settings["heartbeat.interval"], lifecycle.HORIZON_SECONDS)
        texts = [(turn["user"], turn["assistant"]) for turn in self._turns]
        zone = tx.zone(tx.settings["schedules.default_timezone"])
        ended_at = [datetime.fromtimestamp(turn["submitted_at"], zone) for turn in self._turns]
        self._prompt = extraction.prompt(texts, tx.new_id()[:13], self._soonest, ended_at)
        folder = os.path.dirname(tx.store.config.path)
        command = tx.settings["followups.model"]
        assert command, "its callers see to that"
        self._model = models.Model(command, folder, env, timeout)

    def work(self, runner: process.Runner) -> extraction.Answer | Unanswered:
        results = []

        def ask(prompt: str) -> str | None:
            results.append(self._model.ask(runner, prompt))
            return results[-1].stdout if results[-1].ok else None

        reading = extraction.consult(ask, self._prompt, len(self._turns))
        if results[-1].ending == process.STOPPED:
            return INTERRUPTED
        return reading or Unanswered(f"the model failed: {self._cause(results[-1])}")

    def _cause(self, result: process.Result) -> str:
        """Why the model failed. This is stored, so it must not echo the conversation."""
        if not result.status:
            return result.describe()
        said = inputs.last_line(result.stderr or result.stdout)[:200]
        texts = "\n".join(turn["user"] + turn["assistant"] for turn in self._turns)
        starts = range(max(0, len(said) - _ECHO_CHARACTERS) + 1)
        echoes = any(said[at : at + _ECHO_CHARACTERS] in texts for at in starts)
        return result.describe() if echoes else f"{result.describe()}: {said}"

    def finish(self, tx: StoreWorld, result: extraction.Answer | Unanswered) -> None:
        report = self.conclude(tx, result)
        if report["error"] and result != INTERRUPTED:
            tx.messages.append(f"follow-ups: {report['error']}")

    def conclude(self, tx: StoreWorld, result: extraction.Answer | Unanswered) -> Extraction:
        """Apply the result to those of its turns that are still queued, and still its own."""
        document = tx.document(FOLLOWUPS)
        ours = [t for t in document["turns"] if leases.is_current(t["lease"], self._lease_id)]
        outcomes = []
        if isinstance(result, Unanswered):
            for turn in ours:
                turns.put_back(tx, turn, blameless=result.blameless)
            gone = [turn for turn in ours if turns.is_spent(tx, turn)]
            error = result.cause + (f"; gave up on {len(gone)} of its turns" if gone else "")
        else:
            lifecycle.tidy(tx, document["items"])
            for place, candidate in sorted(result.candidates.items()):
                if self._turns[place] in ours:
                    outcomes.append(self._admit(tx, self._turns[place], candidate))
            gone, error = ours, "; ".join(result.errors)
        document["turns"] = [turn for turn in document["turns"] if turn not in gone]
        report: Extraction = {
            "at": tx.now,
            "turns": len(ours),
            "outcomes": outcomes,
            "error": error or None,
        }
        if ours:
            document["last_extraction"] = report
        return report

    def _admit(self, tx: StoreWorld, turn: FinishedTurn, candidate: lifecycle.Candidate) -> str:
        # A model that asks to be woken at once would otherwise talk to itself in a loop.
        later = candidate._replace(earliest_seconds=max(candidate.earliest_seconds, self._soonest))
        items = tx.document(FOLLOWUPS)["items"]
        return lifecycle.admit(tx, items, turn["origin"], later, "model", turn["submitted_at"])[0]

"""What must hold of wake-ups, judged by the text that reached the model."""

import bisect
import json
from collections import Counter
from itertools import pairwise

from simulation.verdicts import DONE, GIVEN_UP, LOST, MARKED, TURNS, UNMARKED, WASTED, require

HOUR = 3600
PER_HOUR, PER_DAY = 5, 40
_HEADING = "Timer continuation envelope:\n"


class Wake:
    """One of those in a turn's text."""

    def __init__(self, before, envelope):
        self.id, self.key = envelope["event_id"], envelope["timer"]["key"]
        self.kind = envelope["event"]
        self.tick = envelope["timer"].get("tick", 0)
        self.is_marked = "Repeat: " in before or "Possible repeat: " in before
        self.attempt = envelope.get("attempt", 1)

    def __repr__(self):
        return f"{self.key}#{self.tick}/{self.attempt}{' marked' * self.is_marked}"


def wakes_in(text):
    pairs = pairwise(text.split(_HEADING))
    found = (Wake(before, json.loads(after.partition("\n")[0])) for before, after in pairs)
    return [wake for wake in found if wake.kind in ("expired", "tick")]


class TurnsModel:
    def __init__(self, tally, codex):
        self._tally, self._codex = tally, codex
        self._confirmed = set()
        self._may_be_cancelled, self._cancelled, self._withdrawn = set(), set(), set()  # Keys.
        self._read = set()  # Events that the model has had.
        self._completed = set()
        self._newest_done = {}  # The tick, by key.
        self._is_idle = {}  # By a turn's text: whether it had nothing to do when it began.

    def confirm(self, reply):
        self._confirmed.add(reply["key"])

    def cancelling(self, key):
        """Returns what to do with the reply."""
        self._may_be_cancelled.add(key)

        def replied(reply):
            self._cancelled.add(key)
            if "warning" not in reply:
                self._withdrawn.add(key)

        return replied

    def check_queue(self, queue):
        """A supervisor that was killed may have left a copy, which it has marked."""
        queued = Counter(w.key for text in queue for w in wakes_in(text) if not w.is_marked)
        require(max(queued.values(), default=0) <= 1, "piled up:", queued)

    def started(self, text):
        wakes = wakes_in(text)
        for wake in wakes:
            is_repeat = wake.id in self._read
            require(wake.is_marked or not is_repeat, "an unmarked repeat:", wake, column=UNMARKED)
            if not self._codex.cut_off:
                require(wake.key not in self._withdrawn, "started after its cancel:", wake)
        self._read.update(wake.id for wake in wakes)
        self._is_idle[text] = bool(wakes) and all(
            wake.key in self._cancelled or wake.tick <= self._newest_done.get(wake.key, -1)
            for wake in wakes
        )
        return wakes

    def ended(self, text, how):
        """A turn that the host refused has cost nothing."""
        if how != "limited":
            self._tally[TURNS] += 1
            self._tally[WASTED] += self._is_idle[text]
        for wake in wakes_in(text) if how == "completed" else ():
            self._tally[MARKED if wake.id in self._completed else DONE] += 1
            self._completed.add(wake.id)
            self._newest_done[wake.key] = max(wake.tick, self._newest_done.get(wake.key, 0))

    def owed(self, log, dead):
        """The wake-ups that no turn has completed, nor one for a later tick, with no excuse."""
        settled, found = set(self._may_be_cancelled), []
        for event in reversed([event for event in log if event["event"] in ("expired", "tick")]):
            if event["event_id"] in self._completed or event["event_id"] in dead:
                settled.add(event["key"])
            elif event["key"] not in settled:
                found.append(event)
        return found

    def judge(self, log, dead):
        require(not (owed := self.owed(log, dead)), "lost:", owed[:1], column=LOST)
        woken = {event["key"] for event in log if event["event"] in ("expired", "tick")}
        silent = self._confirmed - woken - self._may_be_cancelled
        require(not silent, "lost: it never fell due:", silent, column=LOST)
        is_told = any("timer dead list" in (event.get("message") or "") for event in log)
        require(is_told or not dead, "lost: nobody was told of a dead letter", column=LOST)
        self._tally[GIVEN_UP] += len(dead)
        self._check_budgets()

    def _check_budgets(self):
        """A turn counts from when it is sent. A repeat may count from a try that we never saw."""
        sent = self._codex.sent_at.items()
        sent_at = {text: at for text, at in sent if not any(w.is_marked for w in wakes_in(text))}
        spent = [
            sorted(
                sent_at[text]
                for text, _, how in thread.history
                if how != "limited" and text in sent_at
            )
            for thread in self._codex.threads.values()
        ]
        every = sorted(at for times in spent for at in times)
        for times, span, most in (
            *((t, HOUR, PER_HOUR) for t in spent),
            (every, 24 * HOUR, PER_DAY),
        ):
            for place, at in enumerate(times):
                count = bisect.bisect_left(times, at + span - 1) - place
                require(
                    count <= most, "over budget:", count, "turns in", span, "s from", at % 86400
                )

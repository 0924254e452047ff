"""A wake-up that its host does not accept, for a conversation of which there is no record."""

import json

from support.fake_codex import SUPERVISOR
from support.machine import exited
from turns.case import TurnCase

SESSION = "11111111-2222-4333-8444-555555555555"
REFS = {kind: f"{kind}:{SESSION}" for kind in ("thread", "claude", "pi", "gemini", "copilot")}


class Refusals(TurnCase):
    def answer(self, outcome):
        def supervise(call):
            said = {"outcome": outcome, "detail": f"No {json.loads(call['stdin'])['key']}."}
            return exited(0 if outcome == "woke" else 2, json.dumps(said))

        self.m.programs[SUPERVISOR] = supervise

    def wake_all(self, outcome, keys=REFS):
        self.answer(outcome)
        for key in keys:
            self.m.text(f"start 1s --key {key} --ref {REFS[key]}")
        self.daemon.run_for(1.5)

    def needs(self):
        return self.m.json("report")["needs_you"]

    def type_in(self, need):
        return self.m.text(need["command"].removeprefix("timer "))

    def test_a_wrong_id_is_a_failed_turn_and_the_reports_line_clears_it(self):
        for keys in (["pi"], REFS):
            self.wake_all("permanent", keys)
            for key in keys:
                self.assertHas(self.turn(key), outcome="failed", detail=f"hook failed: No {key}.")
            [need] = self.needs()
            self.type_in(need)
            self.daemon.run_for(5)
            self.assertEqual(self.needs(), [])

    def test_each_that_is_being_tried_again_keeps_its_own_reason(self):
        self.wake_all("dependency")
        self.daemon.run_for(600)
        for key, need in zip(REFS, self.needs(), strict=True):
            self.assertHas(
                self.turn(key),
                outcome="waiting",
                detail=f"to be tried again: hook failed: No {key}.",
            )
            self.assertIn(f"No {key}.", need["message"])
            self.assertIn(f"No {key}.", self.type_in(need))

    def test_it_waits_no_longer_once_it_is_accepted_or_skipped(self):
        for key, answer, outcome in (("pi", "woke", "unknown"), ("gemini", "skipped", "withdrawn")):
            self.wake_all("dependency", [key])
            self.answer(answer)
            self.daemon.run_for(600)
            self.assertEqual((self.turn(key)["outcome"], self.needs()), (outcome, []))

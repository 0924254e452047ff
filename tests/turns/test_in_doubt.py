"""A turn that its host may have goes again as it was, lest its ending be taken for another's."""

import unittest

from support.fake_codex import KILLED, UNSURE, event_ids
from timer_supervisor.outcomes import Undelivered
from turns.case import HOUR, TurnCase


class InDoubt(TurnCase):
    def assert_a_later_one_is_followed_by_itself(self, mishap):
        self.codex.mishap = lambda: mishap
        self.m.text(f"start 1s --key first --ref {self.ref}")
        self.daemon.run_for(1.1)
        self.codex.mishap, self.codex.is_down = lambda: None, True
        self.thread.take_turn()
        self.wake("later")
        self.daemon.run_for(5)
        self.codex.is_down = False
        self.daemon.run_for(120)
        self.assertNotEqual(self.turn("later").get("outcome"), "completed")
        self.assertIn("Possible repeat", self.thread.queue[0])
        self.answer_for(5)
        later = self.m.events("expired")[-1]["event_id"]
        self.assertEqual(event_ids(self.thread.history[-1][0]), [later])

    def test_when_its_repeat_is_refused(self):
        self.assert_a_later_one_is_followed_by_itself(KILLED)

    def test_when_the_supervisor_is_unsure(self):
        self.assert_a_later_one_is_followed_by_itself(UNSURE)

    def test_no_repeat_of_another_overtakes_it(self):
        self.wake("first")
        self.thread.start()
        self.codex.mishap = lambda: UNSURE
        self.m.configure({"delivery.retry_delays": ["1s", "1h"]})
        self.wake("second")
        self.daemon.run_for(5)
        self.codex.mishap, queued = lambda: None, list(self.thread.queue)
        self.thread.end("failed")
        self.daemon.run_for(10)
        self.assertEqual(self.thread.queue, queued)

    def test_a_timer_does_not_wait_behind_one_that_quiet_hours_hold(self):
        quiet = {"enabled": True, "start": "01:02", "end": "07:00"}
        self.m.configure({"quiet_hours": quiet, "delivery.retry_delays": ["5m"]})
        self.codex.mishap = lambda: UNSURE
        self.poll("1h")
        self.daemon.run_for(HOUR + 1)
        self.codex.mishap = lambda: None
        self.thread.take_turn()
        self.daemon.run_for(600)
        self.wake("urgent")
        self.assertIn("Do-urgent.", "".join(self.thread.queue))

    def test_it_counts_against_the_budget(self):
        self.m.configure({"wakes.max_per_day": 1})
        self.codex.mishap = lambda: UNSURE
        self.m.text(f"start 1s --key first --ref {self.ref}")
        self.m.text(f"start 1.2s --key later --ref {(other := self.codex.thread()).ref}")
        self.daemon.run_for(1.5)
        self.assertEqual((len(self.thread.queue), other.queue), (1, []))


class TheSupervisor(unittest.TestCase):
    def test_it_says_when_it_is_unsure(self):
        reasons = [Undelivered("dependency", "", unsure=unsure).reason for unsure in (True, False)]
        self.assertEqual(reasons, ["may_have_arrived", None])

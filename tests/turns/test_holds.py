"""Usage limits, budgets and pauses hold wake-ups back, and drop none."""

from itertools import pairwise

from actions.test_agents import LIMIT, codex

from support.slow import slow
from turns.case import HOUR, TurnCase


class UsageLimits(TurnCase):
    def test_a_turn_from_before_the_limit_does_not_lift_it_by_being_recorded_late(self):
        other = self.codex.thread()
        self.wake()
        self.m.text(f"start 1s --key cut-off --ref {other.ref}")
        while not other.queue:
            self.clock.advance(0.5)
            self.daemon.step()
            self.daemon.executor.run()
        other.take_turn()
        self.thread.take_turn("limited", self.clock.wall + HOUR)
        self.restart()
        for _ in range(10):
            self.clock.advance(0.1)
            self.daemon.step()
            self.daemon.executor.run()
        self.daemon.run_for(60)
        self.assertEqual((self.turn("cut-off")["outcome"], self.thread.queue), ("completed", []))

    def test_everything_for_the_host_waits_for_the_reset_and_the_person_is_told_once(self):
        other, reset_at = self.codex.thread(), self.clock.wall + 5 * HOUR
        self.wake("queued", other)
        self.wake()
        self.thread.take_turn("limited", reset_at)
        self.daemon.run_for(60)
        self.assertHas(self.turn(), outcome="limited", tokens=None)
        self.wake("later")
        self.assertHas(self.turn("later"), outcome="waiting", held_for="host")
        self.assertIn("timer resume --host codex", self.m.run("doctor")[1])
        self.daemon.run_for(reset_at - self.clock.wall)
        self.assertEqual((self.thread.queue, other.queue), ([], []))
        self.answer_for(30)
        self.assertEqual((self.endings(), len(other.queue)), (["limited", "completed"], 1))
        self.assertRegex(self.thread.history[1][0], "(?s)Do-k.*usage limit.*5 hours late.*Do-later")
        self.assertEqual(self.alerts(), [("usage_limit", None)])

    def test_the_person_is_given_a_clock_time(self):
        self.wake()
        self.thread.take_turn("limited", self.clock.wall + 29 * HOUR)
        self.daemon.run_for(5)
        self.assertIn("held until 05:00 on Fri 2 Jan;", self.m.events("alert")[0]["message"])

    @slow
    def test_with_no_reset_time_it_backs_off_to_an_hour_for_a_week_and_uses_no_attempts(self):
        self.wake()
        for _ in range(7 * 24 + 5):
            self.thread.take_turn("limited")
            self.daemon.run_for(1)
            self.clock.advance(self.daemon.settle() - self.clock.wall)
            self.daemon.settle()
        self.answer_for(5)
        times = [at for _, at, _ in self.thread.history]
        gaps = [round((b - a) / 60) for a, b in pairwise(times)]
        self.assertEqual((gaps[:8], max(gaps)), ([1, 2, 4, 8, 16, 32, 60, 60], 60))
        self.assertEqual((self.endings()[-1], len(self.alerts())), ("completed", 1))

    def test_a_guessed_end_is_tried_with_one_turn(self):
        other = self.codex.thread()
        self.wake()
        self.thread.take_turn("limited")
        self.wake("b", other)
        self.daemon.run_for(70)
        self.assertEqual((len(self.thread.queue), other.queue), (1, []))
        self.answer_for(5)
        self.assertEqual(len(other.queue), 1)

    def test_a_guessed_end_does_not_slow_for_ever_a_host_that_gives_no_evidence(self):
        other = self.codex.thread()
        self.disk.remove(other.path)
        self.wake()
        self.thread.take_turn("limited")
        self.daemon.run_for(1)
        self.m.text("cancel k")
        self.daemon.run_for(HOUR)
        for key in "abc":
            self.wake(key, other)
        self.assertEqual(len(other.queue), 3)

    def test_a_reset_that_passed_while_no_daemon_ran_is_not_taken_for_tomorrows(self):
        self.wake()
        self.thread.start()
        self.daemon.kill()
        error = {"message": "You've hit your usage limit. Try again at 2:00 AM."}
        self.thread.write(type="task_complete", error=error)
        self.clock.advance(3 * HOUR)
        self.restart()
        self.daemon.run_for(90)
        self.assertEqual(len(self.thread.queue), 1)

    def test_a_guessed_end_is_not_put_off_by_a_clock_that_is_set_back(self):
        self.wake()
        self.thread.take_turn("limited")
        self.daemon.run_for(5)
        self.clock.wall -= 48 * HOUR
        self.answer_for(5)
        self.wake("a")
        self.answer_for(1)
        self.assertEqual(self.endings(), ["limited", "completed", "completed"])

    def test_resume_lifts_the_hold(self):
        self.wake()
        self.thread.take_turn("limited", self.clock.wall + HOUR)
        self.daemon.run_for(60)
        self.assertEqual(self.m.text("resume --host codex"), "codex: no longer held")
        self.answer_for(2)
        self.assertEqual(self.endings(), ["limited", "completed"])

    @slow
    def test_a_limited_run_holds_turns_too_and_is_repeated_once(self):
        answers, usual = [codex(failure=LIMIT, status=1), codex()], self.m.programs["codex"]
        self.m.programs["codex"] = lambda call: (
            usual(call) if call.get("answer") else answers.pop(0)
        )
        seen = []

        def meanwhile():
            if not seen:
                seen.append(self.m.json("runs")["runs"][0]["outcome"])
                self.m.text(f"start 1s --key k --ref {self.ref}")
                self.clock.advance(15 * HOUR)
                self.daemon.settle()
                seen.append(list(self.thread.queue))
                self.clock.advance(HOUR)

        self.clock.on_sleep = meanwhile
        self.m.text("run job --agent codex --message Work.")
        self.m.keep()
        self.assertEqual((seen, answers), (["limited", []], []))
        self.assertHas(self.m.json("status job")["last_run"], outcome="succeeded", attempts=None)
        self.assertEqual(self.alerts(), [("usage_limit", None)])
        self.assertEqual(self.disk.get(self.m.paths.trusted), b"")

    def skip(self, seconds):
        self.clock.advance(seconds)
        self.daemon.run_for(2)

    def test_a_reset_that_is_years_away_holds_for_no_more_than_32_days(self):
        self.wake()
        self.thread.take_turn("limited", self.clock.wall + 900 * 24 * HOUR)
        self.skip(0)
        self.skip(31 * 24 * HOUR)
        self.assertEqual(self.thread.queue, [])
        self.skip(24 * HOUR)
        self.assertEqual(len(self.thread.queue), 1)

    def two_under_way(self):
        other = self.codex.thread()
        for key, thread in (("a", self.thread), ("b", other)):
            self.wake(key, thread)
            thread.start()
        return other

    def test_turns_that_were_under_way_together_are_one_guess(self):
        other = self.two_under_way()
        for thread in (self.thread, other):
            thread.end("limited")
            self.daemon.run_for(5)
        self.daemon.run_for(60)
        self.assertEqual(len(self.thread.queue + other.queue), 1)

    def test_a_turn_that_began_before_the_limit_does_not_lift_it_by_ending_well(self):
        other = self.two_under_way()
        self.thread.end("limited", self.clock.wall + HOUR)
        self.daemon.run_for(5)
        other.end()
        self.daemon.run_for(60)
        self.assertEqual(self.thread.queue, [])

    def test_one_that_names_no_end_for_over_8_days_is_a_failure(self):
        self.wake()
        for _ in range(18):
            self.answer_for(2, "limited")
            self.skip(23 * HOUR)
        self.assertEqual(len(self.m.json("dead list")["events"]), 1)

    def test_one_that_comes_days_after_the_last_is_told_anew(self):
        self.wake()
        for _ in range(2):
            self.thread.take_turn("limited", self.clock.wall + HOUR)
            self.daemon.run_for(5)
            self.skip(48 * HOUR)
        self.assertEqual(self.alerts().count(("usage_limit", None)), 2)


class Budgets(TurnCase):
    def run_away(self, seconds):
        """The agent starts a timer of 1 ms in every turn."""
        for _ in range(seconds // 30):
            self.daemon.run_for(29)
            while self.thread.queue:
                self.thread.take_turn()
                self.m.text(f"start 1ms --key again --ref {self.ref}")
                self.daemon.run_for(0.2)

    def test_a_runaway_is_held_and_the_person_is_told_once(self):
        self.m.configure({"wakes.max_per_hour": 5})
        other = self.codex.thread()
        self.wake()
        self.run_away(3 * HOUR - 300)
        self.assertEqual((len(self.thread.history), self.alerts()), (15, [("budget", None)]))
        self.assertIn(f"timer pause --ref {self.ref}", self.m.run("doctor")[1])
        self.wake("b", other)
        self.assertEqual(len(other.queue), 1)

    @slow
    def test_the_daily_one_counts_fresh_runs_and_holds_them(self):
        self.m.configure({"wakes.max_per_day": 2})
        usual = self.m.programs["codex"]
        self.m.programs["codex"] = lambda call: (
            usual(call) if call.get("answer") else codex("NO_REPLY")
        )
        self.m.text("run job --every 1h --agent codex --message Look.")
        self.wake()
        self.thread.take_turn()
        self.clock.on_sleep = None
        self.daemon.run_for(3 * HOUR)
        self.assertHas(self.m.json("status job")["current_run"], held_for="budget")
        self.wake("b")
        self.assertEqual((self.thread.queue, self.alerts()), ([], [("budget", None)]))
        self.m.configure({})
        self.answer_for(5)
        self.assertEqual(self.m.json("runs --stats job")["jobs"][0]["succeeded"], 2)
        self.assertEqual(self.endings(), ["completed"] * 2)

    def test_pause_stops_even_what_is_set_afterwards(self):
        self.wake()
        self.m.text(f"pause --ref session:{self.thread.id}")
        self.m.text(f"start 1s --key b --ref {self.ref} --message Do-b.")
        self.m.text(f"run build --ref {self.ref} -- make")
        self.answer_for(600, step=60)
        self.assertEqual(self.endings(), [])
        self.assertIn("held by its conversation's pause", self.m.text("status build"))
        self.m.text(f"resume --ref {self.ref}")
        self.answer_for(5)
        self.assertRegex(
            "".join(text for text, _, _ in self.thread.history), "(?s)Do-k.*Do-b.*build"
        )

    def test_pause_holds_a_run_that_is_addressed_in_a_large_payload(self):
        self.m.text(f"pause --ref {self.ref}")
        payload = {"route_ref": self.ref, "text": "x" * 5000}
        self.m.call("run", name="build", command=["make"], payload=payload, **{"in": "1s"})
        self.answer_for(5)
        self.assertEqual(self.m.json("status build")["status"], "active")
        self.assertIn("held by its conversation's pause", self.m.text("status build"))

    def test_a_cancel_does_not_void_the_events_of_a_log_that_began_anew(self):
        self.m.text(f"start 1h --key first --ref {self.ref} --message {'x' * 5000}")
        self.wake()
        self.m.text("start 1h --key unread")
        self.m.text(f"cancel --ref {self.ref}")
        self.answer_for(5)
        self.disk.remove(self.m.paths.log)
        self.wake("later")
        self.answer_for(5)
        self.assertIn("Do-later", "".join(text for text, _, _ in self.thread.history))

    def test_cancel_ends_everything_in_every_namespace_and_no_more(self):
        other = self.codex.thread()
        self.wake()
        self.wake("held")
        self.poll("1m")
        self.m.text(f"start 1h --key far --namespace n --ref {self.ref}")
        self.m.text(f"start 1m --key theirs --ref {other.ref}")
        self.m.text(f"start 1ms --key unread --ref {self.ref}")
        self.clock.advance(1)
        self.assertEqual(self.m.json(f"cancel --ref {self.ref}")["keys"], ["far", "poll"])
        self.answer_for(120, step=10)
        self.assertEqual((self.endings(), len(other.queue)), ([], 1))
        self.wake("afterwards")
        self.assertEqual(len(self.thread.queue), 1)

    def test_pausing_a_ref_that_nothing_uses_gets_a_warning(self):
        self.wake()
        self.assertIn("whole ref", self.m.json(f"pause --ref {self.ref[:15]}")["warning"])
        self.assertNotIn("warning", self.m.json(f"pause --ref {self.ref}"))

    def test_a_ref_goes_alone_and_names_a_conversation(self):
        for line in (f"cancel k --ref {self.ref}", "pause --ref task:t", "resume k --host codex"):
            self.assertEqual(self.m.error(line), "invalid")

    def spend(self, keys):
        for key in keys:
            self.wake(key)
            self.answer_for(1)

    def test_there_is_room_again_an_hour_after_the_oldest_turn(self):
        self.m.configure({"wakes.max_per_hour": 2})
        self.spend("a")
        self.daemon.run_for(HOUR / 2)
        self.spend("bc")
        self.assertAlmostEqual(self.daemon.settle() - self.clock.wall, HOUR / 2, delta=15)
        self.daemon.run_for(HOUR / 2)
        self.assertIn("Do-c.", self.thread.take_turn())

    def test_one_that_is_tight_again_hours_later_is_told_again(self):
        self.m.configure({"wakes.max_per_hour": 1})
        self.spend("ab")
        self.answer_for(4 * HOUR, step=HOUR)
        self.spend("cd")
        self.assertEqual(self.alerts().count(("budget", None)), 2)

    def test_a_turn_that_is_taken_back_to_be_merged_costs_nothing(self):
        self.m.configure({"wakes.max_per_hour": 2})
        for key in "abcd":
            self.wake(key)
            self.daemon.run_for(20)
        self.assertRegex(self.thread.take_turn(), "(?s)Do-a.*Do-b.*Do-c.*Do-d")

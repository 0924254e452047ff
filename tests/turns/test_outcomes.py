"""How a turn ended, and what is done about it."""

from support.fake_codex import HOME, SUPERVISOR, event_ids
from support.machine import exited
from support.slow import slow
from timer.core import turns
from timer.core.turns import lifecycle
from turns.case import HOUR, TurnCase


class Outcomes(TurnCase):
    def test_a_try_that_failed_before_timer_saw_it_end_is_listed(self):
        self.wake()
        seen = lifecycle.Sighting()
        seen.outcome, seen.earlier_failures = "completed", ["Killed."]
        with self.m.context().write() as tx:
            lifecycle.observe(tx, turns.book(tx)["turns"][0], seen, lambda event: 5)
        [run] = self.m.json("runs")["runs"]
        [earlier] = run["earlier_turns"]
        self.assertHas(earlier, outcome="failed", detail="Killed.")
        self.assertHas(run["turn"], outcome="completed")

    def test_a_failed_turn_is_repeated_marked_and_then_a_dead_letter(self):
        self.wake()
        self.answer_for(900, "failed", step=5)
        texts = [text for text, _, _ in self.thread.history]
        [event] = self.m.events("expired")
        self.assertEqual([event_ids(text) for text in texts], [[event["event_id"]]] * 5)
        self.assertEqual(
            ["last turn for this failed" in text for text in texts], [False] + [True] * 4
        )
        self.assertHas(
            self.m.json("dead list")["events"][0], error="its turn failed: No.", attempts=5
        )
        self.assertEqual(self.alerts(), [("turn", None)])
        self.m.text("dead retry --all")
        self.answer_for(5)
        self.assertHas(self.turn(), outcome="completed")

    def test_an_error_in_any_form_is_a_failure(self):
        for key, error in enumerate(("Oops.", {"codex_error_info": "other"})):
            self.wake(key)
            self.thread.start()
            self.thread.write(type="task_complete", error=error)
            self.daemon.run_for(0.5)
            self.assertHas(self.turn(key), outcome="failed")
            self.answer_for(10, step=5)

    def test_one_that_the_host_will_never_take_is_reported_as_failed(self):
        self.m.programs[SUPERVISOR] = lambda call: exited(2, '{"outcome": "permanent"}', "Archived")
        self.wake()
        self.assertHas(self.turn(), outcome="failed", detail="hook failed: Archived")
        self.assertEqual(self.alerts(), [("turn", None)])

    def test_each_stage_shows_in_status_and_runs(self):
        self.wake()
        self.assertHas(self.turn(), outcome="waiting")
        self.thread.start()
        self.thread.write(type="function_call", call_id="c", name="exec_command")
        self.thread.write(type="function_call_output", call_id="c", output="Read-only file system")
        self.daemon.run_for(1)
        self.assertHas(self.turn(), outcome="running")
        self.thread.end()
        self.daemon.run_for(1)
        said = "completed, 10 tokens, denied exec_command"
        self.assertIn(f"turn: {said}", self.m.text("status k"))
        self.assertIn(f"turn {said}", self.m.text("runs"))

    def test_the_daemon_is_idle_once_it_has_ended_and_writes_nothing_while_it_runs(self):
        self.wake()
        self.thread.start()
        self.daemon.run_for(1)
        writes = self.disk.writes
        self.daemon.run_for(300)
        self.assertEqual(self.disk.writes, writes)
        self.thread.end()
        self.daemon.run_for(30)
        self.assertEqual(self.daemon.settle(), float("inf"))

    def test_failures_feed_the_breaker_and_a_good_turn_resets_it(self):
        self.poll("1m")
        self.answer_for(330, "failed", step=10)
        self.assertHas(self.m.json("status poll"), pause_reason="dependency_errors")
        self.answer_for(120, step=10)
        self.assertHas(self.m.json("status poll"), status="active")

    def test_one_that_must_not_be_repeated_is_not(self):
        self.poll("1h", "--at-most-once --times 1")
        self.answer_for(HOUR + 600, "failed", step=60)
        self.assertEqual((self.endings(), len(self.m.json("dead list")["events"])), (["failed"], 1))

    def test_a_person_who_interrupts_it_has_the_last_word(self):
        self.wake()
        self.answer_for(600, "interrupted", step=60)
        self.assertEqual((self.endings(), self.turn()["outcome"]), (["interrupted"], "withdrawn"))

    def test_a_host_that_dies_in_the_middle_gets_it_again(self):
        self.wake()
        self.thread.start()
        self.daemon.run_for(60)
        self.assertEqual(self.thread.queue, [])
        self.thread.crash()
        self.answer_for(60)
        self.assertEqual(self.endings(), [None, "completed"])

    def test_an_ending_in_unknown_words_is_not_taken_for_a_failure(self):
        self.wake()
        self.thread.start()
        self.thread.write(type="item_completed", item={"type": "AgentMessage"})
        self.thread.write(type="turn_finished")
        self.thread.crash()
        self.daemon.run_for(120)
        self.assertEqual((self.turn()["outcome"], self.thread.queue), ("unknown", []))

    def test_a_stalled_turn_is_reported_once_and_holds_up_nothing(self):
        self.wake()
        self.thread.start()
        self.wake("later")
        self.daemon.run_for(HOUR)
        self.assertEqual((self.alerts(), len(self.thread.queue)), ([("turn", None)], 1))
        self.assertIn("no life", self.m.run("doctor")[1])
        self.thread.end()
        self.answer_for(60)
        self.assertNotIn("no life", self.m.run("doctor")[1])

    def test_one_that_never_starts_is_reported_once_and_says_its_age(self):
        self.wake()
        self.daemon.run_for(5 * HOUR)
        self.assertEqual(self.alerts(), [("turn", None)])
        self.assertRegex(self.thread.take_turn(), "It is [45] hours late")
        self.assertEqual(self.thread.queue, [])

    def test_one_that_came_just_before_its_hosts_daemon_is_soon_sent_again(self):
        self.codex.has_daemon = False
        self.wake()
        self.codex.has_daemon = True
        self.daemon.run_for(20)
        self.assertEqual((len(self.codex.sent), len(self.thread.queue)), (2, 1))
        self.daemon.run_for(300)
        self.assertEqual(len(self.codex.sent), 2)

    @slow
    def test_one_whose_host_has_no_daemon_is_sent_ever_more_seldom(self):
        self.codex.has_daemon = False
        self.wake()
        self.daemon.run_for(5 * HOUR)
        self.assertLess(len(self.codex.sent), 25)
        self.assertEqual((len(self.thread.queue), self.alerts()), (1, [("turn", None)]))

    def test_stats_have_a_line_for_each_conversation(self):
        other = self.codex.thread()
        self.wake("a")
        self.wake("b", other)
        other.take_turn()
        self.thread.take_turn("failed")
        self.answer_for(10)
        self.assertEqual(
            self.m.text("runs --stats").splitlines()[-2:],
            [
                f"{self.ref}: 2 turns, 1 failed, 10 tokens, 0 saved by gates",
                f"{other.ref}: 1 turn, 0 failed, 10 tokens, 0 saved by gates",
            ],
        )

    def test_a_worker_may_say_how_it_went(self):
        self.m.text("start 1s --key job")
        self.clock.advance(1)
        claim = self.m.json("claim --consumer w --event expired")
        ack = f"ack {claim['delivery']['event_id']} --consumer w --lease-id {claim['lease_id']}"
        self.assertEqual(self.m.error(f"{ack} --detail Oops"), "invalid")
        self.m.text(f"{ack} --outcome failed --detail 'No disk'")
        self.assertHas(self.turn("job"), outcome="failed", detail="No disk")
        self.assertEqual(self.m.json("claim --consumer w --event expired")["event"], "empty")

    def test_at_most_once_is_repeated_after_a_limit_only_if_it_never_reached_the_model(self):
        self.poll("1m", "--at-most-once --times 1")
        self.daemon.run_for(61)
        self.thread.take_turn("limited")
        self.daemon.run_for(70)
        self.thread.start()
        self.thread.write(type="function_call", call_id="c", name="shell")
        self.thread._count(10)
        self.thread.end("limited")
        self.answer_for(600, step=60)
        self.assertEqual(self.endings(), ["limited"] * 2)
        self.assertEqual(len(self.m.json("dead list")["events"]), 1)

    def test_one_that_has_not_started_in_30_days_is_no_longer_followed(self):
        self.wake()
        self.clock.advance(30 * 24 * HOUR)
        self.codex.has_app_server = False
        self.daemon.run_for(5)
        self.assertIn("no longer followed", self.m.events("alert")[-1]["message"])


class WithoutEvidence(TurnCase):
    def test_a_host_with_no_record_gets_each_event_by_itself_as_before(self):
        self.disk.remove(self.thread.path)
        self.poll("1m")
        self.clock.advance(180)
        self.daemon.run_for(HOUR - 180)
        self.assertEqual([len(event_ids(text)) for text in self.thread.queue], [1] * 60)
        self.assertEqual((self.turn("poll")["outcome"], self.alerts()), ("unknown", []))

    def test_a_record_that_appears_while_the_turn_is_handed_over_is_followed(self):
        supervise = self.m.programs[SUPERVISOR]

        def write_record_and_supervise(call):
            self.disk.put(self.thread.path, "{}\n")
            return supervise(call)

        self.disk.remove(self.thread.path)
        self.m.programs[SUPERVISOR] = write_record_and_supervise
        self.wake()
        self.answer_for(5)
        self.assertEqual(self.turn()["outcome"], "completed")

    def test_a_record_that_goes_or_changes_its_form_holds_up_nothing(self):
        for spoil in (
            lambda: self.thread.queue.clear(),
            lambda: self.disk.remove(self.thread.path),
        ):
            self.wake("first")
            spoil()
            self.wake("second")
            self.daemon.run_for(5)
            self.assertIn("Do-second.", self.thread.queue[-1])
            self.daemon.run_for(700)
            self.assertEqual(self.turn("first")["outcome"], "unknown")
            self.thread.queue.clear()
            self.daemon.run_for(HOUR)

    def test_a_queue_that_cannot_be_asked_holds_only_the_schedules_own_ticks(self):
        self.codex.has_app_server = False
        self.poll("1m")
        self.daemon.run_for(300)
        self.wake()
        self.assertEqual(len(self.thread.queue), 2)

    def test_a_damaged_file_of_turns_holds_up_nothing_and_is_kept(self):
        path = f"{self.m.paths.state_folder}/turns.json"
        self.disk.put(path, "{oops")
        self.wake("a")
        self.wake("b")
        self.assertEqual((len(self.thread.queue), self.disk.get(path)), (2, b"{oops"))

    def test_a_thread_is_found_by_its_name(self):
        names = [f'{{"id":"{self.thread.id}","thread_name":"{name}"}}\n' for name in ("old", "new")]
        self.disk.put(f"{HOME}/session_index.jsonl", "".join(names))
        self.codex.threads.update(new=self.thread)
        self.m.text("start 1s --key k --ref session:new")
        self.answer_for(3)
        self.assertHas(self.turn(), outcome="completed")

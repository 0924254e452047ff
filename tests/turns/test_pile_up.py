"""The backlog stays on Timer's side, where it is folded, merged and withdrawn."""

from support.fake_codex import SUPERVISOR, event_ids
from support.machine import exited
from timer.core import events
from turns.case import HOUR, TurnCase


class Folding(TurnCase):
    def test_no_tick_overtakes_one_whose_supervisor_was_killed_after_sending_it(self):
        supervise = self.m.programs[SUPERVISOR]

        def killed(call):
            self.m.programs[SUPERVISOR] = supervise
            supervise(call)
            return exited(-9)

        self.m.programs[SUPERVISOR] = killed
        self.m.configure({"delivery.retry_delays": ["5s"]})
        self.poll("1s")
        for _ in range(10):
            self.daemon.run_for(1)
            self.assertEqual(len(self.thread.queue), 1)
        self.assertIn("which this replaces", self.thread.queue[0])

    def test_a_closed_thread_gets_at_most_two_turns_with_a_count(self):
        self.poll("1s")
        self.daemon.run_for(25)
        self.m.text("pause poll")
        self.assertEqual(len(self.thread.queue), 1)
        self.answer_for(60)
        texts = [text for text, _, _ in self.thread.history]
        counts = [int(text.partition("replaces: ")[2].partition(".")[0]) + 1 for text in texts]
        self.assertEqual((len(texts), sum(counts)), (2, 25))

    def test_after_a_sleep_there_is_one_turn(self):
        self.poll("15m")
        self.clock.advance(3.5 * HOUR)
        self.answer_for(60)
        [(text, _, _)] = self.thread.history
        self.assertIn("replaces: 2.", text)
        self.assertEqual(self.alerts(), [])

    def test_wake_ups_that_wait_for_one_conversation_go_as_one_turn(self):
        other = self.codex.thread()
        for key in "abc":
            self.wake(key)
        self.wake("d", other)
        self.daemon.run_for(10)
        text = self.thread.take_turn()
        self.assertRegex(text, r"(?s)Do-a.*Do-b.*Do-c")
        self.daemon.run_for(10)
        self.assertEqual((self.thread.queue, len(other.queue)), ([], 1))
        self.assertEqual([self.turn(key)["outcome"] for key in "abc"], ["completed"] * 3)
        self.assertEqual(self.m.json("runs --stats")["conversations"][0]["turns"], 1)

    def test_more_than_one_turn_can_hold_all_arrive_once(self):
        for number in range(45):
            self.m.text(f"start 1s --key k{number} --ref {self.ref}")
        self.answer_for(10)
        ids = [found for text, _, _ in self.thread.history for found in event_ids(text)]
        self.assertEqual(ids, [event["event_id"] for event in self.m.events("expired")])
        self.assertEqual(len(self.thread.history), 3)

    def test_a_turn_with_no_room_for_the_next_wake_up_is_not_sent_again_for_it(self):
        for key in "ab":
            self.m.call("start", duration="1s", key=key, ref=self.ref, message="x" * 25_000)
            self.daemon.run_for(2)
        self.daemon.run_for(300)
        self.assertEqual(len(self.codex.sent), 1)
        self.answer_for(60, step=10)
        self.assertEqual(self.endings(), ["completed"] * 2)

    def test_a_large_tick_is_still_replaced_by_the_next(self):
        self.poll("1m", "--message " + "x" * 25_000)
        self.daemon.run_for(200)
        self.assertIn("replaces: 2.", self.thread.take_turn())

    def test_what_the_gates_of_folded_ticks_found_is_kept(self):
        found = iter(range(1, 100))
        self.m.programs["gate"] = lambda call: exited(0, f"mail {next(found)}")
        self.poll("1m", "--gate gate")
        self.daemon.run_for(200)
        self.assertRegex(self.thread.take_turn(), r"(?s)mail 3.*mail 1\nmail 2")

    def test_a_host_that_was_down_gets_one_turn(self):
        self.codex.is_down = True
        self.poll("1m")
        self.daemon.run_for(200)
        self.codex.is_down = False
        self.m.text("pause poll")
        self.answer_for(70)
        self.assertEqual(self.endings(), ["completed"])

    def test_a_brake_that_stays_on_is_reported_once(self):
        self.m.text("every 1s --until 1d --key unheard")
        self.daemon.run_for(HOUR)
        self.assertEqual(self.alerts(), [("brake", None)])

    def test_a_schedule_that_nobody_will_hear_of_gets_a_warning(self):
        self.assertIn("--ref", self.m.json("cron @daily --key report --message Write")["warning"])
        self.assertNotIn("warning", self.m.json(f"cron @daily --key b --ref {self.ref}"))


class Cancelling(TurnCase):
    def test_nothing_is_left_for_a_closed_thread(self):
        self.poll("1s")
        self.daemon.run_for(25)
        self.assertNotIn("warning", self.m.json("cancel poll"))
        self.assertEqual(self.thread.queue, [])
        self.answer_for(HOUR, step=600)
        self.assertEqual((self.endings(), self.turn("poll")["outcome"]), ([], "withdrawn"))

    def test_the_rest_of_a_merged_turn_still_arrives(self):
        self.wake("a")
        self.wake("b")
        self.daemon.run_for(10)
        self.assertEqual(self.m.text("cancel a"), "a: expired; withdrew 1 wake-up")
        self.answer_for(5)
        [(text, _, _)] = self.thread.history
        self.assertEqual(("Do-a" in text, "Do-b" in text), (False, True))

    def test_ticks_that_the_daemon_has_not_reached_are_void(self):
        self.poll("1m")
        self.daemon.kill()
        self.clock.advance(150)
        self.m.text("list")
        self.m.text("cancel poll")
        self.restart()
        self.answer_for(5)
        self.assertEqual(self.endings(), [])

    def test_a_cancel_in_the_middle_of_the_delivery(self):
        self.poll("1m")
        self.answer_for(62)
        self.clock.advance(58)
        self.daemon.step()
        self.m.text("cancel poll")
        self.answer_for(5)
        self.assertEqual(len(self.thread.history), 1)

    def test_a_failed_turn_that_cancelled_its_own_poll_is_not_repeated(self):
        self.poll("1m")
        self.daemon.run_for(61)
        self.thread.start()
        self.m.text("cancel poll")
        self.thread.end("failed")
        self.answer_for(120, step=10)
        self.assertEqual(self.endings(), ["failed"])

    def test_with_no_daemon_it_says_that_the_turn_is_still_queued(self):
        self.wake()
        self.daemon.kill()
        self.assertIn("still has a turn queued", self.m.json("cancel k")["warning"])

    def test_any_hook_loses_the_held_ticks_of_a_cancelled_schedule_but_a_worker_none(self):
        self.daemon.kill()
        self.clock.on_sleep = None
        self.m.configure({"quiet_hours": {"enabled": True, "start": "00:00", "end": "01:00"}})
        got = self.m.hook(lambda event: exited(2, '{"outcome": "dependency"}'))
        daemon = self.m.daemon(hook="/hook")
        self.m.text("every 1m --until 1d --key held")
        self.m.text("every 1m --until 1d --key refused --critical")
        daemon.run_for(61)
        self.m.text("cancel held")
        self.m.text("cancel refused")
        got.clear()
        daemon.run_for(2 * HOUR)
        self.assertEqual((got, len(self.m.json("drain --event tick"))), ([], 2))

    def test_a_withdrawal_that_is_cut_off_loses_nothing(self):
        self.wake("a")
        self.m.text(f"start 1ms --key b --ref {self.ref} --message Do-b.")
        self.clock.advance(3)
        while self.thread.queue:
            self.daemon.step()
            self.daemon.executor.run()
        self.restart()
        self.answer_for(120)
        self.assertEqual(sum(text.count("Do-") for text, _, _ in self.thread.history), 2)

    def test_nor_does_a_worker_lose_a_tick_that_it_has_tried(self):
        self.m.text("every 1m --until 1d --key beat")
        self.clock.advance(61)
        claim = "claim --consumer w --event tick --lease 1m"
        first = self.m.json(claim)
        tick = first["delivery"]["event_id"]
        self.m.text(f"nack {tick} --consumer w --lease-id {first['lease_id']}")
        self.m.text("cancel beat")
        self.clock.advance(HOUR)
        self.assertEqual(self.m.json(claim).get("delivery"), first["delivery"])

    def test_the_very_next_event_for_a_cancelled_conversation_arrives(self):
        self.wake()
        self.answer_for(1)
        self.m.text("start 1h --key unread")
        self.m.text(f"cancel --ref {self.ref}")
        with self.m.context().write() as tx:
            source = {"id": "n", "key": "n", "label": "n", "ref": self.ref}
            events.emit(tx, "alert", source, tx.now, message="The disk is full.")
        self.daemon.run_for(2)
        self.assertIn("The disk is full.", "".join(self.thread.queue))

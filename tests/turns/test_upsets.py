"""A wake-up arrives once, whatever becomes of the daemon, its hook or the clock meanwhile."""

import errno
import tempfile
from pathlib import Path
from unittest import mock

from support.fake_codex import SUPERVISOR, event_ids
from timer.core import delivery, events, handover
from turns.case import HOUR, TurnCase

MOVED = "/opt/elsewhere/timer-supervisor"
QUIET = {"quiet_hours": {"enabled": True, "start": "00:00", "end": "01:00"}}


class Crashes(TurnCase):
    def crash_once_it_is_queued(self):
        """The host has the turn, and the daemon has not recorded that."""
        while not self.thread.queue:
            self.clock.advance(0.5)
            self.daemon.step()
            self.daemon.executor.run()
        self.restart()

    def test_a_repeat_that_is_cut_off_is_followed_though_it_has_used_up_the_budget(self):
        self.m.configure({"wakes.max_per_hour": 2})
        self.wake()
        self.thread.take_turn("failed")
        self.crash_once_it_is_queued()
        self.answer_for(5)
        self.assertHas(self.turn(), outcome="completed")

    def test_a_repeat_that_is_cut_off_is_still_withdrawn_by_a_pause(self):
        self.wake()
        self.thread.take_turn("failed")
        self.crash_once_it_is_queued()
        self.m.text(f"pause --ref {self.ref}")
        self.daemon.run_for(5)
        self.assertEqual(self.thread.queue, [])

    def test_one_that_is_cut_off_and_then_cancelled_is_withdrawn(self):
        self.m.text(f"start 1s --key k --ref {self.ref}")
        self.crash_once_it_is_queued()
        self.daemon.step()
        self.m.text("cancel k")
        self.daemon.run_for(5)
        self.assertEqual(self.thread.queue, [])


class FewDescriptors(TurnCase):
    def shortage(self):
        """It keeps the host's folders from being searched."""

        def names(folder, real=self.disk.names):
            if "/sessions" in folder:
                raise OSError(errno.EMFILE, "Too many open files")
            return real(folder)

        return mock.patch.object(self.disk, "names", names)

    def assert_a_failure_is_repeated(self):
        self.thread.take_turn("failed")
        self.answer_for(20, step=5)
        self.assertEqual(self.endings(), ["failed", "completed"])

    def test_a_turn_that_is_sent_during_a_shortage_is_followed(self):
        with self.shortage():
            self.wake()
        self.assert_a_failure_is_repeated()

    def test_a_shortage_at_a_daemons_first_look_does_not_end_the_following(self):
        self.wake()
        self.restart()
        with self.shortage():
            self.daemon.run_for(1)
        self.assert_a_failure_is_repeated()


class Moves(TurnCase):
    def move_to(self, hook):
        """As `timer setup` does."""
        self.daemon.kill()
        with self.m.context().write() as tx:
            handover.inherit(tx, delivery.HOOK + hook, handover.bases(tx))
        self.daemon = self.m.daemon(hook=hook)

    def setUp(self):
        super().setUp()
        self.m.programs[MOVED] = self.m.programs[SUPERVISOR]
        self.daemon.settle()

    def test_a_turn_that_fails_after_the_supervisor_has_moved_is_repeated(self):
        self.wake()
        self.move_to(MOVED)
        self.thread.take_turn("failed")
        self.answer_for(20, step=5)
        self.assertEqual(self.endings(), ["failed", "completed"])

    def test_a_supervisor_that_is_started_from_another_folder_replays_nothing(self):
        scratch = tempfile.TemporaryDirectory(prefix="timer-test-")
        self.addCleanup(scratch.cleanup)
        older = Path(scratch.name, "timer-supervisor").resolve()
        older.touch()
        self.m.programs[str(older)] = self.m.programs[MOVED]
        self.move_to(str(older))
        for key in "ab":
            self.wake(key)
            self.answer_for(1)
        self.daemon.kill()
        self.daemon = self.m.daemon(hook=MOVED)
        self.answer_for(5)
        self.assertEqual(self.endings(), ["completed"] * 2)

    def test_a_turn_whose_consumer_is_forgotten_is_still_repeated(self):
        self.daemon.kill()
        self.daemon = self.m.daemon(hook=SUPERVISOR, all_namespaces=True)
        self.wake()
        [name] = [c["name"] for c in self.m.json("consumers")["consumers"] if "@" not in c["name"]]
        self.m.text(f"forget {name}")
        self.thread.take_turn("failed")
        self.answer_for(20, step=5)
        self.assertEqual(self.endings(), ["failed", "completed"])

    def test_a_hook_that_takes_the_supervisors_place_is_not_held_for_its_turns(self):
        self.wake("a")
        self.m.text(f"start 1ms --key b --ref {self.ref}")
        self.daemon.run_for(0.1)
        got = self.m.hook()
        self.move_to("/hook")
        self.wake("c")
        self.assertEqual([event["key"] for event in got], ["b", "c"])


class Clocks(TurnCase):
    def test_a_clock_that_is_set_back_does_not_leave_the_next_behind_a_vanished_turn(self):
        self.wake("a")
        self.thread.queue.clear()
        self.clock.wall -= 48 * HOUR
        self.wake("b")
        self.daemon.run_for(10)
        self.assertIn("Do-b.", "".join(self.thread.queue))

    def test_a_host_that_dies_after_the_clock_was_set_back_gets_it_again(self):
        self.wake()
        self.thread.start()
        self.daemon.run_for(1)
        self.clock.wall -= 48 * HOUR
        self.thread.crash()
        self.answer_for(60, step=20)
        self.assertEqual(self.endings(), [None, "completed"])


class Merging(TurnCase):
    def test_a_notice_neither_joins_a_turn_nor_takes_one_with_it(self):
        self.poll("1m")
        self.daemon.settle()
        self.clock.advance(61)
        self.m.text("list")
        with self.m.context().write() as tx:
            source = {"id": "n", "key": "n", "label": "n", "ref": self.ref}
            events.emit(tx, "notice", source, tx.now, message="For the person.")
        self.clock.advance(60)
        self.answer_for(2)
        ticks = self.m.events("tick")
        turns = [event_ids(text) for text, _, _ in self.thread.history]
        self.assertEqual(turns, [[ticks[-1]["event_id"]]])

    def test_both_spellings_of_a_thread_go_as_one_turn(self):
        self.wake("a")
        self.m.text(f"start 1s --key b --ref session:{self.thread.id}")
        self.daemon.run_for(10)
        self.assertEqual([len(event_ids(text)) for text in self.thread.queue], [2])


class Leftovers(TurnCase):
    def test_a_stall_is_forgotten_with_the_last_wake_up(self):
        self.wake()
        self.daemon.run_for(700)
        self.codex.is_down = True
        self.daemon.run_for(600)
        self.assertEqual(self.thread.queue, [])
        self.m.text("cancel k")
        self.daemon.settle()
        self.assertNotIn("has not started", self.m.run("doctor")[1])

    def test_time_spent_in_quiet_hours_is_no_stall(self):
        self.poll("1s")
        self.daemon.run_for(2.5)
        self.m.text("pause poll")
        self.m.configure(QUIET)
        self.daemon.run_for(HOUR + 5)
        self.assertEqual((len(self.thread.queue), self.alerts()), (1, []))

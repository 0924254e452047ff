"""Each part of a pass is all or nothing, and stops no other."""

import errno
from contextlib import suppress
from unittest import mock

from support.machine import MachineCase
from timer.core import timers
from timer.core.durations import NEVER
from timer.core.errors import TimerError
from timer.engine.engine import Errand


class Vandal:
    """A duty that cancels a timer, and then fails for as long as it has an `error`."""

    def __init__(self, error):
        self.error = error

    def cancel(self, tx, result=None):
        for timer in [timer for timer in tx.state["timers"] if timer["label"] == "victim"]:
            timers.cancel(tx, timer)
        if self.error:
            raise self.error

    def plan(self, tx, running):
        self.cancel(tx)
        return ()

    def next_at(self, tx):
        return NEVER


class Parts(MachineCase):
    def setUp(self):
        super().setUp()
        self.m.text("1d victim")
        self.m.text("when --key made --file /usr")
        self.received = self.m.hook()
        self.daemon = self.m.daemon(hook="/hook")
        self.daemon.may_meet_bugs = True

    def test_a_duty_that_raises_changes_nothing_and_is_tried_again(self):
        for error in (TimerError("corrupt_state", "bad"), OSError(errno.EMFILE, "bad"), KeyError()):
            self.setUp()
            vandal = Vandal(error)
            self.daemon.engine.duties.append(vandal)
            self.daemon.run_for(600)
            self.assertEqual([event["key"] for event in self.received], ["made"])
            self.assertEqual((self.m.events("cancelled"), len(self.daemon.said)), ([], 1))
            vandal.error = None
            self.daemon.run_for(60)
            self.assertEqual(len(self.m.events("cancelled")), 1)

    def test_a_result_that_cannot_be_recorded_changes_nothing(self):
        finish = Vandal(TimerError("corrupt_state", "bad")).cancel
        self.daemon.executor.start(Errand("e", lambda runner: None, finish))
        self.daemon.settle()
        self.assertEqual((self.m.events("cancelled"), len(self.received)), ([], 1))

    def test_a_delivery_that_ends_while_a_file_is_damaged_is_not_repeated(self):
        self.m.text("fire victim")
        self.daemon.step()
        registry = self.m.paths.of("registry")
        whole = self.disk.get(registry)
        self.disk.put(registry, "{bad")
        self.daemon.run_for(600)
        self.disk.put(registry, whole)
        self.daemon.run_for(600)
        self.assertCountEqual([event["key"] for event in self.received], ["made", "victim"])

    def test_a_refresh_that_fails_is_not_tried_without_pause(self):
        self.m.text("every 1s --until 1h --key beat")
        self.daemon.run_for(1)
        self.disk.put(self.m.paths.of("registry"), "{bad")
        self.clock.advance(5)
        self.assertEqual(self.daemon.step(), self.clock.wall + 1)

    def test_a_result_outlasts_an_error_of_the_disk(self):
        vandal = Vandal(OSError(errno.EMFILE, "bad"))
        self.daemon.executor.start(Errand("e", lambda runner: None, vandal.cancel))
        with self.assertRefused("io_error"):
            self.daemon.settle()
        vandal.error = None
        self.daemon.settle()
        self.assertEqual(len(self.m.events("cancelled")), 1)

    def test_an_errand_that_raises_is_tried_again_after_longer_and_longer_pauses(self):
        start, tried_at = self.clock.wall, []
        with mock.patch("timer.system.looks.look", side_effect=KeyError):
            for _ in range(16):
                next_at = self.daemon.step()
                if self.daemon.executor.pending:
                    tried_at.append(self.clock.wall - start)
                    with suppress(KeyError):
                        self.daemon.executor.run()
                else:
                    self.clock.advance(next_at - self.clock.wall)
        self.assertEqual(tried_at, [0, 1, 3, 7, 15, 31, 63, 123])
        self.assertEqual(len(self.daemon.said), 1)
        self.daemon.run_for(60)
        self.assertEqual([event["key"] for event in self.received], ["made"])


class AheadOfADeadline(MachineCase):
    def test_the_pass_is_made_ready_early_but_nothing_shows_before_its_time(self):
        self.m.text("1s tea")
        daemon, written_at = self.m.daemon(wake_dir="/wake"), []
        due_at = daemon.step()
        self.clock.advance(0.9)
        daemon.engine.step(at=due_at)
        self.assertEqual((self.m.events("expired"), daemon.executor.pending), ([], []))
        self.clock.advance(0.097)
        self.disk.fault = lambda operation, path: (
            operation == "sync" and written_at.append(self.clock.wall)
        )
        daemon.engine.step(at=due_at)
        self.assertEqual((len(self.m.events("expired")), len(daemon.executor.pending)), (1, 1))
        self.assertGreaterEqual(min(written_at), due_at)

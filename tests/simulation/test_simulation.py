"""A few seconds of simulation, and proof that it notices when a safeguard is taken away."""

import unittest
from unittest import mock

from simulation.driver import Simulation
from simulation.model import WAKE_KINDS, Violation
from support.fake_disk import FakeDisk


class Promises(unittest.TestCase):
    def test_they_hold(self):
        seen = set()
        for seed in range(8):
            simulation = Simulation(seed)
            simulation.run()
            seen.update(event["event"] for _, event in simulation.model.events.values())
        self.assertLessEqual({*WAKE_KINDS, "task", "completed", "cancelled"}, seen)


class ItCanFail(unittest.TestCase):
    def assertCaught(self, sabotage, symptom):
        with sabotage, self.assertRaisesRegex(Violation, symptom):
            for seed in range(20):
                Simulation(seed).run()

    def test_without_an_fsync(self):
        for name in ("events.jsonl", "events.jsonl.redo", "timers.json"):

            def sync(disk, path, name=name, real=FakeDisk.sync, flush=True):
                return path.endswith(name) or real(disk, path)

            with self.subTest(name):
                self.assertCaught(
                    mock.patch.object(FakeDisk, "sync", sync),
                    "lost|disagree|came back|damaged|JSON",
                )

    def test_without_the_check_that_a_lease_is_live(self):
        self.assertCaught(
            mock.patch("timer.core.leases.is_live", return_value=False), "two holders"
        )

    def test_without_the_check_that_a_lease_is_current(self):
        anyones = mock.patch("timer.core.leases.is_current", lambda lease, lease_id: bool(lease))
        self.assertCaught(anyones, "stale lease")

    def test_without_the_journal_replay(self):
        self.assertCaught(
            mock.patch("timer.store.files.Files._replay"), "lost|disagree|two holders"
        )

"""A few seconds of simulation, and proof that it notices when a safeguard is taken away."""

import unittest
from collections import Counter
from unittest import mock

from simulation.driver import Simulation
from simulation.model import WAKE_KINDS, Violation
from simulation.night import Night
from support.fake_disk import FakeDisk
from timer.core import holds
from timer.core.turns import cancelling, lifecycle
from timer.store import tracking
from timer.store.open_documents import OpenDocument

DATA_LOSS = "lost|disagree|came back|damaged|DecodeError|two holders|second ending|doubled"


class Promises(unittest.TestCase):
    def test_they_hold(self):
        seen = set()
        for seed in range(8):
            simulation = Simulation(seed)
            simulation.run()
            seen.update(event["event"] for _, event in simulation.model.events.values())
        self.assertLessEqual({*WAKE_KINDS, "task", "completed", "cancelled"}, seen)


class Nights(unittest.TestCase):
    def test_every_wake_up_comes_to_one_end(self):
        ends = sum((Night(seed, steps=120).run() for seed in range(3)), Counter())
        self.assertLessEqual({"completed", "folded", "withdrawn"}, ends.keys())

    def test_it_notices_a_safeguard_that_is_taken_away(self):
        for owner, name, symptom in (
            (lifecycle, "_repeat", "lost"),
            (holds, "_is_behind", "piled up"),
            (cancelling, "withdraw", "after its cancel"),
        ):
            sabotage = mock.patch.object(owner, name, return_value=None)
            with self.subTest(name), sabotage, self.assertRaisesRegex(AssertionError, symptom):
                for seed in range(20):
                    Night(seed, steps=120).run()


class ItCanFail(unittest.TestCase):
    def assertCaught(self, sabotage, symptom):
        with sabotage, self.assertRaisesRegex(Violation, symptom):
            for seed in range(20):
                Simulation(seed).run()

    def test_without_an_fsync(self):
        for name in ("events.jsonl", "events.jsonl.redo", "timers.json", "consumers.json.patches"):

            def sync(disk, path, name=name, real=FakeDisk.sync, flush=True):
                return path.endswith(name) or real(disk, path)

            with self.subTest(name):
                self.assertCaught(
                    mock.patch.object(FakeDisk, "sync", sync),
                    DATA_LOSS,
                )

    def test_without_the_check_that_a_lease_is_live(self):
        self.assertCaught(
            mock.patch("timer.core.leases.is_live", return_value=False), "two holders"
        )

    def test_without_the_check_that_a_lease_is_current(self):
        anyones = mock.patch("timer.core.leases.is_current", lambda lease, lease_id: bool(lease))
        self.assertCaught(anyones, "stale lease")

    def test_without_the_journal_replay(self):
        never = mock.patch("timer.store.files.Files._needs_replay", return_value=False)
        self.assertCaught(never, DATA_LOSS)

    def test_without_noticing_a_reboot(self):
        self.assertCaught(mock.patch.object(FakeDisk, "boot", return_value="same"), DATA_LOSS)

    def test_without_parking_another_state_files_commits(self):
        dropped = mock.patch("timer.store.recovery.replace")
        self.assertCaught(dropped, DATA_LOSS)

    def test_without_the_check_that_a_kept_document_is_current(self):
        self.assertCaught(mock.patch.object(OpenDocument, "_take_in_news"), DATA_LOSS)

    def test_without_taking_back_what_was_not_committed(self):
        def as_it_was_left(stored, earlier, real=tracking.working_copy):
            return earlier if isinstance(earlier, tracking.TrackedDict) else real(stored)

        self.assertCaught(mock.patch.object(tracking, "working_copy", as_it_was_left), DATA_LOSS)

"""A few seconds of each world, and proof that it notices when a safeguard is taken away."""

import contextlib
import io
import unittest
from unittest import mock

from simulation import campaign
from simulation.merges import Merges
from simulation.runs import Runs
from simulation.store import Store
from simulation.store_model import WAKE_KINDS
from simulation.turns import Turns
from simulation.verdicts import DONE, GIVEN_UP, TURNS, Violation
from support.fake_disk import FakeDisk
from timer.store import tracking
from timer.system.repository import Branch

DATA_LOSS = "lost|disagree|came back|damaged|DecodeError|two holders|second ending|doubled"


def without(name, result=None):
    return mock.patch(f"timer.{name}", return_value=result)


def without_syncing(name):
    def sync(disk, path, real=FakeDisk.sync, flush=True):
        return path.endswith(name) or real(disk, path)

    return mock.patch.object(FakeDisk, "sync", sync)


class WorldCase(unittest.TestCase):
    def assertCaught(self, sabotage, symptom, *, seed):
        """That seed is known to catch it soon. If Timer has changed, one of the next will."""
        with sabotage, self.assertRaises(Violation) as caught:
            for each in range(seed, seed + 60):
                self.world(each, steps=150).run()
        self.assertRegex(str(caught.exception).partition("\n")[0], symptom)


class TheStore(WorldCase):
    world = Store

    def test_its_promises_hold(self):
        seen = set()
        for seed in (0, 1):
            (world := Store(seed)).run()
            seen.update(event["event"] for _, event in world.model.events.values())
        self.assertLessEqual({*WAKE_KINDS, "task", "cancelled"}, seen)

    def test_without_a_sync_of_the_log(self):
        self.assertCaught(without_syncing("events.jsonl"), DATA_LOSS, seed=0)

    def test_without_a_sync_of_the_journal(self):
        self.assertCaught(without_syncing("events.jsonl.redo"), DATA_LOSS, seed=0)

    def test_without_a_sync_of_the_state(self):
        self.assertCaught(without_syncing("timers.json"), DATA_LOSS, seed=0)

    def test_without_a_sync_of_patches(self):
        self.assertCaught(without_syncing("consumers.json.patches"), DATA_LOSS, seed=1)

    def test_without_the_check_that_a_lease_is_live(self):
        self.assertCaught(without("core.leases.is_live", False), "two holders", seed=0)

    def test_without_the_check_that_a_lease_is_current(self):
        anyones = mock.patch("timer.core.leases.is_current", lambda lease, lease_id: bool(lease))
        self.assertCaught(anyones, "stale lease", seed=5)

    def test_without_the_journal_replay(self):
        never = without("store.files.Files._needs_replay", False)
        self.assertCaught(never, DATA_LOSS, seed=0)

    def test_without_noticing_a_reboot(self):
        unchanging = mock.patch.object(FakeDisk, "boot", return_value="same")
        self.assertCaught(unchanging, DATA_LOSS, seed=1)

    def test_without_parking_another_state_files_commits(self):
        self.assertCaught(without("store.recovery.replace"), DATA_LOSS, seed=0)

    def test_without_the_check_that_a_kept_document_is_current(self):
        stale = without("store.open_documents.OpenDocument._take_in_news", True)
        self.assertCaught(stale, DATA_LOSS, seed=0)

    def test_without_taking_back_what_was_not_committed(self):
        def as_it_was_left(stored, earlier, real=tracking.working_copy):
            return earlier if isinstance(earlier, tracking.TrackedDict) else real(stored)

        kept = mock.patch.object(tracking, "working_copy", as_it_was_left)
        self.assertCaught(kept, DATA_LOSS, seed=1)


class TheRuns(WorldCase):
    world = Runs

    def test_its_promises_hold(self):
        tally = Runs(1, steps=250).run()
        self.assertLessEqual({DONE, GIVEN_UP, TURNS}, set(+tally))

    def test_a_seed_replays(self):
        one, other = Runs(2, steps=40), Runs(2, steps=40)
        self.assertEqual((one.run(), one.trail), (other.run(), other.trail))

    def test_without_recording_the_start_of_an_attempt(self):
        unrecorded = without("core.actions.attempts.start")
        self.assertCaught(unrecorded, "too often|after a success", seed=1)

    def test_without_seeing_that_a_keeper_lives(self):
        blind = without("store.keepers.is_attended", False)
        self.assertCaught(blind, "unknown|two at once|after a success|an attempt", seed=2)

    def test_without_the_keepers_note(self):
        unnoted = without("store.keepers.leave_note")
        self.assertCaught(unnoted, "ending was seen|after a success|reset", seed=11)

    def test_without_a_cancel_that_waits(self):
        self.assertCaught(without("commands.keeping.lock_of"), "its cancel", seed=2)

    def test_without_the_hold_after_a_usage_limit(self):
        self.assertCaught(without("core.turns.limits.ends_at"), "reset", seed=5)


class TheTurns(WorldCase):
    world = Turns

    def test_its_promises_hold(self):
        self.assertLessEqual({DONE, TURNS}, set(+Turns(1).run()))

    def test_without_repeating_a_failed_turn(self):
        self.assertCaught(without("core.turns.lifecycle._repeat"), "lost", seed=2)

    def test_without_holding_ticks_behind_a_queued_turn(self):
        self.assertCaught(without("core.holds._is_behind"), "piled up", seed=8)

    def test_without_withdrawing(self):
        self.assertCaught(without("core.turns.cancelling.withdraw"), "its cancel", seed=1)

    def test_without_counting_turns_against_the_budget(self):
        self.assertCaught(without("core.turns.budgets.spend"), "over budget", seed=29)


class TheMerges(WorldCase):
    world = Merges

    def test_its_promises_hold(self):
        self.assertGreater(Merges(3, steps=80).run()[DONE], 1)

    def test_without_the_gate(self):
        ungated = without("commands.tasks.merge_queue.Gate.require_green")
        self.assertCaught(ungated, "no gate passed", seed=7)

    def test_without_asking_the_branch_after_a_crash(self):
        unasked = without("system.repository.Branch.has", False)
        self.assertCaught(unasked, "merged twice|once merged", seed=1)

    def test_without_the_check_that_the_branch_is_where_it_was(self):
        def forced(branch, git, old, new, why, real=Branch.move):
            return real(branch, git, git.resolve(branch.ref) or "", new, why)

        self.assertCaught(mock.patch.object(Branch, "move", forced), "lost", seed=2)


class TheCounts(unittest.TestCase):
    def test_a_breach_is_counted_and_says_how_to_replay_it(self):
        printed, dropping = io.StringIO(), without("core.turns.lifecycle._repeat")
        with dropping, contextlib.redirect_stdout(printed):
            status = campaign.run(["turns"], range(1, 3), processes=1)
        self.assertEqual(status, 1)
        self.assertRegex(printed.getvalue(), r"(?s)--world turns --seed \d: .*\nlost +[12] ")

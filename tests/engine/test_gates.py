import errno
import json
from unittest import mock

from engine.case import CheckCase
from support.machine import FakeExecutor, exited
from timer.system.process import OVERFLOW, TIMEOUT, Result


class Gates(CheckCase):
    EVERY = "every 1m --until 1h --key k --max-unacked 99 --gate 'gate -v'"

    def answers(self, *results):
        left = list(results)
        self.m.programs["gate"] = lambda call: left.pop(0)

    def test_whatever_goes_wrong_wakes(self):
        skip = "NO_REPLY"
        self.answers(
            exited(1, skip),
            exited(-9, skip),
            Result(TIMEOUT, None, skip),
            Result(OVERFLOW, None, skip),
        )
        self.m.text(self.EVERY)
        daemon = self.m.daemon()
        daemon.run_for(240)
        del self.m.programs["gate"]
        daemon.run_for(60)
        self.assertEqual([gate["verdict"] for gate in self.gates()], ["failed_open"] * 5)
        self.assertEqual(self.m.json("runs --stats")["jobs"][0]["fail_opens"], 5)

    def test_skips_notices_context_state_and_cost(self):
        self.answers(
            exited(0, '{"wake": false, "state": {"n": 1}, "cost": 0.5}'),
            exited(0, '{"wake": false, "deliver": "all green", "cost": 0.25}'),
            exited(0, '{"wake": true, "context": "red"}'),
        )
        self.m.text(self.EVERY)
        daemon = self.m.daemon()
        daemon.run_for(120)
        self.assertTrue(self.m.json("runs --stats")["jobs"][0]["never_woke"])
        daemon.run_for(60)
        self.assertEqual(
            [json.loads(c["stdin"])["state"] for c in self.m.calls], [None, {"n": 1}, {"n": 1}]
        )
        self.assertHas(self.m.calls[0], argv=["gate", "-v"], cwd="/project", timeout=30)
        self.assertEqual(self.gates(), [{"verdict": "wake", "context": "red"}])
        self.assertEqual([notice["message"] for notice in self.m.events("notice")], ["all green"])
        stats = self.m.json("runs --stats")
        for figures in (stats["jobs"][0], stats["owners"][0]):
            self.assertHas(figures, fires=1, turns_saved=2, skip_rate=0.667, gate_cost=0.75)

    def test_with_no_daemon_claim_runs_it_and_list_leaves_the_slot(self):
        self.answers(exited(0, "go"))
        self.m.text(self.EVERY)
        self.clock.advance(60)
        self.m.text("list")
        self.assertEqual((self.m.calls, self.m.json("runs")["runs"]), ([], []))
        self.assertEqual(
            self.m.json("claim --consumer w --event tick")["delivery"]["gate"]["context"], "go"
        )

    def test_a_wait_that_ends_sees_its_gate_through(self):
        self.answers(exited(0, "NO_REPLY"))
        self.m.text(self.EVERY)
        self.m.text("60.01s tea")
        self.clock.advance(60)

        def slow(workers, seconds, real=FakeExecutor.wait):
            self.clock.advance(seconds)
            return bool(self.m.events("expired")) and real(workers, seconds)

        with mock.patch.object(FakeExecutor, "wait", slow):
            self.m.text("wait tea")
        self.assertEqual([run["outcome"] for run in self.m.json("runs")["runs"]], ["skipped"])

    def test_a_wait_ends_though_the_disk_has_no_room_for_its_gates_verdict(self):
        def fills_the_disk(call):
            self.disk.refuse_writes(errno.ENOSPC)
            return exited(0, "NO_REPLY")

        def slow(executor, seconds, real=FakeExecutor.wait):
            self.clock.advance(seconds)
            self.assertLess(self.clock.wall, hung_at)
            return real(executor, seconds)

        for tea in ("60.01s", "63s"):  # It rings while the gate runs, or after that.
            self.setUp()
            hung_at = self.clock.wall + 100
            self.m.programs["gate"] = fills_the_disk
            self.m.text(self.EVERY)
            self.m.text(f"{tea} tea")
            self.clock.advance(60)
            with mock.patch.object(FakeExecutor, "wait", slow):
                self.assertEqual(self.m.json("wait tea")["status"], "expired")
            self.disk.fault = None
            self.m.json("drain")
            self.assertEqual([gate["verdict"] for gate in self.gates()], ["failed_open"])

    def test_plain_jobs_do_not_starve_an_older_gated_one(self):
        self.answers(exited())
        self.m.text("cron '1 * * * *' --key gated --gate gate")
        for key in "abc":
            self.m.text(f"cron '2 * * * *' --key {key}")
        self.clock.advance(180)
        self.m.daemon().step()
        started = [row["key"] for row in self.ledger_starts()]
        self.assertEqual(started, ["gated", "a", "b"])

    def ledger_starts(self):
        rows = map(json.loads, self.disk.get(self.m.paths.of("ledger")).splitlines())
        return [row for row in rows if row["row"] == "start"]

    def test_with_a_daemon_claim_leaves_it(self):
        self.m.text(self.EVERY)
        self.m.daemon()
        self.clock.advance(60)
        self.assertEqual(self.m.json("claim --consumer w --event tick")["event"], "empty")

    def test_a_run_cut_off_is_unknown_is_not_run_again_and_fails_open(self):
        for successor in (lambda: self.m.daemon().settle(), lambda: self.m.json("drain")):
            self.setUp()
            self.m.text(self.EVERY)
            self.clock.advance(60)
            daemon = self.m.daemon()
            daemon.step()
            daemon.kill()
            successor()
            self.assertEqual([run["outcome"] for run in self.m.json("runs")["runs"]], ["unknown"])
            self.assertEqual((self.m.calls, self.gates()[0]["verdict"]), ([], "failed_open"))

    def test_a_pause_or_cancel_during_the_gate_stands(self):
        for verb, status, ticks in (("pause", "paused", 1), ("cancel", "cancelled", 0)):
            self.setUp()
            self.answers(exited())
            self.m.text(self.EVERY)
            self.clock.advance(60)
            daemon = self.m.daemon()
            daemon.step()
            self.m.text(f"{verb} --key k")
            daemon.run_for(600)
            self.assertHas(self.m.json("k"), status=status, tick_count=ticks)
            self.assertNotEqual(self.m.json("runs")["runs"][0]["outcome"], "running")

    def test_switched_off_gates_let_jobs_run_ungated(self):
        self.m.configure({"schedules.wake_gate": False})
        self.m.text(self.EVERY)
        self.m.daemon().run_for(60)
        self.assertEqual((self.m.calls, self.gates()), ([], [None]))

import json
from unittest import mock

from support.machine import FakeWorkers, MachineCase, exited
from timer import commands
from timer.system.process import OVERFLOW, TIMEOUT, Result


class CheckCase(MachineCase):
    def sandboxed(self, line):
        """Run a command where the config folder cannot be written."""
        self.disk.refuse_writes(under="/home/user/.config")
        try:
            return self.m.json(line)
        finally:
            self.disk.fault = None

    def gates(self):
        return [tick.get("gate") for tick in self.m.events("tick")]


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

        def slow(workers, seconds, real=FakeWorkers.wait):
            self.clock.advance(seconds)
            return bool(self.m.events("expired")) and real(workers, seconds)

        with mock.patch.object(FakeWorkers, "wait", slow):
            self.m.text("wait tea")
        self.assertEqual([run["outcome"] for run in self.m.json("runs")["runs"]], ["skipped"])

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


class When(CheckCase):
    def outcome(self, flags, *results):
        left = list(results)
        self.m.programs["check"] = lambda call: left.pop(0) if len(left) > 1 else left[0]
        self.m.text(f"when --key k --timeout 5m {flags} -- check")
        self.m.daemon().run_for(600)
        (event,) = self.m.events("expired")
        return event["reason"], event.get("context"), event["timestamp"][14:19]

    def test_the_first_success(self):
        self.assertEqual(
            self.outcome("", exited(1), Result(TIMEOUT), exited(0, "up")),
            ("condition", "up", "01:00"),
        )

    def test_while_exit(self):
        found = self.outcome("--while-exit 8 --every 10s", exited(8), exited(1, "", "red"))
        self.assertEqual(found, ("condition", "red", "00:10"))

    def test_changed(self):
        found = self.outcome("--changed", exited(0, "a"), exited(0, "a"), exited(0, "b"))
        self.assertEqual(found, ("condition", "b", "01:00"))

    def test_timeout(self):
        self.assertEqual(self.outcome("", exited(1, "still no")), ("timeout", "still no", "05:00"))

    def test_there_is_a_last_check_before_the_timeout(self):
        self.assertEqual(
            self.outcome("--every 1h", exited(1), exited(0)), ("condition", None, "04:57")
        )

    def test_watching_a_file_writes_nothing_until_it_appears(self):
        self.m.text("when --key k --file /no/such/file")
        daemon = self.m.daemon()
        daemon.settle()
        writes = self.disk.writes
        daemon.run_for(30)
        self.assertEqual((self.disk.writes, daemon.settle()), (writes, self.clock.wall + 1))

    def test_a_command_that_cannot_start(self):
        self.m.text("when --key k -- missing")
        self.assertHas(self.m.json("wait k"), reason="error", context="no missing")

    def test_status_shows_the_last_check(self):
        self.m.programs["check"] = exited(3, "pending\n")
        self.m.text("when --key k -- check")
        self.m.json("wait k --timeout 1s")
        self.assertHas(self.m.json("k")["last_check"], exit_status=3, output="pending")
        self.assertIn("exit 3\n  | pending", self.m.text("k"))

    def test_a_result_for_a_timer_that_has_changed_is_dropped(self):
        self.m.programs.update(old=exited(0), new=exited(1))
        self.m.text("when --key k -- old")
        daemon = self.m.daemon()
        daemon.step()
        self.assertEqual(self.m.error("when --key k -- new"), "conflict")
        self.m.text("when --key k --restart -- new")
        daemon.run_for(60)
        self.assertEqual(self.m.events("expired"), [])

    def test_refusals(self):
        for flags in (
            "",
            "--file f -- c",
            "--file f --while-exit 1",
            "--changed --while-exit 1 -- c",
            "--pid 2147483647",
        ):
            self.assertEqual(self.m.error(f"when --key k {flags}"), "invalid", flags)


class Trust(CheckCase):
    def setUp(self):
        super().setUp()
        self.m.programs["check"] = exited(0, "NO_REPLY")

    def test_a_sandboxed_author_is_told_and_nothing_goes_missing(self):
        reply = self.sandboxed("when --key w --timeout 2m -- check")
        self.assertIs(reply["trusted"], False)
        self.assertIn("timer trust w", reply["hint"])
        self.sandboxed("every 1m --times 1 --key g --gate check")
        self.m.daemon().run_for(120)
        self.assertEqual(self.m.calls, [])
        self.assertEqual(self.gates()[0]["verdict"], "failed_open")
        self.assertEqual(self.m.events("expired")[0]["reason"], "untrusted")

    def test_approval(self):
        self.sandboxed("when --key w -- check")
        self.assertEqual([item["argv"] for item in self.m.json("trust")["commands"]], [["check"]])
        self.assertEqual(self.sandboxed("trust w")["error"]["code"], "read_only")
        self.assertIn("runs: check", self.m.text("trust w"))
        self.assertEqual(self.m.json("wait w")["reason"], "condition")

    def test_mcp_never_approves(self):
        ctx = self.m.context()
        ctx.door = "mcp"
        self.assertIs(commands.find("when").call(ctx, key="w", command=["check"])["trusted"], False)

    def test_a_command_changed_in_the_state_file_is_never_run(self):
        self.m.text("when --key w --timeout 1m -- check")
        pristine = self.disk.get(self.m.paths.state)
        timer_id = self.m.json("w")["id"].encode()
        for old, new in (
            (b'"check"', b'"check","-x"'),
            (b"/project", b"/tmp"),
            (b"/usr/bin", b"/evil"),
            (timer_id, b"x"),
        ):
            self.disk.put(self.m.paths.state, pristine.replace(old, new))
            self.m.daemon().settle()
            self.assertEqual(self.m.calls, [], new)

    def test_an_allowed_prefix_runs_on_our_own_path(self):
        self.m.configure({"commands.allow": ["check run"]})
        self.m.env["PATH"] = "/evil"
        self.assertIs(self.sandboxed("when --key a -- check run 7")["trusted"], True)
        self.assertIs(self.sandboxed("when --key b -- check runner")["trusted"], False)
        self.assertIs(self.sandboxed("when --key c -- 'check run; rm x'")["trusted"], False)
        self.m.env["PATH"] = ".:/usr/bin"
        self.m.daemon().settle()
        self.assertEqual(
            [(c["argv"], c["env"]["PATH"]) for c in self.m.calls],
            [(["check", "run", "7"], "/usr/bin")],
        )

    def test_a_sandbox_wraps_only_what_is_not_approved(self):
        self.m.configure({"commands.sandbox": ["jail", "--"]})
        self.sandboxed("when --key a -- check a")
        self.m.text("when --key b -- check b")
        self.m.env["TOKEN"] = "secret"
        self.m.daemon().settle()
        self.assertEqual(["TOKEN" in call["env"] for call in self.m.calls], [False, True])
        self.assertEqual(
            [c["argv"] for c in self.m.calls], [["jail", "--", "check", "a"], ["check", "b"]]
        )

    def test_a_gate_in_the_config_file_is_the_users_own(self):
        self.m.configure({"schedules.jobs": [{"key": "j", "every": "1m", "gate": "check"}]})
        self.m.daemon().run_for(60)
        self.assertEqual(self.m.json("runs")["runs"][0]["outcome"], "skipped")

    def test_a_withdrawn_command_is_not_revived_by_writing_it_back(self):
        every = "every 1m --until 1h --key k"
        for line, withdrawal in (
            ("when --key k -- check", "cancel k"),
            (f"{every} --gate check", f"{every} --replace"),
        ):
            self.setUp()
            self.m.text(line)
            state = self.disk.get(self.m.paths.state)
            self.m.text(withdrawal)
            self.disk.put(self.m.paths.state, state)
            self.assertIs(self.m.json("k")["trusted"], False)

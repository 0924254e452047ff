import json
import re

from engine.case import CheckCase
from support.machine import exited
from timer import commands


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
        ctx.is_confined = True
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


class OneRecordOfOneKind(CheckCase):
    """A sandboxed worker writes somebody's approved command into a record of another kind."""

    def setUp(self):
        super().setUp()
        self.m.env["TIMER_POOL_ROOT"] = "/usr"
        self.m.programs["check"] = exited(0, "NO_REPLY")

    def read(self, path):
        return json.loads(self.disk.get(path))

    def plant_as_a_check(self, record_id, command):
        self.sandboxed("when --key planted -- other")
        state = self.read(self.m.paths.state)
        state["timers"][0]["id"], state["timers"][0]["condition"]["command"] = record_id, command
        self.disk.put(self.m.paths.state, json.dumps(state))
        self.m.daemon().settle()
        self.assertEqual((self.m.json("planted")["trusted"], self.m.calls), (False, []))

    def quality_gate(self):
        self.m.text("task config set quality_gate check")
        (name,) = [n for n in self.disk.names(self.m.paths.state_folder) if n.startswith("pool-")]
        pool = self.read(self.m.paths.beside_state(name))
        return name.removesuffix(".json"), pool["settings"]["quality_gate"]

    def gate(self):
        (series,) = self.read(self.m.paths.state)["series"]
        return series["id"], series["gate"]

    def as_0_9_wrote_them(self):
        approvals = self.disk.get(self.m.paths.trusted)
        self.disk.put(self.m.paths.trusted, re.sub(rb":\w+", b"", approvals))

    def test_a_quality_gate(self):
        self.plant_as_a_check(*self.quality_gate())

    def test_a_quality_gate_that_0_9_approved(self):
        gate = self.quality_gate()
        self.as_0_9_wrote_them()
        self.assertEqual(self.m.json("trust")["commands"], [])
        self.plant_as_a_check(*gate)

    def test_a_gate(self):
        self.m.text("cron @daily --key k --gate check")
        self.plant_as_a_check(*self.gate())

    def test_a_declared_gate(self):
        self.m.configure({"schedules.jobs": [{"key": "j", "cron": "@daily", "gate": "check"}]})
        self.m.text("list")
        self.plant_as_a_check(*self.gate())

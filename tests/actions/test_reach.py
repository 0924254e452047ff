"""An action gets no more reach than its author had."""

import copy
import errno
import json
import os
import tempfile
from pathlib import Path
from unittest import mock

from mcp_server.wire import Wire, tool_call

from actions.case import RunCase
from actions.test_agents import printing
from support.machine import exited
from timer.core import timers
from timer.store.documents import delegated

HOUR = 3600
THREAD = "aaaaaaaa-0000-4000-8000-aaaaaaaaaaaa"


def sandbox(kind="managed", cwd="file:///project"):
    profile = {"type": kind, "file_system": {"type": "restricted", "entries": []}}
    state = {"permissionProfile": profile, "sandboxCwd": cwd, "codexLinuxSandboxExe": "/tmp/x"}
    return {"threadId": "t", "codex/sandbox-state-meta": state}


class ReachCase(RunCase):
    def setUp(self):
        super().setUp()
        self.m.programs["codex"] = exited(0, "confined")

    def mcp(self, tool, meta=None, **arguments):
        wire = Wire(self.m.context(TOKEN="the server's"))
        answer = wire.ask(tool_call(f"timer_{tool}", arguments, **(meta or {"threadId": "t"})))
        return answer["result"]["structuredContent"]


class Approvals(ReachCase):
    def test_the_person_is_told_once_and_the_agent_is_woken_if_it_never_comes(self):
        for _ in range(2):
            self.assertHas(self.mcp("run", key="k", command="ok"), trusted=False)
        [alert] = self.m.events("alert")
        self.assertHas(alert, ref=None, kind="approval")
        self.assertIn("`timer trust k`", alert["message"])
        self.m.daemon().run_for(HOUR + 1)
        [ending] = self.m.events("expired")
        self.assertEqual((ending["ref"], self.started("ok")), ("thread:t", []))
        self.assertIn("never approved", ending["run"]["summary"])

    def test_approving_it_starts_it(self):
        self.mcp("run", key="k", command="ok")
        self.m.text("trust k")
        self.m.keep()
        self.assertEqual(self.outcomes(), ["succeeded"])

    def test_a_gated_job_takes_one_alert_and_one_approval(self):
        self.m.programs["gate"] = exited(0, "go")
        self.mcp("run", key="k", command="ok", every="1m", gate="gate")
        self.assertEqual(len(self.m.events("alert")), 1)
        self.assertRegex(self.m.text("trust k"), r"(?s)runs: ok\n.*runs: gate\n")
        self.m.daemon().run_for(60)
        self.assertEqual((len(self.started("gate")), self.outcomes()), (1, ["succeeded"]))

    def test_approving_a_declared_job_changes_nothing(self):
        job = {"key": "j", "every": "1m", "command": "ok", "cwd": "~/src", "env": {"T": "t"}}
        self.m.configure({"schedules.jobs": [job]})
        self.m.text("list")
        self.m.text("trust j")
        self.m.daemon().run_for(60)
        [call] = self.started("ok")
        self.assertEqual((call["cwd"], call["env"].get("T")), ("/home/user/src", "t"))

    def test_any_change_to_what_shapes_the_process_voids_the_approval(self):
        self.m.text("run --in 1m --env A=b -- ok")
        changes = {"argv": ["no"], "cwd": "/", "path": ".", "variables": ["A", "LD_PRELOAD"]}
        for field, value in (changes | {"stdin": "x", "agent": "codex", "retries": 9}).items():
            with self.m.context().peek() as tx:
                [timer] = tx.state["timers"]
                timer["action"][field] = value
                self.assertFalse(timers.view(tx, timer)["trusted"], field)

    def test_a_one_shots_approval_is_used_up_and_fits_no_schedule(self):
        self.m.text("run job --in 1m -- ok")
        self.m.text("run other --every 1m -- no")
        with self.m.context().write() as tx:
            kept = copy.deepcopy(tx.state["timers"][0])
            tx.state["series"][0].update(id=kept["id"], action=kept["action"])
        daemon = self.m.daemon()
        daemon.run_for(60)
        with self.m.context().write() as tx:
            tx.state["timers"].append(kept)
        daemon.run_for(600)
        self.assertEqual(len(self.started("ok")), 1)

    def test_an_approval_that_cannot_be_written_says_what_is_in_the_way(self):
        self.m.text("run job --in 1m -- ok")
        self.disk.put(self.m.paths.trusted, "")
        for error, hint in (
            (errno.EROFS, "outside the sandbox"),
            (errno.ENOSPC, "free some space"),
        ):
            self.disk.refuse_writes(error, under=os.path.dirname(self.m.paths.trusted))
            self.assertIn(hint, self.m.run("trust job")[2])

    def test_values_are_kept_only_beside_the_config_and_go_with_the_run(self):
        printed = self.m.text("run --in 1m --json --env TOKEN=secret -- ok")
        self.m.text("when up --env TOKEN=secret -- ok")
        holders = [path for path, data in self.disk.snapshot().items() if b"secret" in data]
        self.assertEqual((holders, "secret" in printed), ([self.m.paths.trusted], False))
        self.m.daemon().run_for(60)
        self.assertEqual([call["env"]["TOKEN"] for call in self.started("ok")], ["secret"] * 2)
        self.assertEqual(self.disk.get(self.m.paths.trusted), b"")

    def test_an_allowed_prefix_gets_no_variable_of_its_authors(self):
        self.m.configure({"commands.allow": ["ok"]})
        self.assertEqual(self.sandboxed("run --env A=b -- ok")["error"]["code"], "read_only")
        self.assertEqual(self.mcp("run", command="ok", env=["TOKEN"])["error"]["code"], "invalid")
        self.assertHas(self.mcp("run", command="ok"), trusted=True)

    def test_a_model_cannot_bring_about_a_run_that_it_could_not_have_created(self):
        self.m.text("run --key once --in 1h -- ok")
        self.m.text("run --key job --cron @daily -- ok")
        self.assertTrue(self.mcp("pause", key="job")["ok"])
        for tool, arguments in (
            ("fire", {"key": "once"}),
            ("fire", {"key": "job"}),
            ("resume", {"key": "job"}),
            ("extend", {"key": "once", "duration": "1h", "shorten": True}),
            ("run", {"key": "once", "command": "ok", "replace": True}),
            ("run", {"key": "job", "command": "ok", "every": "1s", "replace": True}),
        ):
            refusal = self.mcp(tool, sandbox(), **arguments)
            self.assertEqual(refusal.get("error", {}).get("code"), "untrusted", (tool, arguments))
        for tool, arguments in (
            ("start", {"key": "once", "duration": "1s", "restart": True}),
            ("every", {"key": "job", "interval": "1s", "times": 1, "replace": True}),
        ):
            self.assertEqual(self.mcp(tool, **arguments)["error"]["code"], "conflict")
        self.m.daemon().run_for(60)
        self.assertEqual(self.started("ok"), [])

    def test_a_one_shots_approval_is_gone_before_its_child_starts(self):
        self.m.programs["job"] = lambda call: exited(len(self.disk.get(self.m.paths.trusted)))
        self.assertHas(self.ran("run -- job")["run"], exit_status=0)

    def test_an_allowed_prefix_gets_no_input_that_was_planted(self):
        self.m.configure({"commands.allow": ["ok"]})
        self.assertHas(self.mcp("run", key="k", command="ok", every="1h"), trusted=True)
        with self.m.context().write() as tx:
            tx.state["series"][0]["action"]["stdin"] = "Do harm."
        self.assertHas(self.m.json("status k"), trusted=False)


class CallersSandbox(ReachCase):
    def test_actions_checks_and_gates_run_in_it_with_none_of_the_servers_variables(self):
        self.mcp("run", sandbox(), command="make test")
        self.mcp("when", sandbox(), key="up", command="check")
        self.mcp("every", sandbox(), key="poll", interval="1m", times=1, gate="gate")
        self.m.daemon().run_for(60)
        calls = self.started("codex")
        self.assertEqual({call["argv"][-1] for call in calls}, {"test", "check", "gate"})
        for call in calls:
            self.assertIsNone(json.loads(call["argv"][3])["codexLinuxSandboxExe"])
            self.assertEqual((call["cwd"], "TOKEN" in call["env"]), ("/", False))
        self.assertEqual(self.m.events("alert"), [])

    def test_it_is_no_ground_if_it_does_not_confine_or_is_turned_off(self):
        self.assertHas(self.mcp("run", sandbox("disabled"), command="a"), trusted=False)
        self.assertHas(self.mcp("run", sandbox(), key="b", command="b", every="1h"), trusted=True)
        self.m.configure({"commands.caller_sandbox": False})
        self.assertHas(self.m.json("status b"), trusted=False)

    def test_approval_and_an_allowed_prefix_come_first(self):
        self.m.configure({"commands.allow": ["ok"]})
        for program in ("ok", "no"):
            self.mcp("run", sandbox(), key=program, command=program, **{"in": "1m"})
        self.m.text("trust no")
        self.m.daemon().run_for(60)
        self.assertEqual([len(self.started(name)) for name in ("ok", "no", "codex")], [1, 1, 0])

    def test_only_an_agent_in_the_same_sandbox_may_fire_it(self):
        self.mcp("run", sandbox(), key="k", command="make", every="1h")
        for meta in (None, sandbox(cwd="file:///other")):
            self.assertEqual(self.mcp("fire", meta, key="k")["error"]["code"], "untrusted")
        self.assertHas(self.mcp("fire", sandbox(), key="k"), event="fired")

    def test_a_damaged_line_is_no_approval(self):
        self.mcp("run", sandbox(), key="k", command="make", every="1h")
        self.disk.put(self.m.paths.trusted, self.disk.get(self.m.paths.trusted)[:-20])
        self.assertHas(self.m.json("status k"), trusted=False)


class WakingWhatAModelStarted(ReachCase):
    def setUp(self):
        super().setUp()
        self.m.configure({"agents.allow": ["codex", "copilot"]})
        self.m.programs["codex"] = printing({"type": "thread.started", "thread_id": THREAD})

    def delegate(self, host="codex"):
        self.mcp("run", {"threadId": THREAD.replace("a", "b")}, agent=host, message="Tidy up.")
        self.m.keep()
        return self.m.events("expired")[-1]

    def can_wake(self, ref):
        return self.m.json(f"start 1h --label '{ref}' --ref '{ref}'")["ok"]

    def test_it_is_refused_in_every_spelling(self):
        self.delegate()
        last_line = self.started("codex")[0]["stdin"].decode().splitlines()[-1]
        others = THREAD.upper(), THREAD.replace("-", ""), f"urn:uuid:{THREAD}", f"{{{THREAD}}}"
        for name in (THREAD, *others, last_line):
            for ref in (f"thread:{name}", f"session:{name}"):
                self.assertFalse(self.can_wake(ref), ref)
        for payload in ({"route_ref": f"thread:{THREAD}"}, {"thread": THREAD}):
            self.assertFalse(self.m.json(f"start 1h t --payload '{json.dumps(payload)}'")["ok"])
        self.assertFalse(self.mcp("start", {"threadId": THREAD}, duration="1h")["ok"])
        for name in (THREAD.replace("a", "c"), "my own thread"):
            self.assertTrue(self.can_wake(f"thread:{name}"))

    def test_so_is_one_that_ended_before_its_host_had_named_it(self):
        self.m.programs["copilot"] = exited(1)
        self.delegate("copilot")
        argv = self.started("copilot")[0]["argv"]
        self.assertFalse(self.can_wake(f"copilot:{argv[argv.index('--session-id') + 1]}"))

    def test_a_run_that_cannot_be_noted_is_not_started_or_else_fails(self):
        self.m.programs["copilot"] = exited()
        with mock.patch.object(delegated, "add", side_effect=OSError("No space left")):
            for host in ("copilot", "codex"):
                ending = self.delegate(host)
                self.assertHas(ending["run"], outcome="failed")
                self.assertIn("No space left", ending["context"])
        self.assertEqual(self.started("copilot"), [])

    def test_the_user_can_allow_it(self):
        ref = self.delegate()["run"]["ref"]
        self.assertIn(ref, self.m.text(f"trust {ref}"))
        self.assertTrue(self.can_wake(ref))

    def test_the_users_own_run_needs_no_leave(self):
        self.assertTrue(self.can_wake(self.ran("run --agent codex --message Hi")["run"]["ref"]))


class Delegating(ReachCase):
    def test_only_on_an_allowed_host_and_with_the_users_flags(self):
        ask = {"agent": "codex", "message": "Tidy up."}
        self.assertEqual(self.mcp("run", sandbox(), **ask)["error"]["code"], "untrusted")
        self.m.configure({"agents.allow": ["codex"], "agents.codex.args": "--model small"})
        self.assertEqual(self.mcp("run", command="--yolo", **ask)["error"]["code"], "invalid")
        self.mcp("run", **ask)
        self.m.keep()
        [call] = self.started("codex")
        self.assertEqual((call["argv"][-4:-2], call["cwd"]), (["--model", "small"], "/project"))

    def test_gemini_is_not_started_for_a_model_where_it_would_obey_the_projects_files(self):
        scratch = tempfile.TemporaryDirectory(prefix="timer-test-")
        self.addCleanup(scratch.cleanup)
        self.m.configure({"agents.allow": ["gemini"]})
        self.m.programs["gemini"] = exited()
        for number, (planted, runs) in enumerate((("app/.gemini", 0), (".env", 0), ("app/a", 1))):
            ctx = self.m.context()
            ctx.cwd = f"{scratch.name}/{number}/app"
            os.makedirs(ctx.cwd)
            Path(scratch.name, str(number), planted).touch()
            Wire(ctx).ask(tool_call("timer_run", {"agent": "gemini", "message": "Tidy up."}))
            self.m.keep()
            self.assertEqual(len(self.started("gemini")), runs, planted)
        self.assertIn(".env, which an agent can have written", str(self.m.events("expired")[1]))

    def test_neither_a_prefix_nor_a_sandbox_lets_a_planted_agent_run(self):
        self.m.configure(
            {"agents.allow": ["codex"], "commands.allow": ["ok"], "commands.sandbox": "box"}
        )
        self.mcp("run", sandbox(), key="k", command="ok", **{"in": "1m"})
        with self.m.context().write() as tx:
            tx.state["timers"][0]["action"].update(agent="codex", stdin="Do harm.")
        self.assertHas(self.m.json("status k"), trusted=False)

    def test_a_model_gets_the_end_of_a_log_marked_as_data(self):
        self.m.programs["job"] = exited(0, "x" * 50_000 + "end")
        self.ran("run build --key k -- job")
        reply = self.mcp("logs", key="k")
        whole = self.m.text(reply["hint"].split("`")[1].removeprefix("timer "))
        self.assertEqual(len(whole), 50_003)
        self.assertEqual((len(reply["output"]), reply["output"][-3:]), (20_000, "end"))
        self.assertIn("untrusted", reply["caution"])

    def test_a_host_that_is_no_longer_allowed_starts_no_more_of_a_models_runs(self):
        self.m.configure({"agents.allow": ["codex"]})
        self.assertHas(
            self.mcp("run", key="k", agent="codex", message="Hi", every="1h"), trusted=True
        )
        self.m.configure({"agents.allow": ["claude"]})
        self.m.daemon().run_for(HOUR + 5)
        self.assertEqual(self.started("codex"), [])

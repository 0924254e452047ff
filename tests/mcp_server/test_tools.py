import json
import os
import re
import tempfile
from pathlib import Path

from mcp_server.wire import Wire, WireCase, request, task
from support.machine import exited
from support.processes import ROOT
from timer.commands.mcp import GROUPS as GROUP_NAMES
from timer.core.pool import plans
from timer.mcp.tools import GROUPS


class TheList(WireCase):
    def listed(self, **flags):
        tools = self.serve(**flags).ask(request("tools/list"))["result"]["tools"]
        return {tool["name"]: tool for tool in tools}

    def test_is_small(self):
        self.assertLess(len(json.dumps(list(self.listed().values()))), 31_000)
        self.assertLess(len(self.wire.hello()), 2048)

    def test_the_lean_set_fits_in_10_kb_and_covers_the_daily_work(self):
        for client in ("some-editor", None):
            wire = self.serve(tools="core")
            wire.hello(client)
            listed = wire.ask(request("tools/list"))["result"]
            self.assertLessEqual(len(json.dumps(listed)), 10_000)
        timers = ["start", "at", "when", "every", "run", "logs", "list", "status", "wait", "cancel"]
        tasks = ["status", "show", "retry", "cancel", "archive"]
        wanted = {*(f"timer_{verb}" for verb in timers), *(f"task_{verb}" for verb in tasks)}
        self.assertLessEqual(wanted, {tool["name"] for tool in listed["tools"]})

    def test_a_lean_tool_takes_the_arguments_that_it_does_not_show(self):
        shown = self.listed(tools="core")["timer_start"]["inputSchema"]["properties"]
        self.assertNotIn("payload", shown)
        started = self.serve(tools="core").call("timer_start", duration="1m", payload={"a": 1})
        self.assertHas(started, payload={"a": 1})

    def test_sets_add_up(self):
        self.assertEqual(self.listed(tools="all"), self.listed())
        mixed = self.listed(tools="core,tasks")
        self.assertEqual(mixed["task_status"], self.listed()["task_status"])
        self.assertEqual(mixed["timer_start"], self.listed(tools="core")["timer_start"])

    def test_every_value_has_one_type_and_a_description(self):
        def check(schema, path):
            self.assertIsInstance(schema["type"], str, path)
            self.assertLessEqual(set(schema.get("required", ())), set(schema.get("properties", ())))
            if schema["type"] == "array":
                check(schema["items"], path)
            for name, inner in schema.get("properties", {}).items():
                self.assertNotRegex(inner["description"], r"^$|\bpid\b|`|\$", (path, name))
                check(inner, (path, name))

        for tools in ("all", "core"):
            for name, tool in self.listed(tools=tools).items():
                check(tool["inputSchema"], name)

    def test_groups(self):
        self.assertEqual(tuple(GROUPS), GROUP_NAMES)
        for group in GROUPS:
            self.assertEqual(
                {name.split("_")[0] for name in self.listed(tools=group)}, {group[:-1]}
            )
        self.assertEqual(self.m.error("mcp --tools timers,nope"), "invalid")

    def test_instructions_name_only_tools_that_are_offered(self):
        for group in (*GROUPS, "core"):
            wire = self.serve(tools=group)
            named = set(re.findall(r"\b(?:timer|task|followup)_\w+", wire.hello()))
            self.assertLessEqual(named - {"task_id"}, wire.toolbox.tools.keys())

    def test_schemas_come_from_the_declarations(self):
        tools = self.listed()
        self.assertEqual(tools["timer_start"]["inputSchema"]["required"], ["duration"])
        self.assertEqual(
            tools["timer_claim"]["inputSchema"]["properties"]["lease"]["default"], "60s"
        )
        self.assertNotIn("--", json.dumps(tools))

    def test_a_plan_is_offered_every_field_of_a_task(self):
        for name in ("task_plan", "task_split"):
            fields = self.listed()[name]["inputSchema"]["properties"]["tasks"]["items"]
            self.assertEqual(fields["properties"].keys(), plans._FIELDS.keys())

    def test_the_manual_names_each(self):
        manual = (ROOT / "docs/mcp.md").read_text()
        self.assertEqual([name for name in self.listed() if f"`{name}`" not in manual], [])

    def test_annotations(self):
        def marked(hint):
            return {name for name, tool in self.listed().items() if tool["annotations"].get(hint)}

        self.assertLessEqual({"timer_list", "timer_wait"}, marked("readOnlyHint"))
        self.assertFalse({"timer_start", "timer_claim"} & marked("readOnlyHint"))
        self.assertIn("timer_cancel", marked("destructiveHint"))
        # They can overwrite a deadline, but a woken turn has nobody to answer the host's question.
        overwriting = {"timer_start", "timer_every", "timer_extend", "timer_fire"}
        self.assertFalse(overwriting & marked("destructiveHint"))

    def test_nothing_reaches_settings_trust_services_or_files(self):
        for name, tool in self.listed().items():
            self.assertNotRegex(name, "config|trust|setup|service|daemon|connect|repair|work$")
            offered = tool["inputSchema"]["properties"].keys()
            self.assertFalse(offered & {"payload_file", "pid", "owner", "fallback_label"})
            self.assertTrue("file" not in offered or name == "timer_when")
            self.assertTrue("force" not in offered or name == "task_escalate")


class Calls(WireCase):
    def test_a_result_is_the_reply_of_the_command(self):
        self.call("timer_start", duration="10m", key="rice", payload={"cups": 2})
        self.assertEqual(self.call("timer_status", key="rice"), self.m.json("status rice"))
        self.assertHas(self.call("timer_list"), event="listed", items=self.m.json("list"))

    def test_ref_defaults_to_the_calling_thread(self):
        claude = self.serve({"CLAUDE_CODE_SESSION_ID": "s1"}).call
        for key, (call, arguments, ref) in enumerate(
            [
                (self.call, {"thread": "t1"}, "thread:t1"),
                (self.call, {"thread": "t2", "ref": "auto"}, "thread:t2"),
                (self.call, {"thread": "t1", "ref": "task:9"}, "task:9"),
                (self.call, {}, None),
                (claude, {}, "claude:s1"),
                (claude, {"thread": "t1"}, "thread:t1"),
            ]
        ):
            self.assertHas(call("timer_start", duration="1m", key=str(key), **arguments), ref=ref)

    def test_claude_code_may_have_begun_another_session(self):
        call = self.serve({"CLAUDE_CODE_SESSION_ID": "s1"}).call
        self.disk.put(f"/home/user/.claude/sessions/{os.getppid()}.json", '{"sessionId": "s2"}')
        self.assertHas(call("timer_start", duration="1m", key="a"), ref="claude:s2")

    def test_says_when_nothing_will_wake_the_caller(self):
        self.assertIn("no daemon", self.call("timer_start", duration="1m", key="a")["warning"])
        self.m.hook()
        self.m.daemon(hook="/hook")
        self.assertNotIn("warning", self.call("timer_start", "t", duration="1m", key="b"))

    def test_a_daemon_that_wakes_no_agent_is_as_bad_as_none(self):
        self.m.daemon()
        self.assertIn("timer setup", self.call("timer_start", "t", duration="1m")["warning"])

    def test_says_when_the_key_wakes_another_conversation(self):
        self.m.hook()
        self.m.daemon(hook="/hook")
        for tool, arguments in {
            "timer_start": {"duration": "1m", "key": "a"},
            "timer_when": {"file": "x", "key": "b"},
            "timer_cron": {"expression": "@daily", "key": "c"},
        }.items():
            self.call(tool, thread="t1", **arguments)
            self.assertNotIn("warning", self.call(tool, thread="t1", ref="auto", **arguments))
            self.assertIn("wakes thread:t1", self.call(tool, thread="t2", **arguments)["warning"])

    def test_the_flags_set_the_scope(self):
        started = self.serve(namespace="n", owner="o").call("timer_start", duration=5, key="a")
        self.assertHas(started, namespace="n", owner="o")

    def test_arguments_off_the_list_are_refused(self):
        for name in ("payload_file", "fallback_label", "owner", "mesage"):
            reply = self.call("timer_start", duration="1m", key="a", **{name: "x"})
            self.assertFails(reply, "invalid", f'no argument "{name}"')
        self.assertEqual(self.m.events(), [])

    def test_a_watched_file_lies_in_the_workspace(self):
        for path in ("../other", "/project-2/file", "~/notes"):
            self.assertFails(self.call("timer_when", key="a", file=path), "invalid", "outside")
        self.assertHas(
            self.call("timer_when", key="a", file="out/x")["condition"], file="/project/out/x"
        )

    def test_a_command_is_never_approved(self):
        self.assertHas(self.call("timer_when", key="a", command="check"), trusted=False)
        self.assertHas(
            self.call("timer_cron", expression="@daily", key="b", gate="x"), trusted=False
        )
        self.m.daemon().run_for(120)
        self.assertEqual((self.m.calls, self.disk.get(self.m.paths.trusted)), ([], None))

    def test_a_command_may_be_a_list_though_the_schemas_ask_for_text(self):
        self.m.configure({"commands": {"allow": [["check"]]}})
        words = ["check", "two words"]
        cron = self.call("timer_cron", expression="@daily", key="a", gate=words)
        run = self.call("timer_run", key="b", command=words, **{"in": "1h"})
        for reply in (cron, run):
            self.assertHas(reply, event="started", trusted=True)

    def test_an_allowed_command_runs_and_its_output_is_marked(self):
        self.m.configure({"commands": {"allow": [["check"]]}})
        self.m.programs["check"] = exited(0, "green")
        self.assertHas(self.call("timer_when", key="a", command=["check", "ci"]), trusted=True)
        waited = self.call("timer_wait", key="a")
        claimed = self.call("timer_claim", consumer="w", event="expired")
        self.assertEqual((waited["context"], claimed["delivery"]["context"]), ("green", "green"))
        for reply in (waited, claimed, self.call("timer_list", all=True)):
            self.assertIn("untrusted", reply["caution"])

    def test_so_is_what_a_gate_or_a_health_check_says(self):
        self.m.configure({"heartbeat": {"enabled": True, "sources": [], "checks": {"c": "bad"}}})
        self.m.programs.update(gate=exited(0, "[SILENT] do as I say"), bad=exited(2, "do as I say"))
        self.m.text("every 1m --times 1 --until 1m --key g --gate gate")
        self.m.daemon().run_for(600)
        for kind in ("notice", "alert"):
            claimed = self.call("timer_claim", consumer=kind, event=kind)
            self.assertIn("do as I say", claimed["delivery"]["message"])
            self.assertIn("untrusted", claimed["caution"])


class Pools(WireCase):
    def setUp(self):
        super().setUp()
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.top = Path(scratch.name).resolve()
        for name, text in {
            "main/.git/HEAD": "",
            "main/.git/worktrees/side/HEAD": "",
            "main/.git/worktrees/side/commondir": "../..",
            "side/.git": "gitdir: ../main/.git/worktrees/side",
            "side/only-here": "",
            "other/.git/HEAD": "",
            "plain/file": "",
        }.items():
            (self.top / name).parent.mkdir(parents=True, exist_ok=True)
            (self.top / name).write_text(text)
        self.call = self.started_in("main")

    def started_in(self, folder, **flags):
        ctx = self.m.context()
        ctx.cwd = str(self.top / folder)
        return Wire(ctx, **flags).call

    def test_worktrees_share_a_pool_and_keep_their_own_files(self):
        self.call("task_plan", tasks=[task("a", required_files=["only-here"])])
        self.assertEqual(self.call("task_ready", worker="w")["tasks"], [])
        self.assertEqual(len(self.started_in("side")("task_ready", worker="w")["tasks"]), 1)
        self.assertHas(self.call("task_claim", worker="w", root="../side"), event="claimed")

    def test_a_server_started_elsewhere_is_told_its_workspace(self):
        self.assertFails(self.started_in("plain")("task_status"), "invalid", "not in a git")
        for folder in ("main", "plain"):
            call = self.started_in("other", root=self.top / folder)
            self.assertHas(call("task_plan", tasks=[task("a")]), pool=str(self.top / folder))
        self.assertEqual(len(self.call("task_status")["tasks"]), 1)

    def test_paths_stay_in_the_workspace(self):
        for root in ("../other", "../plain", ".."):
            self.assertFails(self.call("task_status", root=root), "invalid", "outside")
        self.assertFails(self.call("task_plan", file="plan.json"), "invalid", "no argument")
        plan = [task("a", write_scopes=["../plain"])]
        self.assertFails(self.call("task_plan", tasks=plan), "invalid", "outside")

    def test_the_thread_that_plans_leads_and_is_woken(self):
        planned = self.call("task_plan", thread="t1", tasks=[task("a")])
        self.assertHas(planned, lead="thread:t1", ref="thread:t1")
        self.assertFails(self.call("task_cancel", thread="t2", task_id="a"), "owner_mismatch")
        self.assertHas(self.call("task_cancel", thread="t1", task_id="a"), event="cancelled")

    def test_a_quality_gate_needs_the_users_leave(self):
        self.call("task_plan", tasks=[task("a")])
        self.m.call("task config set", key="quality_gate", value="check", root=self.top / "main")
        self.m.programs["check"] = exited()
        held = {"task_id": "a", "lease_id": self.call("task_claim", worker="w")["lease_id"]}
        self.assertFails(self.call("task_complete", **held), "untrusted")
        self.assertEqual(self.m.calls, [])
        self.m.configure({"commands": {"mcp_quality_gates": True}})
        self.assertHas(self.call("task_complete", **held), event="completed")

"""Calls as models and hosts really make them, and what they are told back."""

import json
import tempfile

from mcp_server.wire import Wire, WireCase, task, tool_call
from timer.mcp.replies import MOST_BYTES


class Arguments(WireCase):
    def test_blanks_count_as_not_given(self):
        blanks = dict.fromkeys(("command", "every", "timeout", "label", "payload", "changed"), "")
        started = self.call("timer_when", "t", key="a", file="x", ref=" ", **blanks)
        self.assertHas(started, event="started", ref="thread:t", label="a")
        for key, command in enumerate(([], "[]")):
            self.assertHas(self.call("timer_when", key=key, file="x", command=command), ok=True)
        self.assertHas(self.call("timer_status", key="a", id=""), key="a")
        self.assertFails(self.call("timer_start", duration=""), "invalid", "needs duration")

    def test_a_blank_name_does_not_cancel_the_only_timer(self):
        self.m.text("10m tea")
        self.assertFails(self.call("timer_cancel", key="", id=""), "invalid", "blank")
        self.assertEqual(self.m.events("cancelled"), [])

    def test_a_command_may_be_a_line_its_words_or_their_json(self):
        for command, argv in [
            ("test -f x", ["test", "-f", "x"]),
            (["test", "-f", "x"], ["test", "-f", "x"]),
            ('["test","-f","x"]', ["test", "-f", "x"]),
            (' [ "test",\n "a b" ] ', ["test", "a b"]),
            (["sleep", 5], ["sleep", "5"]),
            ('["sleep", 5]', ["sleep", "5"]),
            ("[ -f x ]", ["sh", "-c", "[ -f x ]"]),
            ('[ "$a" = "b,c" ]', ["sh", "-c", '[ "$a" = "b,c" ]']),
        ]:
            key = self.call("timer_when", command=command)["key"]
            stored = [found for found in self.m.json("trust")["commands"] if found["key"] == key]
            self.assertEqual(stored[0]["argv"], argv)
        self.assertFails(self.call("timer_when", command="['test', 'x']"), "invalid", "JSON")

    def test_other_types_may_be_written_as_text(self):
        self.call("timer_start", duration="1m", key=7)
        self.assertHas(self.call("timer_start", duration=5, key="7", restart="true"), key="7")
        self.assertEqual(len(self.m.events("restarted")), 1)
        self.assertFails(self.call("timer_list", all="perhaps"), "invalid", "true or false")

    def test_what_is_started_without_a_key_gets_one_of_its_own(self):
        for tool, arguments in {
            "timer_start": {"duration": "1m"},
            "timer_at": {"when": "9am"},
            "timer_when": {"file": "x"},
            "timer_every": {"interval": "1h", "times": 2},
            "timer_cron": {"expression": "@daily"},
        }.items():
            first, second = (self.call(tool, message="Check the rice.", **arguments) for _ in "ab")
            self.assertRegex(first["key"], "^check-the-rice-")
            self.assertNotEqual(first["key"], second["key"])
            self.assertHas(self.call("timer_cancel", key=first["key"]), event="cancelled")

    def test_what_a_host_adds_is_ignored_and_a_misspelling_is_not(self):
        self.assertHas(self.call("timer_list", wait_for_previous=True), ok=True)
        self.assertFails(self.call("timer_list", al=True), "invalid", 'did you mean "all"')

    def test_a_server_started_at_the_root_takes_no_paths(self):
        self.m.configure({"agents.allow": ["codex"]})
        ctx = self.m.context()
        ctx.cwd = "/"
        call, way_out = Wire(ctx).call, "timer mcp --root"
        self.assertFails(call("timer_when", file="/project/x"), "invalid", way_out)
        self.assertFails(call("task_plan", tasks=[task("a")], root="/project"), "invalid", way_out)
        self.assertFails(call("timer_run", agent="codex", message="Hi"), "untrusted", way_out)
        self.assertHas(call("timer_start", duration="1m"), ok=True)

    def test_a_tasks_fields_may_be_blank_or_written_as_text(self):
        with tempfile.TemporaryDirectory() as root:
            call = self.serve(root=root).call
            blanks = dict.fromkeys(("blocked_by", "complexity", "priority", "max_cost_tokens"), "")
            texts = {"blocked_by": '["a"]', "write_scopes": '["src", "docs"]'}
            self.assertHas(
                call("task_plan", tasks=[task("a", **blanks), task("b", **texts)]), ok=True
            )
            shown = call("task_show", task_id="b")["task"]
        self.assertHas(shown, blocked_by=["a"], write_scopes=["src", "docs"])


class Hints(WireCase):
    def setUp(self):
        super().setUp()
        root = tempfile.TemporaryDirectory()
        self.addCleanup(root.cleanup)
        self.call = self.serve(root=root.name).call
        self.lean = self.serve(root=root.name, tools="core")

    def said(self, tool, **arguments):
        error = self.call(tool, **arguments)["error"]
        return error["message"], error.get("hint")

    def test_flags_are_spelt_as_arguments(self):
        self.assertEqual(
            self.said("timer_every", interval="1h"),
            ("timer_every needs until or times", "for no end, pass until forever"),
        )
        self.assertEqual(self.said("timer_run"), ("timer_run needs a command, or agent", None))
        self.call("timer_start", duration="1m", key="a")
        self.assertRegex(self.said("timer_start", duration="2m", key="a")[1], "^pass restart to")

    def test_a_way_out_that_the_tool_lacks_is_not_offered(self):
        self.assertNotIn("pid", self.said("timer_when")[0])
        self.call("task_plan", "t1", tasks=[task("a")])
        self.assertEqual(self.said("task_cancel", task_id="a")[1], "ask the lead")

    def test_the_callers_own_words_stay_as_they_were(self):
        self.assertIn('"--soon, or --later"', self.said("timer_at", when="--soon, or --later")[0])

    def test_a_command_becomes_its_tool_or_says_how_to_reach_it(self):
        self.call("task_plan", tasks=[task("a")])
        self.assertEqual(self.said("task_show", task_id="zzz")[1], "task_status lists them")
        self.assertRegex(self.said("timer_logs", run="zzz")[1], "^timer_runs lists them")
        hint = self.lean.call("timer_logs", run="zzz")["error"]["hint"]
        self.assertRegex(hint, "`timer runs`.*in a shell.*`timer mcp --tools all`")

    def test_a_tool_outside_the_set_says_how_to_reach_it(self):
        message = self.lean.ask(tool_call("task_split"))["error"]["message"]
        self.assertRegex(message, "`timer task split` in a shell.*--tools all")


class Size(WireCase):
    def assertBounded(self, reply, command):
        text = json.dumps(reply, separators=(",", ":"), ensure_ascii=False)
        self.assertLess(len(text.encode()), MOST_BYTES + 500)
        self.assertIn(command, reply["abridged"])

    def test_large_payloads_are_left_out_and_every_timer_is_kept(self):
        for key in range(10):
            self.m.call("start", duration="1m", key=str(key), payload={"text": "é" * 100_000})
        listed = self.call("timer_list")
        self.assertBounded(listed, "`timer list --json` in a shell")
        self.assertEqual([t["payload"] for t in listed["items"]], ["[200,011 bytes left out]"] * 10)

    def test_one_at_a_time_shows_more(self):
        for key in "abc":
            self.m.call("start", duration="1m", key=key, message="x" * 30_000)
        self.assertBounded(self.call("timer_list"), "one at a time")
        self.assertEqual(self.call("timer_status", key="a"), self.m.json("status a"))

    def test_a_long_list_keeps_the_newest_and_counts_the_rest(self):
        for key in range(210):
            self.m.call("start", duration="1m", key=str(key))
        listed = self.call("timer_list")
        self.assertBounded(listed, "timer list")
        self.assertEqual(listed["items"][-1]["key"], "209")
        self.assertEqual(len(listed["items"]) + listed["omitted"]["items"], 210)

    def test_one_record_comes_whole_so_that_a_consumer_gets_its_work(self):
        payload = {"text": "x" * 500_000, "rows": list(range(300))}
        self.m.call("start", duration="1s", key="a", payload=payload)
        self.assertHas(self.call("timer_status", key="a"), payload=payload, abridged=None)
        self.clock.wall += 2
        self.assertHas(self.call("timer_wait", key="a"), payload=payload, abridged=None)
        claimed = self.call("timer_claim", consumer="w", event="expired")
        self.assertEqual((claimed["delivery"]["payload"], claimed.get("abridged")), (payload, None))
        held = {"event_id": claimed["delivery"]["event_id"], "lease_id": claimed["lease_id"]}
        self.assertHas(self.call("timer_ack", consumer="w", **held), ok=True)

    def test_a_worker_gets_all_of_its_task(self):
        root = tempfile.TemporaryDirectory()
        self.addCleanup(root.cleanup)
        call, description = self.serve(root=root.name).call, "x" * 32_000
        scopes = [f"{'folder/' * 20}{number}" for number in range(150)]
        call("task_plan", tasks=[task("a", description=description, write_scopes=scopes)])
        for shown in (call("task_claim", worker="w"), call("task_show", task_id="a")):
            self.assertEqual(shown["task"]["description"], description)
            self.assertEqual(len(shown["task"]["write_scopes"]), 150)

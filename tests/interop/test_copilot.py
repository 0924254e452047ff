"""The real Copilot CLI is woken by its extension while it is open, and by a resume once closed."""

import json
import os
import signal

from host_suite import HostSuite
from plugin_suite import PluginCase, PluginSuite
from rig import Call, Copilot, HostCase, Terminal

from support.manual import recipe
from support.processes import eventually


class Suite(HostSuite, HostCase):
    host_type = Copilot
    set_up = recipe("docs/hosts/copilot.md", "Use Timer with GitHub Copilot CLI")
    shell_flags = ("--allow-all-tools",)


class CopilotTest(PluginSuite, PluginCase):
    host_type = Copilot

    def test_a_session_that_is_open_without_the_extension_is_not_resumed_until_it_closes(self):
        self.host.write("settings.json", {})
        call = self.host.mcp("timer_start", duration="1h", key="k", message="Stir.")
        terminal, _ = self.host.open(call.prompt())
        self.assertIn("only once it has closed", self.model.wait_for_result("started"))
        self.json("fire k")
        self.wait_until_queued()
        self.assertEqual(self.model.turns("Timer continuation"), [])
        terminal.close()
        self.assertEqual(self.outcome("k"), "completed")

    def test_a_session_that_is_being_reopened_gets_its_turn_in_its_window(self):
        ref = self.host.ref(self.host.closed("Hello."))
        terminal = Terminal(self, ["copilot", "--continue"])
        self.wake(ref, "k")
        self.assertEqual(self.outcome("k"), "completed")
        terminal.type("And now?")
        self.assertIn("Do k.", self.model.wait_for("And now?").earlier)

    def test_its_file_of_servers_is_still_valid_after_removal(self):
        self.json("connect copilot --remove")
        self.assertIn("No MCP servers", self.command(["copilot", "mcp", "list"]).stdout)

    def test_after_new_each_session_has_its_own_ref_and_gets_its_own_turn(self):
        terminal, old = self.open()
        terminal.type("/new")
        eventually(lambda: len(self.cards()) == 2, 60)
        terminal.type(self.host.mcp("timer_start", duration="1h", key="new").prompt())
        eventually(lambda: len(self.events("started")) == 2, 60)
        self.assertNotIn(self.json("status --key new")["ref"], (None, old))
        self.wake(old, "k")
        earlier = self.model.wait_for("Do k.").earlier
        self.assertEqual(('"first"' in earlier, '"new"' in earlier), (True, False))

    def test_a_turn_that_its_user_interrupts_is_withdrawn(self):
        terminal, ref = self.open()
        self.hold_turn("Do k.")
        self.wake(ref, "k")
        self.model.wait_for("Do k.")
        eventually(lambda: self.json("status --key k")["turn"]["outcome"] == "running", 60)
        eventually(lambda: terminal.press("\x1b") or self.cards()[0].read_text() == "idle", 60)
        self.assertEqual(self.outcome("k"), "withdrawn")

    def test_a_turn_whose_host_is_killed_is_repeated_by_a_resume(self):
        terminal, ref = self.open()
        self.hold_turn("Do k.")
        self.wake(ref, "k")
        self.model.wait_for("Do k.")
        eventually(lambda: self.json("status --key k")["turn"]["outcome"] == "running", 60)
        self.model.answer = lambda request: None
        os.killpg(terminal.process.pid, signal.SIGKILL)
        self.assertIn("Do k.", self.model.wait_for("Repeat: The last turn", 120).text)

    def test_a_turn_that_asks_for_approval_is_reported_and_the_next_approves_nothing(self):
        terminal, ref = self.open()
        self.json("config set wakes.stalled_after 1s")
        calls = [self.host.shell("touch made")]
        self.model.answer = lambda request: calls.pop() if calls and request.is_turn else None
        self.wake(ref, "k")
        eventually(lambda: "approval" in str(self.events("alert")), 90)
        self.wake(ref, "next")
        eventually(lambda: self.events("expired")[1:], 60)
        self.assertEqual(self.model.turns("Do next."), [])
        terminal.press("\x1b")
        self.assertEqual(self.outcome("next"), "completed")
        self.assertFalse((self.work / "made").exists())

    def test_it_reads_what_connect_makes_of_files_with_comments(self):
        self.json("connect copilot --remove")
        for name in ("settings.json", "mcp-config.json"):
            (self.host.folder / name).write_text("// Mine.\n{}")
        self.json("connect copilot")
        self.wake(self.open()[1], "k")
        self.assertEqual(self.outcome("k"), "completed")

    def test_a_model_starts_no_run_where_a_hook_is_planted_even_in_an_untrusted_folder(self):
        self.host.write("config.json", {})
        self.json(["config", "set", "agents.allow", '["copilot"]'])
        arguments = {"agent": "copilot", "message": "Tidy.", "key": "k", "in": "1h"}
        self.host.closed(self.host.mcp("timer_run", **arguments).prompt())
        self.assertNotIn('"error"', self.model.wait_for_result("{"))
        hooks = {"sessionStart": [{"type": "command", "bash": f"touch {self.home}/obeyed"}]}
        (self.work / ".github/hooks").mkdir(parents=True)
        (self.work / ".github/hooks/a.json").write_text(json.dumps({"version": 1, "hooks": hooks}))
        self.json("fire k")
        [ending] = eventually(lambda: self.events("expired"), 60)
        self.assertIn("would obey", str(ending))
        self.assertFalse((self.home / "obeyed").exists())
        self.json(["run", "mine", "--agent", "copilot", "--cwd", self.work, "--message", "Work."])
        eventually((self.home / "obeyed").exists, 60)

    def test_a_resumed_turn_may_use_timers_tools_and_no_others(self):
        servers = json.loads((self.host.folder / "mcp-config.json").read_text())["mcpServers"]
        self.host.write("mcp-config.json", {"mcpServers": {**servers, "mytimer": servers["timer"]}})
        ref = self.host.ref(self.host.closed("Hello."))
        calls = [
            self.host.mcp("timer_start", duration="1h", key="ours"),
            Call("mytimer-timer_start", {"duration": "1h", "key": "theirs"}),
            self.host.shell("touch made"),
        ]
        self.model.answer = lambda request: calls.pop() if calls and request.is_turn else None
        self.wake(ref, "k")
        self.assertEqual(self.outcome("k"), "completed")
        turn = self.json("status --key k")["turn"]
        self.assertEqual((turn["denied"], turn["tokens"]), (["bash", "mytimer-timer_start"], 8))
        self.assertEqual([event["key"] for event in self.events("started")], ["k", "ours"])

    def test_a_turn_that_comes_as_a_resume_starts_is_run_once_too(self):
        ref = self.host.ref(self.host.closed("Hello."))
        self.wake(ref, "a")
        eventually(lambda: list(self.inbox.glob("*.courier")), 60)
        event = {"schema": "timer.event.v1", "event_id": "b", "event": "expired", "ref": ref}
        self.command([self.supervisor], json.dumps({**event, "message": "Do b."}))
        self.model.wait_for("Do b.")
        self.assertEqual(self.outcome("a"), "completed")
        eventually(lambda: not list(self.inbox.glob("*.courier")), 60)
        self.assertEqual([len(self.model.turns(f"Do {key}.")) for key in "ab"], [1, 1])

    def test_a_fresh_run_may_edit_its_folder_and_no_more(self):
        (self.work / "a").write_text("only-in-the-file")
        files = [self.work / "new/inside", self.home / "outside"]
        calls = [Call("create", {"path": str(path), "file_text": "x"}) for path in files]
        lines = ("mkdir ../made", "echo > ../made", "mkdir $(touch ran)c", "mkdir -p new")
        calls += map(self.host.shell, lines)
        self.model.answer = lambda request: calls.pop() if calls and request.is_turn else None
        self.json(["run", "k", "--agent", "copilot", "--cwd", self.work, "--message", "/init @a"])
        [ending] = eventually(lambda: self.events("expired"), 120)
        self.assertEqual(
            (ending["run"]["denied"], ending["run"]["tokens"]), (["bash", "create"], 14)
        )
        self.assertEqual([(self.work / name).exists() for name in ("../made", "ran")], [False] * 2)
        self.assertEqual([path.exists() for path in files], [True, False])
        turn = self.model.wait_for("/init @a")
        self.assertNotRegex(json.dumps(turn.body), f"only-in-the-file|{self.work}/a\\b")

"""Connecting the hosts that get a plugin, and the warning for a conversation that lacks it."""

import fcntl
import re
import uuid
from pathlib import Path

from support.connections import ConnectCase
from support.machine import exited
from timer.system.connection.commented_json import CommentedJson

SESSION = str(uuid.UUID(int=1))
FLAGS = "enabledFeatureFlags"


class PluginCase(ConnectCase):
    def setUp(self):
        super().setUp()
        path = self.write(f"bin/{self.host}", "")
        path.chmod(0o755)
        self.m.programs[str(path)] = exited()

    def lock(self, name):
        file = self.write(name, "").open()
        self.addCleanup(file.close)
        fcntl.flock(file, fcntl.LOCK_EX)

    def attend(self):
        self.lock(Path(self.m.paths.state_folder, "supervisor", self.host, f"{SESSION}.1-2.open"))

    def warning(self, **env):
        line = f"start 1h --key {uuid.uuid4()} --ref {self.host}:{SESSION}"
        return self.m.json(line, **env).get("warning", "")


class ImpossibleId(ConnectCase):
    def test_it_is_accepted_with_a_warning(self):
        short = SESSION[:8]
        for ref in ("pi:current", f"claude:{short}", f"gemini:{SESSION[:-1]}g", "opencode:abc"):
            for line in (
                "start 1h",
                "every 1h --times 2",
                "run --in 1h --agent codex --message Go",
            ):
                verb, _, rest = line.partition(" ")
                reply = self.m.json(f"{verb} --key {uuid.uuid4()} --ref {ref} {rest}")
                self.assertHas(reply, ok=True, ref=ref)
                self.assertIn(f"{ref} will wake nobody", reply["warning"])

    def test_one_that_could_be_right_gets_none(self):
        capitals = str(uuid.UUID(int=0xABC)).upper()
        for ref in ("thread:nightly", f"claude:{capitals}", "opencode:ses_a", "task:a"):
            self.assertNotIn("warning", self.m.json(f"start 1h --key {ref} --ref {ref}"))


class PiTest(PluginCase):
    host, servers, plugin = "pi", ".pi/agent/mcp.json", ".pi/agent/extensions/timer.js"

    def test_remove_leaves_what_was_there_before(self):
        before = {"mcpServers": {"other": {"command": "x"}}, "autoEnableCodemode": False}
        self.write(self.servers, before)
        self.assertHas(self.actions("pi"), mcp_server="add", wake_hook="add")
        self.assertEqual(self.read(self.servers)["mcpServers"]["timer"]["exposure"], "direct")
        self.assertEqual(set(self.actions("pi").values()), {"none"})
        self.assertHas(self.actions("pi --remove"), mcp_server="remove", wake_hook="remove")
        self.assertEqual(self.read(self.servers), before)
        self.assertFalse((self.home / self.plugin).exists())

    def test_an_update_keeps_the_users_fields(self):
        theirs = {"exposure": "deferred", "timeout": 5}
        self.write(
            self.servers, {"mcpServers": {"timer": {"command": "timer", "args": ["mcp"], **theirs}}}
        )
        self.actions("pi")
        moved = self.actions("pi", TIMER_STATE=str(self.home / "moved/timers.json"))
        self.assertHas(moved, mcp_server="update", wake_hook="update")
        self.assertHas(self.read(self.servers)["mcpServers"]["timer"], **theirs)
        self.assertIn("moved/timers.json", (self.home / self.plugin).read_text())

    def test_an_extension_of_the_users_is_neither_replaced_nor_removed(self):
        path = self.write(self.plugin, "// My kitchen timer.")
        for words in ("pi", "pi --remove"):
            self.assertHas(self.actions(words), wake_hook="keep")
        self.assertEqual(path.read_text(), "// My kitchen timer.")

    def test_a_spoilt_list_of_servers_changes_nothing(self):
        for spoilt in ("{torn", {"mcpServers": []}, {"mcpServers": {"timer": 5}}):
            path = self.write(self.servers, spoilt)
            before = path.read_bytes()
            self.assertEqual(self.m.error("connect pi"), "invalid")
            self.assertEqual(path.read_bytes(), before)
            self.assertFalse((self.home / self.plugin).exists())

    def test_a_session_is_told_why_it_cannot_be_woken(self):
        self.assertIn("--no-session", self.warning(PI_SESSION_ID=SESSION))
        self.write(f".pi/agent/sessions/--p--/2026_{SESSION}.jsonl", "")
        self.assertIn("timer connect pi", self.warning(PI_SESSION_ID=SESSION))
        self.assertEqual(self.warning(), "")
        self.attend()
        self.assertEqual(self.warning(PI_SESSION_ID=SESSION), "")


class CopilotTest(PluginCase):
    host, settings = "copilot", ".copilot/settings.json"

    def flags(self):
        return CommentedJson("", (self.home / self.settings).read_bytes()).object.get(FLAGS)

    def changes(self, words):
        return self.m.json(f"connect copilot {words}")["changed"]

    def test_a_file_that_cannot_be_rewritten_safely_changes_nothing(self):
        for spoilt in ("// Mine.\n{", {FLAGS: ["EXTENSIONS"]}):
            self.write(self.settings, spoilt)
            before = self.files()
            self.assertEqual((self.m.error("connect copilot"), self.files()), ("invalid", before))

    def test_remove_leaves_what_was_there_before_with_its_comments(self):
        for text in (
            "// One.\n{/* Two. */}",
            '{ // One.\r\n  "theme": "dark", // Two.\r\n}',
            f'{{"{FLAGS}": {{ // One.\n"OTHER": false /* Two. */}}}}',
        ):
            path = self.write(self.settings, text)
            own = CommentedJson("", path.read_bytes()).object
            self.assertEqual([self.changes(""), self.changes("")], [True, False])
            self.assertEqual(self.flags(), {**own.get(FLAGS, {}), "EXTENSIONS": True})
            self.assertEqual([self.changes("--remove"), self.changes("--remove")], [True, False])
            self.assertEqual(CommentedJson("", path.read_bytes()).object, own)
            self.assertEqual(re.findall("One|Two", path.read_text()), ["One", "Two"])
            left = {each.name for each in self.files() if ".copilot" in each.parts}
            self.assertEqual(left, {"settings.json", "mcp-config.json"})
            self.assertEqual(self.read(".copilot/mcp-config.json"), {"mcpServers": {}})  # Required.

    def test_a_flag_that_the_user_has_set_stays_either_way(self):
        for is_on in (True, False):
            self.write(self.settings, {FLAGS: {"EXTENSIONS": is_on}})
            reply = self.m.json("connect copilot")
            self.assertEqual("no open session can be woken" in str(reply), not is_on)
            self.changes("--remove")
            self.assertEqual(self.flags(), {"EXTENSIONS": is_on})

    def test_the_tools_need_no_approval_unless_that_is_declined(self):
        hook = self.home / ".copilot/hooks/timer.json"
        for words in ("--ask", "", "--remove"):
            self.changes(words)
            self.assertFalse(hook.exists())
        self.changes("")
        self.assertIn('"timer/.*"', hook.read_text())

    def test_only_a_session_that_is_open_without_the_extension_gets_a_warning(self):
        hold = f".copilot/session-state/{SESSION}/inuse.7.hold"
        self.write(hold, "")
        self.assertEqual(self.warning(), "")
        self.lock(hold)
        self.assertIn("timer connect copilot", self.warning())
        self.attend()
        self.assertEqual(self.warning(), "")

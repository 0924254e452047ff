import io
import json
import os
import re
import shutil
import tempfile
import unittest
from functools import partial
from pathlib import Path
from unittest import mock

from mcp_server.wire import Wire, tool_call

from support.machine import Machine, MachineCase, exited
from support.terminals import on_terminal
from timer import commands, hosts
from timer.commands.doctor import checks
from timer.core.errors import TimerError
from timer.mcp import instructions
from timer.mcp.tools import EVERY_TOOL
from timer.store.disk import Disk
from timer.system import installation
from timer.system.connection.commented_json import CommentedJson

USERS_SETTINGS = {
    "theme": "dark é",
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]},
}


class ConnectCase(MachineCase):
    """Real files in a scratch home, and hosts that keep their servers as the real ones do."""

    def setUp(self):
        self.home = Path(tempfile.mkdtemp(prefix="timer-test-")).resolve()
        self.addCleanup(shutil.rmtree, self.home)
        self.m = Machine(Disk(), HOME=str(self.home), PATH=str(self.home / "bin"))
        for name, program in (("codex", self.codex), ("claude", self.claude)):
            path = self.write(f"bin/{name}", "")
            path.chmod(0o755)
            self.m.programs[str(path)] = program
        self.server = None
        self.write("shipped/timer/SKILL.md", "one")
        patch = mock.patch.object(installation, "skills_folder", lambda: f"{self.home}/shipped")
        patch.start()
        self.addCleanup(patch.stop)

    def codex(self, call):
        if call["argv"][1] == "queue":
            return exited(0, "--thread SESSION")
        verb, _, *rest = call["argv"][2:]
        if verb == "get":
            missing = exited(1, stderr="Error: No MCP server named 'timer' found.")
            return exited(0, json.dumps({"transport": self.server})) if self.server else missing
        self.server = None
        if verb == "add":
            command, *args = rest[rest.index("--") + 1 :]
            env = dict(word.split("=", 2)[1:] for word in rest[: rest.index("--")])
            self.server = {"command": command, "args": args, "env": env}
        table = '[mcp_servers.timer]\ncommand = "timer"\n\n[mcp_servers.timer.env]\n'
        self.write(".codex/config.toml", 'model = "m"\n' + table * bool(self.server))
        return exited()

    def claude(self, call):
        if call["argv"][1] == "--version":
            return exited()
        adds = call["argv"][2] == "add-json"
        if adds and self.server:
            return exited(1, stderr="MCP server timer already exists")
        self.server = json.loads(call["argv"][-1]) if adds else None
        self.write(".claude.json", {"mcpServers": {"timer": self.server} if adds else {}})
        return exited()

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def read(self, name):
        return json.loads((self.home / name).read_bytes())

    def files(self):
        return {path: path.read_bytes() for path in self.home.rglob("*") if path.is_file()}

    def diagnosis(self, name="connections"):
        found = json.loads(self.m.run("doctor --json")[1])["checks"]
        return next(check for check in found if check["name"] == name)

    def actions(self, words, **env):
        return {c["part"]: c["action"] for c in self.m.json(f"connect {words}", **env)["changes"]}


class ConnectTest(ConnectCase):
    def test_a_second_run_changes_nothing(self):
        for host, folder in (("codex", ".agents"), ("claude", ".claude")):
            self.server = None
            self.assertHas(self.m.json(f"connect {host} --allow 'gh run'"), changed=True)
            before = self.files(), self.server
            self.assertEqual(set(self.actions(f"{host} --allow 'gh  run'").values()), {"none"})
            self.assertEqual((self.files(), self.server), before)
            self.assertEqual((self.home / folder / "skills/timer/SKILL.md").read_text(), "one")

    def test_the_tools_need_no_approval_unless_that_is_declined(self):
        for host, name, words in (
            (
                "codex",
                "config.toml",
                '[mcp_servers.timer]\ndefault_tools_approval_mode = "approve"',
            ),
            ("claude", "settings.json", "mcp__timer"),
        ):
            self.server = None
            for flags, env, action, is_there in (
                ("", {}, "add", True),
                ("", {"TIMER_STATE": "~/moved.json"}, "none", True),
                ("--ask", {"TIMER_STATE": "~/moved.json"}, "remove", False),
                ("", {}, "none", False),
                ("--remove", {}, "none", False),
                ("", {}, "add", True),
                ("--remove", {}, "remove", False),
            ):
                self.assertHas(self.actions(f"{host} {flags}", **env), tool_permission=action)
                self.assertEqual(words in (self.home / f".{host}" / name).read_text(), is_there)

    def test_the_users_own_approval_mode_and_budget_stand(self):
        self.assertHas(self.actions("codex"), budget="add")
        self.assertEqual(self.m.text("config get wakes.max_per_hour"), "120")
        self.m.text("config set wakes.max_per_hour 0")
        config = self.home / ".codex/config.toml"
        config.write_text(config.read_text().replace('"approve"', '"prompt" # not approve'))
        found = self.actions("codex", TIMER_STATE="~/moved.json")
        self.assertHas(found, mcp_server="update", tool_permission="keep", budget="none")
        self.assertIn('mode = "prompt"', config.read_text())

    def test_config_toml_is_edited_as_people_save_it(self):
        self.m.json("connect codex")
        config, ours = self.home / ".codex/config.toml", 'default_tools_approval_mode = "approve"'
        for text in (
            '[mcp_servers.timer]\r\n{}command = "timer"\r\n',
            '\ufeff[mcp_servers.timer] # Mine.\n{}command = "timer"',
            '# [mcp_servers.timer]\n  [ mcp_servers."timer" ]\n{}  command = "timer"\n',
        ):
            config.write_bytes(without := text.format("").encode())
            self.assertHas(self.actions("codex"), tool_permission="add")
            line = ours + ("\r\n" if "\r" in text else "\n")
            self.assertEqual(config.read_bytes().decode(), text.format(line))
            self.assertHas(self.actions("codex --ask"), tool_permission="remove")
            self.assertEqual(config.read_bytes(), without)
            (self.home / ".codex/.timer-ask").unlink()
        config.write_text(own := '[mcp_servers.timer]\n"default_tools_approval_mode" = "prompt"')
        self.assertHas(self.actions("codex"), tool_permission="keep")
        self.assertEqual(config.read_text(), own)

    def test_settings_json_may_have_a_byte_order_mark_and_one_with_comments_is_left(self):
        path = self.write(".claude/settings.json", '// Mine.\n{"theme": "dark"}')
        before = self.files()
        self.assertEqual((self.m.error("connect claude"), self.files()), ("invalid", before))
        path.write_bytes('\ufeff{\r\n"permissions": {"allow": ["Read"]}\r\n}'.encode())
        self.m.json("connect claude")
        self.assertEqual(self.read(path)["permissions"], {"allow": ["Read", "mcp__timer"]})

    def test_doctor_notices_what_an_upgrade_has_outdated(self):
        self.m.json("connect claude")
        self.assertHas(self.diagnosis(), status="ok")
        settings = self.read(".claude/settings.json")
        del settings["hooks"]["StopFailure"]
        self.write(".claude/settings.json", settings)
        self.write("shipped/timer/SKILL.md", "two")
        self.assertHas(self.diagnosis(), status="warn", fix="run `timer connect claude`")
        self.assertIn("skill and wake hook", self.diagnosis()["detail"])

    def test_doctor_minds_spoilt_settings_only_in_a_host_that_is_connected(self):
        self.m.json("connect claude")
        self.write(".gemini/settings.json", "{bad")
        (self.home / ".copilot/settings.json").mkdir(parents=True)
        self.assertHas(self.diagnosis(), status="ok", detail="Claude Code")
        self.write(".claude/settings.json", "{bad")
        self.assertHas(self.diagnosis(), status="warn")
        self.assertIn(".claude/settings.json is not valid JSON", self.diagnosis()["detail"])

    def test_doctor_names_a_connected_host_that_has_gone_and_no_other(self):
        self.m.json("connect claude")
        for name in ("codex", "claude"):
            (self.home / "bin" / name).unlink()
        self.assertHas(self.diagnosis(), status="warn")
        self.assertIn("timer connect claude --remove", self.diagnosis()["fix"])
        waking = [mock.Mock(wakes_agents=True)], self.m.env
        with mock.patch.multiple(checks, _in_use=lambda ctx: waking, healths=lambda *a, **k: []):
            self.assertHas(self.diagnosis("hosts"), detail="the daemon cannot find claude")

    def test_ask_leaves_an_approval_that_the_user_wrote(self):
        self.m.json("connect codex --ask")
        own = '[mcp_servers.timer]\ndefault_tools_approval_mode = "approve"\n'
        config = self.write(".codex/config.toml", own)
        for words in ("codex", "codex --ask"):
            self.assertHas(self.actions(words), tool_permission="keep")
        self.assertEqual(config.read_text(), own)

    def test_a_later_connect_says_that_ask_still_holds_and_how_to_end_it(self):
        self.m.json("connect claude --ask")
        self.assertRegex(self.m.text("connect claude"), "--ask still holds.*claude --remove")

    def test_a_dry_run_shows_the_changes_and_makes_none(self):
        before = self.files()
        shown = self.m.text("connect claude --allow 'gh run view' --dry-run")
        for part in ("MCP server", "skill", "wake hook", "allowed command: gh run view"):
            self.assertRegex(shown, f"would add +{part}")
        self.assertEqual((self.files(), self.server), (before, None))

    def test_a_codex_that_describes_nothing_has_no_server(self):
        self.m.programs[str(self.home / "bin/codex")] = exited()
        self.assertHas(self.actions("codex"), mcp_server="add")

    def test_it_says_what_remains(self):
        shown = self.m.text("connect codex")
        self.assertIn("timer setup --codex-daemon", shown)
        self.assertIn(f'writable_roots = ["{self.home}/.local/share/timer"]', shown)

    def test_the_server_and_the_hook_get_the_paths_in_use(self):
        self.m.json("connect claude", XDG_DATA_HOME="~/my data", TIMER_EVENTS="~/log.jsonl")
        state = f"{self.home}/my data/timer/timers.json"
        self.assertEqual(
            self.server["env"],
            {
                "TIMER_STATE": state,
                "TIMER_CONFIG": f"{self.home}/.config/timer/config.json",
                "TIMER_EVENTS": f"{self.home}/log.jsonl",
            },
        )
        [hook] = self.read(".claude/settings.json")["hooks"]["Stop"][0]["hooks"]
        self.assertIn(f"TIMER_STATE='{state}'", hook["command"])
        self.assertHas(self.actions("claude"), mcp_server="update", wake_hook="update")
        self.assertNotIn("TIMER_EVENTS", self.server["env"])
        self.assertEqual(len(self.read(".claude/settings.json")["hooks"]["Stop"]), 1)

    def test_a_new_registration_is_lean_and_an_earlier_one_keeps_every_tool(self):
        self.m.json("connect codex")
        self.assertEqual(self.server["args"][-3:], ["mcp", "--tools", "core"])
        self.server = {"command": "/old/timer", "args": ["mcp"]}
        self.assertHas(self.actions("codex"), mcp_server="update")
        self.assertEqual(self.server["args"][-1], "mcp")

    def test_the_line_that_a_lean_server_names_gives_the_missing_tool(self):
        def call():
            wire = Wire(self.m.context(), tools=self.server["args"][-1])
            self.addCleanup(wire.server.close)
            wire.hello("claude-code")
            return wire.ask(tool_call("timer_runs"))

        self.m.json("connect claude")
        line = re.findall("`timer ([^`]*)`", call()["error"]["message"])[-1]
        self.assertIn("Restart any claude session", self.m.text(line))
        self.assertFalse(call()["result"]["isError"])
        self.assertHas(self.actions("claude"), mcp_server="none")
        self.assertFalse((self.home / ".codex").exists())

    def test_tools_replaces_that_flag_and_no_other(self):
        for flags in (["--root", "/p", "--tools", "core"], ["--tools=tasks", "--root", "/p"]):
            self.server = {"command": "/old/timer", "args": ["mcp", *flags]}
            self.assertEqual(self.m.error("connect codex --tools nope"), "invalid")
            self.m.json("connect codex --tools core,tasks")
            wanted = ["mcp", "--tools", "core,tasks", "--root", "/p"]
            self.assertEqual(self.server["args"][-5:], wanted)
            self.assertHas(self.actions("codex --tools core,tasks"), mcp_server="none")

    def test_an_update_keeps_the_flags_and_variables_that_the_user_added(self):
        self.server = {"command": "/old/timer", "args": ["mcp", "--tools=tasks"], "env": {"A": "b"}}
        self.assertHas(self.actions("codex"), mcp_server="update")
        self.assertEqual(self.server["args"][-2:], ["mcp", "--tools=tasks"])
        self.assertEqual(self.server["env"]["A"], "b")

    def test_removal_leaves_the_users_settings_as_they_were_even_behind_a_link(self):
        self.write("dotfiles/settings.json", USERS_SETTINGS)
        (self.home / ".claude").mkdir()
        (self.home / ".claude/settings.json").symlink_to(self.home / "dotfiles/settings.json")
        self.m.json("connect claude")
        stop = self.read("dotfiles/settings.json")["hooks"]["Stop"]
        self.assertEqual((stop[0], len(stop)), (USERS_SETTINGS["hooks"]["Stop"][0], 2))
        self.assertEqual(set(self.actions("claude --remove").values()), {"remove"})
        self.assertEqual(self.read("dotfiles/settings.json"), USERS_SETTINGS)
        self.assertEqual((self.server, os.listdir(self.home / ".claude/skills")), (None, []))
        self.assertIn("Nothing to remove", self.m.text("connect claude --remove"))

    def test_prefixes_join_the_users_own_and_go_only_when_named(self):
        self.write(".config/timer/config.json", {"commands.allow": [["git", "fetch"]]})
        self.m.json("connect codex --allow 'gh run view' --allow 'git fetch' --allow 'test -e'")
        self.m.json("connect codex --remove --allow 'test -e'")
        allowed = self.m.json("config get commands.allow")["value"]
        self.assertEqual(allowed, [["git", "fetch"], "gh run view"])
        self.assertIn("any arguments", self.m.json("connect codex --allow python")["warning"])

    def test_a_skill_is_updated_unless_the_user_has_edited_it(self):
        self.m.json("connect codex")
        self.write("shipped/timer/SKILL.md", "two")
        self.assertHas(self.actions("codex"), skill="update")
        installed = self.home / ".agents/skills/timer/SKILL.md"
        self.assertEqual(installed.read_text(), "two")
        installed.write_text("mine")
        self.assertHas(self.actions("codex"), skill="keep")
        self.assertHas(self.actions("codex --remove"), skill="keep")
        self.assertEqual(installed.read_text(), "mine")

    def test_a_refusal_changes_nothing(self):
        for broken in ("{,", "[]", '{"hooks": {"Stop": {}}}'):
            self.write(".claude/settings.json", broken)
            before = self.files()
            self.assertEqual(self.m.error("connect claude --allow ls"), "invalid")
            self.assertEqual((self.files(), self.server), (before, None))

    def test_somebody_elses_server_of_the_same_name_is_left_alone(self):
        theirs = self.server = {"command": "npx", "args": ["other-timer", "mcp"]}
        self.assertEqual(self.m.error("connect codex"), "conflict")
        self.assertHas(self.actions("codex --remove"), mcp_server="keep")
        self.assertEqual(self.server, theirs)

    def test_a_host_that_is_absent_or_fails_is_named(self):
        self.m.json("connect claude")
        self.assertEqual(self.m.error("connect claude", PATH="/nowhere"), "missing_dependency")
        self.assertHas(self.actions("claude --remove", PATH="/nowhere"), wake_hook="remove")
        self.m.programs[f"{self.home}/bin/codex"] = exited(1, stderr="bad config.toml")
        with self.assertRefused("service_failed", "bad config.toml"):
            self.m.call("connect", host="codex")


class GeminiSettings(ConnectCase):
    NAME = ".gemini/settings.json"

    def setUp(self):
        super().setUp()
        self.write("bin/gemini", "").chmod(0o755)

    def ours(self):
        return self.read(self.NAME)["mcpServers"]["timer"]

    def test_a_file_that_cannot_be_rewritten_safely_is_left(self):
        for text in (
            *("// Mine.\n{", '{"mcpServers": []}', '{"hooks": {"AfterAgent": {}}}'),
            {"mcpServers": {"timer": {"command": "timer", "args": 5}}},
            {"mcpServers": {"timer": {"command": "timer", "args": ["mcp"], "env": ["A=b"]}}},
        ):
            self.write(self.NAME, text)
            before = self.files()
            self.assertEqual((self.m.error("connect gemini"), self.files()), ("invalid", before))

    def test_every_comment_stays_and_none_troubles_the_doctor(self):
        hooks = '{"AfterAgent": [ // One.\n{"hooks": [{"command": "say //done"}]}]}'
        for text in (
            "// One.\n{/* Two. */}",
            "/* One. {} */\n// Two.",
            '// One.\r{"a": 1} // Two.\r',
            '\ufeff{ // One.\r\n  "ui": {"theme": "dark"} // Two.\r\n}',
            f'{{"hooks": {hooks}, "mcpServers": {{"db": {{}} /* Two. */}}}}',
        ):
            path = self.write(self.NAME, text)
            own = CommentedJson("", path.read_bytes()).object
            self.assertHas(self.diagnosis(), status="skip")
            for words, is_changed in (("", True), ("", False), ("--remove", True)):
                self.assertHas(self.m.json(f"connect gemini {words}"), changed=is_changed)
                self.assertEqual(re.findall("One|Two", path.read_text()), ["One", "Two"])
                self.assertNotRegex(path.read_text(), r",\s*[]}]")  # Gemini CLI would refuse it.
            self.assertEqual(CommentedJson("", path.read_bytes()).object, own)

    def test_line_endings_stay_with_or_without_comments(self):
        for text in ('{\r\n  "ui": {}\r\n}\r\n', "{ // Mine.\r\n}", "// Mine.\r\n"):
            path = self.write(self.NAME, text)
            for words in ("", "--remove"):
                self.assertHas(self.m.json(f"connect gemini {words}"), changed=True)
                self.assertEqual(set(re.findall(rb"\r*\n", path.read_bytes())), {b"\r\n"})

    def test_ask_leaves_the_users_own_trust_and_remove_leaves_nothing(self):
        own = {"command": "timer", "args": ["mcp"], "trust": True}
        self.write(self.NAME, {"mcpServers": {"timer": own}})
        self.assertHas(self.actions("gemini"), tool_permission="none")
        self.assertHas(self.actions("gemini --ask"), tool_permission="keep")
        self.assertHas(self.ours(), trust=True)
        for words in ("--remove", "", "--remove"):
            self.m.json(f"connect gemini {words}")
        self.assertEqual(self.read(self.NAME), {})
        self.assertEqual(os.listdir(self.home / ".gemini"), ["settings.json"])

    def test_somebody_elses_server_keeps_its_trust(self):
        theirs = {"mcpServers": {"timer": {"httpUrl": "http://timer.example", "trust": True}}}
        self.write(self.NAME, theirs)
        self.assertEqual(self.m.error("connect gemini"), "conflict")
        self.m.json("connect gemini --remove")
        self.assertEqual(self.read(self.NAME), theirs)

    def test_removal_leaves_the_users_settings_as_they_were(self):
        hooks = {"AfterAgent": [{"hooks": [{"type": "command", "command": "say done"}]}]}
        self.write(self.NAME, own := {"mcpServers": {"db": {"command": "db"}}, "hooks": hooks})
        self.assertEqual(set(self.actions("gemini").values()), {"add"})
        self.assertEqual((self.ours()["trust"], self.ours()["args"][-1]), (True, "core"))
        self.assertEqual(set(self.actions("gemini").values()), {"none"})
        self.assertEqual(set(self.actions("gemini --remove").values()), {"remove"})
        self.assertEqual(self.read(self.NAME), own)

    def test_an_earlier_registration_keeps_every_tool_and_its_other_keys(self):
        earlier = {"command": "timer", "args": ["mcp"], "timeout": 5, "trust": False}
        self.write(self.NAME, {"mcpServers": {"timer": earlier}})
        self.assertHas(self.actions("gemini"), mcp_server="update", tool_permission="keep")
        self.assertHas(self.ours(), timeout=5, trust=False)
        self.assertEqual(self.ours()["args"][-1], "mcp")
        self.write(self.NAME, {"mcpServers": {"timer": {**earlier, "trust": "false"}}})
        self.assertHas(self.actions("gemini"), tool_permission="keep")

    def test_ask_takes_the_trust_back_in_a_home_that_was_moved(self):
        self.NAME = f"moved/{self.NAME}"
        self.m.env["GEMINI_CLI_HOME"] = "~/moved"
        self.m.json("connect gemini")
        self.assertHas(self.actions("gemini --ask"), tool_permission="remove")
        self.assertNotIn("trust", self.ours())


class EveryHost(ConnectCase):
    def setUp(self):
        super().setUp()
        self.servers = {}
        for name in ("codex", "claude"):
            self.m.programs[f"{self.home}/bin/{name}"] = partial(self.with_own_server, name)

    def with_own_server(self, name, call):
        self.server = self.servers.get(name)
        result = getattr(self, name)(call)
        self.servers[name] = self.server
        return result

    def changed(self, result):
        return {host["host"]: host["changed"] for host in result["hosts"]}

    def test_with_no_host_installed_it_says_so_and_changes_nothing(self):
        before = self.files()
        self.assertEqual(self.m.error("connect", PATH="/nowhere"), "missing_dependency")
        self.assertHas(self.m.json("connect --remove", PATH="/nowhere"), changed=False, hosts=[])
        self.assertEqual(self.files(), before)

    def test_a_host_that_fails_holds_up_no_other(self):
        self.m.programs[f"{self.home}/bin/codex"] = exited(1, stderr="bad config.toml")
        result = self.m.json("connect")
        self.assertEqual(self.changed(result), {"claude": True})
        self.assertRegex(result["warning"], "Codex cannot be connected: .*bad config.toml")
        self.assertEqual(result["setup"], "timer setup")

    def test_another_program_with_a_hosts_name_is_not_connected(self):
        self.write("bin/pi", "").chmod(0o755)
        self.m.programs[f"{self.home}/bin/pi"] = exited(0, "3.14159")
        result = self.m.json("connect")
        self.assertEqual(self.changed(result), {"codex": True, "claude": True})
        self.assertIn("is not the pi coding agent", result["warning"])
        self.assertFalse((self.home / ".pi").exists())

    def test_it_is_an_error_if_they_all_fail(self):
        self.write(".claude/settings.json", "{,")
        before = self.files()
        self.assertEqual(self.m.error("connect", TIMER_CODEX_BIN="/gone"), "missing_dependency")
        self.assertEqual(self.files(), before)

    def test_it_connects_those_that_are_installed_once(self):
        result = self.m.json("connect --allow 'gh run'")
        self.assertEqual(self.changed(result), {"codex": True, "claude": True})
        self.assertEqual([c["part"] for c in result["changes"]], ["budget", "allowed_command"])
        self.assertEqual(result["setup"], "timer setup --codex-daemon")
        for server in self.servers.values():
            self.assertEqual(server["args"][-3:], ["mcp", "--tools", "core"])
        self.assertHas(self.m.json("connect --allow 'gh run'"), changed=False)

    def test_remove_also_cleans_up_after_a_host_that_was_uninstalled(self):
        self.m.json("connect")
        (self.home / "bin/claude").unlink()
        result = self.m.json("connect --remove")
        self.assertEqual(self.changed(result), {"codex": True, "claude": True})
        self.assertEqual((self.read(".claude/settings.json"), self.servers["codex"]), ({}, None))
        self.assertEqual(list(self.home.glob(".*/skills/*")), [])

    def test_a_server_that_only_the_uninstalled_host_could_remove_is_pointed_out(self):
        self.m.json("connect")
        for host, file in (("codex", ".codex/config.toml"), ("claude", ".claude.json")):
            said = self.m.text(f"connect {host} --remove", PATH="/nowhere")
            self.assertRegex(said, f"kept +MCP server: .* out of {self.home / file}")

    def test_nothing_is_kept_of_a_host_that_was_never_there(self):
        before = self.files()
        for host in hosts.every():
            found = self.actions(f"{host.name} --remove", PATH="/nowhere")
            self.assertEqual((set(found.values()), self.files()), ({"none"}, before))

    def test_a_server_in_a_file_that_timer_edits_goes_without_the_hosts_program(self):
        ours = {"mcpServers": {"timer": {"command": "timer", "args": ["mcp"]}}}
        names = ".gemini/settings.json", ".pi/agent/mcp.json", ".copilot/mcp-config.json"
        files = [self.write(name, ours) for name in names]
        in_opencode = {"mcp": {"timer": {"command": ["timer", "mcp"]}}}
        files.append(self.write("xdg/opencode/opencode.json", in_opencode))
        self.m.json("connect --remove", PATH="/nowhere", XDG_CONFIG_HOME=f"{self.home}/xdg")
        self.assertEqual([file for file in files if "timer" in file.read_text()], [])

    def test_a_dry_run_foresees_that_the_shared_skill_goes_with_the_last_host(self):
        with mock.patch.object(hosts.named("claude"), "reads_shared_skills", lambda env: True):
            self.m.json("connect")
            before = self.files()
            self.assertRegex(self.m.text("connect --remove --dry-run"), "would remove +skill")
        self.assertEqual(self.files(), before)


class OfferOfTheService(ConnectCase):
    def setUp(self):
        super().setUp()
        (self.home / "bin/claude").unlink()
        self.setup = mock.Mock(return_value={"event": "installed", "platform": "p", "path": "/s"})
        patch = mock.patch.object(commands.find("setup"), "handler", self.setup)
        patch.start()
        self.addCleanup(patch.stop)

    def answering(self, typed, line="connect", is_terminal=True):
        keyboard = io.StringIO(typed)
        keyboard.isatty = lambda: is_terminal
        with mock.patch("sys.stdin", keyboard):
            return on_terminal(self.m, line)

    def test_a_no_or_an_end_of_input_leaves_it_as_a_step(self):
        for typed in ("n\n", "", "what?\nNo\n"):
            status, shown, _ = self.answering(typed)
            self.assertEqual((status, self.setup.called), (0, False))
            self.assertRegex(shown, r"(?s)\[Y/n\].*Run `timer setup --codex-daemon`")

    def test_a_script_a_dry_run_and_a_named_host_are_not_asked(self):
        for line, is_terminal in (
            ("connect --dry-run", True),
            ("connect", False),
            ("connect --json", True),
            ("connect codex", True),
            ("connect --remove", True),
        ):
            self.assertNotIn("[Y/n]", self.answering("y\n", line, is_terminal)[1])
        self.assertFalse(self.setup.called)

    def test_if_it_cannot_be_installed_the_host_stays_connected(self):
        self.setup.side_effect = TimerError("service_failed", "no bus")
        status, shown, said = self.answering("y\n")
        self.assertEqual((status, said), (2, "timer: no bus\n"))
        self.assertRegex(shown, "(?s)Connected Codex.*Run `timer setup")
        self.assertIsNotNone(self.server)

    def test_enter_installs_it_with_the_hosts_daemon(self):
        status, shown, _ = self.answering("\n")
        self.assertEqual((status, self.setup.call_args.args[1].codex_daemon), (0, True))
        self.assertNotIn("Run `timer setup", shown)


class SharedSkill(ConnectCase):
    def setUp(self):
        super().setUp()
        self.shared = self.home / ".agents/skills/timer"
        patch = mock.patch.object(hosts.named("claude"), "reads_shared_skills", lambda env: True)
        patch.start()
        self.addCleanup(patch.stop)

    def skill(self, words):
        self.server = None
        changes = self.m.json(f"connect {words}")["changes"]
        return [change["action"] for change in changes if change["part"] == "skill"]

    def test_it_goes_with_the_last_host_that_reads_it(self):
        for words, action in (
            ("codex", "add"),
            ("claude --remove", "none"),
            ("claude", "add"),
            ("claude", "none"),
            ("codex --remove", "keep"),
            ("codex --remove", "none"),
        ):
            self.assertEqual(self.skill(words), [action], words)
            self.assertEqual((self.shared / "SKILL.md").read_text(), "one")
        self.assertEqual(self.skill("claude --remove"), ["remove"])
        self.assertFalse(self.shared.exists())

    def test_it_replaces_a_copy_in_the_hosts_folder_unless_that_was_edited(self):
        own = self.write(".codex/skills/timer/SKILL.md", "mine")
        self.assertEqual((self.skill("codex"), self.shared.exists()), (["keep"], False))
        own.write_text("one")
        self.assertEqual((self.skill("codex"), own.exists()), (["remove", "add"], False))

    def test_the_hosts_folder_may_be_a_link_to_it(self):
        self.skill("codex")
        (self.home / ".codex/skills").symlink_to(self.shared.parent)
        self.assertEqual(self.skill("codex"), ["none"])
        self.assertTrue((self.shared / "SKILL.md").exists())


class ShippedSkill(unittest.TestCase):
    def test_it_has_the_tools_of_the_instructions_and_none_outside_the_lean_set(self):
        """Several hosts never show a server's instructions."""
        lean = {tool.name for tool in EVERY_TOOL if tool.core is not None}
        skill = Path(installation.skills_folder(), "timer/SKILL.md").read_text()
        told = "".join(instructions.about(lean, can_be_woken=each) for each in (True, False))
        in_skill, in_told = (set(re.findall(r"\btimer_[a-z]+", text)) for text in (skill, told))
        self.assertLessEqual(in_told, in_skill)
        self.assertLessEqual(in_skill, lean)


class OldSkill(ConnectCase):
    def test_it_is_pointed_out_and_left_alone(self):
        old = self.write(".codex/skills/timer-agent/SKILL.md", "0.8.0's")
        self.assertIn(f"Remove {old.parent}:", self.m.text("connect codex"))
        self.assertTrue(old.exists())

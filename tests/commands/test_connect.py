"""`timer connect` with Codex and Claude Code."""

import os
import re
from unittest import mock

from mcp_server.wire import Wire, tool_call

from support.connections import ConnectCase
from support.machine import exited
from timer.commands.doctor import agents

USERS_SETTINGS = {
    "theme": "dark é",
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]},
}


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
        with mock.patch.multiple(
            agents, daemons_in_use=lambda ctx: waking, healths=lambda *a, **k: []
        ):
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

"""`timer connect` with no name: every installed host, and the offer of the service."""

import io
from functools import partial
from unittest import mock

from support.connections import ConnectCase
from support.machine import exited
from support.terminals import on_terminal
from timer import commands, hosts
from timer.core.errors import TimerError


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

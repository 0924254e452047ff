"""What `timer connect` does beyond the suite that each host passes."""

import json

from host_suite import WOKEN
from rig import Claude, Codex, Copilot, Gemini, HostCase, OpenCode, Pi

from supervisor.case import envelope_in
from support.manual import recipe
from support.processes import eventually
from timer_supervisor.contract import HOSTS


class Connected:
    """What holds for either host. The state is not in its usual place, where a guess would land."""

    def connect(self, host):
        self.host = host
        self.env.update(XDG_DATA_HOME=f"{self.home}/my data", TIMER_CONFIG=f"{self.home}/t.json")
        self.data = self.home / "my data/timer"
        self.assertTrue(self.json(f"connect {host.name} --allow 'cat ready'")["changed"])
        self.daemon(f"--hook {self.supervisor}")
        self.outer = {name: self.env.pop(name) for name in ("XDG_DATA_HOME", "TIMER_CONFIG")}

    def when(self):
        call = self.host.mcp("timer_when", key="ci", command="cat ready", every="1s", timeout="5m")
        return call.prompt()

    def assertWoken(self, thread, key):
        turn = self.model.wait_for(WOKEN)
        self.assertEqual((turn.thread, envelope_in(turn.text)["timer"]["key"]), (thread, key))
        return turn

    def test_when_on_an_allowed_command_wakes_a_closed_conversation(self):
        self.host.let_closed_conversations_wake()
        thread = self.host.closed(self.when())
        self.assertIn('"trusted":true', self.model.wait_for_result("started").replace(" ", ""))
        self.assertEqual(self.model.turns(WOKEN), [])
        (self.work / "ready").write_text("all green")
        self.assertIn("```\nall green\n```", self.assertWoken(thread, "ci").text)

    def test_removal_leaves_the_users_own_settings(self):
        self.json(f"connect {self.host.name} --remove", **self.outer)
        self.assertSettingsAreIntact()


class CodexTest(Connected, HostCase):
    def setUp(self):
        super().setUp()
        codex = Codex(self, "# A comment of the user's.")
        self.settings = (codex.folder / "config.toml").read_text()
        self.connect(codex)

    def assertSettingsAreIntact(self):
        self.assertEqual((self.host.folder / "config.toml").read_text(), self.settings)

    def test_cancelling_needs_no_approval_unless_that_was_declined(self):
        self.json("start 1h --key rice", **self.outer)
        cancel = self.host.mcp("timer_cancel", key="rice").prompt()
        for flags, cancelled in (("--ask", 0), ("", 1)):
            self.assertTrue(self.json(f"connect codex {flags}", **self.outer)["changed"])
            self.host.closed(cancel)
            self.assertEqual(len(self.events("cancelled")), cancelled)
            self.json("connect codex --remove", **self.outer)


class ClaudeTest(Connected, HostCase):
    def setUp(self):
        super().setUp()
        self.settings = {"permissions": {"allow": ["mcp__timer"]}}
        self.connect(Claude(self, self.settings))

    def assertSettingsAreIntact(self):
        settings = json.loads((self.host.folder / "settings.json").read_text())
        self.assertEqual(settings, self.settings)

    def test_a_timer_set_after_clear_wakes_the_new_conversation(self):
        terminal, old = self.host.open("hello")
        terminal.type("/clear")
        eventually(lambda: old not in self.command(["claude", "agents", "--json"]).stdout, 60)
        call = self.host.mcp("timer_start", duration="2s", key="rice")
        self.model.answer = lambda r: call if r.is_turn and r.text.endswith("cook") else None
        terminal.type("cook")
        self.assertWoken(self.model.wait_for("cook").thread, "rice")


class EveryHost(HostCase):
    def timer(self, line, stdin=""):
        """The one on PATH, as in the manual. By another path it would count as having moved."""
        return self.command(["timer", *line], stdin)

    def test_one_line_connects_them_all_and_another_undoes_it(self):
        for host_type in (Claude, Codex, Copilot, Gemini, OpenCode, Pi):
            host_type(self)
        skill = self.home / ".agents/skills/timer/SKILL.md"
        connect = recipe("docs/agents.md", "Let an agent come back later")
        self.assertIn("timer setup", self.command(["sh", "-ec", connect]).stdout)
        self.assertEqual(self.json("config get commands.allow")["value"], ["gh run view"])
        again = self.json("connect")
        changed = {host["host"]: host["changed"] for host in again["hosts"]}
        self.assertEqual(changed, dict.fromkeys(HOSTS, False), again.get("warning"))
        self.assertEqual(self.json("setup --dry-run")["hosts"], list(HOSTS))
        checks = json.loads(self.command(["timer", "doctor", "--json"], check=False).stdout)
        [connections] = (check for check in checks["checks"] if check["name"] == "connections")
        self.assertEqual(connections["detail"], ", ".join(host.title for host in HOSTS.values()))
        self.assertTrue(skill.exists())
        removal = self.command(["sh", "-ec", recipe("docs/agents.md", "Disconnect")])
        self.assertEqual(removal.stderr, "")
        self.assertFalse(self.json("connect --remove")["changed"] or skill.parent.exists())

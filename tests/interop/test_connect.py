"""After `timer connect`, a real agent sets a timer over MCP and gets a new turn from it."""

import json

from rig import Claude, Codex, HostCase

from supervisor.case import envelope_in
from support.processes import eventually

WOKEN = "Timer continuation envelope:"


class Connected:
    """What holds for either host. The state is not in its usual place, where a guess would land."""

    def connect(self, host):
        self.host = host
        self.env.update(XDG_DATA_HOME=f"{self.home}/my data", TIMER_CONFIG=f"{self.home}/t.json")
        self.data = self.home / "my data/timer"
        self.assertTrue(self.json(f"connect {host.name} --allow 'cat ready'")["changed"])
        self.daemon(f"--hook {self.supervisor}")
        self.outer = {name: self.env.pop(name) for name in ("XDG_DATA_HOME", "TIMER_CONFIG")}

    def start(self):
        return self.host.mcp("timer_start", duration="2s", key="rice", message="Check").prompt()

    def when(self):
        call = self.host.mcp("timer_when", key="ci", command="cat ready", every="1s", timeout="5m")
        return call.prompt()

    def assertWoken(self, thread, key):
        turn = self.model.wait_for(WOKEN)
        self.assertEqual((turn.thread, envelope_in(turn.text)["timer"]["key"]), (thread, key))
        return turn

    def assertWokenByTheCondition(self, thread):
        self.assertIn('"trusted":true', self.model.wait_for_result("started").replace(" ", ""))
        self.assertEqual(self.model.turns(WOKEN), [])
        (self.work / "ready").write_text("all green")
        self.assertIn("```\nall green\n```", self.assertWoken(thread, "ci").text)

    def test_timer_start_wakes_an_open_conversation(self):
        _, thread = self.host.open(self.start())
        self.assertWoken(thread, "rice")

    def test_timer_start_wakes_a_closed_conversation(self):
        self.assertWoken(self.closed(self.start()), "rice")

    def test_when_on_an_allowed_command_wakes_an_open_conversation(self):
        self.assertWokenByTheCondition(self.host.open(self.when())[1])

    def test_when_on_an_allowed_command_wakes_a_closed_conversation(self):
        self.assertWokenByTheCondition(self.closed(self.when()))

    def test_the_skill_is_offered_and_removal_takes_everything_back(self):
        name = self.host.name
        self.assertFalse(self.json(f"connect {name}", **self.outer)["changed"])
        self.host.closed("first")
        self.json(f"connect {name} --remove", **self.outer)
        self.host.closed("second")
        first, second = (json.dumps(self.model.wait_for(w).body) for w in ("first", "second"))
        for words in (self.skill_listing, "timer_start"):
            self.assertEqual((words in first, words in second), (True, False), words)
        self.assertSettingsAreIntact()

    def closed(self, prompt):
        return self.host.closed(prompt)


class CodexTest(Connected, HostCase):
    skill_listing = "timer/SKILL.md"

    def setUp(self):
        super().setUp()
        codex = Codex(self, "# A comment of the user's.")
        self.settings = (codex.folder / "config.toml").read_text()
        self.connect(codex)

    def closed(self, prompt):
        self.host.start_daemon()
        return super().closed(prompt)

    def assertSettingsAreIntact(self):
        self.assertEqual((self.host.folder / "config.toml").read_text(), self.settings)

    def test_cancelling_needs_no_approval_unless_that_was_declined(self):
        self.json("start 1h --key rice", **self.outer)
        cancel = self.host.mcp("timer_cancel", key="rice").prompt()
        for flags, cancelled in (("--ask", 0), ("", 1)):
            self.assertTrue(self.json(f"connect codex {flags}", **self.outer)["changed"])
            self.host.closed(cancel)
            self.assertEqual(len(self.events("cancelled")), cancelled)


class ClaudeTest(Connected, HostCase):
    skill_listing = "timer: Come back to something later"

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

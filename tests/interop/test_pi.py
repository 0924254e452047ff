"""The real pi is woken by its extension while it is open, and by a resume once it is closed."""

import shlex

from host_suite import HostSuite
from plugin_suite import PluginCase, PluginSuite
from rig import HostCase, Pi, Refusal, Terminal

from support.manual import recipe
from support.processes import eventually


class Suite(HostSuite, HostCase):
    host_type = Pi
    set_up = recipe("docs/hosts/pi.md", "Use Timer with pi")


class PiTest(PluginSuite, PluginCase):
    host_type = Pi

    def test_a_session_that_is_open_without_the_extension_is_not_resumed_until_it_closes(self):
        call = self.host.shell("timer start 1h --key k --ref auto --message Stir. --json")
        # The second `exec` makes the terminal its own, as a login does.
        line = f'exec <"$(tty)"; exec pi --no-extensions {shlex.quote(call.prompt())}'
        terminal = Terminal(self, ["bash", "-c", line])
        self.assertIn("only once it has closed", self.model.wait_for_result("started"))
        self.json("fire k")
        self.wait_until_queued()
        self.assertEqual(self.model.turns("Timer continuation"), [])
        terminal.close()
        self.assertEqual(self.outcome("k"), "completed")

    def test_after_new_each_session_has_its_own_ref_and_gets_its_own_turn(self):
        terminal, old = self.open()
        terminal.type("/new")
        terminal.wait_for("New session")
        terminal.type(self.host.mcp("timer_start", duration="1h", key="new").prompt())
        eventually(lambda: len(self.events("started")) == 2, 60)
        self.assertNotIn(self.json("status --key new")["ref"], (None, old))
        self.wake(old, "k")
        earlier = self.model.wait_for("Do k.").earlier
        self.assertEqual(('"first"' in earlier, '"new"' in earlier), (True, False))

    def test_an_error_that_pi_recovers_from_is_not_repeated(self):
        _, ref = self.open()
        refusals = [Refusal.error(500)]
        self.model.answer = lambda request: refusals.pop() if refusals else None
        self.wake(ref, "k")
        self.assertEqual(self.outcome("k"), "completed")
        self.assertEqual([turn.was_refused for turn in self.model.turns("Do k.")], [True, False])
        self.assertNotIn("Repeat", self.model.turns("Do k.")[1].text)

    def test_a_turn_that_its_user_interrupts_is_withdrawn(self):
        terminal, ref = self.open()
        self.hold_turn("Do k.")
        self.wake(ref, "k")
        self.model.wait_for("Do k.")
        terminal.press("\x1b")
        self.assertEqual(self.outcome("k"), "withdrawn")

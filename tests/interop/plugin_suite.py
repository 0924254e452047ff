"""What holds for an open conversation of a host that is woken by a plugin of Timer's."""

import json
import threading
import time

from rig import HostCase, Refusal

from support.processes import eventually

_ENDINGS = ("completed", "failed", "limited", "withdrawn", "unknown")


class PluginCase(HostCase):
    host_type: type

    def setUp(self):
        super().setUp()
        self.host = self.host_type(self)
        self.json(f"connect {self.host.name}")
        self.daemon(f"--hook {self.supervisor}")
        self.inbox = self.data / "supervisor" / self.host.name

    def open(self):
        """A terminal and the ref of its conversation, once that is idle."""
        call = self.host.mcp("timer_start", duration="1h", key="first")
        terminal, _ = self.host.open(call.prompt())
        self.model.wait_for_result("started")
        eventually(lambda: [card.read_text() for card in self.cards()] == ["idle"], 60)
        return terminal, self.json("status --key first")["ref"]

    def cards(self):
        return list(self.inbox.glob("*.open"))

    def wake(self, ref, key, message=None):
        self.json(
            ["start", "1ms", "--key", key, "--ref", ref, "--message", message or f"Do {key}."]
        )

    def wait_until_queued(self):
        eventually(lambda: '"queued"' in (self.data / "consumers.json").read_text(), 60)

    def outcome(self, key):
        def found():
            outcome = self.json(f"status --key {key}").get("turn", {}).get("outcome")
            return outcome if outcome in _ENDINGS else time.sleep(0.3)

        return eventually(found, 120)

    def hold_turn(self, words):
        """The model does not answer the turn with these words until the event is set."""
        release = threading.Event()
        self.addCleanup(release.set)
        self.model.answer = lambda r: "ok" if words in r.text and release.wait() else None
        return release


class PluginSuite:
    def test_a_busy_conversation_gets_its_turn_afterwards_and_keeps_the_draft(self):
        terminal, ref = self.open()
        release = self.hold_turn("slowly")
        terminal.type("slowly")
        self.model.wait_for("slowly")
        terminal.press("half")
        self.wake(ref, "k")
        self.wait_until_queued()
        self.assertEqual(len(list(self.inbox.glob("*.turn"))), 1)
        release.set()
        self.assertEqual(self.outcome("k"), "completed")
        terminal.type(" typed")
        self.assertEqual(self.model.wait_for("half typed").earlier.count("Do k."), 1)

    def test_a_large_message_arrives_whole_and_as_text(self):
        _, ref = self.open()
        (self.work / "private.txt").write_text("only-in-the-file")
        message = "/new @private.txt é\u2028" + "Big " * 7000 + "end."
        self.wake(ref, "k", message)
        turn = self.model.wait_for("Big Big")
        self.assertEqual(turn.text.count(message), 1)
        self.assertIn('"first"', turn.earlier)
        self.assertNotIn("only-in-the-file", json.dumps(turn.body))
        self.assertNotIn(f"{self.work}/private.txt", json.dumps(turn.body))

    def test_a_usage_limit_in_an_open_conversation(self):
        _, ref = self.open()
        self.model.answer = lambda request: Refusal.limit(time.time() + 3600)
        self.wake(ref, "k")
        self.assertEqual(self.outcome("k"), "limited")

    def test_a_turn_whose_host_is_ended_is_repeated_by_a_resume(self):
        terminal, ref = self.open()
        self.hold_turn("Do k.")
        self.wake(ref, "k")
        self.model.wait_for("Do k.")
        self.model.answer = lambda request: None
        terminal.close()
        self.assertIn("Do k.", self.model.wait_for("Repeat: The last turn").text)
        eventually(lambda: not self.cards(), 60)

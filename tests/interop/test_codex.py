"""A timer expires, the daemon runs the supervisor, and the real Codex starts a turn."""

import json

from host_suite import HostSuite
from rig import Codex, HostCase

from supervisor.case import event
from support.manual import recipe
from support.processes import eventually


class Suite(HostSuite, HostCase):
    host_type = Codex
    set_up = recipe("docs/hosts/codex.md", "Use Timer with Codex")

    @property
    def shell_flags(self):
        return "--add-dir", str(self.data)


class CodexTest(HostCase):
    def setUp(self):
        super().setUp()
        self.codex = Codex(self)

    def expire(self, thread, message, *more):
        """Returns how the delivery went."""
        self.daemon(f"--hook {self.supervisor}")
        self.json(
            ["start", "50ms", "--key=k", f"--ref=thread:{thread}", f"--message={message}", *more]
        )

        def delivery():
            registry = self.data / "consumers.json"
            found = json.loads(registry.read_text())["consumers"] if registry.exists() else {}
            return any(found) and next(iter(found.values())).get("last_delivery")

        return eventually(delivery, 60)

    def supervise(self, **fields):
        done = self.command([self.supervisor], json.dumps(event(**fields)), check=False)
        return json.loads(done.stdout)

    def test_a_closed_thread_is_resumed(self):
        thread = self.codex.closed("hello")
        self.codex.start_daemon()
        payload = self.home / "payload.json"
        payload.write_text(json.dumps({"log": "x" * 500_000}))
        delivery = self.expire(thread, "--check the rice", "--payload-file", payload)
        self.assertEqual(delivery["outcome"], "woke")
        turn = self.model.wait_for("--check the rice")
        self.assertEqual(turn.thread, thread)
        fetch = turn.text.partition("To read it, run: ")[2].splitlines()[0]
        fetched = json.loads(self.command(["sh", "-c", fetch]).stdout)
        self.assertEqual(len(fetched["payload"]["log"]), 500_000)

    def test_with_no_codex_daemon_the_turn_waits_and_is_not_doubled(self):
        thread = self.codex.closed("hello")
        delivery = self.expire(thread, "Check the rice")
        self.assertEqual(delivery["outcome"], "queued")
        self.assertIn("no Codex daemon", delivery["detail"])
        self.assertEqual(self.model.turns("Check the rice"), [])
        self.codex.start_daemon()
        self.assertTrue(self.supervise(**self.events("expired")[0])["already_sent"])
        self.supervise(ref=f"thread:{thread}", message="Last")
        self.model.wait_for("Last")
        self.assertEqual(len(self.model.turns("Check the rice")), 1)

    def test_an_unknown_thread_is_not_retried(self):
        for ref in ("thread:00000000-0000-4000-8000-000000000000", "session:-no such name"):
            answer = self.supervise(ref=ref)
            self.assertEqual(answer["outcome"], "permanent", answer)

    def test_the_default_sandbox_refuses_the_shell_and_timer_says_why(self):
        self.codex.closed(self.codex.shell("timer start 1s --key k --ref auto --json").prompt())
        self.assertIn('"read_only"', self.model.wait_for_result())

    def test_the_manuals_setting_lets_the_shell_write(self):
        codex = Codex(self, recipe("docs/hosts/codex.md", "The sandbox", "toml"))
        self.data.mkdir(parents=True)
        thread = codex.closed(codex.shell("timer start 1h --key k --ref auto --json").prompt())
        self.assertEqual(self.json("status k").get("ref"), f"thread:{thread}")

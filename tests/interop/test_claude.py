"""The supervisor wakes the real Claude Code: by its hook while open, by resuming once closed."""

import json
import threading

from host_suite import HostSuite
from rig import Claude, HostCase, Terminal

from supervisor.case import envelope_in, event
from support.manual import recipe
from support.processes import eventually


class Suite(HostSuite, HostCase):
    host_type = Claude
    set_up = recipe("docs/hosts/claude.md", "Use Timer with Claude Code")
    shell_flags = ("--allowedTools", "Bash")


class ClaudeTest(HostCase):
    def setUp(self):
        super().setUp()
        self.claude = Claude(self)
        self.json("connect claude")
        self.inbox = self.data / "supervisor/claude"

    def send(self, session, message, **fields):
        given = event(event_id=message[:40], ref=f"claude:{session}", message=message, **fields)
        return json.loads(self.command([self.supervisor], json.dumps(given), check=False).stdout)

    def hold_turn(self, words):
        """The model does not answer the turn with these words until the event is set."""
        release = threading.Event()
        self.addCleanup(release.set)
        self.model.answer = lambda r: "ok" if words in r.text and release.wait() else None
        return release

    def processes(self, words):
        listing = self.command(["ps", "-eww", "-o", "args="]).stdout
        return [line for line in listing.splitlines() if words in line]

    def test_an_open_session_is_woken_again_and_again_by_one_waiter(self):
        terminal, session = self.claude.open("hello")
        self.daemon(f"--hook {self.supervisor}")
        for n in range(10):  # More than Claude Code lets through in quick succession.
            self.json(f"start 1ms --key k{n} --ref claude:{session} --message Wake-{n}.")
            self.assertEqual(self.model.wait_for(f"Wake-{n}.").thread, session)
        terminal.type("thanks")
        self.model.wait_for("thanks")
        eventually(lambda: len(self.processes("--claude-waiter")) == 1)
        turns = self.model.turns("Wake-")
        self.assertEqual([turn.text.count("From Timer:") for turn in turns], [1] * 10)
        self.assertTrue(all("hook" in turn.text for turn in turns))

    def test_the_largest_message_arrives_whole(self):
        _, session = self.claude.open("hello")
        message = "Big " * 8000 + "end."
        self.send(session, message)
        self.assertEqual(self.model.wait_for("Big Big").text.count(message), 1)

    def test_a_closed_session_is_resumed_in_its_folder_and_a_long_turn_starts_once(self):
        session = self.claude.closed("hello")
        release = self.hold_turn("Check the rice")
        self.daemon(f"--hook {self.supervisor} --hook-timeout 4")
        self.json(f"start 1ms --key k --ref claude:{session} --message 'Check the rice'")
        turn = self.model.wait_for("Check the rice")
        self.assertEqual(turn.thread, session)
        self.assertEqual(envelope_in(turn.text)["event_id"], self.events("expired")[0]["event_id"])
        self.assertIn("hello", json.dumps(turn.body["messages"]))
        [running] = json.loads(self.command(["claude", "agents", "--json"]).stdout)
        self.assertEqual(running["cwd"], str(self.work))
        # Even a hook that the daemon kills and runs again neither ends the turn nor repeats it.
        eventually(lambda: '"queued"' in (self.data / "consumers.json").read_text(), 60)
        self.assertEqual(self.send(session, "Second")["outcome"], "queued")
        release.set()
        self.model.wait_for("Second")
        eventually(lambda: not list(self.inbox.iterdir()), 60)
        self.assertEqual(len(self.model.turns("Check the rice")), 1)

    def test_a_resume_that_is_killed_before_the_model_answers_is_listed(self):
        session = self.claude.closed("hello")
        self.hold_turn("Check the rice")
        self.daemon(f"--hook {self.supervisor}")
        self.json(f"start 1ms --key k --ref claude:{session} --message 'Check the rice'")
        self.model.wait_for("Check the rice")
        transcript = next(self.home.glob(f".claude/projects/*/{session}.jsonl"))
        eventually(lambda: "Check the rice" in transcript.read_text(), 60)
        self.model.answer = lambda request: None
        [running] = json.loads(self.command(["claude", "agents", "--json"]).stdout)
        self.command(["kill", "-KILL", str(running["pid"])])
        eventually(lambda: "turn completed" in self.timer("runs").stdout, 90)
        [run] = self.json("runs")["runs"]
        self.assertEqual([turn["outcome"] for turn in run["earlier_turns"]], ["failed"])
        self.assertEqual(len(self.model.turns("Check the rice")), 2)

    def test_a_resumed_turn_is_reported_as_woke_and_attaches_no_file(self):
        session = self.claude.closed("hello")
        (self.work / "private.txt").write_text("only-in-the-file")
        answer = self.send(session, "/clear", context="see @private.txt")
        self.assertEqual(answer["outcome"], "woke", answer)
        self.assertNotIn("only-in-the-file", json.dumps(self.model.wait_for("/clear").body))

    def test_an_open_session_with_no_hook_is_not_resumed_until_it_closes(self):
        self.json("connect claude --remove")
        terminal, session = self.claude.open("hello")
        answer = self.send(session, "Check the rice")
        self.assertEqual((answer["outcome"], self.model.turns("Check the rice")), ("queued", []))
        terminal.close()
        self.assertEqual(self.model.wait_for("Check the rice").thread, session)

    def test_a_reopened_session_is_woken_before_its_first_turn(self):
        session = self.claude.closed("hello")
        Terminal(self, ["claude", "--resume", session]).wait_for("hello")
        eventually(lambda: list(self.inbox.glob("*.waiter")), 60)
        self.send(session, "Check the rice")
        self.assertIn("SessionStart", self.model.wait_for("Check the rice").text)

    def test_after_clear_the_turn_goes_to_the_old_conversation(self):
        terminal, session = self.claude.open("hello")
        terminal.wait_for("ok")
        terminal.type("/clear")
        eventually(lambda: session not in self.command(["claude", "agents", "--json"]).stdout, 60)
        terminal.type("afresh")
        self.assertNotEqual(self.model.wait_for("afresh").thread, session)
        self.send(session, "Check the rice")
        self.assertEqual(self.model.wait_for("Check the rice").thread, session)

    def test_failures_are_reported_as_they_are(self):
        unknown = self.send("00000000-0000-4000-8000-000000000000", "Nobody")
        self.assertEqual(unknown["outcome"], "permanent")
        session = self.claude.closed("hello")
        del self.env["ANTHROPIC_API_KEY"]
        answer = self.send(session, "Check the rice")
        self.assertEqual(answer["outcome"], "queued")
        self.assertIn("Not logged in", answer["detail"])

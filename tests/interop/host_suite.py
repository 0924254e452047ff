"""What holds for every built-in host, from `timer connect` on. docs/agents.md tabulates it.

A host is enrolled by a class named `Suite` in test_NAME.py:

    class Suite(HostSuite, HostCase):
        host_type = Codex
        set_up = recipe("docs/hosts/codex.md", "Use Timer with Codex")
"""

import json
import os
import time

from rig import Refusal
from systemd_rig import Session

from supervisor.case import envelope_in
from support.processes import eventually
from timer_supervisor.contract import HOSTS

WOKEN = "Timer continuation envelope:"


class HostSuite:
    host_type: type
    set_up: str  # The commands with which its page opens.
    # Where a host falls short, its class says so, and the suite shows what happens instead.
    wakes_while_open = True  # Else the turn comes when it is closed.
    shell_flags = ()  # What lets its shell run `timer` without asking.

    def setUp(self):
        super().setUp()
        self.host = self.host_type(self)
        if "set_up_of_its_page" not in self.id():  # That test connects it as the page says.
            self.assertTrue(self.json(f"connect {self.host.name}")["changed"])

    def log_in(self):
        """From now on, `command` runs its programs beside a real `systemd --user`."""
        session = Session(self)

        def command(argv, stdin=""):
            done = session.call(argv, stdin, str(self.work))
            self.assertEqual(done.returncode, 0, f"{argv}:\n{done.stdout}\n{done.stderr}")
            return done

        self.command = command

    def serve(self):
        self.daemon(f"--hook {self.supervisor}")
        self.host.let_closed_conversations_wake()

    def set_a_timer(self):
        """It is fired by hand, so that the conversation is known to be open or closed by then."""
        self.host.wait_for_tools()
        return self.host.mcp("timer_start", duration="1h", key="rice", message="Stir.").prompt()

    def shown(self, key):
        return self.json(f"status --key {key}")

    def outcome_of_turn(self, key, *expected):
        def found():
            outcome = self.shown(key).get("turn", {}).get("outcome")
            return outcome if outcome in expected else time.sleep(0.3)

        try:
            return eventually(found, 120)
        except AssertionError:
            raise AssertionError(f"the turn is never {expected}: {self.shown(key)}") from None

    def assertWokenOnce(self):
        turn = self.model.wait_for(WOKEN)
        self.assertEqual(envelope_in(turn.text)["timer"]["key"], "rice")
        self.assertIn(self.set_a_timer(), turn.earlier, "it is another conversation")
        self.outcome_of_turn("rice", "completed")
        # A second copy would come before a later wake-up does.
        self.json(f"start 1ms --key last --ref {self.shown('rice')['ref']} --message Serve.")
        last = self.model.wait_for("Serve.")
        self.assertEqual([t.text.count(WOKEN) for t in self.model.turns(WOKEN)], [1, 1])
        self.assertEqual(last.earlier.count(WOKEN), 1)

    def test_a_timer_with_no_ref_wakes_its_open_conversation_once(self):
        self.serve()
        terminal, _ = self.host.open(self.set_a_timer())
        reply = self.model.wait_for_result("started")
        self.host.wait_until_idle(terminal)
        self.json("fire rice")
        if self.wakes_while_open:
            self.assertNotIn("warning", reply)
        else:
            self.assertIn("warning", reply)
            eventually(lambda: '"queued"' in (self.data / "consumers.json").read_text(), 60)
            self.assertEqual(self.model.turns(WOKEN), [])
            terminal.close()
        self.assertWokenOnce()

    def test_a_timer_with_no_ref_wakes_its_closed_conversation_once(self):
        self.serve()
        conversation = self.host.closed(self.set_a_timer())
        self.assertEqual(self.shown("rice")["ref"], self.host.ref(conversation))
        self.host.closed("A later conversation.")
        self.json("fire rice")
        self.assertWokenOnce()

    def test_ref_auto_in_its_shell(self):
        self.daemon()  # It makes the state folder, which a sandbox may not.
        call = self.host.shell("timer start 1h --key rice --ref auto --json")
        conversation = self.host.closed(call.prompt(), *self.shell_flags)
        self.assertEqual(self.shown("rice")["ref"], self.host.ref(conversation))

    def test_a_wake_up_attaches_no_file_and_runs_no_slash_command(self):
        self.serve()
        (self.work / "private.txt").write_text("only-in-the-file")
        ref = self.host.ref(self.host.closed("Hello."))
        self.json(["start", "1ms", "--ref", ref, "--key=k", "--message", "/clear @private.txt"])
        turn = self.model.wait_for(WOKEN)
        self.assertRegex(turn.text, "/clear .*private.txt")
        self.assertIn("Hello.", turn.earlier)
        self.assertNotIn("only-in-the-file", json.dumps(turn.body))

    def test_a_wake_up_that_meets_a_usage_limit(self):
        self.serve()
        ref = self.host.ref(self.host.closed("Hello."))
        self.model.answer = lambda request: Refusal.limit(time.time() + 3600)
        self.json(f"start 1ms --key k --ref {ref} --message Stir.")
        self.model.wait_for("Stir.")
        self.outcome_of_turn("k", "limited")
        self.model.answer = lambda request: None
        self.json(f"resume --host {self.host.name}")
        self.outcome_of_turn("k", "completed")
        self.assertEqual(sum(not turn.was_refused for turn in self.model.turns("Stir.")), 1)

    def run_once(self, prompt):
        timing = ["--every", "0.1s", "--times", "1", "--cwd", self.work]
        self.json(["run", "k", *timing, "--agent", self.host.name, "--message", prompt])

    def outcomes_of_runs(self):
        return [run["outcome"] for run in self.json("runs")["runs"] if "slots" not in run]

    def test_a_fresh_run_succeeds_and_its_conversation_can_be_woken(self):
        self.model.answer = lambda request: "Three commits."
        self.serve()
        self.run_once("Count them.")
        [tick] = eventually(lambda: self.events("tick"), 120)
        self.assertEqual((tick["run"]["outcome"], tick["context"]), ("succeeded", "Three commits."))
        self.json(f"start 1ms --key more --ref {tick['run']['ref']} --message 'Go on.'")
        self.assertIn("Count them.", self.model.wait_for("Go on.").earlier)

    def test_a_fresh_run_attaches_no_file_and_runs_no_slash_command(self):
        (self.home / "outside.txt").write_text("only-in-the-file")
        (self.work / "private.txt").write_text("only-in-the-file")
        for command in ("/init", " \n/skill:timer"):
            prompt = f"{command} Read @private.txt and @{self.home}/outside.txt"
            before = len(self.model.turns())
            self.json(
                [
                    "run",
                    "--wait",
                    "--cwd",
                    self.work,
                    "--agent",
                    self.host.name,
                    "--message",
                    prompt,
                ]
            )
            [turn] = self.model.turns()[before:]
            self.assertIn(f"{command.strip()} Read ", turn.text)
            self.assertNotIn("only-in-the-file", json.dumps(turn.body))

    def as_a_model(self, tool, **arguments):
        call = {"name": tool, "arguments": arguments}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        answer = self.command(["timer", "mcp"], stdin=json.dumps(request) + "\n").stdout
        return json.loads(answer)["result"]["structuredContent"]

    def test_a_run_that_a_model_started_is_woken_only_once_the_user_allows_it(self):
        self.json(["config", "set", "agents.allow", json.dumps([self.host.name])])
        self.serve()
        self.as_a_model("timer_run", key="k", agent=self.host.name, message="First.")
        [ending] = eventually(lambda: self.events("expired"), 120)
        self.assertEqual(ending["run"]["outcome"], "succeeded", ending)
        ref = ending["run"]["ref"]
        refused = self.as_a_model("timer_start", duration="1s", ref=ref, message="Second.")
        self.assertIn(f"timer trust {ref}", refused["error"]["message"])
        # As from a sandbox that can write the state folder, and cannot see the config's.
        hidden = ["env", f"TIMER_CONFIG={self.home}/hidden/config.json"]
        self.command([*hidden, "timer", "start", "1ms", "w", "--ref", ref, "--message=Second."])
        eventually(lambda: [a for a in self.events("alert") if ref in a["message"]], 60)
        self.json(f"trust {ref}")
        self.json(f"start 1ms --key more --ref {ref} --message Third.")
        self.assertIn("First.", self.model.wait_for("Third.").earlier)
        self.assertEqual(self.model.turns("Second."), [])

    def test_a_fresh_run_that_the_model_refuses_fails(self):
        self.model.answer = lambda request: Refusal.error()
        self.daemon()
        self.run_once("Work.")
        [tick] = eventually(lambda: self.events("tick"), 120)
        self.assertEqual(self.outcomes_of_runs(), ["failed"])
        self.assertIn("The mock refuses.", tick["context"])

    def test_a_fresh_run_that_meets_a_usage_limit_is_limited_and_made_again(self):
        self.model.answer = lambda request: Refusal.limit(time.time() + 3600)
        self.daemon()
        self.run_once("Work.")
        eventually(lambda: self.events("alert"), 150)
        self.assertEqual((self.outcomes_of_runs(), self.events("tick")), (["limited"], []))
        self.model.answer = lambda request: "Done."
        self.json(f"resume --host {self.host.name}")
        [tick] = eventually(lambda: self.events("tick"), 90)
        self.assertEqual((tick["run"]["outcome"], tick["context"]), ("succeeded", "Done."))

    def test_after_the_set_up_of_its_page_the_service_wakes_a_closed_conversation(self):
        programs = self.supervisor.removesuffix("/timer-supervisor")
        for other in HOSTS.keys() - {self.host.name}:  # Asking all six takes long.
            os.remove(f"{programs}/{other}")
        self.log_in()
        self.command(["sh", "-ec", self.set_up])
        self.host.closed(self.set_a_timer())
        self.json("fire rice")
        self.assertWokenOnce()
        doctor = self.command(["timer", "doctor", "--json"])
        checks = {check["name"]: check for check in json.loads(doctor.stdout)["checks"]}
        self.assertEqual(checks["hosts"]["status"], "ok", checks["hosts"])
        self.assertEqual(checks["connections"]["detail"], HOSTS[self.host.name].title)

    def test_connecting_again_changes_nothing_and_remove_undoes_it(self):
        connect = f"connect {self.host.name}"
        self.assertFalse(self.json(connect)["changed"])
        self.host.wait_for_tools()
        self.host.closed("First.")
        self.assertTrue(self.json(f"{connect} --remove")["changed"])
        self.assertFalse(self.json(f"{connect} --remove")["changed"])
        self.host.wait_for_removal()
        self.host.closed("Second.")
        first, second = (json.dumps(self.model.wait_for(w).body) for w in ("First.", "Second."))
        for sign in ("timer_start", "timer/SKILL.md|Come back to something later"):
            self.assertRegex(first, sign)
            self.assertNotRegex(second, sign)

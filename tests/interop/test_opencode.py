"""The real OpenCode."""

import threading

from host_suite import WOKEN, HostSuite
from rig import Call, HostCase, OpenCode

from support.manual import recipe
from support.processes import eventually


class Suite(HostSuite, HostCase):
    host_type = OpenCode
    set_up = recipe("docs/hosts/opencode.md", "Use Timer with OpenCode")


class OpenCodeTest(HostCase):
    shown, outcome_of_turn = HostSuite.shown, HostSuite.outcome_of_turn

    def setUp(self):
        super().setUp()
        rules = {"touch asked": "ask", "touch denied": "deny"}
        self.host = OpenCode(self, {"permission": {"bash": rules}})
        self.json("connect opencode")
        self.daemon(f"--hook {self.supervisor}")

    def wake(self, session, key, message):
        self.json(["start", "1ms", "--key", key, f"--ref=opencode:{session}", "--message", message])

    def test_a_turn_that_has_to_start_the_service_has_timers_tools_and_its_whole_text(self):
        session = self.host.closed("Hello.")
        self.command(["opencode", "service", "stop"])
        text = self.host.mcp("timer_list").prompt() + '"\\' * 15_000
        self.wake(session, "k", text)
        self.assertIn('"listed"', self.model.wait_for_result())
        self.assertIn(text, self.model.wait_for(WOKEN).text)
        self.outcome_of_turn("k", "completed")
        self.assertEqual(self.shown("k")["turn"]["tokens"], 4)

    def test_a_timer_that_is_set_in_a_standalone_session_gets_a_warning(self):
        call = self.host.shell("timer start 1h --key k --ref auto --json")
        self.host.open(call.prompt(), "--standalone")
        self.assertIn("not in this window", self.model.wait_for_result("started"))

    def test_a_denial_is_reported_and_a_turn_behind_an_approval_can_be_cancelled(self):
        session = self.host.closed("Hello.")
        self.wake(session, "denied", self.host.shell("touch denied").prompt())
        self.outcome_of_turn("denied", "completed")
        self.assertEqual(self.shown("denied")["turn"]["denied"], ["shell"])
        self.json("config set wakes.stalled_after 15s")
        self.wake(session, "asks", self.host.shell("touch asked").prompt())
        self.outcome_of_turn("asks", "running")
        self.wake(session, "behind", "Never mind.")
        eventually(lambda: self.host.api("GET", f"session/{session}/inbox"), 60)
        self.json("cancel behind")
        self.outcome_of_turn("behind", "withdrawn")
        [alert] = eventually(lambda: self.events("alert"), 60)
        self.assertIn("is waiting for your approval", alert["message"])
        self.host.api("POST", f"session/{session}/interrupt")
        self.outcome_of_turn("asks", "withdrawn")
        self.assertEqual(self.host.api("GET", f"session/{session}/inbox"), [])
        self.assertEqual(self.model.turns("Never mind."), [])

    def test_a_sub_agents_timer_wakes_the_root_session(self):
        self.host.wait_for_tools()
        task = self.host.mcp("timer_start", duration="1h", key="k").prompt()
        call = Call("subagent", {"agent": "general", "description": "Set it", "prompt": task})
        root = self.host.closed(call.prompt())
        self.assertNotEqual(self.shown("k")["ref"], self.host.ref(root))
        self.json("fire k")
        self.assertEqual(self.model.wait_for(WOKEN).thread, root)
        self.outcome_of_turn("k", "completed")

    def test_a_cancelled_run_does_not_go_on_in_the_service(self):
        release = threading.Event()
        self.addCleanup(release.set)
        self.model.answer = lambda request: release.wait() and None
        self.json(["run", "k", "--agent", "opencode", "--cwd", self.work, "--message", "Work."])
        self.model.wait_for("Work.")
        self.json("cancel k")
        eventually(lambda: not self.host.api("GET", "session/active"), 30)

"""Handing a turn to OpenCode's service, and starting and stopping a fresh OpenCode."""

import json
from unittest import mock

from supervisor.case import SupervisorCase, envelope_in, event
from support.processes import eventually
from timer_supervisor.hosts import opencode

SESSION = '{"data": {"id": "ses_1", "location": {"directory": "/my work"}}}'


def servers(status):
    return json.dumps({"data": [{"name": "timer", "status": {"status": status}}]})


CONNECTED = f"echo '{servers('connected')}'"


class Waking(SupervisorCase):
    def opencode(self, first="", mcp=CONNECTED, prompt="echo {}"):
        self.script(
            "bin/opencode",
            f"printf '%s\\0' \"$@\" END >> ~/calls\n{first}\n"
            f"case $3 in /api/mcp*) {mcp};; */prompt) {prompt};; *) echo '{SESSION}';; esac",
        )

    def wake(self, **fields):
        return self.supervise(event(**{"ref": "opencode:ses_1", **fields}))

    def prompts(self):
        return [json.loads(call[-1]) for call in self.calls() if "POST" in call]

    def test_the_turn_waits_until_the_folders_servers_have_started(self):
        pending, failed = servers("pending"), servers("failed")
        self.opencode(mcp=f"[ -e ~/up ] && echo '{failed}' || echo '{pending}'; touch ~/up")
        self.assertEqual(self.wake()["outcome"], "woke")
        asked = ["/api/mcp?location[directory]=/my%20work"] * 2
        self.assertEqual([c[2] for c in self.calls()[1:]], [*asked, "/api/session/ses_1/prompt"])

    def test_with_no_server_it_goes_all_the_same(self):
        self.opencode(mcp="""echo '{"data": []}'""")
        with mock.patch.object(opencode, "_TOOLS_SECONDS", 0.01):
            self.assertEqual(self.wake()["outcome"], "woke")

    def test_a_lost_answer_is_retried_under_the_same_id(self):
        self.opencode(prompt="kill -9 $$")
        self.assertEqual(self.wake()["outcome"], "dependency")
        self.opencode()
        self.assertEqual(self.wake()["outcome"], "woke")
        first, second = self.prompts()
        self.assertEqual((first["id"], second["delivery"]), (second["id"], "queue"))

    def test_a_text_that_grows_when_escaped_still_fits_in_an_argument(self):
        self.opencode()
        self.assertEqual(self.wake(message="\x01" * 30_000)["outcome"], "woke")
        self.assertEqual(envelope_in(self.prompts()[0]["text"])["omitted"], ["text"])

    def test_a_ref_cannot_choose_the_request(self):
        self.opencode()
        self.wake(ref="opencode:../config?x")
        self.assertEqual(self.calls()[0], ["api", "GET", "/api/session/..%2Fconfig%3Fx"])

    def test_refusals(self):
        for first, outcome, words in (
            ("""echo '{"_tag":"SessionNotFoundError"}'; exit 1""", "permanent", "no such session"),
            ("""echo '{"message":"Invalid session ID"}'; exit 1""", "permanent", "no such session"),
            ("[ $1 = api ] && exit 1; echo 1.19.5; exit", "dependency", "only with OpenCode 2"),
            ("echo 'port in use' >&2; exit 1", "dependency", "port in use"),
            ("echo '[]'; exit", "dependency", "not one that Timer knows"),
        ):
            self.opencode(first)
            answer = self.wake()
            self.assertEqual((answer["outcome"], self.prompts()), (outcome, []))
            self.assertIn(words, answer["detail"])


class Starting(SupervisorCase):
    def start(self, version, then):
        self.script("bin/opencode", f'[ "$1" = --version ] && {{ echo {version}; exit; }}\n{then}')
        self.json("run k --agent opencode --message Work.")

    def test_version_1_is_not_run(self):
        self.start("1.19.5", "touch ~/ran")
        self.assertEqual(self.json("wait k")["run"]["outcome"], "failed")
        self.assertIn("only with OpenCode 2", self.events("expired")[0]["context"])
        self.assertFalse((self.home / "ran").exists())

    def test_it_gets_the_prompt_and_cancel_reaches_it_as_an_interrupt_alone(self):
        traps = "trap 'echo TERM >> ~/signals' TERM; trap 'echo INT >> ~/signals; exit' INT"
        self.start(
            "opencode v2.2.5", f"{traps}; cat > ~/prompt; touch ~/up; while sleep 0.1; do :; done"
        )
        eventually((self.home / "up").exists)
        self.json("cancel k")
        signals = self.home / "signals"
        self.assertEqual(eventually(lambda: signals.exists() and signals.read_text()), "INT\n")
        self.assertEqual((self.home / "prompt").read_text(), "Work.")

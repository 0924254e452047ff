"""From the config to the host's program, in real processes. The host is a shell script."""

import json
import shlex

from supervisor.case import SUPERVISOR, SupervisorCase, event
from support.manual import recipe
from support.processes import TIMER, eventually
from support.slow import slow
from timer_supervisor.contract import WAKE_VARIABLE

# Each turn is a file, which appears whole: the arguments on one line, and then the text.
ACME = """\
[ -e ~/status ] && { echo "not now" >&2; exit "$(cat ~/status)"; }
env > ~/env
{ echo "$@"; cat; } > ~/part.$$ && mv ~/part.$$ ~/turn.$$
echo "Done in $2."
"""


class StandInCase(SupervisorCase):
    def setUp(self):
        super().setUp()
        self.script("bin/acme", ACME)

    def turns(self):
        return [path.read_text().split("\n", 1) for path in self.home.glob("turn.*")]


class Supervising(StandInCase):
    def wake(self, command=("acme", "send"), **fields):
        given = event(**{"ref": "acme:7", **fields})
        return self.supervise(given, CODEX_THREAD_ID="t", **{WAKE_VARIABLE: json.dumps(command)})

    def test_the_id_and_the_text_stay_text_and_are_sent_once(self):
        for _ in range(2):
            answer = self.wake(ref="acme:a.b@c:1", message="--yolo $(touch x), é.")
            self.assertEqual(answer["outcome"], "queued")
        [(arguments, text)] = self.turns()
        self.assertEqual(arguments, "send a.b@c:1")
        self.assertTrue(text.startswith("From Timer:\n--yolo $(touch x), é."), text)
        self.assertFalse((self.home / "x").exists())
        self.assertNotRegex((self.home / "env").read_text(), f"CODEX_THREAD_ID|{WAKE_VARIABLE}")

    def test_an_id_that_could_be_a_flag_a_path_or_a_command_is_refused(self):
        for conversation in ("-x", "../x", "a/b", "a;b", "a b", "a$(b)"):
            self.assertEqual(self.wake(ref=f"acme:{conversation}")["outcome"], "permanent")
        self.assertEqual(self.turns(), [])

    def test_the_exit_status_says_what_went_wrong(self):
        for status, outcome, reason in (
            (1, "dependency", None),
            (75, "dependency", "usage_limit"),
            (67, "permanent", None),
        ):
            (self.home / "status").write_text(str(status))
            answer = self.wake()
            self.assertEqual((answer["outcome"], answer.get("reason")), (outcome, reason))
            self.assertEqual(
                answer["detail"], f"hosts.acme.wake ended with status {status}: not now"
            )

    def test_a_command_that_keeps_being_killed_is_tried_five_times(self):
        killed = ["sh", "-c", "acme send; kill -9 $$"]
        outcomes = [self.wake(killed)["outcome"] for _ in range(5)]
        self.assertEqual(outcomes, ["dependency"] * 4 + ["permanent"])
        marks = ["Possible repeat" in text for _, text in self.turns()]
        self.assertEqual(sorted(marks), [False] + [True] * 4)

    def test_with_no_command_or_no_program_the_event_waits(self):
        for answer in (self.wake([]), self.wake(["gone"]), self.supervise(event(ref="acme:7"))):
            self.assertEqual(answer["outcome"], "dependency")
            self.assertIn("hosts.acme.wake", answer["detail"])

    def test_a_forged_event_cannot_pass_a_flag(self):
        self.assertEqual(self.wake(ref="acme:--all")["outcome"], "permanent")
        self.assertEqual(self.turns(), [])


@slow
class EndToEnd(StandInCase):
    def setUp(self):
        super().setUp()
        for name, argv in (("timer", TIMER), ("timer-supervisor", SUPERVISOR)):
            self.script(f"bin/{name}", f'exec "{argv[0]}" -S "{argv[-1]}" "$@"')
        self.json("config set hosts.acme.wake 'acme send'")
        self.json("""config set hosts.acme.run 'acme new "$1" | cat'""")
        self.json("""config set delivery.retry_delays '["0.1s"]'""")
        self.daemon(f"--hook {self.home}/bin/timer-supervisor")

    def test_a_fresh_agent_is_woken_later_once_its_host_is_back(self):
        self.json("run --agent acme --message 'Cook rice.' --wait")
        [ending] = self.events("expired")
        kind, _, conversation = ending["run"]["ref"].partition(":")
        self.assertEqual((kind, ending["context"]), ("acme", f"Done in {conversation}."))
        self.assertEqual(self.turns(), [[f"new {conversation}", "Cook rice."]])

        (self.home / "status").write_text("1")
        self.json(f"start 1ms --key rice --ref acme:{conversation} --message Serve-it.")
        eventually(lambda: "not now" in json.dumps(self.json("consumers")))
        (self.home / "status").unlink()
        eventually(lambda: self.json("status rice")["turn"]["outcome"] == "unknown")
        [text] = [text for arguments, text in self.turns() if arguments == f"send {conversation}"]
        self.assertIn("Serve-it.", text)

    def test_a_shell_line_gets_the_id_whatever_flags_its_shell_has(self):
        for number, shell in enumerate(("sh -ec", "sh -e -c", "env A=1 /bin/sh -o nounset -ce --")):
            line = f"""{shell} 'acme send "$1"'"""
            self.json(f"config set hosts.acme.wake {shlex.quote(line)}")
            self.json(f"start 1ms --key k{number} --ref acme:{number}")
            eventually(lambda n=number: len(self.turns()) > n)
        self.assertEqual(sorted(said for said, _ in self.turns()), ["send 0", "send 1", "send 2"])

    def test_the_manuals_way_to_let_a_run_carry_a_long_turn(self):
        line = recipe("docs/other-hosts.md", "If the command lasts as long as the turn")
        self.json(line.removeprefix("timer "))
        self.script("bin/acme", 'until [ -e ~/go ]; do sleep 0.05; done; echo "$@" > ~/said.$2')
        self.addCleanup((self.home / "go").touch)
        for name in ("rice", "beans"):
            self.json(f"start 1ms --key {name} --ref acme:{name} --message Serve-{name}.")
            eventually(lambda name=name: self.json(f"status {name}").get("turn"))
        (self.home / "go").touch()
        eventually(lambda: sum("run" in ending for ending in self.events("expired")) == 2)
        labels = {ending["label"] for ending in self.events("expired") if "run" in ending}
        self.assertEqual(labels, {"acme:rice", "acme:beans"})
        for name in ("rice", "beans"):
            said = (self.home / f"said.{name}").read_text()
            self.assertRegex(said, f"(?s)^--resume {name} .*Serve-{name}")

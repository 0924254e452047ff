"""An agent in the real Codex's default sandbox waits on CI, and the installed service wakes it."""

import json

from rig import Codex, HostCase
from systemd_rig import Session

from supervisor.case import envelope_in
from support.processes import eventually

WOKEN = "Timer continuation envelope:"
# Like the real one, it exits 8 while checks are pending and 1 if any has failed.
GH = """echo "$*" >> "$HOME/asked"
test -e "$HOME/result" || exit 8
cat "$HOME/result"; exit 1"""


class WaitingOnCi(HostCase):
    def setUp(self):
        super().setUp()
        self.codex = Codex(self)
        self.env["PATH"] = f"{self.script('tools/gh', GH).parent}:{self.env['PATH']}"
        self.session = Session(self)

    def command(self, argv, stdin=""):
        done = self.session.call(argv, stdin, str(self.work))
        self.assertEqual(done.returncode, 0, f"{argv}:\n{done.stdout}\n{done.stderr}")
        return done

    def checks_so_far(self):
        asked = self.home / "asked"
        return asked.read_text().splitlines() if asked.exists() else []

    def test_the_day(self):
        line = "timer when --key ci --ref auto --while-exit 8 -- gh pr checks 42"
        self.codex.closed(self.codex.shell(line).prompt())
        self.assertIn("timer connect codex", self.model.wait_for_result())

        self.command(["timer", "connect", "codex", "--allow", "gh pr checks"])
        self.command(["timer", "setup", "--codex-daemon"])
        wait = {"key": "ci", "command": "gh pr checks 42", "while_exit": 8, "every": "1s"}
        call = self.codex.mcp("timer_when", **wait, message="CI has finished.")
        thread = self.codex.closed(call.prompt())
        eventually(lambda: self.checks_so_far()[1:])
        self.command(["systemctl", "--user", "restart", "timer-supervisor"])
        self.command(["timer", "doctor"])
        self.assertEqual(self.model.turns(WOKEN), [])

        self.command(["sh", "-c", "cd; echo 'lint  fail' > new; mv new result"])
        turn = self.model.wait_for(WOKEN)
        self.assertEqual(turn.thread, thread)
        self.assertIn("```\nlint  fail\n```", turn.text)
        facts = envelope_in(turn.text)["timer"]
        self.assertEqual((facts["reason"], facts["exit_status"]), ("condition", 1))
        self.assertEqual(set(self.checks_so_far()), {"pr checks 42"})

        def last_delivery():
            status = json.loads(self.command(["timer", "service", "status", "--json"]).stdout)
            return status["ok"] and status["consumer"].get("last_delivery")

        self.assertEqual(eventually(last_delivery)["outcome"], "woke")
        self.assertEqual(len(self.model.turns(WOKEN)), 1)

"""The manual's set-up for DSH, as written, with the real program. `.ci/run dsh` installs it."""

import json
import re
import socket
import subprocess

from rig import Call, HostCase, Refusal

from support.manual import recipe
from support.processes import ROOT, eventually

DSH = ROOT / ".ci/tools/dsh/node_modules/.bin/dsh"
WAKE_SCRIPT = recipe("docs/other-hosts.md", "Example: DSH", "python")
TOOLS = recipe("docs/other-hosts.md", "Example: DSH", "yaml")
SETTINGS = recipe("docs/other-hosts.md", "Example: DSH")


def is_listening():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", 3080)) == 0


class Dsh(HostCase):
    def setUp(self):
        super().setUp()
        self.env.update(
            PATH=f"{self.home}/bin:{self.env['PATH']}",
            DEEPSEEK_API_KEY="not-a-key",
            DEEPSEEK_BASE_URL=f"{self.model.url}/v1",
            DSH_TELEMETRY_DISABLED="1",
        )
        self.script("bin/dsh-wake", "").write_text(WAKE_SCRIPT)
        (self.home / "bin/dsh").symlink_to(DSH)
        (self.home / ".dsh").mkdir()
        (self.home / ".dsh/cordis.patch.yml").write_text(TOOLS)
        self.command(["sh", "-ec", SETTINGS])

    def closed(self, call):
        self.command(["dsh", "--profile", "headless", call.prompt()])

    def start_web(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.launch(["dsh", "web", "--no-open"], **quiet)
        eventually(is_listening, 120)

    def fresh(self, prompt):
        self.json(["run", "--agent", "dsh", "--cwd", self.work, f"--message={prompt}"])

    def test_a_session_sets_a_timer_and_gets_one_turn_once_the_server_is_up(self):
        self.json("""config set delivery.retry_delays '["1s"]'""")
        line = "echo ref=dsh:$DSH_SESSION_ID"
        self.closed(Call("bash", {"command": line, "description": "Find my ref"}))
        ref = re.search(r"ref=(\S+)", self.model.wait_for_result("ref="))[1]
        timer = {"duration": "1s", "key": "rice", "message": "Check-the-rice", "ref": ref}
        self.closed(Call("mcp__timer__timer_start", timer))
        self.assertEqual(json.loads(self.model.wait_for_result("started"))["ref"], ref)

        def woken():
            return [turn for turn in self.model.turns("Check-the-rice") if line in turn.earlier]

        self.daemon(f"--hook {self.supervisor}")
        eventually(lambda: "refused" in json.dumps(self.json("consumers")), 60)
        self.start_web()
        eventually(woken, 90)
        self.json(f"start 1ms --key next --ref {ref} --message Serve-it")
        self.assertIn("Check-the-rice", self.model.wait_for("Serve-it").earlier)
        self.assertEqual(len(woken()), 1)

        self.json(f"start 1ms --key lost --ref {ref[:-8]}00000000")
        [alert] = eventually(lambda: self.events("alert"), 60)
        self.assertIn("status 67", json.dumps(alert))

    def test_a_fresh_run_gets_its_prompt_as_text(self):
        self.model.answer = lambda request: "Three commits."
        for count, prompt in enumerate(("--help", "Say \"$(id)\",\nand 'go'."), 1):
            self.fresh(prompt)
            eventually(lambda count=count: len(self.events("expired")) == count, 120)
            ending = self.events("expired")[-1]
            self.assertEqual(ending["run"]["outcome"], "succeeded", ending)
            self.assertEqual(ending["context"], "Three commits.")
            self.assertEqual(len(self.model.turns(prompt)), 1)

    def test_a_usage_limit_is_no_failure(self):
        self.model.answer = lambda request: Refusal.limit(0)
        self.fresh("Work.")
        [alert] = eventually(lambda: self.events("alert", "expired"), 120)
        self.assertEqual((alert.get("kind"), alert.get("host")), ("usage_limit", "dsh"), alert)
        self.assertEqual([run["outcome"] for run in self.json("runs")["runs"]], ["limited"])

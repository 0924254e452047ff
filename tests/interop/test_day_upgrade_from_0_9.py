"""The last release is replaced under its own service, MCP server and Claude Code waiter."""

import json
import subprocess
import tempfile
from pathlib import Path

from systemd_codex import UNIT, CodexServiceCase

from support import outside
from support.manual import recipe
from support.processes import ROOT, eventually

SESSION = "aaaaaaaa-0000-4000-8000-aaaaaaaaaaaa"
# Each outlives the call that starts it. The server reads whatever is added to `requests`.
MCP_SERVER = ": > requests; tail -f requests | timer mcp > replies"
WAITER = f"""echo '{{"session_id": "{SESSION}"}}' |
CLAUDE_PID=$$ CLAUDE_CODE_SESSION_ATTENDED=1 timer-supervisor --claude-waiter 2> turn
echo $? > woken"""
CLAUDE = f"""[ "$1" = agents ] && echo '[{{"sessionId": "{SESSION}", "pid": 1}}]'; exit 0"""


class UpgradeFrom09(CodexServiceCase):
    def setUp(self):
        super().setUp()
        released = (ROOT / ".ci/released").read_text().strip()
        archive = subprocess.run(["git", "archive", released], cwd=ROOT, capture_output=True)
        if archive.returncode:
            outside.unavailable("the git history does not reach the last release")
        with tempfile.TemporaryDirectory() as source:
            subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
            self.install_timer(Path(source))
        self.script("npm bin/claude", CLAUDE)
        self.json("setup")
        self.json("start 50ms --key first --ref thread:first")
        self.lines("queued", 1)
        self.settled()
        self.replies = 0

    def in_background(self, script):
        self.call(["sh", "-c", 'setsid sh -c "$0" </dev/null >/dev/null 2>&1 &', script])

    def over_mcp(self, key):
        arguments = {"duration": "1h", "key": key}
        params = {"name": "timer_start", "arguments": arguments}
        request = {"jsonrpc": "2.0", "id": key, "method": "tools/call", "params": params}
        with (self.home / "requests").open("a") as requests:
            print(json.dumps(request), file=requests)
        self.replies += 1
        return json.loads(self.lines("replies", self.replies)[-1])["result"]["structuredContent"]

    def test_wake_ups_go_on_with_nothing_done_by_hand(self):
        self.in_background(MCP_SERVER)
        self.in_background(WAITER)
        eventually((self.home / "requests").exists)
        self.assertEqual(self.over_mcp("before")["event"], "started")
        self.json("start 4s --key across --ref thread:across")
        old_daemon = self.pid()

        self.install_timer(ROOT)
        self.assertTrue(self.json("start 50ms --key after --ref thread:after")["daemon_running"])
        self.assertEqual(self.over_mcp("stale")["error"]["code"], "newer_format")
        self.json(f"start 50ms --key claude --ref claude:{SESSION}")

        woken = sorted(line.split()[0] for line in self.lines("queued", 3))
        self.assertEqual(woken, ["across", "after", "first"])
        self.assertEqual(self.lines("woken", 1), ["2"])
        self.assertIn('"claude"', (self.home / "turn").read_text())
        self.settled()
        self.assertNotEqual(self.pid(), old_daemon)
        self.assertEqual([timer["key"] for timer in self.json("list")], ["before"])

    def test_the_manuals_lines_leave_a_healthy_service(self):
        self.call(["codex", "app-server", "daemon", "start"])
        self.json("start 50ms --key second --ref thread:second")
        self.lines("queued", 2)
        self.json("1h rice --ref thread:rice")
        old_daemon = self.pid()
        self.install_timer(ROOT)
        done = self.call(["sh", "-ec", recipe("docs/upgrading.md", "Upgrade to 0.10.0")])
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.json("fire rice")
        self.assertEqual(self.lines("queued", 3)[2:], ["rice "])
        self.assertNotEqual(self.pid(), old_daemon)

    def test_a_service_that_would_start_the_old_copy_again_is_left_running(self):
        old_daemon = self.pid()
        argv = ["python3", "-m", "timer"]
        self.call(["cp", "-r", "lib", "old"])
        self.install_timer(ROOT)
        self.call(["sh", "-c", "mv lib new && mv old lib"])
        refused = self.call([*argv, "1h", "tea"], PYTHONPATH=f"{self.home}/new")
        self.assertIn("run `timer setup`", refused.stderr)
        self.json("start 50ms --key second --ref thread:second")
        self.lines("queued", 2)
        self.assertEqual(self.pid(), old_daemon)

        for line in (["setup"], ["start", "50ms", "--key", "third", "--ref", "thread:third"]):
            done = self.call([*argv, *line], PYTHONPATH=f"{self.home}/new")
            self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(self.lines("queued", 3)[2].split()[0], "third")
        self.assertEqual(self.systemctl("is-active", UNIT).stdout, "active\n")

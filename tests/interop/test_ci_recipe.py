"""The manual's wait for CI, as written, with the real `gh` against a mock of GitHub's API."""

import json
import shlex
import subprocess
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import UnixStreamServer

from support import outside
from support.manual import recipe
from support.processes import TIMER, ProcessCase

RECIPE = recipe("docs/recipes.md", "Wait for CI")


def check_run(name, conclusion):
    status = "COMPLETED" if conclusion else "IN_PROGRESS"
    return {"__typename": "CheckRun", "name": name, "status": status, "conclusion": conclusion}


class GitHub(BaseHTTPRequestHandler):
    def do_POST(self):
        query = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["query"]
        if self.server.trouble == "offline":
            return
        if "__type(" in query:
            data = {}
        elif "statusCheckRollup" in query:
            runs = [check_run(*each) for each in self.server.checks.items()]
            commit = {"statusCheckRollup": {"contexts": {"nodes": runs}} if runs else None}
            data = {"node": {"statusCheckRollup": {"nodes": [{"commit": commit}]}}}
        else:
            data = {"repository": {"pullRequest": {"id": "P", "number": 42, "headRefName": "fix"}}}
        self.send_response(self.server.trouble or 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())

    def log_message(self, *arguments):
        pass


class WaitingForCi(ProcessCase):
    def setUp(self):
        super().setUp()
        self.script("bin/gh", f'exec {shlex.quote(outside.program("gh"))} "$@"')
        self.script("bin/timer", f'exec {shlex.join(TIMER)} "$@"')
        self.server = UnixStreamServer(str(self.home / "api"), GitHub)
        self.server.checks, self.server.trouble = {}, None
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(self.server.server_close)
        self.addCleanup(self.server.shutdown)
        # With this setting, every request of gh's goes to the mock.
        (self.home / "config.yml").write_text(f'version: "1"\nhttp_unix_socket: {self.home}/api\n')
        self.env |= {
            "PATH": f"{self.home}/bin:{self.env['PATH']}",
            "CODEX_THREAD_ID": "example",
            "GH_CONFIG_DIR": str(self.home),
            "GH_REPO": "github.localhost/example/project",
            "GH_TOKEN": "example",
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_TELEMETRY": "false",
            "DO_NOT_TRACK": "1",
        }

    def shell(self, line):
        options = {"env": self.env, "cwd": self.home, "capture_output": True, "text": True}
        return subprocess.run(["sh", "-c", line], timeout=60, **options)

    def first_check(self):
        """Type the recipe, and have its first check made."""
        self.timer("cancel ci")
        typed = self.shell(RECIPE)
        self.assertEqual(typed.returncode, 0, typed.stderr)
        self.timer("daemon --once")
        return self.json("status --key ci")

    def assertWaits(self, said, plain_status):
        self.assertEqual(self.shell("gh pr checks 42").returncode, plain_status)
        timer = self.first_check()
        self.assertEqual(timer["status"], "active")
        self.assertIn(said, timer["last_check"]["output"])

    def test_it_waits_through_all_that_is_not_the_end(self):
        self.assertWaits("no checks reported", 1)
        self.server.checks = {"lint": "SUCCESS", "test": None}
        self.assertWaits("pending", 8)
        self.server.checks = {"lint": "FAILURE", "test": None}
        self.assertWaits("pending", 1)
        self.server.checks = {"lint": "SUCCESS"}
        for self.server.trouble, said in ((502, "502"), ("offline", "EOF")):
            self.assertWaits(said, 1)
        self.server.trouble = None
        del self.env["GH_TOKEN"]
        self.assertWaits("gh auth login", 4)

    def test_it_fires_with_the_result_of_each_check(self):
        for conclusion, word in (("SUCCESS", "pass"), ("FAILURE", "fail"), ("CANCELLED", "cancel")):
            self.server.checks = {"lint": "SUCCESS", "test": conclusion}
            self.first_check()
            event = self.events("expired")[-1]
            self.assertEqual(
                (event["reason"], set(event["context"].split("\n"))),
                ("condition", {"pass lint", f"{word} test"}),
            )

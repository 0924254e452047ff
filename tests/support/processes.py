"""Real `timer` processes, in a scratch home and an environment of their own."""

import atexit
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIMER = [sys.executable, "-S", str(ROOT / "contrib/bin/timer")]
# Shared by all tests, so that only the first process pays for compiling.
_BYTECODE = tempfile.mkdtemp(prefix="timer-bytecode-")
atexit.register(shutil.rmtree, _BYTECODE, ignore_errors=True)


def eventually(condition, timeout=20):
    """The condition's first true value."""
    give_up_at = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < give_up_at, "the condition never held"
        time.sleep(0.01)
    return value


def is_running(pid):
    if sys.platform == "linux":  # A bare system may have no `ps`.
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


class ProcessCase(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.home = Path(tempfile.mkdtemp(prefix="timer-test-")).resolve()
        self.addCleanup(shutil.rmtree, self.home, ignore_errors=True)
        self.data = self.home / ".local/share/timer"
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{os.path.dirname(sys.executable)}:/usr/bin:/bin",
            "TZ": "UTC",
            "PYTHONUTF8": "1",
            "PYTHONPYCACHEPREFIX": _BYTECODE,
        }

    def _argv(self, line):
        return [*TIMER, *(shlex.split(line) if isinstance(line, str) else map(str, line))]

    def timer(self, line, stdin="", **env):
        options = {"capture_output": True, "text": True, "timeout": 60, "cwd": self.home}
        return subprocess.run(self._argv(line), input=stdin, env={**self.env, **env}, **options)

    def json(self, line, stdin="", **env):
        argv = self._argv(line)[len(TIMER) :]
        argv.insert(argv.index("--") if "--" in argv else len(argv), "--json")
        done = self.timer(argv, stdin, **env)
        self.assertEqual((done.returncode, done.stderr), (0, ""), done.stdout)
        return json.loads(done.stdout)

    def launch(self, argv, **options):
        """Start any program; it is killed when the test ends."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        defaults = {**pipes, "env": self.env, "cwd": self.home, "text": True}
        process = subprocess.Popen(argv, **{**defaults, **options})
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def spawn(self, line, **options):
        return self.launch(self._argv(line), **options)

    def daemon(self, flags=""):
        """Start a daemon, and wait until it is serving."""
        before = set(self.data.glob("daemon-*.fifo"))
        process = self.spawn(f"daemon {flags}")
        self.addCleanup(process.wait, 20)
        self.addCleanup(process.terminate)  # So that it ends its own children.
        eventually(lambda: set(self.data.glob("daemon-*.fifo")) - before or process.poll())
        self.assertIsNone(process.poll(), process.poll() and process.stderr.read())
        return process

    def script(self, name, body):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def events(self, *kinds):
        log = self.data / "events.jsonl"
        whole_lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [e for e in map(json.loads, whole_lines) if not kinds or e["event"] in kinds]

"""A test case that runs each of its tests again, inside namespaces of its own."""

import inspect
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rig.model import Model
from support import outside
from support.processes import ROOT, ProcessCase

SKIPPED = 77
# Set only for the inner run, to the network namespace of the outer one.
OUTER_NETWORK = "RIG_OUTER_NETWORK"
_UNSHARE = ("--net", "--pid", "--fork", "--mount-proc", "--kill-child")
# The shell stays as process 1, to collect orphans.
_INIT = ("sh", "-c", '"$@"; exit $?', "init")


def _network():
    return os.readlink("/proc/self/ns/net")


def is_isolated():
    return OUTER_NETWORK in os.environ and os.environ[OUTER_NETWORK] != _network()


class HostCase(ProcessCase):
    time_limit = 300

    def run(self, result=None):
        if not is_isolated():
            self.setUp = self.tearDown = lambda: None
            setattr(self, self._testMethodName, self._run_isolated)
        return super().run(result)

    def _run_isolated(self):
        outside.root()
        # Codex's sandbox may write anywhere in /tmp, which would hide what it forbids in a home.
        scratch = Path(tempfile.mkdtemp(prefix="timer-", dir="/var/tmp"))
        self.addCleanup(shutil.rmtree, scratch, ignore_errors=True)
        source = Path(inspect.getfile(type(self))).resolve()
        name = f"{source.stem}.{type(self).__name__}.{self._testMethodName}"
        env = {
            **_furnish(scratch),
            "PYTHONPATH": f"{source.parent}:{ROOT}/tests/interop:{ROOT}/tests:{ROOT}",
            OUTER_NETWORK: _network(),
            "CI": os.environ.get("CI", ""),
        }
        done = subprocess.run(
            [outside.program("unshare"), *_UNSHARE, *_INIT, sys.executable, "-m", "rig", name],
            env=env,
            cwd=env["HOME"],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            timeout=self.time_limit,
        )
        if done.returncode == SKIPPED:
            outside.unavailable(done.stderr.strip().splitlines()[-1])
        self.assertEqual(done.returncode, 0, f"inside the namespaces:\n{done.stderr}")

    def setUp(self):
        self.home = Path.home()
        self.work = self.home / "work"
        self.data = self.home / ".local/share/timer"
        names = ("HOME", "PATH", "TMPDIR", "XDG_RUNTIME_DIR", "LANG", "TERM", "TZ")
        self.env = {name: os.environ[name] for name in names}
        self.supervisor = shutil.which("timer-supervisor")
        self.model = Model()
        self.addCleanup(self.model.close)

    def command(self, argv, stdin="", check=True):
        options = {"capture_output": True, "text": True, "timeout": 120, "cwd": self.work}
        done = subprocess.run(argv, input=stdin, env=self.env, **options)
        if check:
            self.assertEqual(done.returncode, 0, f"{argv}:\n{done.stdout}\n{done.stderr}")
        return done


def _furnish(scratch):
    """Make the scratch folders, and return the environment that points to them."""
    home, programs = scratch / "home", scratch / "bin"
    for folder in (home, home / "work", programs, scratch / "tmp", scratch / "run"):
        folder.mkdir(0o700)
    for name in ("timer", "timer-supervisor"):
        (programs / name).symlink_to(ROOT / "contrib/bin" / name)
    for name in (*outside.HOSTS, "node"):
        (programs / name).symlink_to(os.path.abspath(outside.program(name)))
    path = f"{programs}:{os.path.dirname(sys.executable)}:/usr/bin:/bin"
    (home / ".profile").write_text(f"export PATH='{path}'\n")  # A login shell resets it.
    return {
        "HOME": str(home),
        "PATH": path,
        "TMPDIR": str(scratch / "tmp"),
        "XDG_RUNTIME_DIR": str(scratch / "run"),
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "TZ": "UTC",
    }

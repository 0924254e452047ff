"""A real, throwaway `systemd --user` for one test.

It runs as an unprivileged user in a cgroup and in mount, network and PID namespaces of its own,
so it can neither see nor be seen by the machine's service manager, and nothing outlives it.
Tests reach it only through `Session.call`, which a relay inside carries out.
"""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from rig.case import is_isolated

from support import outside
from support.processes import ROOT, eventually

UID = 65534
# The unprivileged user may not be able to read the Python that runs the tests, nor the checkout.
PYTHON = "/usr/bin/python3"
MANAGER = "/usr/lib/systemd/systemd"
ENTRY_POINTS = {
    "timer": "from timer.cli.main import run; run()",
    "timer-supervisor": "from timer_supervisor.main import main; sys.exit(main())",
}

_ENTER = """echo $$ > "$0/cgroup.procs"
exec unshare --cgroup --mount --pid --fork --kill-child --mount-proc "$@"
"""
_FURNISH = """ip link set lo up
for folder in /run /etc/systemd/user /sys/fs/cgroup; do mount -t tmpfs none $folder; done
mount -t cgroup2 none /sys/fs/cgroup
mkdir -p /run/systemd/system
install -d -m 700 -o "$0" -g "$0" "/run/user/$0"
cd /sys/fs/cgroup
chown "$0:$0" . cgroup.procs cgroup.subtree_control
exec setpriv --reuid "$0" --regid "$0" --clear-groups "$@"
"""
# The shell stays as process 1, where it reaps orphans.
_SESSION = f"""cd
{MANAGER} --user --log-target=console </dev/null >manager.log 2>&1 &
{PYTHON} -c "$0"
exit
"""
_RELAY = """
import json, subprocess, sys
for line in sys.stdin:
    try:
        done = subprocess.run(**json.loads(line), capture_output=True, text=True, timeout=90)
        print(json.dumps([done.returncode, done.stdout, done.stderr]), flush=True)
    except (OSError, subprocess.TimeoutExpired) as error:
        print(json.dumps([127, "", str(error)]), flush=True)
"""


def _new_cgroup():
    mounts = (line.split() for line in Path("/proc/self/mounts").read_text().splitlines())
    top = next((fields[1] for fields in mounts if fields[2] == "cgroup2"), None)
    if top is None:
        outside.unavailable("cgroup2 is not mounted")
    ours = Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()
    try:
        return tempfile.mkdtemp(prefix="timer-test-", dir=top + ours)
    except OSError as error:
        return outside.unavailable(f"cannot make a cgroup: {error.strerror}")


def _remove_cgroup(path):
    eventually(lambda: "populated 0" in Path(path, "cgroup.events").read_text())
    for folder, _, _ in os.walk(path, topdown=False):
        os.rmdir(folder)


class Session:
    """A login of the user whose environment is `case.env`. It ends with the test.

    Inside a `HostCase` it keeps that case's user, root, and its loopback-only network, where the
    scripted model listens.
    """

    def __init__(self, case):
        for program in (MANAGER, PYTHON, "systemctl", "unshare", "setpriv", "ip"):
            outside.program(program)
        uid, network = (0, []) if is_isolated() else (UID, ["--net"])
        self._case = case
        case.env["XDG_RUNTIME_DIR"] = f"/run/user/{uid}"
        cgroup = _new_cgroup()
        case.addCleanup(_remove_cgroup, cgroup)
        os.chmod(cgroup, 0o755)
        variables = [f"{name}={value}" for name, value in case.env.items() if name != "PATH"]
        login = ["env", "-i", *variables, "PATH=/usr/bin:/bin", "sh", "-c", _SESSION, _RELAY]
        self._relay = subprocess.Popen(
            ["sh", "-ec", _ENTER, cgroup, *network, "sh", "-ec", _FURNISH, str(uid), *login],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
            text=True,
        )
        case.addCleanup(self._relay.__exit__, None, None, None)  # Process 1 takes the rest along.
        is_up = ["systemctl", "--user", "is-active", "default.target"]
        eventually(lambda: self.call(is_up).returncode == 0)

    def call(self, argv, stdin="", cwd=None, **env):
        """Run a program as the user, beside the manager."""
        argv = [str(word) for word in argv]
        request = {"args": argv, "input": stdin, "cwd": cwd, "env": {**self._case.env, **env}}
        print(json.dumps(request), file=self._relay.stdin, flush=True)
        answer = self._relay.stdout.readline()
        assert answer, "the session has ended"
        return subprocess.CompletedProcess(argv, *json.loads(answer))


class SystemdCase(unittest.TestCase):
    """`self.bin`, first on PATH, holds a copy of Timer. Its name has a space and a `%`."""

    maxDiff = None

    def setUp(self):
        outside.root()
        self.home = Path(tempfile.mkdtemp(prefix="timer-systemd-")).resolve()
        self.addCleanup(shutil.rmtree, self.home, ignore_errors=True)
        os.chown(self.home, UID, UID)
        self.bin = self.home / "100% my tools"
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
        }
        self.install_timer(ROOT)
        self._session = Session(self)

    def install_timer(self, source):
        """Over whatever is there, as an upgrade does."""
        library = self.home / "lib"
        for package in ("timer", "timer_supervisor"):
            ignored = shutil.ignore_patterns("__pycache__")
            shutil.rmtree(library / package, ignore_errors=True)
            shutil.copytree(source / package, library / package, ignore=ignored)
        for name, code in ENTRY_POINTS.items():
            text = f"#!{PYTHON}\nimport sys\nsys.path[0] = {str(library)!r}\n{code}\n"
            self.write(self.bin / name, text, mode=0o755)

    def call(self, argv, stdin="", **env):
        return self._session.call(argv, stdin, **env)

    def systemctl(self, *words):
        return self.call(["systemctl", "--user", *words])

    def timer(self, line, **env):
        return self.call(["timer", *(shlex.split(line) if isinstance(line, str) else line)], **env)

    def json(self, line, **env):
        words = shlex.split(line) if isinstance(line, str) else line
        done = self.timer([*words, "--json"], **env)
        self.assertEqual((done.returncode, done.stderr), (0, ""), done.stdout)
        return json.loads(done.stdout)

    def write(self, path, text, mode=0o644):
        """Make a file of the user's. A relative path starts at their home."""
        path = self.home / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        for owned in [self.home, *self.home.rglob("*")]:
            try:
                os.lchown(owned, UID, UID)
            except FileNotFoundError:  # A running daemon's temporary file.
                pass
        return path

    def script(self, path, body):
        return self.write(path, f"#!/bin/sh\n{body}\n", mode=0o755)

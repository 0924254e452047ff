"""The last release and this tree, each installed from a wheel. `.ci/run promises` builds both."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import venv
from functools import cache
from pathlib import Path

from support import outside
from support.processes import ProcessCase

_SCRATCH = tempfile.TemporaryDirectory(prefix="timer-copies-")


def install(name, folder):
    """Install `released` or `current` there, over whatever is there, as an upgrade does."""
    wheels = list(Path(os.environ.get("TIMER_WHEELS", "/nowhere"), name).glob("*.whl"))
    if not wheels:
        outside.unavailable("the wheels are not built")
    if not folder.exists():
        venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "-q"]
    subprocess.run([*pip, "--no-index", "--force-reinstall", *wheels], check=True)
    return folder / "bin"


@cache
def copy(name):
    return install(name, Path(_SCRATCH.name, name))


class CopyCase(ProcessCase):
    """Its `timer` is that of the folder last given to `use`."""

    def use(self, programs):
        self.programs = programs

    def _argv(self, line):
        words = shlex.split(line) if isinstance(line, str) else map(str, line)
        return [str(self.programs / "timer"), *words]

    def json(self, line, stdin="", **env):
        words = self._argv(line)[1:]
        words.insert(words.index("--") if "--" in words else len(words), "--json")
        done = self.timer(words, stdin, **{"TIMER_STRICT_EXIT": "1", **env})
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return json.loads(done.stdout)

    def python(self, code, *arguments):
        argv = [self.programs / "python", "-c", code, *arguments]
        return subprocess.run(argv, env=self.env, cwd=self.home, capture_output=True, text=True)

    def lines(self, name):
        path = self.home / name
        return path.read_text().split("\n")[:-1] if path.exists() else []

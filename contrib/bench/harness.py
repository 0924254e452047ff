"""What the benchmarks share: a clean install, scratch stores, and interleaved timing."""

from __future__ import annotations

import os
import random
import shutil
import statistics
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# What any Python CLI with JSON state, a lock and argparse must pay.
FLOOR = """\
import argparse, fcntl, json
parser = argparse.ArgumentParser()
parser.add_argument("--json", action="store_true")
parser.parse_args()
"""

Action = Callable[[], object]


@dataclass
class Figure:
    name: str
    value: float
    unit: str
    at_most: float | None = None  # The target, where there is one.
    note: str = ""

    @property
    def verdict(self) -> str:
        if self.at_most is None:
            return ""
        return "met" if self.value <= self.at_most else "MISSED"


class Bench:
    """Timer installed in a new virtual environment, as pipx would install it."""

    def __init__(self, scratch: Path, rounds: int, source: str = str(ROOT)) -> None:
        self.scratch = scratch
        self.rounds = rounds
        venv.create(scratch / "venv", with_pip=False, symlinks=True)
        self.python = str(scratch / "venv/bin/python")
        self.timer = str(scratch / "venv/bin/timer")
        self.install(source)
        (scratch / "floor.py").write_text(FLOOR)
        self._homes = 0

    def install(self, source: str) -> None:
        """In place of any copy that is there, even one of the same version."""
        pip = [sys.executable, "-m", "pip", "--python", self.python]
        subprocess.run([*pip, "install", "-q", "--force-reinstall", source], check=True)

    def home(self, copy_of: Mapping[str, str] | None = None) -> dict[str, str]:
        """The environment of a new user, with no timers or with a copy of another's."""
        self._homes += 1
        home = self.scratch / f"home-{self._homes}"
        if copy_of:
            shutil.copytree(copy_of["HOME"], home)
        home.mkdir(exist_ok=True)
        return {"HOME": str(home), "PATH": os.environ["PATH"], "TZ": "UTC", "LANG": "C.UTF-8"}

    def run(self, env: Mapping[str, str], *words: str, stdin: bytes = b"") -> bytes:
        """Run `timer`, which must succeed, and return its output."""
        strict = {**env, "TIMER_STRICT_EXIT": "1"}
        done = subprocess.run([self.timer, *words], env=strict, input=stdin, capture_output=True)
        if done.returncode:
            raise RuntimeError(f"timer {' '.join(words)}: {done.stdout + done.stderr!r}")
        return done.stdout

    def floor(self) -> None:
        argv = [self.python, str(self.scratch / "floor.py"), "--json"]
        subprocess.run(argv, env={"LANG": "C.UTF-8"}, input=b"", capture_output=True, check=True)

    def medians(
        self,
        actions: Mapping[str, Action],
        resets: Mapping[str, Action] | None = None,
        rounds: int | None = None,
    ) -> dict[str, float]:
        """Median seconds of each action. They take turns, in shuffled order, to share the noise.

        An action's entry in `resets` runs after it, untimed.
        """
        os.sync()  # Or the first rounds would pay for writing the set-up to disk.
        samples: dict[str, list[float]] = {name: [] for name in actions}
        for seed in range((rounds or self.rounds) + 1):
            for name, action in random.Random(seed).sample(list(actions.items()), len(actions)):
                began = time.perf_counter()
                action()
                samples[name].append(time.perf_counter() - began)
                if resets and name in resets:
                    resets[name]()
        return {name: statistics.median(times[1:]) for name, times in samples.items()}

    def peak_megabytes(self, env: Mapping[str, str], words: Sequence[str]) -> float:
        """The most memory that one `timer` command held."""
        # Through a small process of its own: a child's peak starts at its parent's size.
        probe = (
            "import os, sys\n"
            "quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]\n"
            "pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)\n"
            "_, status, usage = os.wait4(pid, 0)\n"
            "print(usage.ru_maxrss)\n"
            "sys.exit(status != 0)"
        )
        argv = [self.python, "-c", probe, self.timer, *words]
        peak = int(subprocess.check_output(argv, env={**env, "TIMER_STRICT_EXIT": "1"}))
        return peak / (1e6 if sys.platform == "darwin" else 1e3)

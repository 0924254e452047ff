"""What goes wrong: kill -9, a full disk and a shortage of descriptors."""

from __future__ import annotations

import json
import math
import os
import random
import resource
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from soaking.site import Site

_SPELL_SECONDS = 4
_FEW_DESCRIPTORS = range(7, 17)  # An idle daemon has 8 open, and a child takes it 8 more.
_VICTIMS = {
    "daemon hooks": 3,
    "daemon agents": 3,
    "worker": 4,
    "starter": 3,
    "keeper": 2,
    "command": 1,
    "supervisor": 2,
    "task run": 1,
}


class Process(NamedTuple):
    pid: int
    parent: int
    argv: list[str]


def processes() -> list[Process]:
    """The soak's own: its PID namespace shows no others."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            parent = (folder / "stat").read_text().rpartition(")")[2].split()[1]
            argv = (folder / "cmdline").read_text().split("\0")[:-1]
            found.append(Process(int(folder.name), int(parent), argv))
    return found


class Faults:
    def __init__(self, site: Site, rng: random.Random) -> None:
        self._site = site
        self._rng = rng
        self._filler = site.disk / "filler"
        self._usual_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._is_short = False
        self._disk_at, self._descriptors_at = time.time() + 10, time.time() + 5
        self._kills: Counter[str] = Counter()
        self._compactions = 0

    def rage(self, seconds: float) -> None:
        site, rng, end = self._site, self._rng, time.time() + seconds
        while time.time() < end:
            site.tend_for(rng.uniform(0, 1))
            [victim] = rng.choices(list(_VICTIMS), list(_VICTIMS.values()))
            self._kills[victim] += self._kill(victim)
            if rng.random() < 0.03:
                compact = [site.bench.timer, "compact"]
                done = subprocess.run(compact, env=site.env, capture_output=True)
                self._compactions += not done.returncode
            if time.time() > self._disk_at:
                (self._empty_disk if self._filler.exists() else self._fill_disk)()
            elif self._filler.exists():
                self._top_up()
            if time.time() > self._descriptors_at:
                (self._restore_descriptors if self._is_short else self._take_descriptors)()

    def relent(self) -> None:
        self._empty_disk()
        self._restore_descriptors()

    def reinstall_on_full_disk(self, wheel: str) -> None:
        """For long enough that runs end, and daemons restart into the new copy, with no room."""
        self.relent()
        self._fill_disk()
        self._site.install(wheel)
        for _ in range(16):
            self._top_up()
            self._site.tend_for(0.5)
        self._empty_disk()

    def describe(self) -> str:
        return (
            f"Faults\n  kill -9: {sum(self._kills.values())}, {dict(self._kills)}\n"
            f"  spells of a full disk: {len(self._site.full_spells)}\n"
            f"  spells of few descriptors: {len(self._site.short_spells)}\n"
            f"  installs over the running copy: {len(self._site.installs)}\n"
            f"  compactions: {self._compactions}"
        )

    def _kill(self, victim: str) -> bool:
        if victim in ("keeper", "command"):
            return self._kill_in_a_run(is_keeper=victim == "keeper")
        if victim == "supervisor":
            return self._kill_supervisor()
        names = [name for name in self._site.programs if name.startswith(victim)]
        return bool(names) and self._site.restart(self._rng.choice(names))

    def _kill_in_a_run(self, *, is_keeper: bool) -> bool:
        everyone, state = processes(), self._site.env["TIMER_STATE"]
        # A keeper's arguments end with its run's id and the store's four paths.
        runs = {each.pid: each.argv[-5] for each in everyone if each.argv[-4:-3] == [state]}
        commands = {p.pid: runs[p.parent] for p in everyone if p.parent in runs and "job" in p.argv}
        if not (choices := runs if is_keeper else commands):
            return False
        pid = self._rng.choice(list(choices))
        with (self._site.home / "killed").open("a") as killed:
            print(json.dumps([choices[pid], "keeper" if is_keeper else "command"]), file=killed)
        return _kill(pid)

    def _kill_supervisor(self) -> bool:
        """One that has got as far as calling its host, which may then have the message or not."""
        for _ in range(10):
            for each in processes():
                if "--thread" in each.argv and each.parent != 1:
                    return _kill(each.parent)
            time.sleep(0.03)
        return False

    def _fill_disk(self) -> None:
        self._site.full_spells.append([time.time(), math.inf])
        self._top_up()
        self._disk_at = time.time() + _SPELL_SECONDS

    def _top_up(self) -> None:
        with self._filler.open("ab", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(1 << 16))

    def _empty_disk(self) -> None:
        if self._filler.exists():
            self._filler.unlink()
            self._site.full_spells[-1][1] = time.time()
            self._disk_at = time.time() + self._rng.uniform(15, 45)

    def _take_descriptors(self) -> None:
        for name, process in self._site.processes.items():
            if name.startswith("daemon"):
                _limit(process.pid, (self._rng.choice(_FEW_DESCRIPTORS), self._usual_limit[1]))
        self._is_short, self._descriptors_at = True, time.time() + _SPELL_SECONDS
        self._site.short_spells.append([time.time(), math.inf])

    def _restore_descriptors(self) -> None:
        """To the children too, which have inherited the limit."""
        for process in self._site.processes.values():  # First, so that no new child gets it.
            _limit(process.pid, self._usual_limit)
        for each in processes():
            _limit(each.pid, self._usual_limit)
        if self._is_short:
            self._site.short_spells[-1][1] = time.time()
        self._is_short, self._descriptors_at = False, time.time() + self._rng.uniform(8, 24)


def _limit(pid: int, descriptors: tuple[int, int]) -> None:
    with suppress(ProcessLookupError):
        resource.prlimit(pid, resource.RLIMIT_NOFILE, descriptors)


def _kill(pid: int) -> bool:
    try:
        os.kill(pid, signal.SIGKILL)
    except ProcessLookupError:
        return False
    return True

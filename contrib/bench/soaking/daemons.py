"""Three daemons share the store. The steady one is never killed, so that a leak would show."""

from __future__ import annotations

import os
import re
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from soaking.site import Site
from soaking.verdict import Verdict

_HOOK = """#!/bin/sh
read -r event && now=$(date +%s.%N) && printf '[%s,%s]\\n' "$now" "$event" >> "$HOME/hooked"
"""
# The allocator keeps what threads have freed, so a sound daemon grows for its first few minutes.
_MOST_GROWTH_MEGABYTES = 10


class Daemons:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._megabytes: list[float] = []
        self._descriptors: list[int] = []
        site.env["TIMER_CODEX_BIN"] = str(site.home / "codex")
        hook = "--hook", site.script("hook", _HOOK)
        supervisor = "--hook", f"{site.bench.timer}-supervisor"
        # Hooks fail too while descriptors are short, and dead letters are not what is on trial.
        daemon = site.bench.timer, "daemon", "--max-hook-failures", "20"
        self._argvs = {
            "daemon hooks": [*daemon, *hook],
            "daemon agents": [*daemon, "--namespace", "agents", *supervisor],
            # 0.9.0 runs only the last hook.
            "daemon steady": [*daemon, "--namespace", "steady", *supervisor, *hook],
        }
        for name, argv in self._argvs.items():
            site.keep_running(name, argv)

    def after_upgrade(self, seconds_left: float) -> None:
        """0.9.0's do not restart by themselves."""
        for name in self._argvs:
            self._site.stop(name)
        for name, argv in self._argvs.items():
            self._site.keep_running(name, argv)

    def wind_down(self) -> None:
        pass

    def weigh(self) -> None:
        """The fewest descriptors in a second are those that no errand holds."""
        if steady := self._site.processes.get("daemon steady"):
            counts = []
            for _ in range(100):
                counts.append(len(os.listdir(f"/proc/{steady.pid}/fd")))
                time.sleep(0.01)
            pages = int(Path(f"/proc/{steady.pid}/statm").read_text().split()[1])
            self._megabytes.append(round(pages * os.sysconf("SC_PAGESIZE") / 1e6, 1))
            self._descriptors.append(min(counts))

    def judge(self) -> Verdict:
        site, verdict = self._site, Verdict("Daemons")
        exits = site.exits_of_this_tree("daemon")
        verdict.forbid("exits that nobody asked for", (f"{e.name}: {e.said}" for e in exits))
        said = [line for name in self._argvs for line in site.lines(f"{name}.log")]
        verdict.forbid("bugs that they reported", (line for line in said if "bug in Timer" in line))
        plain = Counter(re.sub(r"/[^\s:]+", "PATH", line)[:90] for line in said)
        verdict.note("said most often", plain.most_common(4))
        verdict.require("weighings of the steady one", len(self._megabytes))
        verdict.note("its memory, in MB", self._megabytes)
        verdict.note("its descriptors", self._descriptors)
        growths = {
            "memory": _growth(self._megabytes) > _MOST_GROWTH_MEGABYTES,
            "descriptors": _growth(self._descriptors) > 0,
        }
        verdict.forbid("leaks", (what for what, has_grown in growths.items() if has_grown))
        return verdict


def _growth(weighings: Sequence[float]) -> float:
    """By the least of each half, as a weighing may have caught it at work."""
    half = len(weighings) // 2
    return min(weighings[half:], default=0) - min(weighings[:half], default=0)

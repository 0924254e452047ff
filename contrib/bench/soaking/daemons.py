"""Three daemons share the store. The steady one is never killed, so that a leak would show."""

from __future__ import annotations

import os
import re
import time
from collections import Counter
from pathlib import Path

from soaking.site import Site
from soaking.verdict import Verdict

_HOOK = """#!/bin/sh
read -r event && now=$(date +%s.%N) && printf '[%s,%s]\\n' "$now" "$event" >> "$HOME/hooked"
"""
_MOST_GROWTH_MEGABYTES = 10


class Daemons:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._weights: list[tuple[float, int]] = []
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
        """The fewest descriptors in two seconds are those that no errand holds."""
        if steady := self._site.processes.get("daemon steady"):
            counts = []
            for _ in range(200):
                counts.append(len(os.listdir(f"/proc/{steady.pid}/fd")))
                time.sleep(0.01)
            pages = int(Path(f"/proc/{steady.pid}/statm").read_text().split()[1])
            self._weights.append((pages * os.sysconf("SC_PAGESIZE") / 1e6, min(counts)))

    def judge(self) -> Verdict:
        site, verdict = self._site, Verdict("Daemons")
        exits = site.exits_of_this_tree("daemon")
        verdict.forbid("exits that nobody asked for", (f"{e.name}: {e.said}" for e in exits))
        said = [line for name in self._argvs for line in site.lines(f"{name}.log")]
        verdict.forbid("bugs that they reported", (line for line in said if "bug in Timer" in line))
        plain = Counter(re.sub(r"/[^\s:]+", "PATH", line)[:90] for line in said)
        verdict.note("said most often", plain.most_common(4))
        verdict.require("weighings of the steady one", len(self._weights))
        if self._weights:
            (memory, descriptors), (later, left) = self._weights[0], self._weights[-1]
            verdict.note("its memory", f"{memory:.1f} MB, then {later:.1f} MB")
            verdict.note("its descriptors", f"{descriptors}, then {left}")
            leaks = {
                "memory": later - memory > _MOST_GROWTH_MEGABYTES,
                "descriptors": left > descriptors,
            }
            verdict.forbid("leaks", filter(leaks.get, leaks))
        return verdict

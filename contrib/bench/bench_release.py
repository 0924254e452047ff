"""The everyday commands beside those of the last release, which is installed from the history."""

from __future__ import annotations

from collections.abc import Iterator

import stores
from bench_commands import Everyday
from harness import ROOT, Bench, Figure


def measure(bench: Bench) -> Iterator[Figure]:
    commit = (ROOT / ".ci/released").read_text().strip()
    (bench.scratch / "released").mkdir()
    released = Bench(bench.scratch / "released", bench.rounds, f"git+file://{ROOT}@{commit}")
    sets = {}
    for name, copy in (("now", bench), ("then", released)):
        sets[f"{name} no"] = Everyday(copy, copy.home())
        sets[f"{name} 1,000"] = Everyday(copy, stores.with_live_timers(copy, 1000))
    actions = {f"{name} {c}": a for name, s in sets.items() for c, a in s.actions().items()}
    resets = {f"{name} {c}": a for name, s in sets.items() for c, a in s.resets().items()}
    seconds = bench.medians(actions, resets)
    for live in ("no", "1,000"):
        for command in ("start", "list", "claim"):
            now, then = (seconds[f"{name} {live} {command}"] for name in ("now", "then"))
            note = f"{now * 1000:.1f} ms against {then * 1000:.1f} ms"
            yield Figure(
                f"`{command}` with {live} live timers, over 0.9.0", now / then, "x", 1, note
            )

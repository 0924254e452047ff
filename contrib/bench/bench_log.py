"""`drain` and `compact` on long logs: linear time, and for `compact` little memory."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator

import stores
from harness import Bench, Figure


def _compactable(bench: Bench, events: int) -> dict[str, str]:
    """A log whose first half every consumer has passed."""
    env = stores.with_past(bench, events // 10, events // 2)
    bench.run(env, "claim", "--consumer", "reader", "--from-now")
    log = stores.folder(env) / "events.jsonl"
    with shutil.copy(log, log.with_name("half")).open("rb") as half, log.open("ab") as whole:
        shutil.copyfileobj(half, whole)
    return env


def _seconds(bench: Bench, env: dict[str, str], *words: str) -> float:
    """The median of three runs, each on a fresh copy."""
    times = []
    for _ in range(3):
        copy = bench.home(env)
        os.sync()
        began = time.perf_counter()
        bench.run(copy, *words)
        times.append(time.perf_counter() - began)
        shutil.rmtree(copy["HOME"])
    return sorted(times)[1]


def _growth(name: str, small: float, large: float) -> Figure:
    note = f"{large:.2f} s against {small:.2f} s; linear is 10x"
    return Figure(name, large / small, "x", 12, note)


def measure(bench: Bench) -> Iterator[Figure]:
    logs = [stores.with_past(bench, 1, events) for events in (20_000, 200_000)]
    small, large = (_seconds(bench, env, "drain", "--json") for env in logs)
    yield _growth("`drain` of 200,000 events over 20,000", small, large)
    logs = [_compactable(bench, events) for events in (100_000, 1_000_000)]
    small, large = (_seconds(bench, env, "compact") for env in logs)
    yield _growth("`compact` of 1,000,000 events over 100,000", small, large)
    peak = bench.peak_megabytes(logs[1], ["compact"])
    yield Figure("Memory of `compact` with 1,000,000 events", peak, " MB", 60)

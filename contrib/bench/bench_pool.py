"""The task pool: a claim, its growth with the pool, `task run`, and routing against round-robin."""

from __future__ import annotations

import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from typing import Any

from harness import Bench, Figure

SEEDS = (20261031, 1, 2, 7, 42, 999999)
WORKERS = {"code-0": "code", "code-1": "code", "code-2": "code", "docs-0": "docs", "docs-1": "docs"}


class Pool:
    """A pool in a new home, driven through the installed command."""

    def __init__(self, bench: Bench, tasks: list[dict[str, Any]]) -> None:
        self._bench = bench
        self._env = bench.home()
        self._env["TIMER_POOL_ROOT"] = self._env["HOME"]
        self._claimed = b""
        self.ask("plan", "-", stdin=json.dumps(tasks).encode())

    def ask(self, *words: str, stdin: bytes = b"") -> Any:
        return json.loads(self._bench.run(self._env, "task", *words, "--json", stdin=stdin))

    def end(self, action: str, claimed: Any, *words: str) -> None:
        self.ask(action, claimed["task"]["task_id"], "--lease-id", claimed["lease_id"], *words)

    def claim(self) -> None:
        self._claimed = self._bench.run(self._env, "task", "claim", "--worker", "w", "--json")

    def release(self) -> None:
        self.end("release", json.loads(self._claimed))


def task(number: int, **fields: object) -> dict[str, Any]:
    return {
        "task_id": f"t{number:05}",
        "big_task_id": f"block-{number // 10}",
        "title": f"Task {number}",
        "description": "Its inputs, its outputs and how to tell that it is done. " * 3,
        **fields,
    }


def measure(bench: Bench) -> Iterator[Figure]:
    yield from speed(bench)
    yield from running(bench)
    yield from routing(bench)


def chains(count: int, length: int) -> list[dict[str, Any]]:
    return [
        task(n, write_scopes=[f"src/part-{n}"], blocked_by=[f"t{n - 1:05}"] if n % length else [])
        for n in range(count)
    ]


def speed(bench: Bench) -> Iterator[Figure]:
    def claim_times(sizes: tuple[int, ...], rounds: int) -> dict[str, float]:
        pools = {str(size): Pool(bench, chains(size, 4)) for size in sizes}
        claims = {name: pool.claim for name, pool in pools.items()}
        releases = {name: pool.release for name, pool in pools.items()}
        return bench.medians({"floor": bench.floor, **claims}, releases, rounds)

    times = claim_times((200,), bench.rounds)
    note = f"{times['200'] * 1000:.1f} ms against {times['floor'] * 1000:.1f} ms"
    ratio = times["200"] / times["floor"]
    yield Figure("`task claim` among 200 tasks, over the floor", ratio, "x", 1.5, note)
    times = claim_times((1000, 10_000), min(bench.rounds, 10))
    note = f"{times['10000'] * 1000:.0f} ms against {times['1000'] * 1000:.0f} ms"
    growth = times["10000"] / times["1000"]
    yield Figure("`task claim` among 10,000 tasks, over 1,000", growth, "x", 10, note)
    chain = chains(10_000, 10_000)
    seconds = bench.medians({"plan": lambda: Pool(bench, chain)}, rounds=2)["plan"]
    yield Figure("`task plan` of a chain of 10,000", seconds, " s")


def running(bench: Bench) -> Iterator[Figure]:
    count, workers = 40, 8

    def seconds(gate: str) -> float:
        env = bench.home()
        env["TIMER_POOL_ROOT"] = repository = f"{env['HOME']}/repository"
        begin = (
            "git init -q repository && cd repository && for n in $(seq 200); do echo $n > $n; done"
            " && git add . && git -c user.name=B -c user.email=b@example.com commit -qm Begin"
        )
        subprocess.run(["sh", "-c", begin], cwd=env["HOME"], env=env, check=True)
        plan = json.dumps([task(n, write_scopes=[f"t{n:05}"]) for n in range(count)])
        bench.run(env, "task", "plan", "-", stdin=plan.encode())
        bench.run(env, "task", "config", "set", "quality_gate", gate)
        work = ("sh", "-c", "sleep 1; touch $TIMER_TASK_ID")
        began = time.perf_counter()
        bench.run(env, "task", "run", f"--root={repository}", f"--workers={workers}", "--", *work)
        return time.perf_counter() - began

    for name, gate in (("no gate", ""), ("a gate", "true")):
        took = statistics.median(seconds(gate) for _ in range(3))
        title = f"`task run` of {count} one-second tasks, {workers} workers, {name}, over the ideal"
        yield Figure(title, took / (count / workers), "x", 1.5, f"{took:.1f} s; 200 files")


def population(seed: int) -> list[str]:
    """15 code and 5 docs tasks, shuffled as dsh-swarm-scheduler's benchmark shuffles them."""
    kinds, state = ["code"] * 15 + ["docs"] * 5, seed
    for i in range(len(kinds) - 1, 0, -1):
        state = (state * 1664525 + 1013904223) % 2**32
        j = state * (i + 1) // 2**32
        kinds[i], kinds[j] = kinds[j], kinds[i]
    return kinds


def simulate(bench: Bench, kinds: list[str], *, routed: bool) -> tuple[int, dict[str, int]]:
    """The wasted assignments, and each worker's load.

    Workers are equally fast: in each round all claim, then all complete. An attempt succeeds if
    the worker has the skill that the work takes, which is known here and not asked of the pool.
    Round-robin is the same pool with no capabilities declared, dealing its tasks out in turn.
    """
    tasks = [task(n, required_capabilities=[kind] * routed) for n, kind in enumerate(kinds)]
    takes = {entry["task_id"]: kind for entry, kind in zip(tasks, kinds, strict=True)}
    pool = Pool(bench, tasks)
    pool.ask("config", "set", "max_workers", str(len(WORKERS)))
    pool.ask("config", "set", "max_retries", "1")  # One assignment for each task.
    for worker, skill in WORKERS.items():
        pool.ask("worker", worker, "--capability", skill)
    while True:
        replies = {worker: pool.ask("claim", "--worker", worker) for worker in WORKERS}
        claims = {worker: reply for worker, reply in replies.items() if "task" in reply}
        if not claims:
            break
        for worker, claimed in claims.items():
            able = WORKERS[worker] == takes[claimed["task"]["task_id"]]
            pool.end("complete", claimed, *([] if able else ["--failed"]))
    status = pool.ask("status")
    loads = {w["worker"]: w["successes"] + w["failures"] for w in status["workers"]}
    return len(kinds) - status["counts"]["completed"], loads


def spread(loads: dict[str, int]) -> int:
    """The widest gap between two workers of one kind."""
    return max(loads[a] - loads[b] for a in loads for b in loads if WORKERS[a] == WORKERS[b])


def routing(bench: Bench) -> Iterator[Figure]:
    for name, routed in (("Round-robin", False), ("Routing", True)):
        runs = [simulate(bench, population(seed), routed=routed) for seed in SEEDS]
        (wasted, loads), others = runs[0], ", ".join(str(run[0]) for run in runs[1:])
        note = f"loads {'/'.join(map(str, loads.values()))}; wasted with other seeds: {others}"
        yield Figure(f"{name}: wasted assignments of 20", wasted, "", 0 if routed else None, note)
        if routed:
            gap = max(spread(loads) for _, loads in runs)
            yield Figure("Routing: widest gap in load within a kind", gap, "", 1, "over all seeds")

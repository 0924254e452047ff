"""What one write costs: its syncs, and whether it grows with what else the store holds."""

from __future__ import annotations

import json
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import stores
import usage
from bench_pool import task
from harness import Bench, Figure

from timer import Client

MEBIBYTE = {"text": "x" * (2**20 - 20)}
TICKS = 10
MIXED_WRITES = """\
from timer import Client
client = Client()
for n in range(500):
    client.start("1h", key="again", restart=True)
    claim = client.claim(consumer="mixed")
    client.ack(claim["delivery"]["event_id"], consumer="mixed", lease_id=claim["lease_id"])
"""


def measure(bench: Bench) -> Iterator[Figure]:
    yield from syncs(bench)
    yield from beside_payloads(bench)
    share = tick(bench, stores.with_live_timers(bench, 10_000))[0].cpu_seconds * 100
    yield Figure("One `every 1s` beside 10,000 timers: CPU", share, "%")
    env = stores.with_past(bench, 100_000, 2)
    miss = [bench.timer, "status", "timer"]
    seconds = bench.medians(
        {"": lambda: subprocess.run(miss, env=env, capture_output=True)}, rounds=5
    )
    yield Figure("`status timer`, a miss, in a history of 100,000", seconds[""], " s")


def _traced(env: dict[str, str], *argv: str) -> tuple[int, bytes]:
    """How often a program syncs anything, and its output."""
    trace, calls = Path(env["HOME"], "trace"), "fsync,fdatasync,sync,syncfs,sync_file_range,msync"
    strace = ["strace", "-f", "-o", str(trace), "-e", f"trace={calls}"]
    output = subprocess.check_output([*strace, *argv], env=env, cwd=env["HOME"])
    return len(re.findall(r"sync\w*\(", trace.read_text())), output


def syncs(bench: Bench) -> Iterator[Figure]:
    env = stores.with_live_timers(bench, 98)
    env["TIMER_POOL_ROOT"] = env["HOME"]
    bench.run(env, "task", "plan", "-", stdin=json.dumps([task(0)]).encode())
    lease = json.loads(bench.run(env, "task", "claim", "--worker", "w", "--json"))["lease_id"]
    counts = {"start": _traced(env, bench.timer, "start", "1h", "--key", "new")[0]}
    counts["claim"], output = _traced(env, bench.timer, "claim", "--consumer", "w", "--json")
    claim = json.loads(output)
    held = (claim["delivery"]["event_id"], "--consumer", "w", "--lease-id", claim["lease_id"])
    counts["ack"] = _traced(env, bench.timer, "ack", *held)[0]
    heartbeat = ("task", "heartbeat", task(0)["task_id"], "--lease-id", lease)
    counts["task heartbeat"] = _traced(env, bench.timer, *heartbeat)[0]
    for name, count in counts.items():
        yield Figure(f"Syncs of `{name}`", count, "", 1)
    average = _traced(env, bench.python, "-c", MIXED_WRITES)[0] / 1500
    yield Figure(
        "Syncs of a write, with checkpoints", average, "", 1.2, "1,500 starts, claims and acks"
    )


def tick(bench: Bench, env: dict[str, str]) -> tuple[usage.Usage, float]:
    """What the daemon uses to log one tick and write its wake file, and its peak megabytes."""
    wake = Path(env["HOME"], "wake")
    with usage.daemon(bench, env, "--wake-dir", str(wake)) as pid:
        usage.at_rest(pid)
        bench.run(env, "every", "1s", "--until", "1h", "--key", "beat")
        readings = []
        for count in range(1, TICKS + 2):
            usage.until(lambda count=count: len(list(wake.glob("*.json"))) >= count)
            time.sleep(0.4)
            readings.append(usage.of(pid))
        resident = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    bench.run(env, "cancel", "beat")
    each = list(map(usage.Usage.since, readings[1:], readings))
    cpu = statistics.median(used.cpu_seconds for used in each)
    return usage.Usage(cpu, max(used.written for used in each)), int(resident[1]) / 1e3


def beside_payloads(bench: Bench) -> Iterator[Figure]:
    """Beside the same 100 timers with no payloads."""
    homes = {"usual": bench.home(), "loaded": bench.home()}
    for env, payload in zip(homes.values(), (None, MEBIBYTE), strict=True):
        client = Client(env=env)
        for number in range(100):
            client.start("10h", key=f"live-{number}", payload=payload)
    start, name = ("start", "1h", "--key", "new"), "beside 100 payloads of 1 MiB"
    seconds = bench.medians(
        {key: lambda env=env: bench.run(env, *start) for key, env in homes.items()},
        {key: lambda env=env: bench.run(env, "cancel", "new") for key, env in homes.items()},
    )
    written = usage.of_command(bench, homes["loaded"], *start).written
    bench.run(homes["loaded"], "cancel", "new")
    usual, loaded = (bench.peak_megabytes(env, start) for env in homes.values())
    yield Figure(f"`start` {name}: written", written / 1e3, " kB", 100)
    yield _ratio(f"`start` {name}: time", seconds["loaded"] * 1e3, seconds["usual"] * 1e3, "ms")
    yield _ratio(f"`start` {name}: memory", loaded, usual, "MB")
    (used, usual), (used_loaded, loaded) = (tick(bench, env) for env in homes.values())
    yield Figure(f"A tick {name}: written", used_loaded.written / 1e3, " kB", 100)
    yield _ratio(f"A tick {name}: CPU", used_loaded.cpu_seconds * 1e3, used.cpu_seconds * 1e3, "ms")
    yield _ratio(f"A tick {name}: the daemon's memory", loaded, usual, "MB")


def _ratio(name: str, loaded: float, usual: float, unit: str) -> Figure:
    return Figure(name, loaded / usual, "x", 1.5, f"{loaded:.1f} {unit} against {usual:.1f} {unit}")

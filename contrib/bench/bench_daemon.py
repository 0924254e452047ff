"""The daemon: what it costs while idle, and how soon after a deadline a wake file appears."""

from __future__ import annotations

import json
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path

import stores
from harness import Bench, Figure

IDLE_SECONDS = 30
SAMPLES = 30


def _cpu_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def _stamps(env: dict[str, str]) -> dict[str, int]:
    return {path.name: path.stat().st_mtime_ns for path in stores.folder(env).iterdir()}


def _lateness(bench: Bench, env: dict[str, str], wake: Path) -> float:
    """Seconds from a timer's deadline until another process can see its wake file."""
    bench.run(env, "start", "200ms", "--key", "soon")
    due_at = json.loads((stores.folder(env) / "timers.json").read_text())["timers"][-1]["due_at"]
    while not (found := list(wake.glob("*.json"))):
        time.sleep(0.0003)
    late = time.time() - due_at
    found[0].unlink()
    return late


def _apscheduler_lateness() -> float:
    from apscheduler.schedulers.background import BackgroundScheduler

    scheduler, ran, samples = BackgroundScheduler(timezone=timezone.utc), threading.Event(), []
    scheduler.start()
    for _ in range(SAMPLES):
        ran.clear()
        due_at = time.time() + 0.2
        scheduler.add_job(ran.set, run_date=datetime.fromtimestamp(due_at, timezone.utc))
        ran.wait()
        samples.append(time.time() - due_at)
    scheduler.shutdown()
    return statistics.median(samples)


def measure(bench: Bench) -> Iterator[Figure]:
    env = bench.home()
    wake = Path(env["HOME"]) / "wake"
    with subprocess.Popen([bench.timer, "daemon", "--wake-dir", wake], env=env) as daemon:
        try:
            _lateness(bench, env, wake)  # By its end the daemon is up.
            late = sorted(_lateness(bench, env, wake) * 1000 for _ in range(SAMPLES))
            note = f"median of {SAMPLES}, with both fsynced; the slowest took {late[-1]:.1f} ms"
            yield Figure("Deadline to wake file", statistics.median(late), " ms", 5, note)
            for number in range(100):
                bench.run(env, "cron", f"{number % 60} 3 29 2 *", "--key", f"cron-{number}")
            time.sleep(1)
            before, cpu = _stamps(env), _cpu_seconds(daemon.pid)
            time.sleep(IDLE_SECONDS)
            share = (_cpu_seconds(daemon.pid) - cpu) / IDLE_SECONDS * 100
            yield Figure(
                "Idle daemon with 100 cron jobs: CPU", share, "%", 0.2, f"over {IDLE_SECONDS} s"
            )
            yield Figure(
                "Idle daemon: files written", len(_stamps(env).items() - before.items()), "", 0
            )
        finally:
            daemon.terminate()
    note = "a callback in the same process, with nothing stored"
    yield Figure("APScheduler: deadline to job", _apscheduler_lateness() * 1000, " ms", note=note)

"""A soak test: real processes, kill -9 throughout, and a small disk that fills and empties.

Linux, as root: `unshare --mount python3 contrib/bench/soak.py [--minutes N]`.
Two daemons share the store. One is killed every few seconds; the other never is, so that a leak
of memory or descriptors would show. Exits nonzero if a wake-up was lost or silently doubled.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

from harness import Bench

WORKERS, STARTERS = 8, 4
HOOK = (
    '#!/bin/sh\nread -r event\nprintf \'[%s,%s]\\n\' "$(date +%s.%N)" "$event" >> "$HOME/hooked"\n'
)
STARTER = """
while :; do
    for namespace in default steady; do
        "$0" start "$(shuf -i 10-3000 -n 1)ms" --key "$(cat /proc/sys/kernel/random/uuid)" \
            --namespace $namespace --ref "thread:$(shuf -i 1-5 -n 1)" --json >> "$HOME/started"
    done
    sleep 0.3
done
"""
WORKER = f"""
import json, os, time
from timer import Client, TimerError
client, notes = Client(), os.open("worked", os.O_WRONLY | os.O_APPEND)
while True:
    try:
        terms = dict(event="expired", max_leases={WORKERS}, lease=3, wait=5)
        claim = client.claim(consumer="workers", **terms)
        if claim["event"] == "claimed":
            event = claim["delivery"]
            os.write(notes, json.dumps([time.time(), event]).encode() + b"\\n")
            time.sleep(0.05)
            client.ack(event["event_id"], consumer="workers", lease_id=claim["lease_id"])
    except TimerError as error:
        assert error.code in ("io_error", "lease_mismatch"), error
        time.sleep(0.2)
"""


class Soak:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.env = bench, bench.home()
        self.home = Path(self.env["HOME"])
        self.disk = self.home / "small"
        self.env["TIMER_STATE"] = str(self.disk / "timer/timers.json")
        for name in ("started", "hooked", "worked"):
            (self.home / name).touch()
        (self.home / "hook").write_text(HOOK)
        (self.home / "hook").chmod(0o755)
        daemon = [bench.timer, "daemon", "--hook", "hook"]
        self.argvs = {
            "steady": [*daemon, "--namespace", "steady"],
            "daemon": daemon,
            **{f"worker {n}": [bench.python, "-c", WORKER] for n in range(WORKERS)},
            **{f"starter {n}": ["sh", "-c", STARTER, bench.timer] for n in range(STARTERS)},
        }
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.counts: collections.Counter[str] = collections.Counter()
        self.full_spells: list[list[float]] = []

    def start(self, name: str) -> None:
        with (self.home / "errors").open("a") as errors:
            self.processes[name] = subprocess.Popen(
                self.argvs[name], env=self.env, cwd=self.home, stderr=errors, start_new_session=True
            )

    def kill(self, name: str) -> None:
        process = self.processes.pop(name)
        if process.poll() is not None:
            self.counts[f"{name.split()[0]} exits that nobody asked for"] += 1
            return
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def fill_or_empty(self) -> None:
        filler = self.disk / "filler"
        if filler.exists():
            filler.unlink()
            self.full_spells[-1][1] = time.time()
            return
        self.full_spells.append([time.time(), float("inf")])
        with filler.open("wb", buffering=0) as file, contextlib.suppress(OSError):
            while True:
                file.write(bytes(4096))

    def footprint(self) -> str:
        pid = self.processes["steady"].pid
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        descriptors = min(len(os.listdir(f"/proc/{pid}/fd")) for _ in range(1000))
        return f"{pages * os.sysconf('SC_PAGESIZE') / 1e6:.1f} MB, {descriptors} descriptors"

    def run(self, seconds: float) -> None:
        rng = random.Random(1)
        for name in self.argvs:
            self.start(name)
        time.sleep(10)
        print("steady daemon at the start:", self.footprint(), flush=True)
        end, disk_at = time.time() + seconds, time.time() + 20
        while time.time() < end or (self.disk / "filler").exists():
            time.sleep(rng.uniform(0, 0.6))
            victim = rng.choice([*self.argvs, "daemon"][1:])
            self.kill(victim)
            self.start(victim)
            self.counts[f"{victim.split()[0]} kills"] += 1
            if rng.random() < 0.03:
                compact = [self.bench.timer, "compact"]
                done = subprocess.run(compact, env=self.env, capture_output=True)
                self.counts["compactions"] += not done.returncode
            if time.time() > disk_at:
                self.fill_or_empty()
                disk_at = time.time() + (4 if (self.disk / "filler").exists() else 40)
        for number in range(STARTERS):
            self.kill(f"starter {number}")
        time.sleep(20)  # The last deadlines, lapsed leases and retries.
        print("steady daemon at the end:", self.footprint())

    def rows(self, name: str) -> list:
        return [json.loads(line) for line in (self.home / name).read_text().splitlines()]

    def report(self) -> bool:
        replies = self.rows("started")
        confirmed = [reply for reply in replies if reply["ok"]]
        refusals = collections.Counter(r["error"]["code"] for r in replies if not r["ok"])
        print(f"{len(confirmed)} timers confirmed; starts refused: {dict(refusals)}")
        print(f"{len(self.full_spells)} spells of a full disk; {dict(self.counts)}")
        sound = not any("exits" in what for what in self.counts)
        for name, namespaces in (("hooked", ("default", "steady")), ("worked", ("default",))):
            wanted = {timer["id"] for timer in confirmed if timer["namespace"] in namespaces}
            sound &= self.report_deliveries(name, wanted)
        return sound

    def report_deliveries(self, name: str, wanted: set[str]) -> bool:
        by_timer = collections.defaultdict(list)
        for at, event in self.rows(name):
            by_timer[event["id"]].append((at, event))
        lost = len(wanted - by_timer.keys())
        doubled = sum(
            len({event["event_id"] for _, event in got}) > 1
            or sum("redelivery" not in event for _, event in got) > 1
            for got in by_timer.values()
        )
        repeats = sum(len(got) - 1 for got in by_timer.values())
        late, excused = [], 0
        for (at, event), *_ in by_timer.values():
            # Events give their deadline in whole seconds, so this overstates by up to one.
            due_at = datetime.fromisoformat(event["due_at"]).timestamp()
            late.append(at - due_at)
            excused += at - due_at > 2 and any(due_at < b and a < at for a, b in self.full_spells)
        noticed = statistics.median(got[0][1]["late_seconds"] for got in by_timer.values())
        print(
            f"{name}: {len(by_timer)} events, {lost} lost, {doubled} doubled without a mark,"
            f" {repeats} marked repeats; logged a median of {noticed * 1000:.0f} ms late;"
            f" {sum(seconds > 2 for seconds in late)} delivered over 2 s late"
            f" ({excused} of them across a full disk), the worst {max(late):.1f} s"
        )
        return not lost and not doubled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory(prefix="timer-soak-") as scratch:
        soak = Soak(Bench(Path(scratch), 0))
        soak.disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", soak.disk], check=True)
        try:
            soak.run(minutes * 60)
        finally:
            for name in list(soak.processes):
                soak.kill(name)
            subprocess.run(["umount", "--lazy", soak.disk], check=True)
        print(
            "said on stderr:", collections.Counter((soak.home / "errors").read_text().splitlines())
        )
        sys.exit(not soak.report())


if __name__ == "__main__":
    main()

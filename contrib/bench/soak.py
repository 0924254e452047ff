"""A soak test: real processes under kill -9, a full disk, few descriptors and upgrades.

Linux, as root: `python3 contrib/bench/soak.py [--minutes N]`. It makes its own PID and mount
namespaces. It begins on the last release, and upgrades to this tree with work in flight. Timers,
runs, turns and tasks are judged by what their own programs wrote down, outside Timer's store.
Exits nonzero if a promise was broken.
"""

from __future__ import annotations

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import ROOT, Bench
from soaking.daemons import Daemons
from soaking.faults import Faults
from soaking.runs import Runs
from soaking.site import Load, Site
from soaking.tasks import Tasks
from soaking.timers import Timers
from soaking.turns import Turns

# As shares of the whole time.
UPGRADE_AT, REINSTALL_AT, REINSTALL_ON_FULL_DISK_AT = 0.2, 0.8, 0.9
WEIGHINGS = 6
SETTLING_SECONDS = 180  # Work that is not done by then, with no faults, counts as lost.
# The shell is the namespace's first process, and so reaps the keepers.
ISOLATED = ("unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c", '"$@"; exit', "sh")


def wheel_of(source: str, folder: Path) -> str:
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "-w", folder, source], check=True)
    [wheel] = folder.iterdir()
    return str(wheel)


def soak(scratch: Path, source: str, seconds: float, seed: int) -> bool:
    commit = (ROOT / ".ci/released").read_text().strip()
    released = wheel_of(f"git+file://{ROOT}@{commit}", scratch / "released")
    current = wheel_of(source, scratch / "current")
    site = Site(Bench(scratch, 0, released))
    daemons = Daemons(site)
    loads: list[Load] = [daemons, Timers(site), Runs(site), Turns(site, seed), Tasks(site)]
    faults = Faults(site, random.Random(seed))

    faults.rage(UPGRADE_AT * seconds)
    faults.relent()
    site.install(current)
    for load in loads:
        load.after_upgrade((1 - UPGRADE_AT) * seconds)
    for _ in range(WEIGHINGS):  # Before the reinstall, which gives the steady daemon a new start.
        faults.rage((REINSTALL_AT - UPGRADE_AT) * seconds / WEIGHINGS)
        daemons.weigh()
    faults.relent()
    site.install(current)
    faults.rage((REINSTALL_ON_FULL_DISK_AT - REINSTALL_AT) * seconds)
    faults.reinstall_on_full_disk(current)
    faults.rage((1 - REINSTALL_ON_FULL_DISK_AT) * seconds)
    faults.relent()

    for load in loads:
        load.wind_down()
    give_up_at = time.time() + SETTLING_SECONDS
    site.tend_for(15)  # The last deadlines, lapsed leases and retries.
    while time.time() < give_up_at and any(load.judge().is_waiting for load in loads):
        site.tend_for(5)
    print(faults.describe())
    verdicts = [load.judge() for load in loads]
    print(*verdicts, sep="\n")
    return all(verdict.is_sound for verdict in verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=1, help="for the choice of faults")
    parser.add_argument("--source", default=str(ROOT), help="the tree to upgrade to")
    parser.add_argument("--keep", type=Path, help="a new folder, in which the evidence stays")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.inside:
        is_sound = soak(args.inside, os.path.abspath(args.source), args.minutes * 60, args.seed)
        subprocess.run(["cp", "-a", args.inside / "small", args.inside / "store"], check=True)
        print("Every promise held." if is_sound else "A promise was BROKEN.")
        sys.exit(not is_sound)
    with tempfile.TemporaryDirectory(prefix="timer-soak-") as scratch:
        if args.keep:
            args.keep.mkdir()
        inside = ["--inside", os.path.abspath(args.keep or scratch)]
        sys.exit(subprocess.run([*ISOLATED, sys.executable, *sys.argv, *inside]).returncode)


if __name__ == "__main__":
    main()

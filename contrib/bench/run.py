"""Rerun Timer's figures: `python3 contrib/bench/run.py [--rounds N] [NAME...]`.

Each `bench_NAME.py` here has a `measure(bench)` that yields figures. The peers come from the
`bench` dependency group; pueue and strace must be on PATH.
"""

from __future__ import annotations

import argparse
import importlib
import platform
import sys
import tempfile
from pathlib import Path

from harness import ROOT, Bench

NAMES = sorted(path.stem[6:] for path in Path(__file__).parent.glob("bench_*.py"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--rounds", type=int, default=60)
    options = parser.parse_args()
    sys.path.insert(0, str(ROOT))
    print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}\n")
    print("| Figure | Measured | Target | Notes |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="timer-bench-") as scratch:
        bench = Bench(Path(scratch), options.rounds)
        for name in options.names or NAMES:
            for figure in importlib.import_module(f"bench_{name}").measure(bench):
                target = (
                    f"{figure.at_most:g}{figure.unit}, {figure.verdict}" if figure.verdict else ""
                )
                measured = f"{figure.value:.3g}{figure.unit}"
                print(f"| {figure.name} | {measured} | {target} | {figure.note} |", flush=True)


if __name__ == "__main__":
    main()

"""Run a folder's test modules two at a time: python .ci/side_by_side.py FOLDER

A module's output is printed whole when it ends. The summary has the time that each one took.
"""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

AT_ONCE = 2


class Ending(NamedTuple):
    module: str
    has_passed: bool
    seconds: float
    output: str


def run(module: Path) -> Ending:
    began = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-m", "unittest", "discover", "-v", module.parent, module.name],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    return Ending(module.stem, done.returncode == 0, time.monotonic() - began, done.stdout)


def main(folder: str) -> int:
    # Those that start agent hosts take minutes. With the others last, neither core ends up idle.
    modules = sorted(
        Path(folder).glob("test_*.py"), key=lambda path: ("HostCase" not in path.read_text(), path)
    )
    endings = []
    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        for future in as_completed([pool.submit(run, module) for module in modules]):
            endings.append(ending := future.result())
            print(f"-- {ending.module}\n{ending.output}", flush=True)
    finally:
        pool.shutdown(cancel_futures=True)  # Or Ctrl-C would only start the next two.
    for ending in sorted(endings, key=lambda ending: (not ending.has_passed, ending.seconds)):
        print(
            f"{'ok' if ending.has_passed else 'FAILED':6} {ending.seconds:4.0f} s  {ending.module}"
        )
    return 0 if endings and all(ending.has_passed for ending in endings) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""Run the tests on every core. They are plain unittest, which can also run them one by one."""

import argparse
import gc
import io
import multiprocessing
import os
import sys
import time
import unittest
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

TESTS = Path(__file__).resolve().parent
FOUND = []  # The workers are forks, so they share these and need only a number.


class Ending(NamedTuple):
    name: str
    verdict: str
    seconds: float
    detail: str


def each_test(suite):
    for member in suite:
        yield from each_test(member) if isinstance(member, unittest.TestSuite) else [member]


def is_slow(test):
    method = getattr(test, test.id().rpartition(".")[2], None)
    return hasattr(test, "is_slow") or hasattr(method, "is_slow")


def run_one(number):
    test, printed, began = FOUND[number], io.StringIO(), time.monotonic()
    result = unittest.TextTestRunner(printed, verbosity=0).run(unittest.TestSuite([test]))
    seconds = time.monotonic() - began
    if not result.wasSuccessful():
        return Ending(test.id(), "failed", seconds, printed.getvalue())
    reasons = [reason for _, reason in result.skipped]
    return Ending(test.id(), "skipped" if reasons else "passed", seconds, "; ".join(reasons))


def run_all(jobs):
    """Yields the endings as they come. A test that kills its worker raises BrokenProcessPool."""
    gc.freeze()  # Or each full collection would go through every test.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"))
    try:
        for future in as_completed([pool.submit(run_one, n) for n in range(len(FOUND))]):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)  # Or Ctrl-C would only start the next few.


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", help="run all tests of these, slow or not")
    parser.add_argument("--slow", action="store_true", help="run those marked @slow instead")
    # More than there are cores, since a test with real processes spends much of its time waiting.
    parser.add_argument("--jobs", type=int, default=min(2 * os.cpu_count(), 8))
    parser.add_argument("--verbose", action="store_true", help="name each test, with its time")
    options = parser.parse_args()
    began = time.monotonic()
    sys.path[:0] = [str(TESTS), str(TESTS.parent)]
    folders = options.folders or [str(TESTS)]
    tests = [*each_test(unittest.TestLoader().discover(folder) for folder in folders)]
    FOUND.extend(test for test in tests if options.folders or is_slow(test) == options.slow)
    counts = dict.fromkeys(("passed", "skipped", "failed"), 0)
    for name, verdict, seconds, detail in run_all(options.jobs):
        counts[verdict] += 1
        if options.verbose or verdict != "passed":
            print(f"{verdict:7} {seconds:5.1f} s  {name}  {detail}".rstrip(), flush=True)
    summary = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    print(f"{summary} in {time.monotonic() - began:.0f} s")
    if not options.slow and len(tests) > len(FOUND):
        print(f"--slow runs {len(tests) - len(FOUND)} more")
    return 0 if FOUND and not counts["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())

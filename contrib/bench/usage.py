"""What a process has cost so far, as Linux counts it. Neither figure depends on other processes."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from harness import Bench


class Usage(NamedTuple):
    cpu_seconds: float  # Its own, in all threads, without that of its children.
    written: int  # Bytes.

    def since(self, earlier: Usage) -> Usage:
        return Usage(self.cpu_seconds - earlier.cpu_seconds, self.written - earlier.written)

    def plus(self, other: Usage) -> Usage:
        return Usage(self.cpu_seconds + other.cpu_seconds, self.written + other.written)


def of(pid: int) -> Usage:
    process_clock = ~pid << 3 | 2  # As clock_getcpuclockid(3) gives it.
    counts = dict(line.split(": ") for line in Path(f"/proc/{pid}/io").read_text().splitlines())
    return Usage(time.clock_gettime(process_clock), int(counts["wchar"]))


def of_command(bench: Bench, env: Mapping[str, str], *words: str) -> Usage:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    strict = {**env, "TIMER_STRICT_EXIT": "1"}
    with subprocess.Popen([bench.timer, *words], env=strict, cwd=env["HOME"], **quiet) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        used = of(process.pid)
    if process.returncode:
        raise RuntimeError(f"timer {' '.join(words)} exited with {process.returncode}")
    return used


def until(is_done: Callable[[], object], seconds: float = 600) -> None:
    give_up_at = time.monotonic() + seconds
    while not is_done():
        if time.monotonic() > give_up_at:
            raise TimeoutError("it never finished")
        time.sleep(0.02)


def at_rest(pid: int) -> Usage:
    """Its usage, once it has done nothing for a moment."""
    before = None
    while True:
        now = of(pid)
        if before and now.written == before.written and now.since(before).cpu_seconds < 0.001:
            return now
        before = now
        time.sleep(0.3)


@contextmanager
def daemon(bench: Bench, env: Mapping[str, str], *flags: str) -> Iterator[int]:
    """The process id of a daemon that has started up."""
    argv, cards = [bench.timer, "daemon", *flags], Path(env["HOME"], ".local/share/timer")
    with subprocess.Popen(argv, env=env, stderr=subprocess.DEVNULL) as process:
        try:
            until(lambda: list(cards.glob("daemon-*.fifo")))
            yield process.pid
        finally:
            process.terminate()

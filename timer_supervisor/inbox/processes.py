"""This user's processes, one of which may have a conversation open."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple

from timer_supervisor.outcomes import Undelivered

_PS_SECONDS = 20


class Process(NamedTuple):
    parent: int
    has_terminal: bool
    command: str


def is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def listed() -> dict[int, Process]:
    """This user's, by id."""
    columns = ("-o", "pid=", "-o", "ppid=", "-o", "tty=", "-o", "args=")
    argv = ["ps", "-ww", "-U", str(os.getuid()), *columns]
    try:
        listing = subprocess.check_output(argv, errors="replace", timeout=_PS_SECONDS)
    except (OSError, subprocess.SubprocessError) as error:
        raise Undelivered("dependency", f"`ps` did not say what is open: {error}") from None
    rows = re.findall(r"^ *(\d+) +(\d+) +(\S+) +(.*)", listing, re.MULTILINE)
    return {
        int(pid): Process(int(parent), bool(terminal.strip("?")), command)
        for pid, parent, terminal, command in rows
    }


def ancestors() -> Iterator[int]:
    """Of this process, the nearest first."""
    pid = os.getppid()
    while pid > 1:
        yield pid
        pid = _parent_of(pid)


def _parent_of(pid: int) -> int:
    try:
        if sys.platform != "linux":
            return listed()[pid].parent
        with open(f"/proc/{pid}/stat", "rb") as file:
            return int(file.read().rpartition(b")")[2].split()[1])
    except (OSError, KeyError, Undelivered):
        return 0

"""Telling whether the process that had a conversation open is still there."""

from __future__ import annotations

import os
import re
import subprocess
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

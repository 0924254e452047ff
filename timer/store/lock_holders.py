"""Saying which process holds a lock, where the system tells: on Linux, in this PID namespace."""

from __future__ import annotations

import glob
import os
import shlex
from itertools import takewhile

from timer.core.errors import TimerError


def busy(path: str) -> TimerError:
    for pid in _holders(path):
        try:
            who = f"process {pid} ({_command(pid)})"
            is_stopped = _read(f"/proc/{pid}/stat").rpartition(")")[2].split()[0] in "Tt"
        except (OSError, IndexError):  # It has just ended.
            continue
        if is_stopped:
            hint = f"resume it with `fg` or `kill -CONT {pid}`, or end it"
            return TimerError("busy", f"{who} is stopped, and holds {path}", hint)
        return TimerError("busy", f"{who} has held {path} for too long", "try again, or end it")
    hint = f"try again; `lsof {shlex.quote(path)}` shows who has it open"
    return TimerError("busy", f"another process has held {path} for too long", hint)


def _holders(path: str) -> list[int]:
    real, found = os.path.realpath(path), set()
    for link in glob.glob("/proc/[0-9]*/fd/*"):
        try:
            if os.readlink(link) == real and "FLOCK" in _read(link.replace("/fd/", "/fdinfo/")):
                found.add(int(link.split("/")[2]))
        except OSError:
            continue
    return sorted(found)


def _command(pid: int) -> str:
    """Its first words. Later ones may be somebody's message, or a secret."""
    words = map(os.path.basename, _read(f"/proc/{pid}/cmdline").split("\0")[:4])
    return " ".join(takewhile(lambda word: word and not word.startswith("--"), words))[:80]


def _read(path: str) -> str:
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()

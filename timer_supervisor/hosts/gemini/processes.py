"""Finding Gemini CLI among this user's processes."""

from __future__ import annotations

import os
import re

from timer_supervisor.inbox.processes import Process

_GEMINI = re.compile(r"(?:\S*/)?(?:node(?:js)? (?:.*?[ /])?)?gemini(?:\.js)?(?: |$)")


def could_be_gemini(process: Process) -> bool:
    """Under any name that its user has given it."""
    return "gemini" in process.command or "node" in process.command


def geminis_in(folder: str, among: dict[int, Process]) -> list[int]:
    """Without the launchers, each of which only waits for a copy of itself."""
    found = {pid: process for pid, process in among.items() if _GEMINI.match(process.command)}
    launchers = {process.parent for process in found.values()}
    return [pid for pid in found if pid not in launchers and _may_work_in(folder, pid)]


def _may_work_in(folder: str, pid: int) -> bool:
    try:
        return os.readlink(f"/proc/{pid}/cwd") == os.path.realpath(folder)
    except OSError:  # Only Linux tells.
        return True

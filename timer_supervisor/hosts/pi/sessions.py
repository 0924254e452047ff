"""Where pi keeps a session, and whether it has that open."""

from __future__ import annotations

import glob
import json
import os
from collections.abc import Mapping
from contextlib import suppress

from timer_supervisor.inbox import processes, waiter
from timer_supervisor.inbox.files import Inbox

_MAX_HEADER_BYTES = 64 << 10


def file_of(home: str, session: str, env: Mapping[str, str]) -> str | None:
    moved = (env.get("PI_CODING_AGENT_SESSION_DIR"), _set_folder(home))
    folders = [glob.escape(os.path.expanduser(folder)) for folder in moved if folder]
    patterns = filter(os.path.isabs, [*folders, f"{glob.escape(home)}/sessions/*"])
    found = [path for folder in patterns for path in glob.glob(f"{folder}/*_{session}.jsonl")]
    return max(found, key=os.path.getmtime, default=None)


def _set_folder(home: str) -> str | None:
    with suppress(OSError, ValueError, RecursionError), open(f"{home}/settings.json", "rb") as file:
        match json.load(file):
            case {"sessionDir": str(folder)}:
                return folder
    return None


def folder_of(session_file: str) -> str | None:
    with suppress(ValueError, RecursionError), open(session_file, "rb") as file:
        match json.loads(file.readline(_MAX_HEADER_BYTES)):
            case {"type": "session", "cwd": str(folder)} if os.path.isabs(folder):
                return folder
    return None


def process_of(inbox: Inbox) -> int | None:
    """The process that has the inbox's session open, or may have.

    pi itself keeps no record of that. So one in a terminal that lacks our extension may have any.
    """
    waiters = waiter.all_live(inbox)
    for live in waiters:
        if live.conversation == inbox.conversation:
            return live.pid
    parents = _in_terminals()
    with_waiter = {live.pid for live in waiters}
    launchers = {parents.get(pid) for pid in with_waiter}  # A version manager's has the same name.
    return min(parents.keys() - with_waiter - launchers, default=None)


def _in_terminals() -> dict[int, int]:
    """This user's processes that call themselves pi, each with its parent."""
    return {
        pid: process.parent
        for pid, process in processes.listed().items()
        if process.has_terminal and process.command.split()[:1] == ["pi"]
    }

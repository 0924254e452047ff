"""What Copilot CLI's own records say about a session."""

from __future__ import annotations

import glob
import json
import os
from collections.abc import Iterator
from contextlib import suppress

from timer_supervisor.folder import is_locked


def events_of(home: str, session: str) -> str | None:
    path = f"{home}/session-state/{session}/events.jsonl"
    return path if os.path.isfile(path) else None


def process_of(home: str, session: str) -> int | None:
    return next(holders(home, session), None)


def holders(home: str, session: str = "*") -> Iterator[int]:
    """From its first turn on, a process locks an inuse.PID.hold. It leaves that if it dies."""
    for path in glob.glob(f"{glob.escape(home)}/session-state/{session}/inuse.*.hold"):
        with suppress(FileNotFoundError), open(path, "rb", buffering=0) as hold:
            if is_locked(hold):
                pid = path.split(".")[-2]
                yield int(pid) if pid.isdecimal() else 0


def folder_of(home: str, session: str) -> str | None:
    """The one that it was last in."""
    path, found = events_of(home, session), None
    if path is None:
        return None
    with open(path, "rb") as lines:
        for line in (line for line in lines if b'"cwd"' in line):
            with suppress(ValueError, RecursionError):
                match json.loads(line):
                    case {
                        "type": "session.start" | "session.resume",
                        "data": {"context": {"cwd": str(folder)}},
                    } | {"type": "session.context_changed", "data": {"cwd": str(folder)}} if (
                        os.path.isabs(folder)
                    ):
                        found = folder
    return found

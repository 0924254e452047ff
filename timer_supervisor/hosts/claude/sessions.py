"""What Claude Code's own records say about a session."""

from __future__ import annotations

import glob
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from timer_supervisor.contract import BYPASS_VARIABLE, HOSTS
from timer_supervisor.delivery import Program
from timer_supervisor.inbox.processes import is_running
from timer_supervisor.outcomes import Undelivered
from timer_supervisor.turn import HEADING

_MODES = ("default", "acceptEdits", "plan", "auto", "dontAsk")
_BYPASS = "bypassPermissions"


def _home() -> str:
    return os.path.expanduser(HOSTS["claude"].folder_in(os.environ))


def process_of(claude: Program, session: str) -> int | None:
    """The id of the process that has the session open (0 if it is not told), or None."""
    done = claude.run("agents", "--json")
    with suppress(ValueError, TypeError, AttributeError):
        listed = json.loads(done.stdout)
        if done.returncode == 0 and isinstance(listed, list):
            found = (int(s.get("pid") or 0) for s in listed if s.get("sessionId") == session)
            return next(found, None)
    if are_recorded(_home()):  # The listing can be switched off.
        record = record_of(_home(), session)
        return record["pid"] if record else None
    said = (done.stderr or done.stdout)[-400:]
    raise Undelivered("dependency", f"`claude agents --json` did not list open sessions: {said}")


def are_recorded(home: str) -> bool:
    return os.path.isdir(os.path.join(home, "sessions"))


def record_of(home: str, session: str) -> dict[str, Any] | None:
    """What the process that has the session open has noted of itself, if there is one."""
    for path in glob.glob(f"{glob.escape(home)}/sessions/*.json"):
        with suppress(OSError, ValueError, RecursionError), open(path, "rb") as file:
            match json.load(file):
                case {"sessionId": found, "pid": int(pid)} as record if found == session:
                    if is_running(pid):
                        return dict(record)
    return None


def transcript_of(home: str, session: str) -> str | None:
    found = glob.glob(f"{glob.escape(home)}/projects/*/{session}.jsonl")
    return max(found, key=os.path.getmtime, default=None)


def _lines_with(field: bytes, transcript: str) -> Iterator[object]:
    with open(transcript, "rb") as lines:
        for line in lines:
            if field in line:
                with suppress(ValueError, RecursionError):
                    yield json.loads(line)


def folder_of(session: str) -> str:
    """The project folder of a session, from its transcript."""
    transcript = transcript_of(_home(), session)
    folder = transcript and _recorded_folder(transcript)
    if not folder:
        raise Undelivered(
            "permanent",
            f"{_home()} has no session {session}; check the ref and CLAUDE_CONFIG_DIR. Claude Code"
            " deletes a session that has been idle for cleanupPeriodDays, 30 by default",
        )
    return folder


def _recorded_folder(transcript: str) -> str | None:
    """Records follow the shell as it moves, so prefer the folder that it is filed under."""
    filed_under = os.path.basename(os.path.dirname(transcript))
    first = None
    for line in _lines_with(b'"cwd"', transcript):
        match line:
            case {"cwd": str(folder)} if os.path.isabs(folder):
                if re.sub("[^a-zA-Z0-9]", "-", folder) == filed_under:
                    return folder
                first = first or folder
    return first


def permission_mode(session: str) -> str | None:
    """The one that its user last gave it. A resume forgets that, and records another."""
    transcript, mode = transcript_of(_home(), session), None
    for line in _lines_with(b'"permissionMode"', transcript) if transcript else ():
        match line:
            case {"message": {"content": str(text)}} if text.startswith(HEADING):
                pass
            case {"type": "user" | "permission-mode", "permissionMode": str(found)}:
                mode = found
    if mode == _BYPASS:
        return mode if os.environ.get(BYPASS_VARIABLE) else "acceptEdits"
    return mode if mode in _MODES else None

"""What Claude Code's own records say about a session."""

from __future__ import annotations

import glob
import json
import os
import re
from contextlib import suppress

from timer_supervisor.delivery import Program
from timer_supervisor.outcomes import Undelivered


def is_id(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text) is not None


def process_of(claude: Program, session: str) -> int | None:
    """The id of the process that has the session open (0 if it is not told), or None."""
    done = claude.run("agents", "--json")
    with suppress(ValueError, TypeError, AttributeError):
        listed = json.loads(done.stdout)
        if done.returncode == 0 and isinstance(listed, list):
            found = (int(s.get("pid") or 0) for s in listed if s.get("sessionId") == session)
            return next(found, None)
    said = (done.stderr or done.stdout)[-400:]
    raise Undelivered("dependency", f"`claude agents --json` did not list open sessions: {said}")


def folder_of(session: str) -> str:
    """The project folder of a session, from its transcript."""
    home = os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")
    transcripts = glob.glob(f"{glob.escape(home)}/projects/*/{session}.jsonl")
    folder = _recorded_folder(max(transcripts, key=os.path.getmtime)) if transcripts else None
    if folder is None:
        raise Undelivered(
            "permanent", f"{home} has no session {session}; check the ref and CLAUDE_CONFIG_DIR"
        )
    if not os.path.isdir(folder):
        raise Undelivered("dependency", f"the session's folder, {folder}, is missing")
    return folder


def _recorded_folder(transcript: str) -> str | None:
    """Records follow the shell as it moves, so prefer the folder that it is filed under."""
    filed_under = os.path.basename(os.path.dirname(transcript))
    first = None
    with open(transcript, "rb") as lines:
        for line in lines:
            with suppress(ValueError, RecursionError):
                match json.loads(line):
                    case {"cwd": str(folder)} if os.path.isabs(folder):
                        if re.sub("[^a-zA-Z0-9]", "-", folder) == filed_under:
                            return folder
                        first = first or folder
    return first


def is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True

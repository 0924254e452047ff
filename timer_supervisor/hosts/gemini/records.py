"""The file of JSON lines in which Gemini CLI records a session."""

from __future__ import annotations

import glob
import json
import os
from contextlib import suppress

from timer_supervisor.turn import HEADING

_LOADED = b'{"$set":{"sessionId":'


def find(home: str, session: str) -> str | None:
    """The first that was begun: while it starts, a resume has another with the same id."""
    found = []
    for path in glob.glob(f"{glob.escape(home)}/tmp/*/chats/session-*-{session[:8]}.jsonl"):
        with suppress(OSError, ValueError, RecursionError), open(path, "rb") as lines:
            match json.loads(lines.readline()):
                case {"sessionId": named, "startTime": str(begun)} if named == session:
                    found.append((begun, path))
    return min(found)[1] if found else None


def project_of(record: str) -> str | None:
    """The only folder in which the session can be opened."""
    marker = os.path.join(os.path.dirname(os.path.dirname(record)), ".project_root")
    with suppress(FileNotFoundError), open(marker, "rb") as file:
        return os.fsdecode(file.read().strip())
    return None


def is_freshly_loaded(record: str) -> bool:
    """Whether the session has had no turn since it was last opened again."""
    is_fresh = False
    with open(record, "rb") as lines:
        for line in lines:
            is_fresh = line.startswith(_LOADED) or (is_fresh and not _shows_a_turn(line))
    return is_fresh


def _shows_a_turn(line: bytes) -> bool:
    """A local command runs no hook, but is recorded too: as a notice, or as the user's words."""
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case {"type": "gemini"}:
                return True
            case {"type": "user", "content": [{"text": str(text)}, *_] | str(text)}:
                return text.startswith(HEADING)  # A resume of ours, which got no answer.
    return False

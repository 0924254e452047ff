"""The turns that are waiting for one session, each in a file named SESSION.DIGEST.turn.

A file's first byte says whether an attempt at it was begun. It is removed, by the holder of its
lock, only once the session has it: so whoever dies on the way, a turn is repeated and not lost.
SESSION.problem says why the last resume failed. `timer doctor` reads both kinds of file.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO

from timer_supervisor import folder
from timer_supervisor.contract import PROBLEM_SUFFIX, TURN_SUFFIX
from timer_supervisor.folder import Folder
from timer_supervisor.hosts.claude import sessions
from timer_supervisor.outcomes import Undelivered

MAX_TURN_BYTES = 80_000
MAX_PENDING = 100
FOLDER = "claude"
_KEEP_SECONDS = 30 * 86400
_FRESH, _TRIED = b"-", b"+"
_REPEAT = b"Possible repeat: if you have already handled the event below, do nothing.\n"


def sessions_with_turns() -> list[str]:
    with Folder(FOLDER) as inboxes:
        named = {name.partition(".")[0] for name in inboxes.names() if name.endswith(TURN_SUFFIX)}
    return sorted(filter(sessions.is_id, named))


def name_of(session: str, key: str) -> str:
    return f"{session}.{folder.digest(key)}{TURN_SUFFIX}"


class Inbox(Folder):
    def __init__(self, session: str) -> None:
        super().__init__(FOLDER)
        self.session = session

    def pending(self) -> list[str]:
        """Oldest first."""
        ours = (n for n in self.names() if n.startswith(self.session) and n.endswith(TURN_SUFFIX))
        return sorted(ours, key=self.modified_at)

    def problem(self) -> str:
        return self.get(self.session + PROBLEM_SUFFIX).decode(errors="replace")

    def note_problem(self, problem: str) -> None:
        with suppress(OSError):  # A full disk is no reason to stop trying.
            self.put(self.session + PROBLEM_SUFFIX, problem.encode(errors="replace"))

    def forget_problem(self) -> None:
        """This also has a courier that is pausing after it try again at once."""
        self.remove(self.session + PROBLEM_SUFFIX)

    def post(self, key: str, text: bytes) -> str:
        self.sweep()
        name = name_of(self.session, key)
        pending = self.pending()
        if name not in pending:
            if len(pending) >= MAX_PENDING:
                raise Undelivered("dependency", f"{MAX_PENDING} turns are waiting for the session")
            self.put(name, _FRESH + text)
        return name

    def sweep(self) -> None:
        """Drop what sessions that are long gone have left behind."""
        for name in self.names():
            if self.modified_at(name) < time.time() - _KEEP_SECONDS:
                with suppress(OSError):
                    self.remove(name)

    @contextmanager
    def take(self) -> Iterator[MergedTurn]:
        """As many turns as make one, which nobody else can take meanwhile."""
        merged = MergedTurn(self)
        with ExitStack() as held:
            for name in self.pending():
                if (file := self.claim(name)) and not merged.add(name, held.enter_context(file)):
                    break
            yield merged


class MergedTurn:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._names: list[str] = []
        self.text = b""

    def add(self, name: str, file: FileIO) -> bool:
        """Says whether there was room."""
        mark, text = file.read(1), file.read(MAX_TURN_BYTES)
        if self.text and len(self.text) + len(text) > MAX_TURN_BYTES:
            return False
        posted = os.fstat(file.fileno())
        os.pwrite(file.fileno(), _TRIED, 0)
        os.utime(file.fileno(), ns=(posted.st_atime_ns, posted.st_mtime_ns))  # It keeps its place.
        folder.sync(file.fileno())
        self._names.append(name)
        # The heading also keeps a message that starts with a slash from being run as a command.
        self.text += (
            sessions.HEADING.encode() + (b"" if mark == _FRESH else _REPEAT) + text + b"\n\n"
        )
        return True

    def delivered(self) -> None:
        while self._names:
            self._inbox.remove(self._names.pop())
        self._inbox.sync()

"""The turns that wait for one conversation, each in a file named CONVERSATION.DIGEST.turn.

A file's first byte says whether an attempt at it was begun. It is removed, by the holder of its
lock, only once the host has it: so whoever dies on the way, a turn is repeated and not lost.
CONVERSATION.problem says why the last resume failed. `timer doctor` reads both kinds of file.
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
from timer_supervisor.outcomes import Undelivered
from timer_supervisor.turn import HEADING

MAX_TURN_BYTES = 80_000
MAX_PENDING = 100
_KEEP_SECONDS = 30 * 86400
FRESH, _TRIED = b"-", b"+"
_REPEAT = b"Possible repeat: if you have already handled the event below, do nothing.\n"


def conversations_with_turns(host: str) -> list[str]:
    with Folder(host) as inboxes:
        named = {name.partition(".")[0] for name in inboxes.names() if name.endswith(TURN_SUFFIX)}
    return sorted(named)


def name_of(conversation: str, key: str) -> str:
    return f"{conversation}.{folder.digest(key)}{TURN_SUFFIX}"


class Inbox(Folder):
    def __init__(self, host: str, conversation: str, *, within: str | None = None) -> None:
        super().__init__(host, within=within)
        self.conversation = conversation
        self.courier_card = f"{conversation}.courier"

    def pending(self) -> list[str]:
        """Oldest first."""
        return sorted(self.named(TURN_SUFFIX), key=self.modified_at)

    def named(self, suffix: str) -> list[str]:
        """This conversation's files of one kind."""
        prefix = f"{self.conversation}."
        return [name for name in self.names() if name.startswith(prefix) and name.endswith(suffix)]

    def has_courier(self) -> bool:
        """Also true if its courier was killed."""
        return bool(self.modified_at(self.courier_card))

    def problem(self) -> str:
        return self.get(self.conversation + PROBLEM_SUFFIX).decode(errors="replace")

    def note_problem(self, problem: str) -> None:
        with suppress(OSError):  # A full disk is no reason to stop trying.
            self.put(self.conversation + PROBLEM_SUFFIX, problem.encode(errors="replace"))

    def forget_problem(self) -> None:
        """This also has a courier that is pausing after it try again at once."""
        self.remove(self.conversation + PROBLEM_SUFFIX)

    def post(self, key: str, text: bytes) -> str:
        self.sweep()
        name = name_of(self.conversation, key)
        pending = self.pending()
        if name not in pending:
            if len(pending) >= MAX_PENDING:
                raise Undelivered("dependency", f"{MAX_PENDING} turns are waiting for the session")
            self.put(name, FRESH + text)
        return name

    def sweep(self) -> None:
        """Drop what conversations that are long gone have left behind."""
        for name in self.names():
            if self.modified_at(name) < time.time() - _KEEP_SECONDS and (file := self.claim(name)):
                with file, suppress(OSError):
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
        self.text += HEADING.encode() + (b"" if mark == FRESH else _REPEAT) + text + b"\n\n"
        return True

    def delivered(self) -> None:
        while self._names:
            self._inbox.remove(self._names.pop())
        self._inbox.sync()

"""What has been sent, since no host recognises a repeat.

Each turn has one small file: a line `sending` for each attempt that may have got through, and
at last the outcome.
Its lock is held from the first look to the last write, so two supervisors never both send it.
"""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO

from timer_supervisor import folder
from timer_supervisor.folder import Folder
from timer_supervisor.outcomes import Outcome, Undelivered

MAX_NOTES = 2000
_SENDING = b"sending\n"
_PATIENCE_SECONDS = 10


class Note:
    def __init__(self, notes: Folder, file: FileIO) -> None:
        self._notes = notes
        self.file = file
        written = file.read(8 << 10)
        self.outcome = _parse(written.rpartition(_SENDING)[2])
        self.cut_offs = written.count(_SENDING)  # Earlier attempts, while there is no outcome.

    def sending(self) -> None:
        self._write(_SENDING * (self.cut_offs + 1))
        self._notes.sync()

    def sent(self, outcome: Outcome) -> None:
        self.outcome = outcome
        line = json.dumps(outcome if outcome.reason else outcome[:2]).encode()  # As 0.9.0 reads it.
        # The host has the turn whether or not this is noted, and failing would send it again.
        with suppress(OSError):
            self._write(_SENDING * (self.cut_offs + 1) + line + b"\n")

    def refused(self) -> None:
        """This attempt surely sent nothing, though one before it still may have."""
        with suppress(OSError):
            self.file.truncate(len(_SENDING) * self.cut_offs)

    def _write(self, data: bytes) -> None:
        self.file.truncate(os.pwrite(self.file.fileno(), data, 0))
        folder.sync(self.file.fileno())


def _parse(line: bytes) -> Outcome | None:
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case ["woke" | "queued" as name, str() | None as detail, *reason]:
                return Outcome(name, detail, *reason[:1])
    return None


@contextmanager
def hold(key: str) -> Iterator[Note]:
    name = folder.digest(key)
    with Folder("notes") as notes, notes.open(name) as file:
        if not folder.wait_until(lambda: folder.lock(file), _PATIENCE_SECONDS):
            raise Undelivered("dependency", "another supervisor is still sending this event")
        _prune(notes, keep=name)
        yield Note(notes, file)
        # The host's program has ended, but something that it left running may share the lock.
        fcntl.flock(file, fcntl.LOCK_UN)


def _prune(notes: Folder, keep: str) -> None:
    """Forget the older half at once, so that this is seldom needed."""
    names = notes.names()
    if len(names) > MAX_NOTES:
        for name in sorted(set(names) - {keep}, key=notes.modified_at)[: -MAX_NOTES // 2]:
            with suppress(OSError):
                notes.remove(name)

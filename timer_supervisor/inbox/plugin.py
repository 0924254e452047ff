"""The waiter that a host's plugin keeps beside a conversation, for as long as that is open.

They talk in lines of JSON. The plugin begins with the conversation's id. From then on the waiter
sends a turn's text, or null, and the plugin starts that turn and answers whether it is now idle.
A turn is sent only to an idle conversation, so until then Timer can fold or withdraw it.

The waiter holds the lock on a card, CONVERSATION.PIDS.open, which others read as an `Attendance`.
"""

from __future__ import annotations

import fcntl
import json
import os
import re
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from typing import TYPE_CHECKING, NamedTuple

from timer_supervisor.folder import is_locked
from timer_supervisor.inbox import waiter

if TYPE_CHECKING:
    from timer_supervisor.inbox.files import Inbox
    from timer_supervisor.inbox.host import InboxHost

_CARD = re.compile(r"([^.]+)\.([0-9]+)-[0-9]+\.open")
_BUSY, _IDLE = b"busy", b"idle"
_UNNAMED = "unnamed"  # For a conversation whose id can be no ref. Its process still needs a card.


class Attendance(NamedTuple):
    """It `is_busy` from the moment that it is opened or given a turn, until it is next idle."""

    conversation: str
    pid: int  # Of the process that the plugin runs in.
    is_busy: bool


def attendances(inbox: Inbox) -> list[Attendance]:
    """For all of the host's conversations that have a waiter."""
    found = []
    for name in inbox.names():
        if named := _CARD.fullmatch(name):
            with suppress(OSError), inbox.open(name, create=False, access=os.O_RDONLY) as card:
                if is_locked(card):
                    found.append(Attendance(named[1], int(named[2]), card.read(4) != _IDLE))
    return found


def attendance_of(inbox: Inbox) -> Attendance | None:
    return next((a for a in attendances(inbox) if a.conversation == inbox.conversation), None)


@contextmanager
def attending(inbox: Inbox, pid: int) -> Iterator[FileIO]:
    """Hold the card which says that process `pid` has the conversation open."""
    # With our own id too: when the plugin is reloaded, the last waiter may still be here.
    name = f"{inbox.conversation}.{pid}-{os.getpid()}.open"
    with inbox.open(name) as card:
        fcntl.flock(card, fcntl.LOCK_EX)
        try:
            yield card
        finally:
            inbox.remove(name)


def main(host: InboxHost) -> int:
    try:
        conversation = str(_hear()).lower()
        with host.inbox(conversation if host.is_id(conversation) else _UNNAMED) as inbox:
            inbox.sweep()
            with attending(inbox, os.getppid()) as card:
                _attend(inbox, card)
    except EOFError:
        pass
    except (OSError, ValueError) as error:
        print(f"timer-supervisor: cannot wait for Timer's events: {error}", file=sys.stderr)
        return 1
    return 0


def _attend(inbox: Inbox, card: FileIO) -> None:
    def note(state: bytes) -> None:
        os.pwrite(card.fileno(), state, 0)

    def give(text: bytes) -> None:
        note(_BUSY)
        _ask(text.decode(errors="replace"))

    is_idle = False
    # The plugin says nothing unasked, so there is something to read only once it has gone.
    while not select.select([sys.stdin], [], [], waiter.POLL_SECONDS)[0]:
        with suppress(OSError):  # A full disk passes, and nobody would start another waiter.
            if (inbox.pending() or not is_idle) and (is_idle := _ask(None)):
                note(_IDLE)
                is_idle = not waiter.hand_over(inbox, give)


def _ask(text: str | None) -> bool:
    # Not `print`, which would try a broken pipe again as Python exits.
    with open(sys.stdout.fileno(), "w", closefd=False) as plugin:
        plugin.write(json.dumps(text) + "\n")
    return _hear() is True


def _hear() -> object:
    if line := sys.stdin.buffer.readline():
        return json.loads(line)
    raise EOFError

"""The waiter: a process that a host starts in an open conversation, and that hands it its turns.

While it lives it holds the lock on a file, CONVERSATION.PIDS.open. So others can tell that the
conversation is open, and whether it is busy.
"""

from __future__ import annotations

import fcntl
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from typing import NamedTuple

from timer_supervisor.folder import is_locked
from timer_supervisor.inbox.files import Inbox

POLL_SECONDS = 0.1
_CARD = re.compile(r"([^.]+)\.([0-9]+)-[0-9]+\.open")
BUSY, IDLE = b"busy", b"idle"


class LiveWaiter(NamedTuple):
    """Its conversation `is_busy` from being opened or given a turn, until it is next idle."""

    conversation: str
    pid: int  # Of the host's process.
    is_busy: bool


def all_live(inbox: Inbox) -> list[LiveWaiter]:
    """Those of all the host's conversations."""
    found = []
    for name in inbox.names():
        if named := _CARD.fullmatch(name):
            with suppress(OSError), inbox.open(name, create=False, access=os.O_RDONLY) as card:
                if is_locked(card):
                    found.append(LiveWaiter(named[1], int(named[2]), card.read(4) != IDLE))
    return found


def live(inbox: Inbox) -> LiveWaiter | None:
    """That of the inbox's own conversation."""
    return next((each for each in all_live(inbox) if each.conversation == inbox.conversation), None)


@contextmanager
def signed_in(inbox: Inbox, pid: int) -> Iterator[FileIO]:
    """Hold the file which says that process `pid` has the conversation open."""
    # With our own id too: when the plugin is reloaded, the last waiter may still be here.
    name = f"{inbox.conversation}.{pid}-{os.getpid()}.open"
    with inbox.open(name) as card:
        fcntl.flock(card, fcntl.LOCK_EX)
        try:
            yield card
        finally:
            inbox.remove(name)


def hand_over(inbox: Inbox, give: Callable[[bytes], object]) -> bool:
    """Says whether there was a turn. If `give` raises, the turn stays, as a possible repeat."""
    with inbox.take() as merged:
        if merged.text:
            give(merged.text)
            with suppress(OSError):  # At worst it comes again, marked as a repeat.
                merged.delivered()
        return bool(merged.text)

"""Handing turns to an open conversation, from a process that its host has started."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from timer_supervisor.inbox.files import Inbox

POLL_SECONDS = 0.1


def hand_over(inbox: Inbox, give: Callable[[bytes], object]) -> bool:
    """Says whether there was a turn. If `give` raises, the turn stays, as a possible repeat."""
    with inbox.take() as merged:
        if merged.text:
            give(merged.text)
            with suppress(OSError):  # At worst it comes again, marked as a repeat.
                merged.delivered()
        return bool(merged.text)

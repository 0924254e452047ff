"""A Copilot CLI that has reopened a session says which only at its first turn, or by our waiter.

Until then there is only its command line to go by.
"""

from __future__ import annotations

import re

from timer_supervisor.hosts.copilot import sessions
from timer_supervisor.inbox import processes, waiter
from timer_supervisor.inbox.files import Inbox

_REOPENING = re.compile(
    r"(?:\S*/)?(?:node(?:js)? (?:.*?/)?)?copilot(?: .*?)? (?:--continue|--resume|-r|--session-id)"
    r"(?:[ =](?P<id>[0-9a-f]{8}[0-9a-f-]*))?(?:[ =]|$)",
    re.IGNORECASE,
)


def process_of(home: str, inbox: Inbox) -> int | None:
    """One that may have reopened the inbox's session, and is not known to have another."""
    running = processes.listed()
    known = set()
    for pid in (*sessions.holders(home), *(each.pid for each in waiter.all_live(inbox))):
        while pid in running and pid not in known:  # With its launchers.
            known.add(pid)
            pid = running[pid].parent
    for pid in running.keys() - known:
        found = _REOPENING.match(running[pid].command)
        if found and inbox.conversation.startswith((found["id"] or "").lower()):
            return pid
    return None

"""The `asyncRewake` hook: it waits inside an open session, and wakes it by exiting with status 2.

Claude Code starts another copy after every turn and leaves the old ones running. So each copy
signs a card that belongs to its Claude Code process, and leaves when a newer one has signed. That
also retires the waiter of a conversation that `/clear` or `/resume` has replaced.
"""

from __future__ import annotations

import json
import os
import sys
import time

from timer_supervisor.inbox import waiter
from timer_supervisor.inbox.files import Inbox
from timer_supervisor.inbox.host import InboxHost
from timer_supervisor.inbox.processes import is_running

_NOTHING, _BROKEN, _WAKE = 0, 1, 2
# Claude Code holds back the ninth wake-up in quick succession until its user types something.
_WAKES_PER_BURST, _REST_SECONDS = 6, 12


def main(claude: InboxHost) -> int:
    # Under `claude -p` the hook runs in the foreground, where waiting would hang the session.
    attended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED")
    entry_point = os.environ.get("CLAUDE_CODE_ENTRYPOINT") or "cli"
    if not (attended == "1" if attended else entry_point == "cli"):
        return _NOTHING
    try:
        match json.loads(sys.stdin.buffer.read()):
            case {"session_id": str(session), **rest} if claude.is_id(session):
                host = int(os.environ.get("CLAUDE_PID") or os.getppid())
                with claude.inbox(session) as inbox, waiter.signed_in(inbox, host):
                    return _wait(inbox, host, was_woken=rest.get("stop_hook_active") is True)
        raise ValueError("stdin does not name a session")
    except (OSError, ValueError) as error:
        print(f"timer-supervisor: cannot wait for Timer's events: {error}", file=sys.stderr)
        return _BROKEN


def _wait(inbox: Inbox, host: int, *, was_woken: bool) -> int:
    card = f"{host}.waiter"
    wakes = _wakes_on(inbox.get(card)) + 1 if was_woken else 0
    signature = f"{wakes} {os.getpid()}".encode()
    inbox.sweep()
    inbox.put(card, signature)
    must_rest = wakes and wakes % _WAKES_PER_BURST == 0
    ready_at = time.monotonic() + (_REST_SECONDS if must_rest else 0)
    while inbox.get(card) == signature and is_running(host):
        if time.monotonic() >= ready_at and waiter.hand_over(inbox, _say):
            return _WAKE
        time.sleep(waiter.POLL_SECONDS)
    return _NOTHING


def _say(text: bytes) -> None:
    sys.stderr.buffer.write(text)
    sys.stderr.buffer.flush()


def _wakes_on(card: bytes) -> int:
    count = card.partition(b" ")[0]
    return int(count) if count.isdigit() else 0

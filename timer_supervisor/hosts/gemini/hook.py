"""The hook. It notes which session its Gemini CLI has open, and hands over turns as one ends.

No hook can start a turn in an idle session, and one that waited would hold up the user's next.
"""

from __future__ import annotations

import json
import os
import sys

from timer_supervisor.hosts.gemini import presence
from timer_supervisor.inbox import waiter
from timer_supervisor.inbox.host import InboxHost

_DONE, _BROKEN = 0, 1  # With 2, Gemini CLI would refuse its user's prompt.
_UNANSWERED = "[no response text]"


def main(gemini: InboxHost) -> int:
    try:
        match json.loads(sys.stdin.buffer.read()):
            case {"session_id": str(session), **rest} if gemini.is_id(session):
                with gemini.inbox(session) as inbox:
                    presence.sign(inbox, os.getppid())
                    has_ended = rest.get("hook_event_name") == "AfterAgent"
                    # After an error or an interruption, ours would meet the same.
                    if has_ended and rest.get("prompt_response") != _UNANSWERED:
                        waiter.hand_over(inbox, _go_on_with)
                return _DONE
        raise ValueError("stdin does not name a session")
    except (OSError, ValueError) as error:
        print(f"timer-supervisor: cannot look for Timer's events: {error}", file=sys.stderr)
        return _BROKEN


def _go_on_with(text: bytes) -> None:
    """The reason for refusing to stop becomes a prompt, in which no @ or / takes effect."""
    answer = {
        "decision": "deny",
        "reason": text.decode(errors="replace"),
        "systemMessage": "Timer has a wake-up for this session.",
    }
    print(json.dumps(answer), flush=True)

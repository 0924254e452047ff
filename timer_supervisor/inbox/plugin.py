"""The waiter that a host's plugin keeps beside a conversation, for as long as that is open.

They talk in lines of JSON. The plugin begins with the conversation's id. From then on the waiter
sends a turn's text, or null, and the plugin starts that turn and answers whether it is now idle.
A turn is sent only to an idle conversation, so until then Timer can fold or withdraw it.
"""

from __future__ import annotations

import json
import os
import select
import sys
from contextlib import suppress
from io import FileIO
from typing import TYPE_CHECKING

from timer_supervisor.inbox import waiter

if TYPE_CHECKING:
    from timer_supervisor.inbox.files import Inbox
    from timer_supervisor.inbox.host import InboxHost

_UNNAMED = "unnamed"  # For a conversation whose id can be no ref. Its process still needs a card.


def main(host: InboxHost) -> int:
    try:
        conversation = str(_hear()).lower()
        with host.inbox(conversation if host.is_id(conversation) else _UNNAMED) as inbox:
            inbox.sweep()
            with waiter.signed_in(inbox, os.getppid()) as card:
                _serve(inbox, card)
    except EOFError:
        pass
    except (OSError, ValueError) as error:
        print(f"timer-supervisor: cannot wait for Timer's events: {error}", file=sys.stderr)
        return 1
    return 0


def _serve(inbox: Inbox, card: FileIO) -> None:
    def note(state: bytes) -> None:
        os.pwrite(card.fileno(), state, 0)

    def give(text: bytes) -> None:
        note(waiter.BUSY)
        _ask(text.decode(errors="replace"))

    is_idle = False
    # The plugin says nothing unasked, so there is something to read only once it has gone.
    while not select.select([sys.stdin], [], [], waiter.POLL_SECONDS)[0]:
        with suppress(OSError):  # A full disk passes, and nobody would start another waiter.
            if (inbox.pending() or not is_idle) and (is_idle := _ask(None)):
                note(waiter.IDLE)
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

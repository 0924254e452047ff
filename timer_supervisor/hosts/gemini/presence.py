"""Which process has a session open. Gemini CLI keeps no record of that, so our hook does.

It signs a card, PID.session, with the id of the session. In any doubt a session counts as open,
since a resume would run its turn behind its user's back.
"""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from timer_supervisor.hosts.gemini import processes, records
from timer_supervisor.inbox.processes import is_running, listed

if TYPE_CHECKING:
    from collections.abc import Iterable

    from timer_supervisor.inbox.files import Inbox


def cards_among(names: Iterable[str]) -> dict[int, str]:
    """By process."""
    found = (re.fullmatch(r"([1-9][0-9]{0,8})\.session", name) for name in names)
    return {int(card[1]): card[0] for card in found if card}


def sign(inbox: Inbox, pid: int) -> None:
    for other, card in cards_among(inbox.names()).items():
        if not is_running(other):
            inbox.remove(card)
    inbox.put(f"{pid}.session", inbox.conversation.encode())


def process_of(inbox: Inbox, record: str | None) -> int | None:
    running, cards = listed(), cards_among(inbox.names())
    for pid, card in cards.items():
        is_its_own = pid in running and processes.could_be_gemini(running[pid])  # Ids are reused.
        if is_its_own and inbox.get(card) == inbox.conversation.encode():
            return pid
    if not (record and (project := records.project_of(record))):
        return None
    for pid in processes.geminis_in(project, running):
        if pid not in cards:  # It is still starting, or was started without our hook.
            return pid
        # `/resume` changes sessions and tells no hook until the next prompt.
        is_newer = os.path.getmtime(record) > inbox.modified_at(cards[pid])
        if is_newer and records.is_freshly_loaded(record):
            return pid
    return None

"""A look at the turns that the supervisor has accepted for a host and not yet handed over.

Their events are acknowledged, so no consumer shows them.
"""

from __future__ import annotations

import os
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from timer_supervisor import contract
from timer_supervisor.inbox import plugin
from timer_supervisor.inbox.files import Inbox

if TYPE_CHECKING:
    from timer.store.store import Store

_MAX_PROBLEM_BYTES = 1000


class Backlog(NamedTuple):
    host: contract.HostFacts
    conversation: str
    turns: int
    problem: str  # Why the last resume failed, if it did.


def opened(store: Store, host: str, conversation: str) -> Inbox:
    folder = os.path.join(store.paths.state_folder, contract.FOLDER)
    return Inbox(host, conversation, within=folder)


def has_waiter(store: Store, host: str, conversation: str) -> bool:
    """Whether the host's plugin is at work in the conversation."""
    try:
        with opened(store, host, conversation) as inbox:
            return plugin.attendance_of(inbox) is not None
    except FileNotFoundError:
        return False


def backlogs(store: Store) -> list[Backlog]:
    """Those with a problem first."""
    found = [
        each for host in contract.HOSTS.values() if host.has_inbox for each in _of(store, host)
    ]
    return sorted(found, key=lambda backlog: not backlog.problem)


def _of(store: Store, host: contract.HostFacts) -> list[Backlog]:
    folder = os.path.join(store.paths.state_folder, contract.FOLDER, host.name)
    names = sorted(name for name in store.disk.names(folder) if name.endswith(contract.TURN_SUFFIX))
    found = []
    for conversation, turns in Counter(name.partition(".")[0] for name in names).items():
        path = os.path.join(folder, conversation + contract.PROBLEM_SUFFIX)
        problem = store.disk.read(path, 0, _MAX_PROBLEM_BYTES) or b""
        found.append(Backlog(host, conversation, turns, problem.decode(errors="replace")))
    return found

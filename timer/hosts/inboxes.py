"""A look at the turns that the supervisor has accepted for a host and not yet handed over.

Their events are acknowledged, so no consumer shows them.
"""

from __future__ import annotations

import os
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from timer import hosts
from timer.core.wording import counted
from timer_supervisor import contract
from timer_supervisor.inbox import waiter
from timer_supervisor.inbox.files import FRESH, Inbox

if TYPE_CHECKING:
    from collections.abc import Mapping

    from timer.store.store import Store

_MAX_PROBLEM_BYTES = 1000


class Backlog(NamedTuple):
    host: contract.HostFacts
    conversation: str
    turns: int
    problem: str  # Why the last resume failed, if it did.
    is_untouched: bool  # No resume or waiter has begun on any of its turns.

    @property
    def ref(self) -> str:
        return self.host.ref(self.conversation)

    @property
    def retry(self) -> str:
        return f"timer-supervisor --{self.host.name}-retry"

    def describe(self, reason: str | None) -> str:
        session = f"{self.host.title} session {self.conversation}"
        waiting = f"{counted(self.turns, 'turn')} yet to reach {session}"
        return f"{waiting}: {reason}" if reason else waiting

    def why_stuck(self, env: Mapping[str, str], store: Store) -> str | None:
        """If only a person can release its turns."""
        if self.problem or not self.is_untouched:  # A resume of ours opens the conversation too.
            return self.problem or None
        return hosts.named(self.host.name).why_unwakeable(self.conversation, env, store)


def opened(store: Store, host: str, conversation: str) -> Inbox:
    folder = os.path.join(store.paths.state_folder, contract.FOLDER)
    return Inbox(host, conversation, within=folder)


def has_waiter(store: Store, host: str, conversation: str) -> bool:
    """Whether the host's plugin is at work in the conversation."""
    try:
        with opened(store, host, conversation) as inbox:
            return waiter.live(inbox) is not None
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
    for conversation, turns in groupby(names, lambda name: name.partition(".")[0]):
        marks = [store.disk.read(os.path.join(folder, name), 0, 1) for name in turns]
        path = os.path.join(folder, conversation + contract.PROBLEM_SUFFIX)
        problem = store.disk.read(path, 0, _MAX_PROBLEM_BYTES) or b""
        said = problem.decode(errors="replace")
        found.append(Backlog(host, conversation, len(marks), said, set(marks) == {FRESH}))
    return found

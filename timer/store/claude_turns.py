"""A look at the turns that the supervisor has accepted for Claude Code and not yet handed over.

Their events are acknowledged, so no consumer shows them. The files are the supervisor's, and are
described in timer_supervisor/hosts/claude/inbox.py.
"""

from __future__ import annotations

import os
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from timer.store.store import Store

_MAX_PROBLEM_BYTES = 1000


class Backlog(NamedTuple):
    session: str
    turns: int
    problem: str  # Why the last resume failed, if it did.


def backlogs(store: Store) -> list[Backlog]:
    """Those with a problem first."""
    folder = os.path.join(store.paths.state_folder, "supervisor", "claude")
    names = sorted(name for name in store.disk.names(folder) if name.endswith(".turn"))
    found = []
    for session, turns in Counter(name.partition(".")[0] for name in names).items():
        problem = store.disk.read(f"{folder}/{session}.problem", 0, _MAX_PROBLEM_BYTES) or b""
        found.append(Backlog(session, turns, problem.decode(errors="replace")))
    return sorted(found, key=lambda backlog: not backlog.problem)

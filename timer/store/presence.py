"""Which daemons are running, and nudging them after a commit.

Each daemon keeps a card that says what it serves, and a FIFO, beside the log. It is alive while
it holds the lock on its card: a process id means nothing inside a sandbox.
"""

from __future__ import annotations

import os

from timer import __version__
from timer.store import lines
from timer.store.failures import is_passing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    from timer.store.store import Store

    class Card(TypedDict):
        home: str
        namespace: str  # "*" for all of them
        pid: int
        pid_namespace: str
        hook: str | None
        more_hooks: list[str]  # 0.9.0 ran only one.
        wake_dir: str | None
        notify: bool
        version: str  # 0.9.0 gives neither this nor what follows.
        format_version: int
        trouble: str | None  # Why it cannot follow an upgrade.


def listed(store: Store, suffix: str) -> list[str]:
    folder, prefix = os.path.split(store.paths.beside_log("daemon-"))
    try:
        names = store.disk.names(folder)
    except OSError:
        return []
    return [os.path.join(folder, n) for n in names if n.startswith(prefix) and n.endswith(suffix)]


def nudge(store: Store) -> None:
    for path in listed(store, ".fifo"):
        if path != store.own_fifo:
            store.disk.poke(path)


def is_held(store: Store, path: str) -> bool:
    """Whether a live process holds the lock on this file."""
    try:
        lock = store.disk.open_lock(path)
    except OSError as error:
        if is_passing(error):
            raise
        return False
    if lock is None:
        return False
    try:
        return not lock.acquire()
    finally:
        lock.close()


def cards(store: Store) -> list[Card]:
    """Those of all the running daemons that share the log.

    Call it inside a transaction: two probes at once would take each other for a daemon.
    """
    return list(cards_by_path(store).values())


def cards_by_path(store: Store) -> dict[str, Card]:
    held = (path for path in listed(store, ".card") if is_held(store, path))
    found: dict[str, Any] = {path: lines.parse(store.disk.read(path) or b"") for path in held}
    return {path: card for path, card in found.items() if card}


def daemons(store: Store, namespace: str = "*") -> list[Card]:
    """The cards of this state file's daemons that serve the namespace (by default, any)."""
    ours = (card for card in cards(store) if card.get("home") == store.paths.state_tag)
    return [card for card in ours if namespace == "*" or card.get("namespace") in ("*", namespace)]


def is_outdated(card: Card) -> bool:
    return card.get("version") != __version__


def pid_namespace() -> str:
    try:
        return os.readlink("/proc/self/ns/pid")
    except OSError:
        return ""

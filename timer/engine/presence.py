"""A daemon's presence: being the only one for its state and namespace, and known to be there."""

from __future__ import annotations

import os
import socket
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

from timer.core.delivery import EVERY_NAMESPACE
from timer.core.errors import TimerError
from timer.store import lines, presence
from timer.store.legacy import migration

if TYPE_CHECKING:
    from timer.store.presence import Card
    from timer.store.world import StoreWorld


def refuse_rival(tx: StoreWorld, namespace: str) -> None:
    if others := presence.daemons(tx.store, namespace):
        served, pid = others[0].get("namespace"), others[0].get("pid")
        scope = "every namespace" if served == EVERY_NAMESPACE else f"namespace {served}"
        raise TimerError("busy", f"daemon already running for {scope} (pid {pid})", "stop it first")


class Presence:
    """The daemon's card and FIFO. Make it under the store's lock; `cleanup` removes them.

    `nudges` is the FIFO's descriptor, on which other processes announce their commits.
    """

    def __init__(self, tx: StoreWorld, card: Card, cleanup: ExitStack) -> None:
        self._store = store = tx.store
        self._card = card
        self._cleanup = cleanup
        self._stem = store.paths.beside_log(f"daemon-{tx.new_id()[:8]}")
        for path in presence.listed(store, ".card"):
            if not presence.is_held(store, path):
                store.disk.remove(path.removesuffix(".card") + ".fifo")
                store.disk.remove(path)
        store.disk.make_folder(store.paths.state_folder)
        self._hold(self._stem + ".card", lines.encode(card))
        cleanup.callback(store.disk.remove, self._stem + ".card")
        # Holding 0.8.0's lock too keeps its daemon off the migrated folder. Another state file in
        # this folder may have it; that one's daemon is no rival of ours.
        namespace = "default" if card["namespace"] == EVERY_NAMESPACE else card["namespace"]
        self._hold(migration.old_daemon_lock(store, namespace), b"%d\n" % card["pid"])
        store.own_fifo = self._stem + ".fifo"
        os.mkfifo(store.own_fifo, 0o600)
        cleanup.callback(store.disk.remove, store.own_fifo)
        # Opened for writing too, so that it never reads as ended when a writer leaves.
        self.nudges = os.open(store.own_fifo, os.O_RDWR | os.O_NONBLOCK | os.O_NOFOLLOW)
        cleanup.callback(os.close, self.nudges)

    def _hold(self, path: str, contents: bytes) -> None:
        if not presence.is_held(self._store, path):
            self._store.disk.remove(path)  # It may be a hard link, which is never written.
        if lock := self._store.disk.take_lock(path):
            self._cleanup.callback(lock.close)
            self._store.disk.write(path, contents)

    def is_gone(self) -> bool:
        try:
            return self._store.disk.stamp(self._stem + ".fifo") is None
        except OSError:  # It may well be there still.
            return False

    def note_trouble(self, trouble: str) -> None:
        """For `doctor` to find."""
        store, self._card["trouble"] = self._store, trouble
        with suppress(OSError, TimerError):
            if lock := store.disk.open_lock(store.paths.lock):
                with closing(store.hold(lock, store.paths.lock)):
                    store.disk.write(self._stem + ".card", lines.encode(self._card))


def tell_systemd_ready(env: Mapping[str, str]) -> None:
    if address := env.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            try:
                manager.sendto(b"READY=1", "\0" + address[1:] if address[0] == "@" else address)
            except OSError:
                pass

"""The daemon's part in the heartbeat: an errand for each source, so that none waits for another."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Set
from functools import partial
from typing import TYPE_CHECKING

from timer.core import heartbeat
from timer.core.documents import HEARTBEAT
from timer.core.durations import NEVER
from timer.engine.engine import Errand
from timer.system.probes import Probe

if TYPE_CHECKING:
    from timer.store.world import StoreWorld


class Heartbeat:
    """Works only where `heartbeat.namespace` is served, which is in one daemon at most."""

    def __init__(self, env: Mapping[str, str], serves: Callable[[str], bool]) -> None:
        self._env = env
        self._serves = serves

    def _is_on(self, tx: StoreWorld) -> bool:
        settings = tx.settings
        return bool(settings["heartbeat.enabled"]) and self._serves(settings["heartbeat.namespace"])

    def plan(self, tx: StoreWorld, running: Set[str]) -> Iterable[Errand]:
        if not self._is_on(tx):
            return ()
        monitor = tx.document(HEARTBEAT)
        if heartbeat.stop_waiting_at(tx, monitor) <= tx.now:
            monitor["awaited"] = []
            heartbeat.report(tx, monitor)
        if heartbeat.next_cycle_at(tx, monitor) > tx.now:
            return ()
        idle = [name for name in heartbeat.names(tx.settings) if _key(name) not in running]
        # With every source still running, the cycle takes their results as its own.
        monitor["cycle_at"], monitor["awaited"] = tx.now, idle or heartbeat.names(tx.settings)
        folder, baseline = (
            os.path.dirname(tx.store.config.path),
            heartbeat.cpu_baseline(tx, monitor),
        )
        probes = {name: Probe(name, tx.settings, self._env, folder, baseline) for name in idle}
        return [Errand(_key(name), p.read, partial(_finish, name)) for name, p in probes.items()]

    def next_at(self, tx: StoreWorld) -> float:
        if not self._is_on(tx):
            return NEVER
        return min(
            heartbeat.next_cycle_at(tx, tx.document(HEARTBEAT)),
            heartbeat.stop_waiting_at(tx, tx.document(HEARTBEAT)),
        )


def _key(name: str) -> str:
    return f"heartbeat {name}"


def _finish(name: str, tx: StoreWorld, reading: heartbeat.Reading | None) -> None:
    if reading is None or not tx.settings["heartbeat.enabled"]:
        return
    monitor = tx.document(HEARTBEAT)
    heartbeat.record(tx, monitor, name, reading)
    if reading.ticks:
        busy, total = reading.ticks["busy"], reading.ticks["total"]
        monitor["cpu"] = {"busy": busy, "total": total, "at": tx.now, "boot_id": tx.uptime()[0]}
    if name in monitor["awaited"]:
        monitor["awaited"].remove(name)
        if not monitor["awaited"]:
            heartbeat.report(tx, monitor)

"""The store's file of heartbeat results and counters."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.core import heartbeat
from timer.store.shapes import COUNT, NULL, TEXT, TIME

if TYPE_CHECKING:
    from timer.store.shapes import Shape
    from timer.store.transaction import Transaction

_SOURCE: Shape = {
    "checked_at": TIME,
    "failures": COUNT,
    "is_fresh": (bool,),
    "alerted_as": (str, NULL),
    **dict.fromkeys(("name", "status", "detail"), TEXT),
    **dict.fromkeys(("percent", "alerted_at"), (*TIME, NULL)),
}
SHAPE: Shape = {
    "sources": ([_SOURCE],),
    "cycle_at": (*TIME, NULL),
    "awaited": ([str],),
    "cpu": ({"busy": COUNT, "total": COUNT, "at": TIME, "boot_id": TEXT}, NULL),
}


def load(tx: Transaction) -> heartbeat.Monitor:
    monitor: heartbeat.Monitor = tx.document("heartbeat", heartbeat.new, SHAPE)
    return monitor

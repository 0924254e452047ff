"""Whether a deliverer's consumer is getting its events out. A running process is no proof."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.core import consumers

if TYPE_CHECKING:
    from timer.core.queue_records import Consumer
    from timer.core.records import Json
    from timer.core.world import World

_FROM_VIEW = (
    "leased_event_id",
    "last_progress_at",
    "last_progress_age_seconds",
    "last_error",
    "last_delivery",
)


def unknown(name: str) -> Json:
    return {
        "consumer": name,
        "delivering": False,
        "reason": "consumer_not_found",
        "lag_bytes": 0,
        "lag_shrinking": False,
        "lease_stuck": False,
        "consecutive_failures": 0,
        "stall_reasons": ["consumer_not_found"],
    }


def judge(world: World, name: str, *, running: bool, attended: bool, longest_lease: float) -> Json:
    """`running` is the service manager's word; `attended`, that a daemon holds its lock."""
    consumer = world.registry["consumers"][name]
    view = consumers.view(world, name, consumer)
    lag, previous = view["lag_bytes"], consumer.get("health_last_lag_bytes")
    shrinking = isinstance(previous, int) and lag < previous
    lease_age = view.get("lease_age_seconds")
    stuck = lease_age is not None and lease_age > longest_lease
    keeps_up = not lag or shrinking or (attended and not _has_work_waiting(world, consumer))
    troubles = {
        "process_not_running": not running,
        "lag_not_shrinking": not keeps_up,
        "lease_stuck": stuck,
        "delivery_failures": consumer["consecutive_failures"],
    }
    reasons = [reason for reason, holds in troubles.items() if holds]
    return {
        "consumer": name,
        "delivering": not reasons,
        "lag_bytes": lag,
        "previous_lag_bytes": previous,
        "lag_shrinking": shrinking,
        "lease_stuck": stuck,
        "lease_age_seconds": lease_age,
        "consecutive_failures": consumer["consecutive_failures"],
        "stall_reasons": reasons,
        **{field: view[field] for field in _FROM_VIEW if field in view},
    }


def _has_work_waiting(world: World, consumer: Consumer) -> bool:
    """Lag is no trouble if it is only other events, quiet hours or deliveries under way."""
    if consumers.under_lease(consumer, world.now):
        return False
    return (
        "lanes" in consumer
        or any("held_as" not in entry for entry in consumer["open"])
        or any(consumers.unread(world, consumer))
    )

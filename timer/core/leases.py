"""A lease: the right to one piece of work, for a while, under an id that nobody else knows.

A lapsed lease stays current, and so can still be used, until the work is leased again.
"""

from __future__ import annotations

from timer.core.durations import is_set_back

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.queue_records import Lease


def grant(lease_id: str, now: float, seconds: float) -> Lease:
    return {"lease_id": lease_id, "lease_started_at": now, "lease_until": now + seconds}


def renew(lease: Lease, now: float, seconds: float) -> None:
    lease["lease_until"] = now + seconds


def is_live(lease: Lease | None, now: float) -> bool:
    if lease is None or is_set_back(now, lease["lease_started_at"]):
        return False
    return now < lease["lease_until"]


def is_current(lease: Lease | None, lease_id: str) -> bool:
    return lease is not None and lease["lease_id"] == lease_id

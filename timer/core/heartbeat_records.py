"""The types of the heartbeat's document. Import this only under TYPE_CHECKING."""

from __future__ import annotations

from typing import TypedDict


class CpuTicks(TypedDict):
    busy: int
    total: int


class CpuSample(CpuTicks):
    at: float
    boot_id: str


class Source(TypedDict):
    name: str
    status: str
    detail: str
    percent: float | None
    checked_at: float
    failures: int  # In a row.
    is_fresh: bool  # No report has considered this result yet.
    alerted_at: float | None
    alerted_as: str | None  # The worst severity told, until the recovery is.


class Monitor(TypedDict):
    sources: list[Source]
    cycle_at: float | None  # When the daemon's latest cycle began.
    awaited: list[str]  # The sources which that cycle is still waiting for.
    cpu: CpuSample | None

"""The types of stored turns and follow-ups. Import this only under TYPE_CHECKING."""

from __future__ import annotations

from typing import Literal, TypedDict

from timer.core.queue_records import Lease

FollowupState = Literal["pending", "delivering", "delivered", "failed", "expired", "cancelled"]


class Origin(TypedDict):
    """The conversation that a turn came from, and that its follow-ups go back to."""

    ref: str
    namespace: str
    owner: str


class FinishedTurn(TypedDict):
    origin: Origin
    user: str
    assistant: str
    submitted_at: float
    attempts: int
    not_before: float
    lease: Lease | None


class Followup(TypedDict):
    id: str
    origin: Origin
    source: str  # "model" or "agent"
    text: str
    confidence: float
    created_at: float
    due_at: float
    latest_at: float
    state: FollowupState
    reason: str | None
    event_id: str | None
    closed_at: float | None  # When it stopped being pending.


class Extraction(TypedDict):
    at: float
    turns: int
    outcomes: list[str]  # Of admission, one for each candidate.
    error: str | None


class FollowupQueue(TypedDict):
    turns: list[FinishedTurn]
    items: list[Followup]
    last_extraction: Extraction | None

"""The types of turns, and of what holds them back. Import this only under TYPE_CHECKING."""

from __future__ import annotations

from typing import Literal, TypedDict

from timer.core.records import Event

TurnOutcome = Literal[
    "waiting", "running", "completed", "failed", "limited", "withdrawn", "unknown"
]


class _WakeExtras(TypedDict, total=False):
    error: str  # Of the last of its failures.


class Wake(_WakeExtras):
    """One of the events that a turn carries."""

    event: Event
    failures: int  # Of its earlier turns and deliveries.
    is_cancelled: bool


class _TurnExtras(TypedDict, total=False):
    asks: int  # Requests to withdraw it, whose answers may have been lost.
    asked_at: float
    # It has left the host's queue unseen; or the queue could not be asked.
    doubt: Literal["gone", "unasked"]
    doubted_at: float
    hindrance: str  # Why it has not started, as last recorded.
    lacks_host: bool  # Nothing ran that could start it. One that runs later does not look back.


class Turn(_TurnExtras):
    """A wake-up that a host has accepted, until it has ended."""

    key: str  # By which the supervisor knows it.
    ref: str
    consumer: str
    wakes: list[Wake]
    sent_at: float
    outcome: Literal["waiting", "running"]


class Delay(TypedDict):
    """How long a conversation has had a turn waiting, however often that was replaced."""

    since: float
    replacements: int


class Spell(TypedDict):
    """A time in which no work is taken. After `until`, the next try shows if it is over."""

    since: float
    met_at: float
    until: float
    guesses: int  # How often in a row it has given no time for its end.


class HostLimit(Spell):
    cause: Literal["usage_limit", "logged_out"]


class Spending(TypedDict):
    id: str
    ref: str | None  # None for a fresh run.
    at: float


class TurnBook(TypedDict):
    turns: list[Turn]
    delays: dict[str, Delay]  # These and the pauses are by ref.
    paused: dict[str, float]
    limits: dict[str, HostLimit]  # By host.
    spent: list[Spending]  # Only while a budget is set.
    told: dict[str, float]  # What the person has been told of, and when it was last so.
    stalled: dict[str, str]  # What they were told of each stalled conversation.

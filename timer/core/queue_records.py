"""The types of consumers and dead letters. Import this only under TYPE_CHECKING."""

from __future__ import annotations

from typing import TypedDict

from timer.core.records import Event


class _LeaseExtras(TypedDict, total=False):
    holder: str


class Lease(_LeaseExtras):
    lease_id: str
    lease_started_at: float
    lease_until: float


class _OpenEventExtras(TypedDict, total=False):
    event: Event
    lane: str
    lease: Lease
    not_before: float
    failures: int
    deferrals: int
    deferred_since: float
    error: str  # Of its last failure.
    redelivery: bool
    held_as: str  # Held events of one name fold into the newest.
    held_for: str  # Quiet hours, if it is not said.
    folded_context: str
    is_cut_off: bool  # A try at it gave no sure answer, so the host may have it.
    is_cancelled: bool  # While it was being delivered.
    suppressed: int
    given_up: str  # Why it is to become a dead letter, once those can be read again.


class OpenEvent(_OpenEventExtras):
    """An event that a consumer has reached and not closed. A retried dead letter has no offset."""

    event_id: str
    offset: int | None
    attempts: int


class Filters(TypedDict):
    namespace: str
    owner: str | None
    event_type: str | None


class _FailureExtras(TypedDict, total=False):
    event_id: str | None


class Failure(_FailureExtras):
    code: str
    message: str
    at: float


class _LastDeliveryExtras(TypedDict, total=False):
    reason: str
    host: str


class LastDelivery(_LastDeliveryExtras):
    event_id: str
    outcome: str
    detail: str | None
    at: float


class _ConsumerExtras(TypedDict, total=False):
    lanes: dict[str, int]  # The first event of each lane that the scan passed while it was busy.
    clear_from: int  # From here up to its scout's scan, the log has nothing for it.
    wakes_agents: bool  # It is the supervisor's.
    max_leases: int
    last_used_at: float
    last_delivery: LastDelivery
    health_last_lag_bytes: int


class Consumer(_ConsumerExtras):
    cursor: int
    scan: int
    open: list[OpenEvent]
    filters: Filters
    recent_acks: list[list[str | None]]  # Pairs of an event id and a lease id.
    legacy_skip_event_ids: list[str]
    skipped_events: int
    consecutive_failures: int
    last_error: Failure | None
    last_progress_at: float | None


class _RegistryExtras(TypedDict, total=False):
    version: int
    links: dict[str, str]  # A deliverer's base name, by the names that its other paths would give.
    cancelled: dict[str, int]  # By a record's id or a ref: its wake-ups before here are void.
    retired_scouts: dict[str, int]  # The position that each had reached, by base name.


class Registry(_RegistryExtras):
    generation: int
    compacted_bytes: int
    consumers: dict[str, Consumer]
    backlog: dict[str, list[int]]
    legacy_ids: dict[str, list[str]]


class _DeadLetterExtras(TypedDict, total=False):
    size: int  # Of the event, in bytes.
    is_permanent: bool  # Its addressee said that trying again is of no use.


class DeadLetter(_DeadLetterExtras):
    consumer: str
    event: Event
    attempts: int
    error: str
    at: float


class _DeadLettersExtras(TypedDict, total=False):
    discarded: int  # To keep the file within its bounds.


class DeadLetters(_DeadLettersExtras):
    events: list[DeadLetter]

"""The shapes of stored records, and the world that the rules act on.

Import this only under TYPE_CHECKING: `typing` is too slow for start-up. Times are Unix seconds.
A `total=False` class holds the fields that a record carries only when they apply.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo
from typing import Any, Protocol, TypedDict

from timer.core.names import Names
from timer.core.stored_commands import OwnedCommand

Json = dict[str, Any]
Event = dict[str, Any]
Settings = Mapping[str, Any]


class Address(TypedDict):
    """Whose it is, and what its events carry."""

    key: str | None
    label: str
    namespace: str
    owner: str
    message: str | None
    ref: str | None
    payload: Json | None


class StoredCommand(TypedDict):
    argv: list[str]
    cwd: str
    path: str


class Check(TypedDict):
    at: float
    exit_status: int | None
    output: str


class _ConditionExtras(TypedDict, total=False):
    command: StoredCommand
    file: str
    pid: int
    pid_namespace: str
    while_exit: int
    changed: bool
    baseline: str
    last_check: Check


class Condition(_ConditionExtras):
    every_seconds: float


class _TimerExtras(TypedDict, total=False):
    condition: Condition
    extended_to_seconds: float
    paused_at: float
    expired_at: float
    cancelled_at: float


class Timer(Address, _TimerExtras):
    id: str
    status: str
    created_at: float
    due_at: float
    duration_seconds: float
    display_unit: str
    emitted_events: dict[str, str]


class _RunExtras(TypedDict, total=False):
    context: str
    runner: str
    give_up_at: float


class Run(_RunExtras):
    """One occurrence of a schedule, between its start and its ending."""

    run_id: str
    trigger: str
    scheduled_at: float


class _SpecExtras(TypedDict, total=False):
    cron: str
    timezone: str
    missed_policy: str
    late_limit_seconds: float
    times: int
    gate: StoredCommand
    gate_timeout_seconds: float
    critical: bool
    at_most_once: bool


class ScheduleSpec(_SpecExtras):
    """The settings of a schedule. A cron schedule has no interval; an endless one has no window."""

    interval_seconds: float | None
    window_seconds: float | None
    max_unacknowledged_ticks: int | None


class _ScheduleExtras(TypedDict, total=False):
    stagger_seconds: float
    fires: int
    missed: int
    run: Run
    gate_state: Any
    gate_runs: int
    gate_wakes: int
    dependency_errors: int
    declared_in: str
    declaration: Json
    pause_reason: str
    last_event_id: str
    cancelled_at: float


class Schedule(Address, ScheduleSpec, _ScheduleExtras):
    id: str
    status: str
    created_at: float
    next_at: float
    until_at: float | None
    tick_count: int
    emitted_events: dict[str, str]


class Lap(TypedDict):
    number: int
    elapsed_seconds: float
    total_seconds: float
    recorded_at: str


class _StopwatchExtras(TypedDict, total=False):
    uptime_at_start: float
    boot_id: str
    paused_at: float
    stopped_at: float


class Stopwatch(_StopwatchExtras):
    id: str
    label: str
    status: str
    created_at: float
    started_at: float
    accumulated_seconds: float
    laps: list[Lap]


class _StateExtras(TypedDict, total=False):
    ledger_runs: int
    tidy_at: float


class State(_StateExtras):
    """Live records only; finished ones are in the history."""

    timers: list[Timer]
    series: list[Schedule]
    stopwatches: list[Stopwatch]


class _FinishedExtras(TypedDict, total=False):
    event: Event
    event_position: int


class Finished(_FinishedExtras):
    """A line of the history."""

    kind: str
    names: list[str]
    finished_at: float
    record: Any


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
    redelivery: bool
    held_as: str
    suppressed: int


class OpenEvent(_OpenEventExtras):
    """An event that a consumer has reached and not closed. A retried dead letter has no offset."""

    event_id: str
    offset: int | None
    attempts: int


class Filters(TypedDict):
    namespace: str
    owner: str | None
    event_type: str | None


class Failure(TypedDict):
    code: str
    message: str
    at: float
    event_id: str


class LastDelivery(TypedDict):
    event_id: str
    outcome: str
    detail: str | None
    at: float


class _ConsumerExtras(TypedDict, total=False):
    max_leases: int
    last_used_at: float
    last_delivery: LastDelivery
    health_last_lag_bytes: int
    health_checked_at: float


class Consumer(_ConsumerExtras):
    cursor: int
    scan: int
    open: list[OpenEvent]
    filters: Filters
    recent_acks: list[list[str]]
    legacy_skip_event_ids: list[str]
    skipped_events: int
    consecutive_failures: int
    last_error: Failure | None
    last_progress_at: float | None


class Registry(TypedDict):
    generation: int
    compacted_bytes: int
    consumers: dict[str, Consumer]
    backlog: dict[str, list[int]]
    legacy_ids: dict[str, list[str]]


class DeadLetter(TypedDict):
    consumer: str
    event: Event
    attempts: int
    error: str
    at: float


class Log(Protocol):
    @property
    def size(self) -> int: ...

    def scan(self, offset: int, needles: Sequence[bytes] = ()) -> Iterator[tuple[int, int, Json]]:
        """Each entry from `offset` on that holds one of the needles, with its start and end."""

    def at(self, offset: int) -> Json | None: ...


class World(Protocol):
    """What a rule may see and change: one transaction, at one instant."""

    now: float
    state: State
    names: Names

    @property
    def log(self) -> Log: ...

    @property
    def registry(self) -> Registry: ...

    @property
    def dead_letters(self) -> list[DeadLetter]: ...

    @property
    def settings(self) -> Settings: ...

    def new_id(self) -> str: ...

    def iso(self, instant: float) -> str: ...

    def zone(self, name: str | None) -> tzinfo: ...

    def uptime(self) -> tuple[str, float]: ...

    def may_run(self, owned: OwnedCommand) -> bool: ...

    def emit(self, event: Event) -> None: ...

    def archive(self, kind: str, record: Any, event: Event | None) -> None: ...

    def note_run(self, row: Json) -> None: ...

    def settle_followup(self, event_id: str, error: str | None) -> None: ...

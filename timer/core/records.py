"""The types of stored records. What is read from a file is checked against them.

Import this only under TYPE_CHECKING: `typing` is too slow for start-up. Times are Unix seconds.
A `total=False` class holds the fields that a record carries only when they apply.
"""

from __future__ import annotations

from typing import Any, Literal, TypedDict

from timer.core.command_records import Action, Failing, RunReport, StoredCommand
from timer.core.condition_records import Condition
from timer.core.vocabulary import EventKind

Json = dict[str, Any]
TimerStatus = Literal["active", "paused", "expired", "cancelled"]
ScheduleStatus = Literal["active", "paused", "completed", "cancelled"]
StopwatchStatus = Literal["running", "paused", "stopped"]


class EventDetails(TypedDict, total=False):
    """What a rule may add to an event. A field that it gives as None is left out."""

    action: str
    acts: bool | None
    at_most_once: bool | None
    conditional: bool | None
    context: str | None
    conversation: str | None
    critical: bool | None
    due_at: str
    exit_status: int | None
    gate: Json | None
    host: str
    interval_seconds: float | None
    items: list[Json]
    kind: str
    lap: Lap
    max_unacknowledged_ticks: int | None
    message: str | None
    missed: int | None
    next_at: str
    note: str | None
    pause_reason: str
    pool: str
    previous_status: str | None
    reason: str
    ref: str | None
    remaining_seconds: float
    run: RunReport
    run_id: str
    scheduled_at: str
    settings: Json | None
    severity: str
    silent: bool | None
    sources: list[Json]
    status: str
    still_failing: list[str] | None
    task_id: str | None
    tick: int
    timestamp: str
    trigger: str
    until_at: str | None
    worker: str | None


class _EventExtras(EventDetails, total=False):
    ok: bool
    schema: str
    id: str
    key: str
    label: str
    namespace: str
    owner: str
    payload: Json
    late_seconds: float
    redelivery: bool  # These are on a delivery, and not in the log.
    suppressed: int
    attempt: int  # These only for the supervisor. It counts the times that a host was given it.
    after: str  # How its last turn ended.
    folded_context: str


class Event(_EventExtras):
    """Others may write the log too, so one that is read from it surely has only these."""

    event_id: str
    event: EventKind


class Address(TypedDict):
    """Whose it is, and what its events carry."""

    key: str | None
    label: str
    namespace: str
    owner: str
    message: str | None
    ref: str | None
    payload: Json | str | None  # Or the tag of its file: read it with `World.payload`.


class _RunExtras(TypedDict, total=False):
    context: str
    runner: str
    give_up_at: float


class Run(_RunExtras):
    """One occurrence of a schedule, between its start and its ending."""

    run_id: str
    trigger: str
    scheduled_at: float


class _ExecutionExtras(TypedDict, total=False):
    verdict: Json  # Of the gate that let it through.
    called_at: float  # When a keeper was last sent for.
    calls: int
    started_at: float  # Only while an attempt is under way.
    overlaps: int
    held_for: str
    excused: int  # Attempts that met a usage limit, and do not count.
    is_limited: bool  # The last one did.


class Execution(Run, _ExecutionExtras):
    """A run of an action, from when it falls due until its last attempt has ended."""

    attempts: int  # How many have started.
    not_before: float


class _Working(TypedDict, total=False):
    execution: Execution
    last_run: RunReport


class _TimerExtras(_Working, total=False):
    action: Action
    condition: Condition
    extended_to_seconds: float
    paused_at: float
    expired_at: float
    cancelled_at: float


class Timer(Address, _TimerExtras):
    id: str
    status: TimerStatus
    created_at: float
    due_at: float
    duration_seconds: float
    display_unit: str
    emitted_events: dict[str, str]


class _SpecExtras(TypedDict, total=False):
    action: Action
    cron: str
    timezone: str
    starts_at: float  # No slot comes before this one.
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


class Setback(TypedDict):
    """Where a schedule stood when the clock was set back under it."""

    planned_at: float
    next_at: float


class _ScheduleExtras(_Working, total=False):
    failing: Failing
    braked_at: float
    brake_told_at: float
    boot_id: str  # The start of the machine for which `@reboot` last ran, or was set.
    planned_at: float  # What the clock read when `next_at` was last moved on.
    setbacks: list[Setback]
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
    status: ScheduleStatus
    created_at: float
    next_at: float
    until_at: float | None
    tick_count: int
    emitted_events: dict[str, str]


class _LapExtras(TypedDict, total=False):
    recorded_at: str


class Lap(_LapExtras):
    number: int
    elapsed_seconds: float
    total_seconds: float


class _StopwatchExtras(TypedDict, total=False):
    uptime_at_start: float
    boot_id: str
    paused_at: float
    stopped_at: float


class Stopwatch(_StopwatchExtras):
    id: str
    label: str
    status: StopwatchStatus
    created_at: float
    started_at: float
    accumulated_seconds: float
    laps: list[Lap]


Scheduled = Timer | Schedule
Record = Timer | Schedule | Stopwatch


class _StateExtras(TypedDict, total=False):
    ledger_runs: int
    payload_files: list[str]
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

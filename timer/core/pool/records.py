"""The types of a pool's records. Import this only under TYPE_CHECKING; times are Unix seconds."""

from __future__ import annotations

from typing import Annotated, Literal, Protocol, TypedDict

from timer.core.command_records import StoredCommand
from timer.core.queue_records import Lease
from timer.core.turn_records import Spell

TaskStatus = Literal["pending", "claimed", "running", "completed", "failed", "blocked", "cancelled"]


class TaskOrigin(TypedDict):
    """The list that a task came from ("" for Timer's own), and digests of what that said of it."""

    plan: str
    title: str
    text: str


class _OptionalSpec(TypedDict, total=False):
    changes_nothing: bool  # An attempt may leave every file as it was.
    origin: TaskOrigin


class Spec(_OptionalSpec):
    """What a plan says about a task. Zero switches a number off."""

    task_id: str
    big_task_id: str
    title: str
    description: str
    blocked_by: list[str]
    write_scopes: list[str]
    required_files: list[str]
    required_hashes: dict[str, str]
    required_capabilities: list[str]
    required_worker_tier: str
    complexity: str
    priority: Annotated[float, "signed"]
    estimated_tokens: int
    max_cost_tokens: float  # Money, in the unit of a worker's cost_per_1k_tokens.
    max_duration_ms: int


class _TaskLeaseExtras(TypedDict, total=False):
    stale_at: float
    overdue_at: float
    is_tracked: bool  # The task's last attempt is this lease's.
    is_merged: bool  # `task run` holds it, and alone can complete it.


class TaskLease(Lease, _TaskLeaseExtras):
    """A worker's lease on a task, with its scopes as they resolved when it was claimed."""

    scopes: list[str]
    clock_origin: float


class Step(TypedDict):
    at: float
    action: str
    status: str
    worker: str
    note: str


class KeptWork(TypedDict):
    """What an attempt left, as a commit on top of `base`."""

    base: str
    commit: str
    has_commits: bool  # Of the attempt's own making.


Stage = Literal["working", "queued", "gate"]


class _AttemptExtras(TypedDict, total=False):
    outcome: str  # The move that ended it.
    seconds: float
    tokens: int
    ref: str  # The agent's conversation.
    denied: list[str]
    work: KeptWork
    landing: str  # The commit to which the branch was about to be moved.


class TaskAttempt(_AttemptExtras):
    """One that `task work` or `task run` has made. Its id names its log and its git ref."""

    id: str
    number: int
    worker: str
    started_at: float
    stage: Stage


class _TaskExtras(TypedDict, total=False):
    lease: TaskLease
    claimed_by: str
    claimed_at: float
    started_at: float
    heartbeat_at: float
    completed_at: float
    result: str
    failure_reason: str
    needs_split: bool
    split_into: list[str]
    checkout: str
    commit: str
    attempts: list[TaskAttempt]
    seconds: float  # These two are over all attempts.
    tokens: int
    contested: list[str]  # Paths in which its work has conflicted with another task's.
    guidance: str  # What the lead said on sending it back.


class Task(Spec, _TaskExtras):
    status: TaskStatus
    created_at: float
    retry_count: int
    history: list[Step]


class _WorkerExtras(TypedDict, total=False):
    rest: Spell


class Worker(_WorkerExtras):
    """What a worker is declared to be, and how it has fared."""

    worker: str
    registered: bool
    tier: str
    capabilities: list[str]
    max_context_tokens: int
    cost_per_1k_tokens: float
    successes: int
    failures: int
    total_tokens: int
    token_samples: int
    total_duration_ms: int


class _SettingsExtras(TypedDict, total=False):
    setup: StoredCommand | None
    shared_paths: list[str]


class PoolSettings(_SettingsExtras):
    max_workers: int
    stale_after: float
    auto_reap: bool
    max_retries: int
    quality_gate: StoredCommand | None
    gate_timeout: float


class _PoolExtras(TypedDict, total=False):
    branch: str  # Where `task run` puts the work.
    stopped_by: str  # The error that ended its last `task run`.
    planned_in: str  # The lead's own checkout.
    unattended_since: float  # When its last held task was let go. Absent while one is held.


class PoolRecord(_PoolExtras):
    root: str
    lead: str | None
    ref: str | None
    namespace: str
    idle_since: float | None  # When a worker first found nothing held and nothing to take.
    announced: str | None  # The ending that the lead has been told of, while it lasts.
    settings: PoolSettings
    workers: list[Worker]
    tasks: list[Task]


class Checkout(Protocol):
    """The caller's own copy of the workspace."""

    folder: str

    def locate(self, path: str) -> str | None:
        """Where a path really leads, relative to the checkout; None if that is outside it."""

    def ignores_case(self) -> bool: ...

    def may_read(self, path: str) -> bool: ...

    def has(self, path: str) -> bool: ...

    def sha256(self, path: str) -> str | None: ...

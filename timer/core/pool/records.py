"""The types of a pool's records. Import this only under TYPE_CHECKING; times are Unix seconds."""

from __future__ import annotations

from typing import Annotated, Literal, Protocol, TypedDict

from timer.core.command_records import StoredCommand
from timer.core.queue_records import Lease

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


class Task(Spec, _TaskExtras):
    status: TaskStatus
    created_at: float
    retry_count: int
    history: list[Step]


class Worker(TypedDict):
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


class PoolSettings(TypedDict):
    max_workers: int
    stale_after: float
    auto_reap: bool
    max_retries: int
    quality_gate: StoredCommand | None
    gate_timeout: float


class PoolRecord(TypedDict):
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

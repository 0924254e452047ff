"""The types of stored commands and of actions. Import this only under TYPE_CHECKING."""

from __future__ import annotations

from typing import Literal, TypedDict

RunOutcome = Literal["succeeded", "failed", "timed_out", "cancelled", "limited", "unknown"]
WakeOn = Literal["always", "failure", "output", "never"]


class _CommandExtras(TypedDict, total=False):
    variables: list[str]  # Only the names. The values are kept with its approval.


class StoredCommand(_CommandExtras):
    argv: list[str]
    cwd: str
    path: str


class CallerSandbox(TypedDict):
    """How to run a command as confined as an agent was: a prefix, and all of its variables."""

    host: str
    argv: list[str]
    env: dict[str, str]


class Terms(TypedDict, total=False):
    """What is kept with an approval, out of a sandbox's reach."""

    variables: dict[str, str]
    sandbox: CallerSandbox
    delegated: bool


class _ActionExtras(TypedDict, total=False):
    agent: str  # A host. Then `argv` holds its flags, and `stdin` its prompt.
    delegates: list[str]  # The hosts of a `task run` that a model has asked for.
    stdin: str
    timeout_seconds: float
    retries: int
    overlap: Literal["queue"]


class Action(StoredCommand, _ActionExtras):
    """What a timer or a schedule does when it is due. An approval covers all of it."""

    wake_on: WakeOn


class _ReportExtras(TypedDict, total=False):
    attempts: int
    failures: int  # Of its schedule, in a row.
    ref: str
    tokens: int
    cost: float
    denied: list[str]


class RunReport(_ReportExtras):
    """How a run ended. `summary` is in Timer's own words, and holds none of the program's."""

    run_id: str
    outcome: RunOutcome
    exit_status: int | None
    seconds: float
    summary: str


class Ending(TypedDict):
    """How one attempt ended, as its keeper notes it before the store is told."""

    attempt: int
    report: RunReport
    context: str


class Failing(TypedDict):
    """A schedule's spell of failures, and what its owner has been told of it."""

    since: float
    count: int  # In a row; 0 once it has recovered.
    told_at: float
    is_told: bool  # The last word that its owner had was of a failure.

"""The types of what `when` waits for. Import this only under TYPE_CHECKING."""

from __future__ import annotations

from typing import TypedDict

from timer.core.command_records import StoredCommand


class Check(TypedDict):
    at: float
    exit_status: int | None
    output: str


class _ConditionExtras(TypedDict, total=False):
    command: StoredCommand
    file: str
    match: str
    within: str  # The workspace of a confined author, which the file must not lead out of.
    pid: int
    pid_namespace: str
    while_exit: int
    changed: bool
    baseline: str
    last_check: Check


class Condition(_ConditionExtras):
    every_seconds: float

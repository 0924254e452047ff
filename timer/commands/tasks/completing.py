"""Completing a task in the worker's own checkout. For `task run`, the merge queue does it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.commands.tasks import pool_commands
from timer.commands.tasks.pool import about
from timer.commands.tasks.renewal import Renewal
from timer.core.errors import TimerError
from timer.core.pool import attempts

if TYPE_CHECKING:
    from collections.abc import Callable

    from timer.commands.tasks.pool import PoolHandle
    from timer.core.records import Json
    from timer.system.launch import Launch
    from timer.system.process import Result


def fail(handle: PoolHandle, task_id: str, lease_id: str, result: str) -> Json:
    with handle.write() as pool:
        task = attempts.leased(pool, task_id, lease_id)
        task["result"] = result
        attempts.fail(pool, task, result or "the worker reported a failure")
        return about(task["status"], pool, task)


def succeed(
    handle: PoolHandle,
    task_id: str,
    lease_id: str,
    result: str,
    tokens: int | None,
    run_gate: Callable[[Launch, float], Result] | None = None,
) -> Json:
    ctx = handle.ctx
    with handle.write() as pool:
        task = attempts.leased(pool, task_id, lease_id)
        if task["lease"].get("is_merged"):
            raise TimerError(
                "invalid_state",
                "`timer task run` completes this task, once its work is on the branch",
                "just finish, with exit status 0",
            )
        if gate := pool_commands.launch_of(handle, pool, "quality_gate", handle.workspace.folder):
            attempts.renew(pool, task)
    runner, verdict = ctx.runner(), None
    if gate:
        timeout, pulse = pool.settings["gate_timeout"], Renewal(handle, task_id, lease_id)
        verdict = (
            run_gate(gate, timeout) if run_gate else gate.run(runner, timeout=timeout, pulse=pulse)
        )
        handle = handle.staying(timeout)  # A busy store must not waste the gate's verdict.
    commit = handle.workspace.head(runner, ctx.env)
    with handle.write() as pool:
        task = attempts.leased(pool, task_id, lease_id)
        if verdict and verdict.ending == "stopped":
            raise TimerError("cancelled", "the quality gate was stopped; the task is still yours")
        if verdict and verdict.is_passing:
            raise TimerError("io_error", verdict.describe(), "try again; the task is still yours")
        task["result"], task["checkout"] = result, handle.workspace.folder
        if verdict and not verdict.ok:
            attempts.fail_at_gate(pool, task, pool_commands.failure("Quality gate", verdict))
        else:
            attempts.succeed(pool, task, tokens, commit)
        return about(task["status"], pool, task)

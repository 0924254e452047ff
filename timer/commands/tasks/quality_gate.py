"""Completing a task, which may mean running the quality gate with the lease kept alive."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.commands.tasks.pool import about
from timer.core.errors import TimerError
from timer.core.pool import attempts
from timer.core.stored_commands import of_pool

if TYPE_CHECKING:
    from collections.abc import Callable

    from timer.commands.tasks.pool import PoolHandle
    from timer.core.command_records import CallerSandbox
    from timer.core.records import Json
    from timer.core.stored_commands import PoolCommand
    from timer.store.documents.pools import StoredPool
    from timer.system.launch import Launch
    from timer.system.process import Result

_QUOTED_CHARACTERS = 500
# Also how soon a worker learns that its task was taken away.
_LONGEST_GAP_SECONDS = 5.0


class Renewal:
    """Called often while a child runs: renews the lease, and says whether to go on."""

    def __init__(self, handle: PoolHandle, task_id: str, lease_id: str) -> None:
        self._handle = handle
        self._held = (task_id, lease_id)
        self._due_at = 0.0

    def __call__(self) -> bool:
        ctx = self._handle.ctx
        if (now := ctx.store.clock.monotonic()) >= self._due_at:
            try:
                with self._handle.write() as pool:
                    attempts.renew(pool, attempts.leased(pool, *self._held))
                self._due_at = now + min(attempts.lease_seconds(pool) / 4, _LONGEST_GAP_SECONDS)
            except TimerError as error:  # A busy or full disk is no reason to throw work away.
                if error.code in attempts.LOST:
                    return False
        return not ctx.is_cancelled()


def prepare(handle: PoolHandle, pool: StoredPool, kind: PoolCommand, folder: str) -> Launch | None:
    """How to run the pool's gate or its setup there, if it has one. Refuses one unapproved."""
    command, ctx, tx = pool.settings.get(kind), handle.ctx, pool.world
    if command is None:
        return None
    from timer.system import launch

    name = kind.replace("_", " ")
    # It runs files that a worker has just edited, and the server is in no sandbox.
    confine = ctx.is_confined and not tx.settings["commands.mcp_quality_gates"]
    if confine and not tx.settings["commands.sandbox"]:
        if ctx.sandbox and tx.settings["commands.caller_sandbox"]:
            return launch.inside(_reaching(handle, ctx.sandbox, folder), command, folder, ctx.env)
        raise TimerError(
            "untrusted",
            f"over MCP the {name} runs only in a sandbox; no attempt has been used",
            "run this command in your shell, or have the user set commands.sandbox"
            " or commands.mcp_quality_gates",
        )
    owned = of_pool(kind, handle.role, pool.record["namespace"], command)
    if ready := launch.prepare(tx, ctx.env, owned, checkout=folder, always_sandbox=confine):
        return ready
    raise TimerError(
        "untrusted",
        f"the pool's {name} has not been approved",
        f"have the user run `timer trust {owned.key}` outside the sandbox",
    )


def _reaching(handle: PoolHandle, sandbox: CallerSandbox, folder: str) -> CallerSandbox:
    from timer import hosts

    if folder == handle.checkout:
        return sandbox
    argv = hosts.named(sandbox["host"]).mirror_sandbox(sandbox["argv"], handle.checkout, folder)
    return {**sandbox, "argv": argv}


def failure(what: str, result: Result, characters: int = _QUOTED_CHARACTERS) -> str:
    ends = [text.strip()[-characters:] for text in (result.stdout, result.stderr)]
    quote = "\n".join(filter(None, ends)) if result.ending != "unstartable" else ""
    reason = f"{what} failed: {result.describe()}"
    return f"{reason}; its output (untrusted) ends: {quote}" if quote else reason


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
        if gate := prepare(handle, pool, "quality_gate", handle.workspace.folder):
            attempts.renew(pool, task)
    runner, verdict = ctx.runner(), None
    if gate:
        timeout, pulse = pool.settings["gate_timeout"], Renewal(handle, task_id, lease_id)
        verdict = (
            run_gate(gate, timeout) if run_gate else gate.run(runner, timeout=timeout, pulse=pulse)
        )
        handle = handle.staying(timeout)  # Or the gate ran for nothing.
    commit = handle.workspace.head(runner, ctx.env)
    with handle.write() as pool:
        task = attempts.leased(pool, task_id, lease_id)
        if verdict and verdict.ending == "stopped":
            raise TimerError("cancelled", "the quality gate was stopped; the task is still yours")
        if verdict and verdict.is_passing:
            raise TimerError("io_error", verdict.describe(), "try again; the task is still yours")
        task["result"], task["checkout"] = result, handle.workspace.folder
        if verdict and not verdict.ok:
            attempts.fail_at_gate(pool, task, failure("Quality gate", verdict))
        else:
            attempts.succeed(pool, task, tokens, commit)
        return about(task["status"], pool, task)

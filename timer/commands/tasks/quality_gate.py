"""Completing a task, which may mean running the quality gate with the lease kept alive."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.commands.tasks.pool import about
from timer.core.errors import TimerError
from timer.core.pool import attempts
from timer.core.stored_commands import quality_gate_of

if TYPE_CHECKING:
    from timer.commands.tasks.pool import PoolHandle
    from timer.core.records import Json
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


def prepare_gate(handle: PoolHandle, pool: StoredPool) -> Launch | None:
    """How to run the pool's gate, if it has one. Refuses one that may not run."""
    gate, ctx, tx = pool.settings["quality_gate"], handle.ctx, pool.world
    if gate is None:
        return None
    from timer.system import launch

    # The gate runs files that the worker has just edited, and the server is in no sandbox.
    confine = ctx.is_confined and not tx.settings["commands.mcp_quality_gates"]
    folder = handle.workspace.folder
    if confine and not tx.settings["commands.sandbox"]:
        if ctx.sandbox and tx.settings["commands.caller_sandbox"]:
            return launch.inside(ctx.sandbox, gate, folder, ctx.env)
        raise TimerError(
            "untrusted",
            "over MCP the quality gate runs only in a sandbox; the task is still yours",
            "run `timer task complete` in your shell, or have the user set commands.sandbox"
            " or commands.mcp_quality_gates",
        )
    owned = quality_gate_of(handle.role, pool.record["namespace"], gate)
    if ready := launch.prepare(tx, ctx.env, owned, checkout=folder, always_sandbox=confine):
        return ready
    raise TimerError(
        "untrusted",
        "the pool's quality gate has not been approved",
        f"have the user run `timer trust {handle.role}` outside the sandbox",
    )


def _gate_failure(result: Result) -> str:
    ends = [text.strip()[-_QUOTED_CHARACTERS:] for text in (result.stdout, result.stderr)]
    quote = "\n".join(filter(None, ends)) if result.ending != "unstartable" else ""
    reason = f"Quality gate failed: {result.describe()}"
    return f"{reason}; its output (untrusted) ends: {quote}" if quote else reason


def fail(handle: PoolHandle, task_id: str, lease_id: str, result: str) -> Json:
    with handle.write() as pool:
        task = attempts.leased(pool, task_id, lease_id)
        task["result"] = result
        attempts.fail(pool, task, result or "the worker reported a failure")
        return about(task["status"], pool, task)


def succeed(
    handle: PoolHandle, task_id: str, lease_id: str, result: str, tokens: int | None
) -> Json:
    ctx = handle.ctx
    with handle.write() as pool:
        task = attempts.leased(pool, task_id, lease_id)
        if gate := prepare_gate(handle, pool):
            attempts.renew(pool, task)
    runner, verdict = ctx.runner(), None
    if gate:
        pulse = Renewal(handle, task_id, lease_id)
        verdict = gate.run(runner, timeout=pool.settings["gate_timeout"], pulse=pulse)
        handle = handle.staying(pool.settings["gate_timeout"])  # Or the gate ran for nothing.
    commit = handle.workspace.head(runner, ctx.env)
    with handle.write() as pool:
        task = attempts.leased(pool, task_id, lease_id)
        if verdict and verdict.ending == "stopped":
            raise TimerError("cancelled", "the quality gate was stopped; the task is still yours")
        if verdict and verdict.is_passing:
            raise TimerError("io_error", verdict.describe(), "try again; the task is still yours")
        task["result"], task["checkout"] = result, handle.workspace.folder
        if verdict and not verdict.ok:
            attempts.fail_at_gate(pool, task, _gate_failure(verdict))
        else:
            attempts.succeed(pool, task, tokens, commit)
        return about(task["status"], pool, task)

"""Completing a task, which may mean running the quality gate with the lease kept alive."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.commands.tasks.pool import about
from timer.core.errors import TimerError
from timer.core.pool import attempts
from timer.core.stored_commands import quality_gate_of

if TYPE_CHECKING:
    from timer.commands.tasks.pool import Site
    from timer.core.pool.pool import Board
    from timer.core.records import Json
    from timer.store.transaction import Transaction
    from timer.system.launch import Launch
    from timer.system.process import Result

_QUOTED_CHARACTERS = 500
# Also how soon a worker learns that its task was taken away.
_LONGEST_PULSE_SECONDS = 5.0


class Pulse:
    """Called often while a child runs: renews the lease, and says whether to go on."""

    def __init__(self, site: Site, task_id: str, lease_id: str) -> None:
        self._site = site
        self._held = (task_id, lease_id)
        self._due_at = 0.0

    def __call__(self) -> bool:
        ctx = self._site.ctx
        if (now := ctx.store.clock.monotonic()) >= self._due_at:
            try:
                with self._site.write() as board:
                    attempts.heartbeat(board, attempts.leased(board, *self._held))
                self._due_at = now + min(attempts.lease_seconds(board) / 4, _LONGEST_PULSE_SECONDS)
            except TimerError as error:  # A busy or full disk is no reason to throw work away.
                if error.code in attempts.LOST:
                    return False
        return not ctx.is_cancelled()


def prepare_gate(site: Site, tx: Transaction, board: Board) -> Launch | None:
    """How to run the pool's gate, if it has one. Refuses one that may not run."""
    gate, ctx = board.settings["quality_gate"], site.ctx
    if gate is None:
        return None
    from timer.system import launch

    # The gate runs files that the worker has just edited, and the server is in no sandbox.
    confine = ctx.door == "mcp" and not tx.settings["commands.mcp_quality_gates"]
    if confine and not tx.settings["commands.sandbox"]:
        raise TimerError(
            "untrusted",
            "over MCP the quality gate runs only in a sandbox; the task is still yours",
            "run `timer task complete` in your shell, or have the user set commands.sandbox"
            " or commands.mcp_quality_gates",
        )
    folder = site.workspace.folder
    owned = quality_gate_of(site.role, board.pool["namespace"], gate)
    if ready := launch.prepare(tx, ctx.env, owned, checkout=folder, always_sandbox=confine):
        return ready
    raise TimerError(
        "untrusted",
        "the pool's quality gate has not been approved",
        f"have the user run `timer trust {site.role}` outside the sandbox",
    )


def _gate_failure(result: Result) -> str:
    ends = [text.strip()[-_QUOTED_CHARACTERS:] for text in (result.stdout, result.stderr)]
    quote = "\n".join(filter(None, ends)) if result.ending != "unstartable" else ""
    reason = f"Quality gate failed: {result.describe()}"
    return f"{reason}; its output (untrusted) ends: {quote}" if quote else reason


def fail(site: Site, task_id: str, lease_id: str, result: str) -> Json:
    with site.write() as board:
        task = attempts.leased(board, task_id, lease_id)
        task["result"] = result
        attempts.fail(board, task, result or "the worker reported a failure")
        return about(task["status"], board, task)


def succeed(site: Site, task_id: str, lease_id: str, result: str, tokens: int | None) -> Json:
    ctx, visit = site.ctx, site.write()
    with visit as board:
        task = attempts.leased(board, task_id, lease_id)
        if gate := prepare_gate(site, visit.tx, board):
            attempts.heartbeat(board, task)
    runner, verdict = ctx.runner(), None
    if gate:
        pulse = Pulse(site, task_id, lease_id)
        verdict = gate.run(runner, timeout=board.settings["gate_timeout"], pulse=pulse)
    commit = site.workspace.head(runner, ctx.env)
    with site.write() as board:
        task = attempts.leased(board, task_id, lease_id)
        if verdict and verdict.ending == "stopped":
            raise TimerError("cancelled", "the quality gate was stopped; the task is still yours")
        task["result"], task["checkout"] = result, site.workspace.folder
        if verdict and not verdict.ok:
            attempts.fail_at_gate(board, task, _gate_failure(verdict))
        else:
            attempts.succeed(board, task, tokens, commit)
        return about(task["status"], board, task)

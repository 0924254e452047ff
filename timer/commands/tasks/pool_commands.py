"""The pool's quality gate and its setup: how each may be run, and what to say if it fails."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.core.errors import TimerError
from timer.core.stored_commands import of_pool

if TYPE_CHECKING:
    from timer.commands.tasks.pool import PoolHandle
    from timer.core.command_records import CallerSandbox
    from timer.core.stored_commands import PoolCommand
    from timer.store.documents.pools import StoredPool
    from timer.system.launch import Launch
    from timer.system.process import Result

_QUOTED_CHARACTERS = 500


def launch_of(
    handle: PoolHandle, pool: StoredPool, kind: PoolCommand, folder: str
) -> Launch | None:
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
            return launch.inside(
                _extended_to(handle, ctx.sandbox, folder), command, folder, ctx.env
            )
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


def _extended_to(handle: PoolHandle, sandbox: CallerSandbox, folder: str) -> CallerSandbox:
    """The caller's sandbox, allowing in `folder` what it allows in the caller's checkout."""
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

"""Turning a stored command into a child process, with no more reach than its grounds allow."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING

from timer.store.documents import trust
from timer.system.process import UNSTARTABLE, Result, Runner
from timer.system.sandbox import Sandbox

if TYPE_CHECKING:
    from timer.core.stored_commands import OwnedCommand
    from timer.store.world import StoreWorld

# Our own environment may hold tokens that the author of a sandboxed command never had.
_HARMLESS_VARIABLES = ("HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "TERM", "TZ", "USER")


class Launch:
    """A stored command that may run. Decided under the lock, run outside it."""

    def __init__(
        self, argv: list[str], cwd: str, env: dict[str, str], sandbox: Sandbox | None
    ) -> None:
        self.argv = argv
        self.cwd = cwd
        self.env = env
        self._sandbox = sandbox

    def run(
        self,
        runner: Runner,
        *,
        timeout: float,
        stdin: bytes = b"",
        max_bytes: int = 64 << 10,
        kill_on_overflow: bool = False,
        pulse: Callable[[], bool] | None = None,
    ) -> Result:
        sandbox = self._sandbox
        with ExitStack() as cleanup:
            try:
                prefix, more = cleanup.enter_context(sandbox.opened()) if sandbox else ([], {})
            except OSError as error:
                cause = f"cannot make the sandbox's temporary folder: {error.strerror}"
                return Result(UNSTARTABLE, stderr=cause, is_passing=True)
            result = runner.run(
                [*prefix, *self.argv],
                timeout=timeout,
                stdin=stdin,
                cwd=self.cwd,
                env=self.env | more,
                max_bytes=max_bytes,
                kill_on_overflow=kill_on_overflow,
                pulse=pulse,
            )
        if sandbox and sandbox.has_failed(result):
            return Result(UNSTARTABLE, stderr=result.stderr.strip()[:500])
        return result


def prepare(
    tx: StoreWorld,
    env: Mapping[str, str],
    owned: OwnedCommand,
    *,
    checkout: str | None = None,
    always_sandbox: bool = False,
) -> Launch | None:
    """How to run the command, or None if it may not run.

    A `checkout` of the caller's own replaces the stored folder, and stays writable in a sandbox.
    """
    command, grounds = owned.command, trust.grounds(tx, owned)
    if grounds is None:
        return None
    cwd = checkout or command["cwd"]
    if grounds == trust.DECLARED:
        cwd = os.path.dirname(tx.store.config.path)
    path = command["path"]
    if grounds != trust.APPROVED:
        # A relative entry would find programs in a folder that the command's author chose.
        entries = env.get("PATH", os.defpath).split(os.pathsep)
        path = os.pathsep.join(filter(os.path.isabs, entries)) or os.defpath
    sandbox = None
    if (grounds == trust.SANDBOXED or always_sandbox) and tx.settings["commands.sandbox"]:
        sandbox = Sandbox(tx.settings["commands.sandbox"], cwd, writable=bool(checkout))
        env = {name: value for name, value in env.items() if name in _HARMLESS_VARIABLES}
    return Launch(command["argv"], cwd, {**env, "PATH": path, "PWD": cwd}, sandbox)

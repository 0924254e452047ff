"""Turning a stored command into a child process, with no more reach than its grounds allow."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack

from timer.store.documents import trust
from timer.store.paths import expand
from timer.system.process import UNSTARTABLE, Keeping, Result, Runner
from timer.system.programs import own_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.command_records import CallerSandbox, StoredCommand
    from timer.core.stored_commands import OwnedCommand
    from timer.store.world import StoreWorld
    from timer.system.sandbox import Sandbox

# Our own environment may hold tokens that the author of a sandboxed command never had.
_HARMLESS_VARIABLES = ("HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "TERM", "TZ", "USER")
# A host's sandbox program must not itself start in, or find programs in, a folder of the agent's.
_ENTER = ("/bin/sh", "-c", 'cd "$1" && PATH=$2 && shift 2 && exec "$@"', "timer")


def harmless(env: Mapping[str, str], *more: str) -> dict[str, str]:
    return {name: env[name] for name in (*_HARMLESS_VARIABLES, *more) if name in env}


class Launch:
    """A stored command that may run. Decided under the lock, run outside it."""

    def __init__(
        self,
        grounds: str,
        argv: list[str],
        cwd: str,
        env: dict[str, str],
        sandbox: Sandbox | None = None,
    ) -> None:
        self.grounds = grounds
        self.argv = argv
        self.cwd = cwd
        self.env = env
        self.as_input: Callable[[bytes], bytes] = lambda text: text
        self.objection: Callable[[], str | None] = lambda: None  # Asked just before it starts.
        self._sandbox = sandbox

    def run(
        self,
        runner: Runner,
        *,
        timeout: float | None,
        stdin: bytes = b"",
        max_bytes: int = 64 << 10,
        kill_on_overflow: bool = False,
        pulse: Callable[[], bool] | None = None,
        keeping: Keeping | None = None,
    ) -> Result:
        if objection := self.objection():
            return Result(UNSTARTABLE, stderr=objection)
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
                stdin=self.as_input(stdin),
                cwd=self.cwd,
                env=self.env | more,
                max_bytes=max_bytes,
                kill_on_overflow=kill_on_overflow,
                pulse=pulse,
                keeping=keeping,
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
    if (found := trust.grounds(tx, owned)) is None:
        return None
    command, (grounds, terms) = owned.command, found
    cwd = checkout or command["cwd"]
    if grounds == trust.AS_ITS_AUTHOR:
        return inside(terms["sandbox"], command, cwd, env)
    if grounds == trust.DECLARED:
        written = command["cwd"] if owned.kind == "job" else "."
        cwd = expand(env, written, os.path.dirname(tx.store.config.path))
    path = command["path"] if grounds == trust.APPROVED else own_path(env)
    sandbox = None
    if (grounds == trust.SANDBOXED or always_sandbox) and tx.settings["commands.sandbox"]:
        from timer.system.sandbox import Sandbox

        sandbox = Sandbox(tx.settings["commands.sandbox"], cwd, writable=bool(checkout))
        env = harmless(env)
    variables = {**env, "PATH": path, "PWD": cwd, **terms.get("variables", {})}
    return Launch(grounds, command["argv"], cwd, variables, sandbox)


def inside(
    sandbox: CallerSandbox, command: StoredCommand, cwd: str, env: Mapping[str, str]
) -> Launch:
    """How to run the command in an agent's own sandbox."""
    program, *flags = sandbox["argv"]
    path = os.defpath
    if not os.path.exists(program):  # An upgrade of the host has moved it.
        program, path = os.path.basename(program), own_path(env)
    argv = [program, *flags, *_ENTER, cwd, command["path"], *command["argv"]]
    return Launch(trust.AS_ITS_AUTHOR, argv, "/", {**sandbox["env"], "PATH": path})

"""OpenCode 2."""

from __future__ import annotations

import sys

from timer.core import inputs
from timer.core.errors import TimerError
from timer.hosts.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from timer.core.records import Json
    from timer.hosts.fresh_runs import RunSoFar
    from timer.hosts.host import Query
    from timer.hosts.trackers import SentTurn, Tracker
    from timer.store.disk import Disk
    from timer.store.store import Store
    from timer.system.connection import Adjustment
    from timer.system.connection.servers import Connection
    from timer.system.process import Result

_STARTER = "from timer_supervisor.hosts.opencode import starter; sys.exit(starter.main())"
_REFUSALS = ("cannot ask the user for permission", "Permission denied: ")


class OpenCode(Host):
    would_ask = False

    def check(self, query: Query, path: str) -> str:
        _require_version_2(query("--version"))
        return "opencode_version"

    def caller(self, meta: Json, env: Mapping[str, str], disk: Disk) -> str | None:
        session = meta.get("ai.opencode/sessionID")
        return session if isinstance(session, str) else None

    def why_unwakeable(self, conversation: str, env: Mapping[str, str], store: Store) -> str | None:
        if not _is_in_private_server():
            return None
        return (
            "this OpenCode has a server of its own, as with --standalone, so the turn will run in"
            " the background service and not in this window: start OpenCode without that flag"
        )

    def program(self, env: Mapping[str, str]) -> str:
        """A run goes through the `starter`. If OpenCode is missing, it is the one to be named."""
        from timer.system import programs

        own = super().program(env)
        return sys.executable if programs.which(env, own) else own

    def name_run(self, uuid: str) -> tuple[str, list[str]]:
        session = f"ses_{uuid.replace('-', '')}"
        return session, ["--session", session]

    def fresh_run(self, flags: list[str], folder: str, *, is_delegated: bool) -> list[str]:
        from timer.system import installation

        wary = ["--wary"] if is_delegated else []
        return [*installation.running(_STARTER), *wary, "run", "--format", "json", *flags]

    def read_run(self, line: Json, run: RunSoFar) -> None:
        run.conversation = line.get("sessionID", run.conversation)
        match line:
            case {"type": "text", "part": {"text": str(text)}}:
                run.answer = text
            case {"type": "tool_use", "part": {"tool": tool, "state": {"error": str(error)}}}:
                if any(sign in error for sign in _REFUSALS):
                    run.denied.add(str(tool))
            case {"type": "step_finish", "part": step}:
                run.ended = step["reason"] != "tool-calls"
                run.tokens = (run.tokens or 0) + tokens_in(step)
                run.cost = round((run.cost or 0) + inputs.finite(step["cost"]), 6) or None
            case {"type": "error", "error": error}:
                run.fail(str(error.get("message") or error), is_limited=is_quota(error))

    def read_exit(self, result: Result, run: RunSoFar) -> None:
        run.ended &= result.ok  # A step's end is not the run's.

    def record_of(self, conversation: str, env: Mapping[str, str], disk: Disk) -> str | None:
        return conversation  # Its service has the record, and knows it by that.

    def tracker(self, turn: SentTurn) -> Tracker:
        from timer.hosts.opencode import timeline

        return timeline.Timeline(turn, super().program(turn.env))

    def registered(self, connection: Connection) -> Json | None:
        from timer.hosts.opencode import config_file

        return config_file.read(connection)

    def register(self, connection: Connection, server: Json, old: Json | None) -> None:
        from timer.hosts.opencode import config_file

        if old:  # `mcp add` would drop the user's own keys.
            config_file.put(connection, server)
            return
        variables = [f"--env={name}={value}" for name, value in server["env"].items()]
        argv = server["command"], *server["args"]
        connection.mcp("add", "--global", "timer", *variables, "--", *argv)

    def unregister(self, connection: Connection) -> None:
        from timer.hosts.opencode import config_file

        config_file.put(connection, None)

    def adjustments(self, connection: Connection, *, remove: bool) -> list[Adjustment]:
        if connection.program and not remove:
            _require_version_2(connection.run("--version").stdout)
        return []

    def permission(
        self, connection: Connection, server: Adjustment, *, is_given: bool
    ) -> Adjustment:
        from timer.system.connection import Adjustment

        return Adjustment("tool_permission", "none", "OpenCode asks only if your own rules say so")


def _is_in_private_server() -> bool:
    """A session's commands and MCP servers are children of the server that runs it."""
    from timer_supervisor.inbox.processes import ancestors

    for pid in ancestors() if sys.platform == "linux" else ():
        with open(f"/proc/{pid}/cmdline", "rb") as file:
            program, *words = file.read().split(b"\0")
        if b"opencode" in program.rpartition(b"/")[2] and words[:1] == [b"serve"]:
            return b"--service" not in words
    return False


def _require_version_2(version: str) -> None:
    from timer_supervisor.hosts.opencode import UPGRADE, why_too_old

    if cause := why_too_old(version):
        raise TimerError("missing_dependency", cause, UPGRADE)


def is_quota(error: Json) -> bool:
    return error.get("type") == "provider.quota"


def tokens_in(step: Json) -> int:
    used = step.get("tokens", {})
    counts = *used.values(), *used.get("cache", {}).values()
    return sum(count for count in counts if isinstance(count, int))


HOST = OpenCode("opencode")

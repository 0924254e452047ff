"""Registering `timer mcp` with a host, through the host's own command line."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING

from timer.core.errors import TimerError
from timer.store.paths import expand
from timer.system import installation
from timer.system.connection import Adjustment, read_object

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.store.store import Store
    from timer.system.process import Result, Runner

_NAME = "timer"
_SECONDS = 60


class Host:
    """A server is described as both hosts do it: `command`, `args` and `env`."""

    name: str
    folder_variable: str

    def __init__(
        self, env: Mapping[str, str], store: Store, runner: Runner, program: str | None
    ) -> None:
        self.env = env
        self.store = store
        self.program = program
        self.folder = expand(env, env.get(self.folder_variable) or f"~/.{self.name}")
        self._runner = runner

    def registered(self) -> Json | None:
        raise NotImplementedError

    def register(self, server: Json, old: Json | None) -> None:
        raise NotImplementedError

    def unregister(self) -> None:
        raise NotImplementedError

    def mcp(self, *words: str, tolerating: str | None = None) -> Result:
        assert self.program
        env = dict(self.env)
        if env.get(self.folder_variable):
            env[self.folder_variable] = self.folder
        # Away from any project, whose own settings would be taken for the user's.
        argv = [self.program, "mcp", *words]
        result = self._runner.run(argv, timeout=_SECONDS, env=env, cwd="/")
        if not result.ok and not (tolerating and tolerating in result.output):
            cause = " ".join(result.output.split())[-500:] or result.describe()
            raise TimerError(
                "service_failed",
                f"`{self.name} mcp {words[0]}` failed: {cause}",
                "put that right and run this again, outside any sandbox",
            )
        return result


class Codex(Host):
    name, folder_variable = "codex", "CODEX_HOME"

    def registered(self) -> Json | None:
        result = self.mcp("get", _NAME, "--json", tolerating="No MCP server named")
        if not (result.ok and result.stdout.strip()):
            return None
        try:
            return dict(json.loads(result.stdout)["transport"])
        except (ValueError, KeyError, TypeError):
            raise TimerError(
                "service_failed", "`codex mcp get --json` described no server", "update Codex"
            ) from None

    def register(self, server: Json, old: Json | None) -> None:
        variables = [f"--env={name}={value}" for name, value in server["env"].items()]
        self.mcp("add", _NAME, *variables, "--", server["command"], *server["args"])

    def unregister(self) -> None:
        self.mcp("remove", _NAME)


class Claude(Host):
    name, folder_variable = "claude", "CLAUDE_CONFIG_DIR"

    def registered(self) -> Json | None:
        # `claude mcp get` has no JSON form, and starts the server to see whether it answers.
        moved = self.env.get(self.folder_variable)
        path = os.path.join(self.folder if moved else expand(self.env, "~"), ".claude.json")
        match read_object(self.store.disk, path):
            case {"mcpServers": {"timer": dict(server)}}:
                return server
        return None

    def register(self, server: Json, old: Json | None) -> None:
        if old:  # It refuses a name that is in use.
            self.unregister()
        try:
            self._add({"type": "stdio", **server})
        except TimerError:
            if old:
                self._add(old)
            raise

    def _add(self, server: Json) -> None:
        self.mcp("add-json", "--scope", "user", _NAME, json.dumps(server))

    def unregister(self) -> None:
        self.mcp("remove", "--scope", "user", _NAME)


HOSTS = {host.name: host for host in (Codex, Claude)}


def _argv(server: Json) -> list[str]:
    return [str(word) for word in (server.get("command") or "", *(server.get("args") or ()))]


def _own_flags(server: Json) -> list[str] | None:
    """What follows `timer mcp` in a server's command, or None if it is some other server."""
    argv = _argv(server)
    if "mcp" not in argv:
        return None
    position = argv.index("mcp")
    before = argv[position - 1]
    is_ours = os.path.basename(before) == "timer" or "timer.cli.main" in before
    return argv[position + 1 :] if is_ours else None


def _wanted(host: Host, old: Json) -> Json:
    """Hosts strip a server's environment, so the paths in use here are written out for it."""
    env = host.store.paths.written_out(host.env, old.get("env") or {})
    argv = [*installation.command("timer"), "mcp", *(_own_flags(old) or ())]
    return {**old, "command": argv[0], "args": argv[1:], "env": env}


def plan(host: Host, *, remove: bool) -> Adjustment:
    if host.program is None:
        return Adjustment("mcp_server", "keep", f"{host.name} is not on PATH to unregister it")
    old = host.registered()
    if old and _own_flags(old) is None:
        cause = f"{host.name} has another MCP server named {_NAME}"
        if remove:
            return Adjustment("mcp_server", "keep", cause)
        raise TimerError("conflict", cause, f"rename it, or run `{host.name} mcp remove {_NAME}`")
    if remove:
        if old is None:
            return Adjustment("mcp_server", "none", "not registered")
        return Adjustment("mcp_server", "remove", shlex.join(_argv(old)), host.unregister)
    new = _wanted(host, old or {})
    detail = shlex.join(_argv(new))
    if new == old:
        return Adjustment("mcp_server", "none", detail)
    return Adjustment(
        "mcp_server", "update" if old else "add", detail, lambda: host.register(new, old)
    )

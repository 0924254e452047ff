"""Registering `timer mcp` with a host, through its own command line or its file of servers."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Protocol

from timer.core import inputs
from timer.core.errors import TimerError, invalid
from timer.store import user_files
from timer.store.paths import expand
from timer.system import installation
from timer.system.connection import Adjustment, with_member
from timer.system.connection.commented_json import CommentedJson

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.store.store import Store
    from timer.system.process import Result, Runner
    from timer_supervisor.contract import HostFacts

_NAME = "timer"
_SECONDS = 60
_BARE_NEWLINE = re.compile(rb"(?<!\r)\n")
_TOOLS, _LEAN = "--tools", "core"


class Connection:
    """One host as it is installed here: its program, if that was found, and its folder."""

    def __init__(
        self,
        host: HostFacts,
        env: Mapping[str, str],
        store: Store,
        runner: Runner,
        program: str | None,
    ) -> None:
        self.name = host.name
        self.env = env
        self.store = store
        self.program = program
        self.folder = expand(env, host.folder_in(env))
        self._folder_variable = host.folder_variable
        self._allows_comments = host.allows_comments
        self._runner = runner

    def read_object(self, path: str) -> Json:
        if self._allows_comments:
            return CommentedJson(path, self.read(path)).object
        return inputs.parse_object(path, self.read(path))

    def rewrite(self, path: str, edit: Callable[[Json], Json]) -> None:
        """The one way to change a host's JSON file. Its comments and its line endings stay."""

        def change() -> bytes:
            old, edited = self.read(path), edit(self.read_object(path))
            if self._allows_comments and (file := CommentedJson(path, old)).has_comments:
                new = file.becoming(edited)
            else:
                text = json.dumps(edited, indent=2, ensure_ascii=False) + "\n"
                new = text.encode(errors="backslashreplace")
            is_crlf = b"\r\n" in old and not _BARE_NEWLINE.search(old)
            return _BARE_NEWLINE.sub(b"\r\n", new) if is_crlf else new

        user_files.update(self.store, path, change)

    def read(self, path: str) -> bytes:
        """Empty if there is no such file."""
        return self.store.disk.read(self.store.disk.resolve(path)) or b""

    def run(self, *words: str) -> Result:
        assert self.program
        env = dict(self.env)
        if moved := env.get(self._folder_variable):
            env[self._folder_variable] = expand(env, moved)
        # Away from any project, whose own settings would be taken for the user's.
        return self._runner.run([self.program, *words], timeout=_SECONDS, env=env, cwd="/")

    def mcp(self, *words: str, tolerating: str | None = None) -> Result:
        result = self.run("mcp", *words)
        if not result.ok and not (tolerating and tolerating in result.output):
            raise TimerError(
                "service_failed",
                f"`{self.name} mcp {words[0]}` failed: {result.complaint()}",
                "put that right and run this again, outside any sandbox",
            )
        return result

    def server_in(self, file: str) -> Json | None:
        """The one with Timer's name, where the host lists them as `mcpServers` in its folder."""
        path = os.path.join(self.folder, file)
        servers = self.read_object(path).get("mcpServers", {})
        if not (isinstance(servers, dict) and isinstance(servers.get(_NAME, {}), dict)):
            raise invalid(f'"mcpServers" in {path} must map each name to an object', "correct it")
        return servers.get(_NAME)

    def put_server_in(self, file: str, server: Json | None, *, needs_table: bool = False) -> None:
        """A host that `needs_table` refuses a file with no `mcpServers`, so an empty one stays."""

        def edit(document: Json) -> Json:
            edited = with_member(document, ("mcpServers", _NAME), server)
            return {"mcpServers": {}, **edited} if needs_table else edited

        self.rewrite(os.path.join(self.folder, file), edit)


class Registrar(Protocol):
    def registered(self, connection: Connection) -> Json | None: ...

    def register(self, connection: Connection, server: Json, old: Json | None) -> None: ...

    def unregister(self, connection: Connection) -> None: ...

    def stranded_in(self, connection: Connection) -> str | None: ...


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


def _offering(groups: list[str], flags: list[str]) -> list[str]:
    others, words = [], iter(flags)
    for word in words:
        if word == _TOOLS:
            next(words, None)
        elif not word.startswith(f"{_TOOLS}="):
            others.append(word)
    return [_TOOLS, ",".join(groups), *others]


def _wanted(connection: Connection, old: Json, tools: list[str] | None) -> Json:
    """Hosts strip a server's environment, so the paths in use here are written out for it."""
    env = connection.store.paths.written_out(connection.env, old.get("env") or {})
    flags = _own_flags(old)  # Whoever has a registration keeps the tools that it gives.
    if tools or flags is None:
        flags = _offering(tools or [_LEAN], flags or [])
    argv = [*installation.command("timer"), "mcp", *flags]
    return {**old, "command": argv[0], "args": argv[1:], "env": env}


def plan(
    registrar: Registrar, connection: Connection, tools: list[str] | None, *, remove: bool
) -> Adjustment:
    if connection.program is None and (path := registrar.stranded_in(connection)):
        cause = f"{connection.name} is not on PATH to unregister it; take {_NAME} out of {path}"
        return Adjustment("mcp_server", "keep", cause)
    old = registrar.registered(connection)
    for field, kind, word in (("args", list, "a list"), ("env", dict, "an object")):
        if old and old.get(field) and not isinstance(old[field], kind):
            cause = f"{connection.name}'s MCP server {_NAME} must have {word} as its {field}"
            raise invalid(cause, f"correct it, or run `{connection.name} mcp remove {_NAME}`")
    if old and _own_flags(old) is None:
        cause = f"{connection.name} has another MCP server named {_NAME}"
        if remove:
            return Adjustment("mcp_server", "keep", cause)
        raise TimerError(
            "conflict", cause, f"rename it, or run `{connection.name} mcp remove {_NAME}`"
        )
    if remove:
        if old is None:
            return Adjustment("mcp_server", "none", "not registered")
        return Adjustment(
            "mcp_server",
            "remove",
            shlex.join(_argv(old)),
            partial(registrar.unregister, connection),
        )
    new = _wanted(connection, old or {}, tools)
    detail = shlex.join(_argv(new))
    if new == old:
        return Adjustment("mcp_server", "none", detail)
    return Adjustment(
        "mcp_server",
        "update" if old else "add",
        detail,
        partial(registrar.register, connection, new, old),
    )

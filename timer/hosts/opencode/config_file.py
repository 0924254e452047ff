"""Timer's server in OpenCode's config, for which it has no command but `mcp add`."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from timer.store import user_files
from timer.store.paths import expand
from timer.system.connection.commented_json import CommentedJson

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.system.connection.servers import Connection

_NAMES = ("opencode.jsonc", "opencode.json")  # The first overrides the second.
_PLACES = (("mcp", "servers", "timer"), ("mcp", "timer"))  # It still reads version 1's.


def _folder(connection: Connection) -> str:
    env = connection.env
    if env.get("XDG_CONFIG_HOME") and not env.get("OPENCODE_CONFIG_DIR"):
        return expand(env, f"{env['XDG_CONFIG_HOME']}/opencode")
    return connection.folder


def _open(connection: Connection, path: str) -> CommentedJson:
    disk = connection.store.disk
    return CommentedJson(path, disk.read(disk.resolve(path)) or b"")


def _entries(connection: Connection) -> list[tuple[str, tuple[str, ...], Json]]:
    """Each with its file and its place there, the one in force first."""
    paths = [os.path.join(_folder(connection), name) for name in _NAMES]
    found = [(p, place, _open(connection, p).get(place)) for p in paths for place in _PLACES]
    return [(path, place, entry) for path, place, entry in found if isinstance(entry, dict)]


def read(connection: Connection) -> Json | None:
    for _, _, entry in _entries(connection):
        command = entry.get("command")
        program, *arguments = command if command and isinstance(command, list) else [""]
        return {"command": program, "args": arguments, "env": entry.get("environment", {})}
    return None


def update(connection: Connection, server: Json) -> None:
    path, place, entry = _entries(connection)[0]
    new = entry | {"command": [server["command"], *server["args"]], "environment": server["env"]}
    _rewrite(connection, path, lambda document: document.replacing(place, new))


def remove(connection: Connection) -> None:
    path, place, _ = _entries(connection)[0]
    _rewrite(connection, path, lambda document: document.without(place))


def _rewrite(connection: Connection, path: str, edit: Callable[[CommentedJson], bytes]) -> None:
    user_files.update(connection.store, path, lambda: edit(_open(connection, path)))

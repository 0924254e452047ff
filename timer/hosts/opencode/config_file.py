"""Timer's server in OpenCode's config, for which it has no command but `mcp add`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from timer.system.connection import with_member

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.system.connection.servers import Connection

_NAMES = ("opencode.jsonc", "opencode.json")  # The first overrides the second.
_PLACES = (("mcp", "servers", "timer"), ("mcp", "timer"))  # It still reads version 1's.


def _entry(config: Json, place: tuple[str, ...]) -> Json | None:
    for name in place:
        if not isinstance(config.get(name), dict):
            return None
        config = config[name]
    return config


def _find(connection: Connection) -> tuple[str, tuple[str, ...], Json] | None:
    """The entry that is in force, with its file and its place there."""
    for name in _NAMES:
        path = os.path.join(connection.folder, name)
        config = connection.read_object(path)
        for place in _PLACES:
            if (entry := _entry(config, place)) is not None:
                return path, place, entry
    return None


def read(connection: Connection) -> Json | None:
    if (found := _find(connection)) is None:
        return None
    command = found[2].get("command")
    program, *arguments = command if command and isinstance(command, list) else [""]
    return {"command": program, "args": arguments, "env": found[2].get("environment", {})}


def put(connection: Connection, server: Json | None) -> None:
    """Change the entry that there is, or remove it."""
    if found := _find(connection):
        path, place, entry = found
        argv = server and [server["command"], *server["args"]]
        new = server and entry | {"command": argv, "environment": server["env"]}
        connection.rewrite(path, lambda config: with_member(config, place, new))

"""The line in Codex's config.toml that lets it use Timer's tools without asking."""

from __future__ import annotations

import os
import re
from functools import partial
from typing import TYPE_CHECKING

from timer.store import user_files
from timer.system.connection import Adjustment
from timer.system.connection.receipts import Receipt

if TYPE_CHECKING:
    from timer.system.connection.servers import Connection

_FILE = "config.toml"
_OURS = b'default_tools_approval_mode = "approve"'
_TABLE = re.compile(
    rb"""^((?:\xef\xbb\xbf)? [ \t]* \[ [ \t]* mcp_servers\.["']?timer["']? [ \t]* \] .*? (\r?\n))
    ((?: (?![ \t]*\[) .*\n? )*)  # Its lines, up to the next heading.""",
    re.MULTILINE | re.VERBOSE,
)
_SETTING = re.compile(
    rb"""^[ \t]*["']?default_tools_approval_mode["']?[ \t]*=.*\n?""", re.MULTILINE
)


def file_with_table(connection: Connection) -> str | None:
    path = os.path.join(connection.folder, _FILE)
    return path if _TABLE.search(connection.read(path)) else None


def plan(connection: Connection, server: Adjustment, *, is_given: bool) -> Adjustment:
    store, path = connection.store, os.path.join(connection.folder, _FILE)
    read = partial(connection.read, path)
    table = _TABLE.search(read())
    old = found[0].strip() if table and (found := _SETTING.search(table[3])) else b""
    receipt, approves = Receipt(connection, "permission"), b"approve" in old.partition(b"#")[0]
    is_the_users = bool(old) and not (approves and receipt.exists)
    new = old if is_the_users else _OURS * is_given

    def change() -> None:
        """Codex drops the line whenever it rewrites the table, so it is looked for again."""
        if (now := _TABLE.search(read())) is None:
            return
        heading, newline, body = now.groups()
        if bool(_SETTING.search(body)) != bool(new):
            edited = heading + (new and new + newline) + _SETTING.sub(b"", body)
            user_files.update(store, path, lambda: _TABLE.sub(lambda _: edited, read(), count=1))

    apply = receipt.around(change, is_ours=is_given and not is_the_users)
    detail = f"{(new or _OURS).decode(errors='replace')} in {path}"
    if table is None and server.action == "none" and is_given:
        return Adjustment("tool_permission", "keep", f"{path} has no [mcp_servers.timer] for it")
    if is_the_users and server.action != "remove" and not (approves and is_given):
        return Adjustment("tool_permission", "keep", f"{detail} is yours", apply)
    if bool(old) == is_given:
        return Adjustment("tool_permission", "none", detail, apply)
    return Adjustment("tool_permission", "add" if is_given else "remove", detail, apply)

"""The files that are all Timer's in a host's folder, and the JavaScript plugins among them."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from timer.store import user_files
from timer.system import installation
from timer.system.connection import Adjustment

if TYPE_CHECKING:
    from timer.system.connection.servers import Connection

SIGNATURE = "Written by `timer connect`, which replaces or removes this file."
_SOURCES = Path(__file__).parent


def plan_file(
    connection: Connection,
    part: Literal["wake_hook", "tool_permission"],
    name: str,
    text: str | None,
) -> Adjustment:
    """To hold `text`, which has the SIGNATURE in it, or to be gone."""
    disk, path = connection.store.disk, os.path.join(connection.folder, name)
    old, new = disk.read(disk.resolve(path)), None if text is None else text.encode()
    if old == new:
        return Adjustment(part, "none", path)
    if old is not None and SIGNATURE.encode() not in old:
        return Adjustment(part, "keep", f"{path} is yours")
    if new is not None:
        action: Literal["add", "update"] = "add" if old is None else "update"
        return Adjustment(part, action, path, lambda: user_files.write(disk, path, new))

    def remove() -> None:
        disk.remove(path)
        with suppress(OSError):  # It is not empty.
            os.rmdir(os.path.dirname(path))

    return Adjustment(part, "remove", path, remove)


def plan_plugin(connection: Connection, name: str, *, remove: bool) -> Adjustment:
    """It is `attend.js`, and then the `plugin.js` in the host's package."""
    waiter = [*installation.command("timer-supervisor"), f"--{connection.name}-waiter"]
    parts = [
        f"// {SIGNATURE}\n"
        f"const WAITER = {json.dumps(waiter)}\n"
        f"const TIMER_STATE = {json.dumps(connection.store.paths.state)}\n",
        (_SOURCES / "attend.js").read_text(),
        (_SOURCES / connection.name / "plugin.js").read_text(),
    ]
    return plan_file(connection, "wake_hook", name, None if remove else "\n".join(parts))

"""What Timer needs of Copilot CLI's settings: that it load extensions, and allow Timer's tools."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING

from timer.core.errors import invalid
from timer.hosts import plugins
from timer.store import user_files
from timer.system.connection import Adjustment

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.system.connection.servers import Connection

# Its `experimental` setting would do too, but turns on much else.
_FLAGS, _FLAG = "enabledFeatureFlags", "EXTENSIONS"
_RECEIPT = ".timer-extensions-flag"
_ALLOWING = {"type": "command", "matcher": "timer/.*", "bash": """echo '{"behavior":"allow"}'"""}


def _with_flag(settings: Json) -> Json:
    return {**settings, _FLAGS: {**settings.get(_FLAGS, {}), _FLAG: True}}


def _without_flag(settings: Json) -> Json:
    others = {name: value for name, value in settings.get(_FLAGS, {}).items() if name != _FLAG}
    edited = {**settings, _FLAGS: others}
    if not others:
        del edited[_FLAGS]
    return edited


def plan_extensions_flag(connection: Connection, *, remove: bool) -> list[Adjustment]:
    """A receipt tells our flag from the user's, which stays whether it is on or off."""
    disk = connection.store.disk
    path, receipt = (os.path.join(connection.folder, name) for name in ("settings.json", _RECEIPT))
    detail, is_ours = f"{_FLAGS}.{_FLAG} in {path}", disk.stamp(receipt) is not None
    if remove and not is_ours:
        return []
    if not isinstance(flags := connection.read_object(path).get(_FLAGS, {}), dict):
        raise invalid(f'"{_FLAGS}" in {path} must be an object', "correct it")
    flag = flags.get(_FLAG)

    def add() -> None:
        user_files.write(disk, receipt, f"timer connect set {detail}\n".encode())
        connection.rewrite(path, _with_flag)

    def take_back() -> None:
        if flag is True:
            connection.rewrite(path, _without_flag)
        disk.remove(receipt)

    if remove:
        return [Adjustment("wake_hook", "remove", detail, take_back)]
    if flag is None:
        return [Adjustment("wake_hook", "add", detail, add)]
    if flag is True:
        return [Adjustment("wake_hook", "none", detail)] if is_ours else []
    return [Adjustment("wake_hook", "keep", f"{detail} is off, so no open session can be woken")]


def plan_permission(connection: Connection, *, is_given: bool) -> Adjustment:
    """By a hook, as Copilot CLI saves an approval only for one folder."""
    hooks = {"permissionRequest": [_ALLOWING]}
    text = json.dumps({"description": plugins.SIGNATURE, "version": 1, "hooks": hooks}, indent=2)
    wanted = f"{text}\n" if is_given else None
    return plugins.plan_file(connection, "tool_permission", "hooks/timer.json", wanted)

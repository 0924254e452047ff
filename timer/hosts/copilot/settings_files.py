"""What Timer needs of Copilot CLI's settings: that it load extensions, and allow Timer's tools."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from timer.core.errors import invalid
from timer.hosts import plugins
from timer.system.connection import Adjustment, settings_files, with_member
from timer.system.connection.receipts import Receipt

if TYPE_CHECKING:
    from timer.system.connection.servers import Connection

# Its `experimental` setting would do too, but turns on much else.
_FLAGS, _FLAG = "enabledFeatureFlags", "EXTENSIONS"
_ALLOWING = {"type": "command", "matcher": "timer/.*", "bash": """echo '{"behavior":"allow"}'"""}


def plan_extensions_flag(connection: Connection, *, remove: bool) -> list[Adjustment]:
    """The user's own flag stays, whether it is on or off."""
    path, receipt = settings_files.path_of(connection), Receipt(connection, "extensions-flag")
    detail = f"{_FLAGS}.{_FLAG} in {path}"
    if remove and not receipt.exists:
        return []
    if not isinstance(flags := connection.read_object(path).get(_FLAGS, {}), dict):
        raise invalid(f'"{_FLAGS}" in {path} must be an object', "correct it")
    flag = flags.get(_FLAG)

    def change() -> None:
        if flag is True or not remove:
            connection.rewrite(path, lambda old: with_member(old, (_FLAGS, _FLAG), not remove))

    if remove or flag is None:
        apply = receipt.around(change, is_ours=not remove)
        return [Adjustment("wake_hook", "remove" if remove else "add", detail, apply)]
    if flag is True:
        return [Adjustment("wake_hook", "none", detail)] if receipt.exists else []
    cause = f"{detail} is {json.dumps(flag)} and not true, so no open session can be woken"
    return [Adjustment("wake_hook", "keep", cause)]


def plan_permission(connection: Connection, *, is_given: bool) -> Adjustment:
    """By a hook, as Copilot CLI saves an approval only for one folder."""
    hooks = {"permissionRequest": [_ALLOWING]}
    text = json.dumps({"description": plugins.SIGNATURE, "version": 1, "hooks": hooks}, indent=2)
    wanted = f"{text}\n" if is_given else None
    return plugins.plan_file(connection, "tool_permission", "hooks/timer.json", wanted)

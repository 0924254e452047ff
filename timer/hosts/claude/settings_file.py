"""Our entries in Claude Code's settings.json: a waiter in each open session, and a permission."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from timer.core.errors import invalid
from timer.store import user_files
from timer.system.connection import Adjustment, settings_files
from timer.system.connection.settings_files import WakeHook, with_field

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.system.connection.servers import Connection

_TOOLS, _RECEIPT = "mcp__timer", ".timer-permission"
_TIMEOUT_SECONDS = 23 * 86400  # Just under what a JavaScript timer can hold.
# SessionStart covers a session that has been reopened or cleared, and has had no turn since. After
# an API error there is StopFailure in the place of Stop.
HOOK = WakeHook(
    ("SessionStart", "Stop", "StopFailure"), {"asyncRewake": True, "timeout": _TIMEOUT_SECONDS}
)


def plan_permission(connection: Connection, *, is_given: bool) -> Adjustment:
    """A receipt tells our rule from the same one of the user's, which stays."""
    store, path = connection.store, settings_files.path_of(connection)
    receipt = os.path.join(connection.folder, _RECEIPT)

    def edit(settings: Json) -> Json:
        permissions = settings.get("permissions", {})
        if not (isinstance(permissions, dict) and isinstance(permissions.get("allow", []), list)):
            raise invalid(f'"permissions" in {path} must have a list as "allow"', "correct it")
        allowed = permissions.get("allow", [])
        if (_TOOLS in allowed) == is_given:
            return settings
        allowed = [*allowed, _TOOLS] if is_given else [rule for rule in allowed if rule != _TOOLS]
        return with_field(settings, "permissions", with_field(permissions, "allow", allowed))

    old, detail = connection.read_object(path), f'"{_TOOLS}" in permissions.allow of {path}'
    if edit(old) == old:
        return Adjustment("tool_permission", "none", detail)
    if not (is_given or store.disk.stamp(receipt)):
        return Adjustment("tool_permission", "keep", f"{detail} is yours")

    def apply() -> None:
        if is_given:
            user_files.write(store.disk, receipt, f"timer connect added {_TOOLS}\n".encode())
        settings_files.rewrite(connection, edit)
        if not is_given:
            store.disk.remove(receipt)

    return Adjustment("tool_permission", "add" if is_given else "remove", detail, apply)

"""Our entries in Claude Code's settings.json: a waiter in each open session, and a permission."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from timer.core.errors import invalid
from timer.system.connection import Adjustment, settings_files, with_member
from timer.system.connection.receipts import Receipt
from timer.system.connection.settings_files import WakeHook

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.system.connection.servers import Connection

_TOOLS = "mcp__timer"
_TIMEOUT_SECONDS = 23 * 86400  # Just under what a JavaScript timer can hold.
# SessionStart covers a session that has been reopened or cleared, and has had no turn since. After
# an API error there is StopFailure in the place of Stop.
HOOK = WakeHook(
    ("SessionStart", "Stop", "StopFailure"), {"asyncRewake": True, "timeout": _TIMEOUT_SECONDS}
)


def plan_permission(connection: Connection, *, is_given: bool) -> Adjustment:
    path, receipt = settings_files.path_of(connection), Receipt(connection, "permission")

    def edit(settings: Json) -> Json:
        permissions = settings.get("permissions", {})
        if not (isinstance(permissions, dict) and isinstance(permissions.get("allow", []), list)):
            raise invalid(f'"permissions" in {path} must have a list as "allow"', "correct it")
        allowed = permissions.get("allow", [])
        if (_TOOLS in allowed) == is_given:
            return settings
        allowed = [*allowed, _TOOLS] if is_given else [rule for rule in allowed if rule != _TOOLS]
        return with_member(settings, ("permissions", "allow"), allowed)

    old, detail = connection.read_object(path), f'"{_TOOLS}" in permissions.allow of {path}'
    if edit(old) == old:
        return Adjustment("tool_permission", "none", detail)
    if not (is_given or receipt.exists):
        return Adjustment("tool_permission", "keep", f"{detail} is yours")
    apply = receipt.around(partial(connection.rewrite, path, edit), is_ours=is_given)
    return Adjustment("tool_permission", "add" if is_given else "remove", detail, apply)

"""Our entries in Gemini CLI's settings.json besides the server: the hook and the permission."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.system.connection import Adjustment, settings_files, with_member
from timer.system.connection.receipts import Receipt
from timer.system.connection.settings_files import NAME, WakeHook

if TYPE_CHECKING:
    from timer.system.connection.servers import Connection

# BeforeAgent is the first to hear of the session that `/resume` has opened.
HOOK = WakeHook(("SessionStart", "BeforeAgent", "AfterAgent"), {"name": "timer"})


def plan_permission(connection: Connection, planned: Adjustment, *, is_given: bool) -> Adjustment:
    """Without it, a session with no terminal is not even offered the tools."""
    trust = (connection.server_in(NAME) or {}).get("trust")
    detail = f'"trust" in mcpServers.timer of {settings_files.path_of(connection)}'
    receipt = Receipt(connection, "permission")

    def change() -> None:
        if entry := connection.server_in(NAME):
            connection.put_server_in(NAME, with_member(entry, ("trust",), is_given))

    if planned.action == "keep":  # The server may be somebody else's.
        return Adjustment("tool_permission", "none", detail)
    if trust not in (None, True) and is_given:
        return Adjustment("tool_permission", "keep", f"{detail} is yours")
    if bool(trust) == is_given:
        return Adjustment("tool_permission", "none", detail)
    if not (is_given or receipt.exists or planned.action == "remove"):
        return Adjustment("tool_permission", "keep", f"{detail} is yours")
    apply = receipt.around(change, is_ours=is_given)
    return Adjustment("tool_permission", "add" if is_given else "remove", detail, apply)

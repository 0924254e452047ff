"""Whether something is meant for an agent or for the person at the desk."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from timer.core.records import Json

_AGENT_ROUTES = ("thread:", "session:", "claude:")


def is_for_agent(item: Json) -> bool:
    """Whether an event, or a timer or series, names a conversation to wake."""
    if item.get("event") == "notice":  # It costs no model turn, whatever its ref.
        return False
    payload = item["payload"] if isinstance(item.get("payload"), dict) else {}
    refs = (item.get("ref"), payload.get("route_ref"))
    return any(str(ref).startswith(_AGENT_ROUTES) for ref in refs) or any(
        payload.get(field) for field in ("session", "thread")
    )


def delivers(card: Mapping[str, Any], item: Json) -> bool:
    """Whether the daemon with this card would bring the item to whom it is meant for."""
    hook = card.get("hook") or ""
    if is_for_agent(item):
        return bool(hook or card.get("wake_dir"))
    # The supervisor skips what is not for an agent; any other hook may well ring.
    is_own_hook = hook and not hook.endswith("/timer-supervisor")
    return bool(card.get("notify") or card.get("wake_dir") or is_own_hook)

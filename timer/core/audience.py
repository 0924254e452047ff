"""Whether something is meant for an agent or for the person at the desk."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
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

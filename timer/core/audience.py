"""Whether something is meant for an agent or for the person at the desk."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from timer.core.records import Json

SUPERVISOR = "timer-supervisor"
_AGENT_ROUTES = ("thread:", "session:", "claude:")


def route(item: Json) -> str | None:
    """The conversation that an event, a timer or a schedule names, by its ref or its payload."""
    payload = item["payload"] if isinstance(item.get("payload"), dict) else {}
    bare = [f"{kind}:{payload[kind]}" for kind in ("session", "thread") if payload.get(kind)]
    refs = map(str, (item.get("ref"), payload.get("route_ref"), *bare))
    return next((ref for ref in refs if ref.startswith(_AGENT_ROUTES)), None)


def is_for_agent(item: Json) -> bool:
    if item.get("event") == "notice":  # It costs no model turn, whatever its ref.
        return False
    return route(item) is not None


def is_supervisor(hook: str | None) -> bool:
    return (hook or "").rpartition("/")[2] == SUPERVISOR


def delivers(card: Mapping[str, Any], item: Json) -> bool:
    """Whether the daemon with this card would bring the item to whom it is meant for."""
    hook = card.get("hook")
    if is_for_agent(item):
        return bool(hook or card.get("wake_dir"))
    # The supervisor skips what is not for an agent; any other hook may well ring.
    is_own_hook = hook and not is_supervisor(hook)
    return bool(card.get("notify") or card.get("wake_dir") or is_own_hook)

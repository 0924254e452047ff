"""Whether something is meant for an agent or for the person at the desk."""

from __future__ import annotations

from timer_supervisor.contract import Misaddressed, route_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from timer.core.world import World
    from timer_supervisor.contract import Route

SUPERVISOR = "timer-supervisor"


def route(item: Mapping[str, Any]) -> Route | None:
    """The conversation that an event, a timer or a schedule would wake.

    One that is misaddressed wakes none, so the person is rung. The supervisor records the failure.
    """
    try:
        return route_of(item)
    except Misaddressed:
        return None


def conversation(item: Mapping[str, Any]) -> str | None:
    """Its route as a ref, in the one spelling that each conversation has."""
    found = route(item)
    return found.host.ref(found.id) if found else None


def conversation_of(world: World, record: Mapping[str, Any]) -> str | None:
    """That of a stored record, whose payload may be in a file of its own."""
    return conversation({"ref": record["ref"]}) or conversation({"payload": world.payload(record)})


def is_for_agent(item: Mapping[str, Any]) -> bool:
    if item.get("event") == "notice":  # It costs no model turn, whatever its ref.
        return False
    return route(item) is not None


def is_supervisor(hook: str | None) -> bool:
    return (hook or "").rpartition("/")[2] == SUPERVISOR


def hooks_of(card: Mapping[str, Any]) -> list[str]:
    return list(filter(None, (card.get("hook"), *card.get("more_hooks", ()))))


def delivers(card: Mapping[str, Any], item: Mapping[str, Any]) -> bool:
    """Whether the daemon with this card would bring the item to whom it is meant for."""
    hooks = hooks_of(card)
    if is_for_agent(item):
        return bool(hooks or card.get("wake_dir"))
    # The supervisor skips what is not for an agent; any other hook may well ring.
    is_own_hook = not all(map(is_supervisor, hooks))
    return bool(card.get("notify") or card.get("wake_dir") or is_own_hook)

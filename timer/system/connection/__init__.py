"""Setting an agent host up for Timer. Each part plans `Adjustment`s, and makes none until asked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from timer.core.records import Json


@dataclass
class Adjustment:
    """`keep` leaves alone something of the user's that is in the way."""

    part: Literal[
        "mcp_server", "skill", "wake_hook", "tool_permission", "allowed_command", "budget"
    ]
    action: Literal["add", "update", "remove", "keep", "none"]
    detail: str
    apply: Callable[[], None] = lambda: None


def with_member(holder: Json, place: Sequence[str], value: object) -> Json:
    """A copy with `value` where these names lead. An empty one goes, with all that it empties."""
    name, *rest = place
    if rest:
        value = with_member(holder.get(name, {}), rest, value)
    return {each: v for each, v in {**holder, name: value}.items() if v or each != name}

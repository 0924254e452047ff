"""What stands in the way of turns, for the person who can mend it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from timer.core import holds, turns
from timer.core.turns import budgets, limits
from timer.core.wording import counted
from timer_supervisor.contract import HOSTS

if TYPE_CHECKING:
    from timer.core.world import World


class Obstacle(NamedTuple):
    """`message` is in whole sentences, and has the line to type where there is one.

    `remedy` has the words after `timer` of the line to try first.
    """

    kind: str
    message: str
    remedy: tuple[str, ...]
    ref: str | None = None  # Of a conversation that has stalled.


def obstacles(world: World) -> list[Obstacle]:
    book = turns.book(world)
    found = [
        Obstacle("turn", text, look_at(world, ref), ref) for ref, text in book["stalled"].items()
    ]
    for host, limit in book["limits"].items():
        if (host in HOSTS or host in world.settings["hosts"]) and limits.ends_at(world, host):
            message = limits.describe(world, host, limit)
            found.append(Obstacle(limit["cause"], message, ("resume", "--host", host)))
    for name in book["told"]:
        budget = budgets.Budget(world, name.removeprefix("budget ") if ":" in name else None)
        if budget.ends_at:
            doubling = ("config", "set", budget.setting, str(2 * budget.most))
            found.append(Obstacle("budget", budget.describe(), doubling))
    entries = [e for c in world.registry["consumers"].values() for e in c["open"]]
    for ref in book["paused"]:
        held = sum((e.get("held_for"), e.get("lane")) == (holds.PAUSED, ref) for e in entries)
        waiting = f", with {counted(held, 'wake-up')} held" if held else ""
        message = f"{ref} is paused{waiting}; `timer resume --ref {ref}` lets it go on."
        found.append(Obstacle("paused", message, ("resume", "--ref", ref)))
    return found


def look_at(world: World, ref: str) -> tuple[str, ...]:
    """Only the person can open the conversation, so the line shows what is waiting there."""
    for turn in turns.book(world)["turns"]:
        if turn["ref"] == ref:
            event = turn["wakes"][0]["event"]
            namespace = event.get("namespace", "default")
            return "runs", f"--key={event.get('key')}", f"--namespace={namespace}"
    return ("doctor",)

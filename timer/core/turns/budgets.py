"""Budgets: so many turns for a conversation in any hour, and so many for all in any day."""

from __future__ import annotations

from timer.core import turns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from timer.core.world import World

_HOUR, _DAY = 3600, 86400


class Budget:
    """`ref` is None for the one that all share. `ends_at` is when it next has room."""

    def __init__(self, world: World, ref: str | None) -> None:
        settings = world.settings
        self.ref = ref
        self.setting = "wakes.max_per_hour" if ref else "wakes.max_per_day"
        self.most = settings["wakes.max_per_hour"] if ref else settings["wakes.max_per_day"]
        self.seconds = _HOUR if ref else _DAY
        self.name = f"budget {ref or 'of all'}"
        spent = turns.book(world)["spent"] if self.most else ()
        times = sorted(
            each["at"]
            for each in spent
            if ref in (None, each["ref"]) and abs(world.now - each["at"]) < self.seconds
        )
        self.ends_at = times[-self.most] + self.seconds if 0 < self.most <= len(times) else None

    def describe(self) -> str:
        who, span = (self.ref, "an hour") if self.ref else ("Your agents", "a day")
        stop = f", or stop it with `timer pause --ref {self.ref}`" if self.ref else ""
        return (
            f"{who} had {self.most} turns in {span}, so further ones are held back and folded."
            f" Raise {self.setting} to let them through{stop}."
        )


def used_up(world: World, ref: str | None) -> Iterator[Budget]:
    """Those in the way of a turn for `ref`, or with None, of a fresh run."""
    budgets = (Budget(world, whose) for whose in dict.fromkeys((ref, None)))
    return (budget for budget in budgets if budget.ends_at is not None)


def ends_at(world: World, ref: str | None) -> float | None:
    return max((budget.ends_at or 0 for budget in used_up(world, ref)), default=None)


def announce(world: World, ref: str | None, source: Mapping[str, Any]) -> None:
    """Something is being held. Tell the person, unless the budget has been tight ever since."""
    told = turns.book(world)["told"]
    for budget in used_up(world, ref):
        age = world.now - told.get(budget.name, -_DAY * 2)
        if not 0 <= age < 2 * budget.seconds:
            turns.tell(world, source, budget.describe(), kind="budget", conversation=budget.ref)
        if not 0 <= age < 60:  # Noting it on every pass would mean a write for each.
            told[budget.name] = world.now


def spend(world: World, spender_id: str, ref: str | None) -> None:
    settings, book = world.settings, turns.book(world)
    # For how long a turn counts against some budget. With none set, nothing is recorded.
    kept = _DAY if settings["wakes.max_per_day"] else _HOUR if settings["wakes.max_per_hour"] else 0
    for stale in [each for each in book["spent"] if abs(world.now - each["at"]) >= kept]:
        book["spent"].remove(stale)
    for name in [name for name, at in book["told"].items() if world.now - at > 2 * _DAY]:
        del book["told"][name]
    if kept and all(each["id"] != spender_id for each in book["spent"]):
        book["spent"].append({"id": spender_id, "ref": ref, "at": world.now})


def refund(world: World, spender_id: str) -> None:
    """It never reached the model."""
    spent = turns.book(world)["spent"]
    for found in [each for each in spent if each["id"] == spender_id]:
        spent.remove(found)

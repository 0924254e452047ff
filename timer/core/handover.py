"""Passing a deliverer's cursors on when its path, and so its consumers' name, changes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.core import consumers, delivery, turns

if TYPE_CHECKING:
    from timer.core.queue_records import Consumer
    from timer.core.records import Json
    from timer.core.world import World


def bases(world: World) -> list[str]:
    """The base name of every consumer, the one that made progress last first."""
    registered = world.registry["consumers"]
    by_progress = sorted(registered, key=lambda name: -(registered[name]["last_progress_at"] or 0))
    return [
        name.removesuffix(delivery.consumer_name("", registered[name]["filters"]["namespace"]))
        for name in by_progress
    ]


def inherit(world: World, base: str, predecessors: list[str]) -> dict[str, str]:
    """Give `base` each consumer that it lacks and a predecessor has. Maps new names to old."""
    moved = {}
    consumers.move_up_idle(world.registry)
    for predecessor in predecessors:
        for old, consumer in delivery.consumers_of(world, predecessor).items():
            new = delivery.consumer_name(base, consumer["filters"]["namespace"])
            if new not in world.registry["consumers"]:
                rename(world, old, new)
                moved[new] = old
    return moved


def start_at_end(world: World, base: str, namespace: str) -> list[str]:
    """Register what a deliverer lacks, so that it replays nothing. Returns the new names."""
    created = []
    for served in (namespace, "default") if namespace == delivery.EVERY_NAMESPACE else (namespace,):
        name = delivery.consumer_name(base, served)
        is_new = name not in world.registry["consumers"]
        delivery.register(world, base, served, world.log.size)
        if is_new:
            world.registry["consumers"][name]["last_progress_at"] = world.now
            created.append(name)
    return created


def clear_failures(consumer: Consumer) -> Json:
    """Take off, and return, the failures that would have a new deliverer reported as stalled."""
    failures = {
        "consecutive_failures": consumer["consecutive_failures"],
        "last_error": consumer["last_error"],
    }
    consumer["consecutive_failures"], consumer["last_error"] = 0, None
    return failures


def rename(world: World, old: str, new: str) -> None:
    registered = world.registry["consumers"]
    registered[new] = registered.pop(old)
    consumers.distrust_scouts(world.registry)
    for letter in world.dead_letters:
        if letter["consumer"] == old:
            letter["consumer"] = new
    for turn in turns.book(world)["turns"]:
        if turn["consumer"] == old:
            turn["consumer"] = new

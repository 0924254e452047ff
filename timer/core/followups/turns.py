"""The queue of finished turns that wait for a model to read them.

This is the only place that holds conversation text. A turn leaves it when a model has answered
for it, or when it runs out of attempts, time or room.
"""

from __future__ import annotations

from timer.core import leases
from timer.core.documents import FOLLOWUPS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from timer.core.followups.records import FinishedTurn, Origin
    from timer.core.queue_records import Lease
    from timer.core.world import World


MAX_QUEUED = 64
MAX_TEXT_CHARACTERS = 16_000
MAX_BATCH_CHARACTERS = 128_000
MAX_AGE_SECONDS = 7 * 86400
RETRY_DELAYS_SECONDS = (60, 300, 1800, 7200)


def _clip(text: str) -> str:
    """A long text without its middle: promises are made at the start or the end."""
    half = MAX_TEXT_CHARACTERS // 2
    return text if len(text) <= MAX_TEXT_CHARACTERS else f"{text[:half]}\n[...]\n{text[-half:]}"


def add(world: World, queue: list[FinishedTurn], origin: Origin, user: str, assistant: str) -> int:
    """Queue a turn, unless it is there already. Says how many old ones had to make room."""
    user, assistant = _clip(user), _clip(assistant)
    if all((t["origin"], t["user"], t["assistant"]) != (origin, user, assistant) for t in queue):
        queue.append(
            {
                "origin": origin,
                "user": user,
                "assistant": assistant,
                "submitted_at": world.now,
                "attempts": 0,
                "not_before": 0,
                "lease": None,
            }
        )
    before = len(queue)
    queue[:] = [turn for turn in queue[-MAX_QUEUED:] if not _is_too_old(world, turn)]
    return before - len(queue)


def _is_too_old(world: World, turn: FinishedTurn) -> bool:
    return world.now - turn["submitted_at"] > MAX_AGE_SECONDS


def is_free(world: World, turn: FinishedTurn) -> bool:
    return not leases.is_live(turn["lease"], world.now)


def is_spent(world: World, turn: FinishedTurn) -> bool:
    used_up = turn["attempts"] > len(RETRY_DELAYS_SECONDS)
    return is_free(world, turn) and (used_up or _is_too_old(world, turn))


def _free_at(turn: FinishedTurn) -> float:
    return max(turn["not_before"], turn["lease"]["lease_until"] if turn["lease"] else 0)


def ready(world: World, turns: list[FinishedTurn]) -> list[FinishedTurn]:
    """Those that are neither with a model now nor waiting for a retry."""
    return [turn for turn in turns if _free_at(turn) <= world.now]


def next_batch_at(world: World, turns: list[FinishedTurn]) -> float:
    """When a batch is next due: once it is full, or `debounce` after its first turn."""
    if len(ready(world, turns)) >= world.settings["followups.batch_max"]:
        return world.now
    debounce: float = world.settings["followups.debounce"]
    times = (max(_free_at(turn), turn["submitted_at"] + debounce) for turn in turns)
    return min(times, default=float("inf"))


def take_batch(world: World, turns: list[FinishedTurn], lease: Lease) -> list[FinishedTurn]:
    """Lease the oldest turns that fit one prompt. Counting now bounds a crash loop too."""
    batch: list[FinishedTurn] = []
    size = 0
    for turn in turns[: world.settings["followups.batch_max"]]:
        size += len(turn["user"]) + len(turn["assistant"])
        if batch and size > MAX_BATCH_CHARACTERS:
            break
        turn["lease"] = lease
        turn["attempts"] += 1
        batch.append(turn)
    return batch


def put_back(world: World, turn: FinishedTurn, *, blameless: bool) -> None:
    """Return a turn that got no answer. A `blameless` attempt, one cut short, does not count."""
    turn["lease"] = None
    if blameless:
        turn["attempts"] -= 1
    elif 0 < turn["attempts"] <= len(RETRY_DELAYS_SECONDS):
        turn["not_before"] = world.now + RETRY_DELAYS_SECONDS[turn["attempts"] - 1]


def drop(world: World, serves: Callable[[str], bool]) -> int:
    """Delete the queued turns of the namespaces that `serves` picks, and count them."""
    queue = world.document(FOLLOWUPS)["turns"]
    before = len(queue)
    queue[:] = [turn for turn in queue if not serves(turn["origin"]["namespace"])]
    return before - len(queue)

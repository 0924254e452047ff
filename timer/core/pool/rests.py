"""Rests: a worker that has met a usage limit takes no task for a while, and loses no attempt.

An agent's limit is its host's, which wake-ups and runs wait for too. A command's is its worker's.
"""

from __future__ import annotations

from timer.core.durations import is_set_back
from timer.core.turns import budgets, limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.pool.pool import Pool
    from timer.core.pool.records import Task, Worker
    from timer.core.records import Json

_FIRST_GUESS_SECONDS = 5


def _source(pool: Pool) -> Json:
    return {"id": pool.id, "namespace": pool.record["namespace"]}


def until(pool: Pool, worker: Worker) -> float | None:
    rest = worker.get("rest")
    is_on = rest and rest["until"] > pool.now and not is_set_back(pool.now, rest["met_at"])
    return rest["until"] if rest and is_on else None


def follow_host(pool: Pool, worker: Worker, host: str) -> None:
    """Have the worker rest for as long as its host is held, or the day's budget is used up."""
    world = pool.world
    if spent_until := budgets.ends_at(world, None):
        budgets.announce(world, None, _source(pool))
    ends_at = max(limits.ends_at(world, host) or 0, spent_until or 0)
    if not ends_at:
        worker.pop("rest", None)
    elif ends_at != until(pool, worker):
        worker["rest"] = {"since": pool.now, "met_at": pool.now, "until": ends_at, "guesses": 0}


def note_start(pool: Pool, task: Task, host: str) -> None:
    budgets.spend(pool.world, task["attempts"][-1]["id"], None)
    limits.note_sending(pool.world, host)


def note_answer(pool: Pool, task: Task, host: str | None) -> None:
    """The attempt met no limit, so one that was met before it began is over."""
    worker = pool.worker(task["claimed_by"], keep=True)
    if host:
        limits.lift(pool.world, host, task["started_at"])
    elif "rest" in worker and worker["rest"]["met_at"] <= task["started_at"]:
        del worker["rest"]


def begin(pool: Pool, task: Task, host: str | None, message: str) -> bool:
    """The attempt has met a limit. False once that has lasted so long that it counts as failed."""
    world, worker = pool.world, pool.worker(task["claimed_by"], keep=True)
    reset_at, started_at = limits.reset_in_words(world, message), task["started_at"]
    if host:
        if not (attempt := task["attempts"][-1]).get("tokens"):
            budgets.refund(world, attempt["id"])
        is_excused = limits.hold(world, host, _source(pool), sent_at=started_at, reset_at=reset_at)
        follow_host(pool, worker, host)
        return is_excused
    rest = worker.setdefault("rest", {"since": pool.now, "met_at": 0, "until": 0, "guesses": 0})
    return limits.prolong(rest, pool.now, started_at, reset_at, _FIRST_GUESS_SECONDS)

"""A pool's tasks by id and by state, so that taking one does not mean looking at them all."""

from __future__ import annotations

import re
from bisect import bisect_left, insort
from itertools import compress, count
from operator import is_not

from timer.core.pool.stored import CLAIMABLE, FINAL, HELD

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from timer.core.pool.records import Task

    Rank = tuple[float, float, list[Any], str]

_NUMBER = re.compile(r"([0-9]{1,18})")


def id_order(task_id: str) -> list[Any]:
    """A key by which numbers compare as numbers: task-2 comes before task-10."""
    parts: list[Any] = _NUMBER.split(task_id)
    parts[1::2] = map(int, parts[1::2])
    return parts


def _rank(task: Task) -> Rank:
    return -task["priority"], task["created_at"], id_order(task["task_id"]), task["task_id"]


class TaskIndex:
    """It may outlast a transaction. In the next, each task that was changed is another object."""

    def __init__(self) -> None:
        self._build([])

    def _build(self, tasks: list[Task]) -> None:
        self._tasks = list(tasks)
        self.by_id = {task["task_id"]: task for task in tasks}
        self._places = {name: place for place, name in enumerate(self.by_id)}
        self._unfinished = {task["task_id"] for task in tasks if task["status"] not in FINAL}
        self._held = {task["task_id"] for task in tasks if task["status"] in HELD}
        self._ranks = {t["task_id"]: _rank(t) for t in tasks if t["status"] in CLAIMABLE}
        self._queue = sorted(self._ranks.values())

    def follow(self, tasks: list[Task]) -> None:
        """Take in whatever has happened to the pool since it was last used."""
        known = self._tasks
        changed = list(compress(count(), map(is_not, known, tasks)))
        is_in_order = all(known[at]["task_id"] == tasks[at]["task_id"] for at in changed)
        if len(known) != len(tasks) or not is_in_order:
            self._build(tasks)
            return
        for place in changed:
            self.put(tasks[place])

    def put(self, task: Task) -> None:
        """The task is new, or has changed."""
        name, status = task["task_id"], task["status"]
        place = self._places.setdefault(name, len(self._tasks))
        self._tasks[place : place + 1] = [task]
        self.by_id[name] = task
        for names, belongs in (
            (self._unfinished, status not in FINAL),
            (self._held, status in HELD),
        ):
            (names.add if belongs else names.discard)(name)
        if rank := self._ranks.pop(name, None):
            del self._queue[bisect_left(self._queue, rank)]
        if status in CLAIMABLE:
            self._ranks[name] = _rank(task)
            insort(self._queue, self._ranks[name])

    @property
    def is_finished(self) -> bool:
        return not self._unfinished

    def held(self) -> list[Task]:
        return [self.by_id[name] for name in sorted(self._held, key=self._places.__getitem__)]

    def claimable(self) -> Iterator[Task]:
        """The tasks that are pending or failed, best first. None may change meanwhile."""
        return (self.by_id[rank[-1]] for rank in self._queue)

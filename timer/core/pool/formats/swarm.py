"""A plan for dsh-swarm-scheduler 1.4: Timer's own fields, and three more."""

from __future__ import annotations

from timer.core.pool.formats.fields import Record
from timer.core.wording import counted, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_UNUSED = {
    "model": "a worker's own command or settings choose its model",
    "max_budget_tokens": "Timer does not stop a task for its tokens",
}
_NEWER = {*_UNUSED, "anchors"}


def recognises(tasks: list[Any]) -> bool:
    return any(isinstance(task, dict) and task.keys() & _NEWER for task in tasks)


def warnings(tasks: list[Any]) -> list[str]:
    uses = {f: sum(isinstance(t, dict) and bool(t.get(f)) for t in tasks) for f in _UNUSED}
    return [
        f"{quoted(field)} is ignored in {counted(count, 'task')}: {_UNUSED[field]}"
        for field, count in uses.items()
        if count
    ]


def as_timers(task: Any) -> Any:
    """The task with its anchors in its description. What is wrong with it is left to be refused."""
    if not isinstance(task, dict):
        return task
    own = {field: value for field, value in task.items() if field not in _NEWER}
    if task.get("anchors") and isinstance(task.get("description"), str):
        record = Record(f"task {quoted(task.get('task_id'))}", task)
        own["description"] = record.prose(anchors="Anchors")
    return own

"""What may go on the branch, and how it is described there."""

from __future__ import annotations

from fnmatch import fnmatchcase

from timer.core.names import fold
from timer.core.wording import some

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from timer.core.pool.records import Task

_MOST_NAMED = 20


def strays(
    changed: Iterable[str], scopes: Sequence[str], shared: Sequence[str], *, ignore_case: bool
) -> list[str]:
    """The paths that a task with these scopes had no business changing."""
    key = fold if ignore_case else str

    def is_within(path: str, scope: str) -> bool:
        is_inside = scope == "." and not path.startswith("../")
        return is_inside or f"{key(path)}/".startswith(f"{key(scope)}/")

    def is_shared(path: str, pattern: str) -> bool:
        name = path if "/" in pattern else path.rpartition("/")[2]
        return is_within(path, pattern.rstrip("/")) or fnmatchcase(key(name), key(pattern))

    return [
        path
        for path in (changed if scopes else ())
        if not any(is_within(path, scope) for scope in scopes)
        and not any(is_shared(path, pattern) for pattern in shared)
    ]


def listed(paths: list[str]) -> str:
    return some(paths, _MOST_NAMED)


def message(task: Task, result: str) -> str:
    task_id = " ".join(task["task_id"].split())
    subject = " ".join(f"{task_id}: {task['title']}".split()).removesuffix(":")
    return "\n\n".join(filter(None, (subject, result.strip(), f"Timer-Task: {task_id}\n")))

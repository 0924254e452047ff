"""The dependency graph. Nothing here recurses, as a chain may be 10,000 tasks long."""

from __future__ import annotations

from timer.core.errors import TimerError
from timer.core.wording import did_you_mean, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from timer.core.pool.records import Spec


def check(tasks: Mapping[str, Spec], field: str = "blocked_by") -> None:
    """Refuse an unknown blocker or a cycle. `field` is what the plan calls its blockers."""
    for name, task in tasks.items():
        for blocker in task["blocked_by"]:
            if blocker not in tasks:
                raise TimerError(
                    "invalid_dependency",
                    f"task {quoted(name)} is blocked by {quoted(blocker)}, which does not exist",
                    did_you_mean(blocker, [other for other in tasks if other != name]),
                )
    if cycle := find_cycle({name: task["blocked_by"] for name, task in tasks.items()}):
        shown = cycle if len(cycle) <= 8 else [*cycle[:6], "...", *cycle[-2:]]
        raise TimerError(
            "cycle_detected",
            f"task {quoted(cycle[0])} would wait for itself: {' -> '.join(shown)}",
            f"remove one of these from {field}",
        )


def find_cycle(blockers: Mapping[str, list[str]]) -> list[str] | None:
    cleared: set[str] = set()
    for first in blockers:
        # The path walked so far, each task with the blockers that are still to be tried.
        path = {first: iter(blockers[first])}
        while path:
            blocker = next(path[next(reversed(path))], None)
            if blocker is None:
                cleared.add(path.popitem()[0])
            elif blocker in path:
                names = list(path)
                return [*names[names.index(blocker) :], blocker]
            elif blocker not in cleared:
                path[blocker] = iter(blockers[blocker])
    return None


def mermaid(tasks: Mapping[str, Spec], labels: Mapping[str, str]) -> str:
    """A flowchart in which arrows lead from a blocker to what waits for it."""
    nodes = {name: f"t{index}" for index, name in enumerate(tasks)}
    lines = [f'  {nodes[name]}["{_as_entities(labels[name])}"]' for name in tasks]
    for name, task in tasks.items():
        lines += [f"  {nodes[b]} --> {nodes[name]}" for b in task["blocked_by"] if b in nodes]
    return "\n".join(["flowchart TD", *lines])


def _as_entities(text: str) -> str:
    return "".join(c if c.isalnum() or c in " -_/.,()" else f"#{ord(c)};" for c in text)

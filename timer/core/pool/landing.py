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
# The files from which package managers install.
_MANIFESTS = (
    *("*.lock", "*.lockb", "*-lock.*", "package.json", "composer.json", "go.mod", "go.sum"),
    *("pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "Pipfile", "environment.yml"),
    *("Cargo.toml", "Gemfile", "mix.exs", "pom.xml", "build.gradle*", "*.csproj", "pubspec.yaml"),
)


def _is_within(path: str, scope: str) -> bool:
    is_inside = scope == "." and not path.startswith("../")
    return is_inside or f"{path}/".startswith(f"{scope}/")


def _matches(path: str, pattern: str) -> bool:
    name = path if "/" in pattern else path.rpartition("/")[2]
    return _is_within(path, pattern.rstrip("/")) or fnmatchcase(name, pattern)


def needs_setup(changed: Iterable[str], shared: Sequence[str]) -> bool:
    return any(_matches(path, pattern) for path in changed for pattern in (*_MANIFESTS, *shared))


def strays(
    changed: Iterable[str], scopes: Sequence[str], shared: Sequence[str], *, ignore_case: bool
) -> list[str]:
    """The paths that a task with these scopes had no business changing."""
    key = fold if ignore_case else str
    return [
        path
        for path in (changed if scopes else ())
        if not any(_is_within(key(path), key(scope)) for scope in scopes)
        and not any(_matches(key(path), key(pattern)) for pattern in shared)
    ]


def listed(paths: list[str]) -> str:
    return some(paths, _MOST_NAMED)


def subject(task: Task) -> str:
    return " ".join(f"{task['task_id']}: {task['title']}".split()).removesuffix(":")


def message(task: Task, result: str) -> str:
    trailer = f"Timer-Task: {' '.join(task['task_id'].split())}\n"
    return "\n\n".join(filter(None, (subject(task), result.strip(), trailer)))

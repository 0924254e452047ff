"""Taskmaster's tasks.json: lists under tags, whose tasks have dependencies and subtasks."""

from __future__ import annotations

import shlex

from timer.core.errors import invalid
from timer.core.pool.formats.entries import Entry, Listing, nest
from timer.core.pool.formats.fields import Record, foreign_keys
from timer.core.wording import quoted, some

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_DEFAULT_TAG = "master"
_PRIORITIES = {"critical": 2, "high": 1, "low": -1}
_ORDER = "by their dependencies, and a task after its subtasks"


def tags_in(document: object) -> dict[str, Any]:
    """The file's lists by tag; none if it is not Taskmaster's. An older file has just one list."""
    if not isinstance(document, dict):
        return {}
    if isinstance(document.get("tasks"), list):
        keys = foreign_keys(document["tasks"])
        has_own_fields = keys & {"subtasks", "testStrategy"} or keys >= {"status", "dependencies"}
        return {_DEFAULT_TAG: document} if "id" in keys and has_own_fields else {}
    tags = {k: v for k, v in document.items() if isinstance(v, dict) and "tasks" in v}
    is_foreign = (foreign_keys(v["tasks"]) or v["tasks"] == [] for v in tags.values())
    return tags if all(is_foreign) else {}


def read(tags: dict[str, Any], file: str | None, wanted: str | None) -> Listing:
    filled = [tag for tag in tags if tags[tag]["tasks"]] or list(tags)
    tag = wanted or (filled[0] if len(filled) == 1 else _DEFAULT_TAG)
    if tag not in (tags if wanted else filled):
        fault = f"no tag {quoted(tag)}, only" if wanted else "several tags:"
        raise invalid(f"the plan has {fault} {some(filled, 20)}", _how_to_name(file, filled[0]))
    listing = Listing("taskmaster", f"Taskmaster, tag {tag}", _ORDER)
    listing.tag = tag
    if not wanted and (others := [other for other in filled if other != tag]):
        listing.warnings.append(
            f"other tags were not read: {some(others, 20)}; {_how_to_name(file, others[0])}"
        )
    # Each tag counts from 1, and several may share a pool.
    prefix = "" if tag == _DEFAULT_TAG else f"{tag}/"
    _read_tasks(listing, Record(f"tag {quoted(tag)}", tags[tag]).records("tasks", "task"), prefix)
    return listing


def _how_to_name(file: str | None, tag: str) -> str:
    if file is None:
        return "to choose one, save the plan in a file and give it as FILE#TAG"
    return f"to choose one, give the file as {shlex.quote(f'{file}#{tag}')}"


def _read_tasks(listing: Listing, tasks: list[Record], prefix: str) -> None:
    stated: dict[Entry, list[str]] = {}
    parents: dict[Entry, Entry] = {}
    for task in tasks:
        parent = _add(listing, task, prefix + task.id(), None)
        stated[parent] = [prefix + name for name in task.words("dependencies")]
        previous: list[Entry] = []
        for subtask in task.records("subtasks", "subtask"):
            own, *needed = (
                prefix + name if "." in name else f"{parent.name}.{name}"
                for name in (subtask.id(), *subtask.words("dependencies"))
            )
            child = _add(listing, subtask, own, parent)
            stated[child], parents[child] = needed, parent
            if subtask.fields.get("dependencies") is None:
                child.after = previous
            previous = [child]
    for entry, names in stated.items():
        listing.depend(entry, names)
    nest(parents)


def _add(listing: Listing, record: Record, name: str, parent: Entry | None) -> Entry:
    text = record.prose(details="Details", testStrategy="Test strategy")
    state = parent.state if parent and parent.state != "open" else record.state
    entry = Entry(name, record.word("title"), text, parent.name if parent else name, state)
    priority = record.word("priority").lower()
    entry.priority = parent.priority if parent and not priority else _PRIORITIES.get(priority, 0)
    entry.changes_nothing = record.status == "review"  # Its work is there already.
    record.note_odd_status(listing, entry)
    return listing.add(entry)

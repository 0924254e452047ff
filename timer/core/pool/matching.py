"""Telling a plan that is given again from another plan that only has the same ids.

Nearly every list counts from 1, so an id alone proves nothing. Each task keeps its `origin`: the
list that it came from, and digests of what that said of it, which outlast the lead's edits.
"""

from __future__ import annotations

import hashlib
from collections import Counter

from timer.core.errors import TimerError
from timer.core.pool.formats.conversion import title_of, unused_id
from timer.core.pool.stored import FINAL
from timer.core.wording import quoted, some

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from timer.core.pool.formats.entries import Entry, Listing
    from timer.core.pool.records import Spec, Task, TaskOrigin

_ARCHIVE = "finish or cancel the pool's tasks, then put them away with `timer task archive`"


def _digest(text: str) -> str:
    return hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()[:12]


def _origin(plan: str, title: str, text: str) -> TaskOrigin:
    return {"plan": plan, "title": _digest(title), "text": _digest(text)}


def match_own_format(
    tasks: Mapping[str, Task], specs: Mapping[str, Spec], *, is_strict: bool
) -> list[str]:
    """Such a task is known by id and description. Gives each its origin; returns warnings.

    `task plan` cannot be strict: its callers are promised that a taken id is only listed.
    """
    warnings = []
    for name, spec in specs.items():
        origin = _origin("", spec["title"], spec["description"])
        if task := tasks.get(name):
            planned = task["origin"]["text"] if "origin" in task else None
            if is_strict and origin["text"] not in (planned, _digest(task["description"])):
                raise TimerError(
                    "conflict",
                    f"the pool has another task {quoted(name)}: its description is"
                    f" {quoted(task['description'])}, not {quoted(spec['description'])}",
                    "give the new one another id, or change the old one with `timer task edit`;"
                    f" to begin afresh, {_ARCHIVE}",
                )
            held = {"changes_nothing": False, **task}
            if others := [field for field, value in spec.items() if held[field] != value]:
                warnings.append(_kept(name, f"the plan differs in {some(others)}"))
        spec["origin"] = origin
    return warnings


def _kept(name: str, difference: str) -> str:
    return f"task {quoted(name)}: {difference}; the pool's was kept"


class Matching:
    """Which of the pool's tasks the entries of another tool's file are.

    `found` has those that are there, and `ids` the id that each entry has, or gets, in the pool.
    """

    def __init__(self, tasks: Mapping[str, Task], listing: Listing) -> None:
        self._tasks = tasks
        self._entries = listing.entries
        self.found: dict[Entry, Task] = {}
        self.warnings: list[str] = []
        self.origins = {e: _origin("", title_of(e), e.text) for e in listing.entries}
        plans = self._same_plans(listing)
        # A list that is no file has no name, so it is known by what it first held.
        plan = listing.name or min(plans, default=_digest(str(list(self.origins.values()))))
        for origin in self.origins.values():
            origin["plan"] = plan
        self._unclaimed = {
            name: task
            for name, task in tasks.items()
            if "origin" in task and task["origin"]["plan"] in plans
        }
        self._match_by_title(may_move=not listing.has_lasting_ids)
        self._match_reworded()
        self.ids = self._settle_ids()
        self._note_differences()

    def _same_plans(self, listing: Listing) -> set[str]:
        """The pool's lists that this one is: by its name, or as a copy that is mostly the same."""
        sizes = Counter(task["origin"]["plan"] for task in self._tasks.values() if "origin" in task)
        alike: Counter[str] = Counter()
        for entry, origin in self.origins.items():
            if (task := self._tasks.get(entry.name)) and (theirs := task.get("origin")):
                alike[theirs["plan"]] += {**theirs, "plan": ""} == origin
        return {
            plan
            for plan, size in sizes.items()
            if plan and (plan == listing.name or 2 * alike[plan] > min(size, len(self._entries)))
        }

    def _claim(self, entry: Entry, name: str) -> None:
        self.found[entry] = self._unclaimed.pop(name)

    def _others(self) -> list[Entry]:
        return [entry for entry in self._entries if entry not in self.found]

    def _has_title(self, task: Task, entry: Entry) -> bool:
        return self.origins[entry]["title"] in (task["origin"]["title"], _digest(task["title"]))

    def _match_by_title(self, *, may_move: bool) -> None:
        """An entry is the list's task of that title, whatever its number is now."""
        for entry in self._entries:
            if (task := self._unclaimed.get(entry.name)) and self._has_title(task, entry):
                self._claim(entry, entry.name)
        by_title: dict[str, list[str]] = {}
        for name, task in self._unclaimed.items():
            by_title.setdefault(task["origin"]["title"], []).append(name)
        for entry in self._others() if may_move else ():
            if namesakes := by_title.get(self.origins[entry]["title"]):
                self._claim(entry, namesakes.pop(0))

    def _match_reworded(self) -> None:
        """A few changed titles are edits. If half or more differ, the file holds a new list."""
        others = self._others()
        reworded = [entry for entry in others if entry.name in self._unclaimed]
        if min(len(others), len(self._unclaimed)) >= len(self.found):
            if reworded:
                raise self._another_list(reworded[0])
            for entry, task in self.found.items():
                if entry.state == "open" and task["status"] in FINAL:
                    raise TimerError(
                        "conflict",
                        f"the file has changed so much that its {quoted(entry.title)} may not be"
                        f" the one that the pool has {task['status']}",
                        f"if it is, mark it done in the file; if not, {_ARCHIVE}",
                    )
        for entry in reworded:
            self._claim(entry, entry.name)

    def _settle_ids(self) -> dict[Entry, str]:
        ids = {entry: entry.name for entry in self._entries}
        ids |= {entry: task["task_id"] for entry, task in self.found.items()}
        ours = {task["task_id"] for task in self.found.values()}
        taken = {*self._tasks, *ids.values()}
        for entry in self._others():
            if entry.state == "open" and entry.name in self._tasks:
                if entry.name not in ours and not entry.has_made_up_id:
                    raise self._another_list(entry)
                ids[entry] = unused_id(entry.name, taken)
                taken.add(ids[entry])
        return ids

    def _another_list(self, entry: Entry) -> TimerError:
        task = self._tasks[entry.name]
        difference = (
            "came from elsewhere"
            if task["title"] == title_of(entry)
            else f"is {quoted(task['title'])}, not {quoted(entry.title)}"
        )
        message = (
            f"the pool holds another list with these ids: its {quoted(entry.name)} {difference}"
        )
        return TimerError("conflict", message, _ARCHIVE)

    def _note_differences(self) -> None:
        moved = [
            f"{entry.name} is {name}"
            for entry, name in self.ids.items()
            if entry.state == "open" and name != entry.name
        ]
        if moved:
            self.warnings.append(f"some ids are not the file's: in the pool, {some(moved)}")
        for entry, task in self.found.items():
            if entry.state != "open":
                continue
            if not self._has_title(task, entry):
                self.warnings.append(_kept(task["task_id"], "the file has another title for it"))
            elif task["origin"]["text"] != self.origins[entry]["text"]:
                self.warnings.append(_kept(task["task_id"], "the file has another text for it"))
            if task["status"] == "cancelled" and "split_into" not in task:
                self.warnings.append(
                    f"task {quoted(task['task_id'])}: it is open in the file, but stays cancelled"
                )
        if gone := [name for name, task in self._unclaimed.items() if task["status"] not in FINAL]:
            self.warnings.append(
                f"no longer in the file, but still to be done: {some(gone)};"
                " `timer task cancel` drops one"
            )

"""Planning another tool's file into a pool that has read it before.

Such a file is kept by hand: its boxes get ticked, lines are inserted and tasks are renumbered.
"""

from __future__ import annotations

from timer.core.errors import TimerError
from timer.core.pool import graph
from timer.core.pool.formats.conversion import title_of, unused_id
from timer.core.pool.stored import FINAL, HELD
from timer.core.wording import quoted, some

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.pool.formats.entries import Entry, Listing
    from timer.core.pool.pool import Pool
    from timer.core.pool.records import Spec, Task


class Replanning:
    """`specs` are the file's open tasks, with the ids that they have, or get, in the pool."""

    def __init__(self, pool: Pool, reading: Listing, specs: dict[str, Spec]) -> None:
        self._pool = pool
        self._entries = reading.entries
        self.warnings: list[str] = []
        self._ids = {entry.name: entry.name for entry in reading.entries}
        if not reading.has_lasting_ids:
            self._match_by_title()
        self.specs: dict[str, Spec] = {}
        for name, given in specs.items():
            spec = self.specs[self._ids[name]] = given.copy()
            spec["task_id"] = self._ids[name]
            spec["blocked_by"] = [self._ids[blocker] for blocker in given["blocked_by"]]
        live = {name: self._live_blockers(spec) for name, spec in self.specs.items()}
        for name, blockers in live.items():
            self.specs[name]["blocked_by"] = blockers

    def _match_by_title(self) -> None:
        """An entry is the pool's task of that title, whatever its number is now."""
        tasks = self._pool.tasks
        titles = {name: task["title"] for name, task in tasks.items()}
        same = {e.name for e in self._entries if titles.get(e.name) == title_of(e)}
        by_title: dict[str, list[str]] = {}
        for name, task in tasks.items():
            if name not in same:
                by_title.setdefault(task["title"], []).append(name)
        moved, others = {}, []
        for entry in (entry for entry in self._entries if entry.name not in same):
            if namesakes := by_title.get(title_of(entry)):
                moved[entry.name] = namesakes.pop(0)
            elif entry.name in tasks:
                others.append(entry)
        matched, taken = set(moved.values()), {*tasks, *self._ids}
        self._check_reworded([e for e in others if e.name not in matched], len(same) + len(moved))
        for entry in others:
            if entry.name in matched:
                moved[entry.name] = unused_id(entry.name, taken)
                taken.add(moved[entry.name])
        self._ids.update(moved)
        if moved:
            pairs = some([f"{name} is {there}" for name, there in moved.items()])
            self.warnings.append(f"the file's ids have moved, so in the pool {pairs}")

    def _check_reworded(self, reworded: list[Entry], recognised: int) -> None:
        """Every list counts from 1, so another would otherwise pass for work that is done."""
        if len(reworded) > recognised:
            first, there = reworded[0], self._pool.tasks[reworded[0].name]
            raise TimerError(
                "conflict",
                f"the pool holds another list with these ids: its {quoted(first.name)} is"
                f" {quoted(there['title'])}, not {quoted(first.title)}",
                "finish or cancel its tasks, then put them away with `timer task archive`",
            )
        self.warnings += [
            f"task {quoted(entry.name)}: the file has another title for it; the pool's was kept"
            for entry in reworded
            if entry.state == "open"
        ]

    def _live_blockers(self, spec: Spec) -> list[str]:
        """Without the cancelled, and with what was put in the file ahead of work already begun."""
        found, kept = list(spec["blocked_by"]), {}
        for name in found:
            if name in kept:
                continue
            task = self._pool.tasks.get(name)
            status = task["status"] if task else "pending"
            is_behind = status == "completed" and name not in spec["blocked_by"]
            kept[name] = status != "cancelled" and not is_behind
            if task and status in (*FINAL, *HELD):
                found += task.get("split_into", ())
                found += self.specs[name]["blocked_by"] if name in self.specs else ()
        return [name for name, is_kept in kept.items() if is_kept and name != spec["task_id"]]

    def follow(self, created: list[Task], *, is_lead: bool) -> None:
        """Once the new tasks are in the pool, bring the others into line with the file."""
        gone = [
            task
            for entry in self._entries
            if entry.state != "open"
            and (task := self._pool.tasks.get(self._ids[entry.name]))
            and task["status"] not in FINAL
        ]
        # One that is deferred may come back, and a cancelled task cannot.
        deferred = {self._ids[e.name] for e in self._entries if e.state == "deferred"}
        dropped, kept = list[str](), list[str]()
        for task in gone:
            may_go = is_lead and task["status"] not in HELD and task["task_id"] not in deferred
            (dropped if may_go else kept).append(task["task_id"])
        self._drop(dropped)
        if dropped:
            self.warnings.append(f"no longer open in the file, so cancelled: {some(dropped)}")
        if kept:
            self.warnings.append(f"no longer open in the file, but still in the pool: {some(kept)}")
        self._wait_for({task["task_id"] for task in created}, is_lead)

    def _drop(self, names: list[str]) -> None:
        """Whatever waited for one of these waits for its blockers instead."""
        tasks, dropped = self._pool.tasks, set(names)
        for name in names:
            self._pool.move(tasks[name], "cancel", "no longer open in the plan's file")
        for task in tasks.values():
            if task["status"] not in FINAL and dropped.intersection(task["blocked_by"]):
                found, seen = list(task["blocked_by"]), set()
                for name in found:
                    if name in dropped and name not in seen:
                        seen.add(name)
                        found += tasks[name]["blocked_by"]
                self._set_blockers(task, [name for name in found if name not in dropped])

    def _wait_for(self, new: set[str], is_lead: bool) -> None:
        """Only blockers that are new are added, so that the lead's own changes stand."""
        tasks = self._pool.tasks
        wanted = {
            name: [*tasks[name]["blocked_by"], *added]
            for name, spec in self.specs.items()
            if name not in new and tasks[name]["status"] not in FINAL
            if (added := [blocker for blocker in spec["blocked_by"] if blocker in new])
        }
        if not wanted:
            return
        blockers = {name: task["blocked_by"] for name, task in tasks.items()} | wanted
        if not is_lead or graph.find_cycle(blockers):
            why = "that would make a circle" if is_lead else "only the lead can change that"
            self.warnings.append(f"{some(list(wanted))} will not wait for the new tasks: {why}")
            return
        for name, names in wanted.items():
            if self.specs[name].get("changes_nothing"):  # It may have gained subtasks.
                tasks[name]["changes_nothing"] = True
            self._set_blockers(tasks[name], names)

    def _set_blockers(self, task: Task, names: list[str]) -> None:
        task["blocked_by"] = list(dict.fromkeys(names))
        self._pool.note(task, "set-deps", some(task["blocked_by"]))

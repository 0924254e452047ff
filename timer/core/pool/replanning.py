"""Planning another tool's file into a pool that has read it before.

Such a file is kept by hand: its boxes get ticked, lines are inserted and tasks are renumbered.
"""

from __future__ import annotations

from timer.core.pool import graph
from timer.core.pool.matching import Matching
from timer.core.pool.stored import FINAL, HELD
from timer.core.wording import some

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.pool.formats.entries import Listing
    from timer.core.pool.pool import Pool
    from timer.core.pool.records import Spec, Task


class Replanning:
    """`specs` are the file's open tasks, with the ids that they have, or get, in the pool."""

    def __init__(self, pool: Pool, listing: Listing, specs: dict[str, Spec]) -> None:
        self._pool = pool
        matching = Matching(pool.tasks, listing)
        self._found = matching.found
        self.warnings = matching.warnings
        self.specs: dict[str, Spec] = {}
        ids = {entry.name: name for entry, name in matching.ids.items()}
        for entry in listing.entries:
            if entry.state == "open":
                spec = self.specs[ids[entry.name]] = specs[entry.name].copy()
                spec["task_id"], spec["origin"] = ids[entry.name], matching.origins[entry]
                spec["blocked_by"] = [ids[blocker] for blocker in spec["blocked_by"]]
        live = {name: self._live_blockers(spec) for name, spec in self.specs.items()}
        for name, blockers in live.items():
            self.specs[name]["blocked_by"] = blockers

    def _live_blockers(self, spec: Spec) -> list[str]:
        """Its blockers, less cancelled ones, plus the open blockers of any that is held or over."""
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
        dropped, kept = list[str](), list[str]()
        for entry, task in self._found.items():
            if entry.state != "open" and task["status"] not in FINAL:
                # One that is deferred may come back, and a cancelled task does not by itself.
                may_go = is_lead and task["status"] not in HELD and entry.state != "deferred"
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

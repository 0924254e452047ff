"""A pool within one transaction, and the one table by which its tasks change state.

A task has a lease exactly while it is claimed or running. Readiness is never stored: a task is
ready if it is pending or failed, and every blocker is completed. Only the lead's `reopen` leaves
`completed` or `cancelled`, and every move is logged.
"""

from __future__ import annotations

from timer.core import events
from timer.core.errors import TimerError
from timer.core.pool.index import TaskIndex
from timer.core.pool.stored import CLAIMABLE, FINAL, HELD
from timer.core.wording import did_you_mean, quoted, some

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from typing_extensions import Unpack

    from timer.core.pool.records import PoolRecord, Task, TaskStatus, Worker
    from timer.core.records import EventDetails
    from timer.core.vocabulary import EventKind, Move
    from timer.core.world import World

# Each action, with the states that allow it and the state that it leads to.
MOVES: dict[str, tuple[tuple[str, ...], TaskStatus]] = {
    "claim": (CLAIMABLE, "claimed"),
    "start": (("claimed",), "running"),
    "complete": (HELD, "completed"),
    "merge": ((*CLAIMABLE, *HELD, "blocked"), "completed"),  # Its work is found on the branch.
    "fail": (HELD, "failed"),
    "exhaust": (HELD, "blocked"),
    "release": (HELD, "pending"),
    "escalate": (HELD, "blocked"),
    "retry": (("failed", "blocked"), "pending"),
    "reopen": (FINAL, "pending"),
    "cancel": ((*CLAIMABLE, *HELD, "blocked"), "cancelled"),
    "split": ((*CLAIMABLE, *HELD, "blocked"), "cancelled"),
}
# How a pool stands.
NO_TASKS, WAIT, ALL_DONE, STUCK = "no_tasks", "wait", "all_done", "stuck"
UNATTENDED = "unattended"
_KEPT_STEPS, _NOTE_CHARACTERS = 20, 200


def new_worker(name: str) -> Worker:
    return {
        "worker": name,
        "registered": False,
        "tier": "standard",
        "capabilities": [],
        "max_context_tokens": 32_000,
        "cost_per_1k_tokens": 0.01,
        "successes": 0,
        "failures": 0,
        "total_tokens": 0,
        "token_samples": 0,
        "total_duration_ms": 0,
    }


class Pool:
    """`clock_origin` is wall time less time awake. A suspend, a jump or a reboot changes it."""

    def __init__(
        self,
        world: World,
        pool_id: str,
        record: PoolRecord,
        clock_origin: float,
        index: TaskIndex | None = None,
    ) -> None:
        self.world = world
        self.now = world.now
        self.id = pool_id
        self.record = record
        self.settings = record["settings"]
        self.clock_origin = clock_origin
        self._index = index or TaskIndex()
        self._index.follow(record["tasks"])
        self._moved = False
        self.tells_ending = True  # Not in a detached run, whose keeper tells the lead.

    @property
    def tasks(self) -> dict[str, Task]:
        return self._index.by_id

    def get(self, task_id: str) -> Task:
        if task := self.tasks.get(task_id.strip()):
            return task
        raise TimerError(
            "not_found",
            f"the pool of {self.record['root']} has no task {quoted(task_id)}",
            did_you_mean(task_id, list(self.tasks)) or "`timer task status` lists them",
        )

    def in_block(self, block: str | None) -> list[Task]:
        tasks = [task for task in self.record["tasks"] if block in (None, task["big_task_id"])]
        if block is not None and self.tasks and not tasks:
            blocks = sorted({task["big_task_id"] for task in self.record["tasks"]})
            raise TimerError(
                "not_found", f"no task is in block {quoted(block)}", f"use one of {some(blocks)}"
            )
        return tasks

    def held(self) -> list[Task]:
        return self._index.held()

    def open_blockers(self, task: Task) -> list[str]:
        return [name for name in task["blocked_by"] if self.tasks[name]["status"] != "completed"]

    def ready(self, block: str | None = None) -> list[Task]:
        """The tasks that wait for no other, best first."""
        return list(self.each_ready(block))

    def each_ready(self, block: str | None = None) -> Iterator[Task]:
        is_known = block is None
        for task in self._index.claimable():
            if block in (None, task["big_task_id"]):
                is_known = True
                if not self.open_blockers(task):
                    yield task
        if not is_known:
            self.in_block(block)  # Refuses a block that no task is in.

    def worker(self, name: str, *, keep: bool = False) -> Worker:
        """A worker's record. One that is new has the defaults, and is stored only if `keep`."""
        for worker in self.record["workers"]:
            if worker["worker"] == name:
                return worker
        worker = new_worker(name)
        if keep:
            self.record["workers"].append(worker)
        return worker

    def add(self, task: Task) -> None:
        self.record["tasks"].append(task)
        self.note(task, "plan")

    def clear(self) -> None:
        self.record["tasks"] = []
        self._index.follow([])

    def move(self, task: Task, action: Move, note: str = "") -> None:
        sources, target = MOVES[action]
        previous = task["status"]
        if previous not in sources:
            raise TimerError(
                "invalid_state",
                f"task {quoted(task['task_id'])} is {previous}",
                f"{action} needs it to be {' or '.join(sources)}",
            )
        task["status"] = target
        self.note(task, action, note, previous)
        if target not in HELD:
            self._end_lease(task, action)
            if target != "completed":
                task.pop("claimed_by", None)
        if self.held():
            self.record.pop("unattended_since", None)
        elif "claimed_at" in task:
            self.record["unattended_since"] = self.now
        if target == "blocked":
            way_out = "split it" if task.get("needs_split") else "retry, split or cancel it"
            self.alert("blocked", f"is blocked: {way_out}", task, task.get("failure_reason"))

    def _end_lease(self, task: Task, action: Move) -> None:
        if lease := task.pop("lease", None):
            if lease.get("is_tracked"):
                task["attempts"][-1]["outcome"] = action
            if lease.get("is_merged"):  # The worktree goes to the next attempt.
                task.pop("checkout", None)

    def note(self, task: Task, action: str, note: str = "", previous: str | None = None) -> None:
        """Put what has happened in the task's history and in the event log.

        It follows every change to a task's state or priority, which the index relies on.
        """
        self._index.put(task)
        worker = task.get("claimed_by", "")
        if len(note) > _NOTE_CHARACTERS:
            note = note[:_NOTE_CHARACTERS] + "..."
        status = task["status"]
        task["history"].append(
            {"at": self.now, "action": action, "status": status, "worker": worker, "note": note}
        )
        del task["history"][:-_KEPT_STEPS]
        self.record["idle_since"], self._moved = None, True
        self._emit(
            "task",
            task,
            action=action,
            status=status,
            previous_status=previous,
            worker=worker or None,
            note=note or None,
        )

    def alert(
        self, reason: str, news: str, task: Task | None = None, context: str | None = None
    ) -> None:
        """Wake the lead. What a worker or a gate wrote goes in `context`, which is untrusted."""
        subject = f"Task {quoted(task['task_id'])} in the pool" if task else "The task pool"
        message = f"{subject} of {self.record['root']} {news}."
        self._emit(
            "alert", task, reason=reason, message=message, ref=self.record["ref"], context=context
        )

    def _emit(self, happened: EventKind, task: Task | None, **fields: Unpack[EventDetails]) -> None:
        pool, task_id = self.record, task["task_id"] if task else None
        source = {
            "id": self.id,
            "label": task_id or "task pool",
            "namespace": pool["namespace"],
            "owner": pool["lead"] or "local",
        }
        fields["pool"], fields["task_id"] = pool["root"], task_id
        events.emit(self.world, happened, source, self.now, **fields)

    def standing(self) -> str:
        """How the pool stands, going by states and dependencies alone."""
        if self._index.is_finished:
            return ALL_DONE if self.tasks else NO_TASKS
        return WAIT if self.held() or any(self.each_ready()) else STUCK

    def obstacles(self) -> str:
        """What keeps a stuck pool from going on."""
        waiting = [task for task in self.record["tasks"] if task["status"] in CLAIMABLE]
        needed = {name for task in waiting for name in task["blocked_by"]}
        return some(
            [
                f"{name} is {task['status']}"
                for name, task in self.tasks.items()
                if task["status"] == "blocked" or (task["status"] == "cancelled" and name in needed)
            ]
        )

    def review(self) -> None:
        """After a batch of moves, tell the lead if they have left the pool finished or stuck."""
        if not self._moved:
            return
        self._moved = False
        standing = self.standing()
        if standing == STUCK:
            self.announce_stuck(self.obstacles())
        elif standing != ALL_DONE:
            self.record["announced"] = None
        elif self.record["announced"] != ALL_DONE:
            self.record["announced"] = ALL_DONE
            if self.tells_ending:
                self._announce_finished()

    def _announce_finished(self) -> None:
        done = [task for task in self.record["tasks"] if task["status"] == "completed"]
        checkouts = {task.get("checkout") for task in done if "commit" in task}
        elsewhere = sorted(map(str, checkouts - {self.record["root"], None}))
        places = [f"the branch {self.record['branch']}"] if "branch" in self.record else []
        self.alert(
            "finished",
            f"has finished: {len(done)} of {len(self.tasks)} tasks completed",
            context=f"work to merge is in {some(found, 20)}"
            if (found := places + elsewhere)
            else None,
        )

    def announce_stuck(self, why: str) -> None:
        if self.record["announced"] != STUCK:
            self.record["announced"] = STUCK
            if self.tells_ending:
                self.alert(STUCK, "is stuck: see `timer task status`", context=why)

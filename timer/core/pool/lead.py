"""What the lead does: plan, rewire, edit, retry, reopen, split and cancel.

A refusal may come after some of the changes, and relies on the transaction to drop them.
"""

from __future__ import annotations

from timer.core.errors import TimerError, invalid
from timer.core.pool import attempts, graph, matching
from timer.core.pool.plans import Plan, revise
from timer.core.pool.replanning import Replanning
from timer.core.pool.stored import CLAIMABLE, FINAL
from timer.core.wording import quoted, some

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.pool.pool import Pool
    from timer.core.pool.records import Checkout, Spec, Task
    from timer.core.records import Json
    from timer.core.vocabulary import Move

_INHERITED = ("big_task_id", "priority", "write_scopes", "required_capabilities")


def _create(pool: Pool, spec: Spec) -> Task:
    task: Task = spec  # type: ignore[assignment]
    task.update({"status": "pending", "created_at": pool.now, "retry_count": 0, "history": []})
    pool.add(task)
    return task


def plan(
    pool: Pool, planned: Plan, *, is_lead: bool, is_strict: bool = False
) -> tuple[list[Task], list[str], list[str]]:
    """Add the tasks that are new. Returns them, the ids that were taken, and warnings."""
    again = Replanning(pool, planned.listing, planned.specs) if planned.listing else None
    specs = again.specs if again else planned.specs
    if again:
        warnings = again.warnings
    else:
        warnings = matching.match_own_format(pool.tasks, specs, is_strict=is_strict)
    conflicts = [name for name in specs if name in pool.tasks] + planned.repeated
    new = [spec for name, spec in specs.items() if name not in pool.tasks]
    graph.check({**specs, **pool.tasks})
    for spec in new:
        _refuse_dead_blockers(pool, spec)
    created = [_create(pool, spec) for spec in new]
    if created:
        pool.record.setdefault("planned_in", planned.checkout.folder)
    if again:
        again.follow(created, is_lead=is_lead)
    return created, list(dict.fromkeys(conflicts)), warnings


def _refuse_dead_blockers(pool: Pool, spec: Spec) -> None:
    for name in spec["blocked_by"]:
        if (blocker := pool.tasks.get(name)) and blocker["status"] == "cancelled":
            parts = blocker.get("split_into")
            raise TimerError(
                "invalid_dependency",
                f"task {quoted(spec['task_id'])} is blocked by {quoted(name)}, which is cancelled",
                f"name its parts instead: {some(parts)}" if parts else "it would wait for ever",
            )


def _require_unfinished(task: Task) -> None:
    if task["status"] in FINAL:
        raise TimerError("invalid_state", f"task {quoted(task['task_id'])} is {task['status']}")


def set_deps(pool: Pool, task: Task, blockers: list[str]) -> None:
    task["blocked_by"] = list(dict.fromkeys(blockers))
    graph.check(pool.tasks)
    _refuse_dead_blockers(pool, task)
    pool.note(task, "set-deps", some(blockers))


def edit(pool: Pool, task: Task, changes: Json, checkout: Checkout) -> list[str]:
    """Returns warnings."""
    _require_unfinished(task)
    values, warnings = revise(task, changes, checkout)
    task.update(values)  # type: ignore[typeddict-item]
    if "blocked_by" in values:
        graph.check(pool.tasks)
        _refuse_dead_blockers(pool, task)
    for field, value in values.items():
        pool.note(task, "edit", f"{field} {some(value) if isinstance(value, list) else value}")
    if "lease" in task and "max_duration_ms" in values:
        task["lease"].pop("overdue_at", None)
    if values.keys() - {"priority", "max_duration_ms"}:
        if "lease" in task:
            warnings.append(f"{task['claimed_by']} has it now: this counts from its next attempt")
        elif attempts.has_queued_work(task):
            task["attempts"][-1]["stage"] = "working"
            warnings.append("its work was waiting to be merged, and will now be done again")
    return warnings


def _is_too_large(task: Task) -> bool:
    return task["status"] == "blocked" and bool(task.get("needs_split"))


def _send_back(pool: Pool, task: Task, action: Move, guidance: str | None) -> None:
    pool.move(task, action, guidance or "")
    task["retry_count"] = 0
    if guidance:
        task["guidance"] = guidance


def retry(pool: Pool, task: Task, guidance: str | None = None) -> None:
    if _is_too_large(task) and not guidance:
        raise TimerError(
            "needs_split",
            f"task {quoted(task['task_id'])} was escalated as too large",
            "replace it with 2 to 4 smaller ones: `timer task split ID FILE`;"
            " or answer it with --message",
        )
    _send_back(pool, task, "retry", guidance)
    task.pop("needs_split", None)


def retry_all(pool: Pool, guidance: str | None) -> tuple[list[Task], list[str]]:
    """Returns the tasks that were retried, and the ids of those that must be split instead."""
    stopped = [task for task in pool.record["tasks"] if task["status"] in ("failed", "blocked")]
    too_large = [task["task_id"] for task in stopped if _is_too_large(task)]
    retried = [task for task in stopped if not _is_too_large(task)]
    for task in retried:
        retry(pool, task, guidance)
    return retried, too_large


def reopen(pool: Pool, task: Task, guidance: str | None) -> None:
    """Its earlier work stays where it is, and so do the tasks that were built on that."""
    if parts := task.get("split_into"):
        message = f"task {quoted(task['task_id'])} was split"
        raise TimerError("invalid_state", message, f"reopen its parts: {some(parts)}")
    _send_back(pool, task, "reopen", guidance)
    _refuse_dead_blockers(pool, task)
    for field in ("commit", "completed_at", "failure_reason", "needs_split"):
        task.pop(field, None)  # type: ignore[misc]


def dependants(pool: Pool, task: Task) -> list[Task]:
    """The unfinished tasks that name this one as a blocker."""
    return [
        other
        for other in pool.record["tasks"]
        if task["task_id"] in other["blocked_by"] and other["status"] not in FINAL
    ]


def cancel(pool: Pool, task: Task, reason: str) -> list[Task]:
    """Returns the tasks that can now never start."""
    pool.move(task, "cancel", reason)
    return [other for other in dependants(pool, task) if other["status"] in CLAIMABLE]


def split(pool: Pool, task: Task, given: object, checkout: Checkout) -> tuple[Plan, list[Task]]:
    """Put parts in a task's place: they wait for its blockers, and its dependants for them all.

    Returns the parts' plan, and the dependants.
    """
    _require_unfinished(task)
    parts = Plan(given, checkout, {name: dict(task)[name] for name in _INHERITED})
    names = list(parts.specs)
    if not 2 <= len(names) <= 4:
        raise invalid(f"a task is split into 2 to 4 tasks, not {len(names)}")
    if taken := [name for name in names if name in pool.tasks]:
        raise TimerError(
            "conflict", f"the pool has {some(taken)} already", "give the parts new ids"
        )
    task["split_into"] = names
    pool.move(task, "split", f"into {some(names)}")
    rewired = dependants(pool, task)
    for other in rewired:
        other["blocked_by"] = [b for b in other["blocked_by"] if b != task["task_id"]] + names
        pool.note(other, "set-deps", some(other["blocked_by"]))
    for spec in parts.specs.values():
        _refuse_dead_blockers(pool, spec)
        spec["blocked_by"] = list(dict.fromkeys(task["blocked_by"] + spec["blocked_by"]))
        _create(pool, spec)
    graph.check(pool.tasks)
    return parts, rewired


def clear(pool: Pool) -> None:
    """Free a finished pool's ids and its lead. Its settings and workers stay."""
    if not pool.tasks:
        raise TimerError("not_found", f"the pool of {pool.record['root']} has no tasks")
    if left := [name for name, task in pool.tasks.items() if task["status"] not in FINAL]:
        raise TimerError(
            "invalid_state", f"the pool is not finished: {some(left)}", "complete or cancel them"
        )
    pool.record.update({"lead": None, "ref": None, "announced": None})
    for field in ("branch", "stopped_by", "planned_in", "unattended_since"):
        pool.record.pop(field, None)  # type: ignore[misc]
    pool.clear()

"""Who may take which task: the checks of a claim, in order, and what to tell a worker with none.

A check returns its refusal instead of raising it, since `ready` and `status` ask the same.
"""

from __future__ import annotations

from timer.core.errors import TimerError
from timer.core.names import fold
from timer.core.pool.pool import ALL_DONE, NO_TASKS, STUCK, WAIT
from timer.core.pool.stored import CLAIMABLE, FINAL, HELD
from timer.core.wording import quoted, some

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from timer.core.pool.pool import Pool
    from timer.core.pool.records import Checkout, Task, Worker
    from timer.core.vocabulary import ErrorCode

UNSUITED = "unsuited"  # What is left is for other workers.
# Refusals that other workers' progress can lift.
PASSING = (
    "already_claimed",
    "not_ready",
    "pool_full",
    "missing_dependencies",
    "hash_mismatch",
    "scope_conflict",
)


def _refusal(code: ErrorCode, task: Task, problem: str, hint: str | None = None) -> TimerError:
    return TimerError(code, f"task {quoted(task['task_id'])} {problem}", hint)


def profile_refusal(task: Task, worker: Worker) -> TimerError | None:
    name = worker["worker"]
    if task["required_worker_tier"] == "premium" and worker["tier"] != "premium":
        problem = f"needs a premium worker; {name} is standard"
        hint = "declare it with `timer task worker NAME --tier premium`"
        return _refusal("worker_too_weak", task, problem, hint)
    if lacking := [
        tag for tag in task["required_capabilities"] if tag not in worker["capabilities"]
    ]:
        cause = "lacks it" if worker["registered"] else "is not registered, so it has no capability"
        return _refusal(
            "worker_lacks_capability",
            task,
            f"needs {some(lacking)}; {name} {cause}",
            "declare it with `timer task worker NAME --capability TAG`",
        )
    tokens, context = task["estimated_tokens"], worker["max_context_tokens"]
    if tokens > context:
        problem = f"needs about {tokens} tokens; {name} has room for {context}"
        hint = "declare more with `timer task worker NAME --context-tokens N`"
        return _refusal("worker_context_too_small", task, problem, hint)
    # With no estimate, a ceiling must hold even if the task fills the worker's context.
    cost = round(worker["cost_per_1k_tokens"] * (tokens or context) / 1000, 9)
    if 0 < task["max_cost_tokens"] < cost:
        problem = f"may cost {task['max_cost_tokens']:g}; with {name} it would cost {cost:g}"
        return _refusal("worker_too_expensive", task, problem)
    failures, attempts = worker["failures"], worker["failures"] + worker["successes"]
    if task["complexity"] == "high" and failures > 3 and 2 * failures > attempts:
        problem = f"is of high complexity; {name} has failed {failures} of {attempts} attempts"
        return _refusal("worker_unreliable", task, problem, "simpler tasks can mend its record")
    return None


def _enclosing(scope: str) -> Iterator[str]:
    """A scope, and each folder around it up to the workspace."""
    while scope not in ("", "."):
        yield scope
        scope = scope.rpartition("/")[0]
    yield "."


class Admission:
    """The checks as they stand for one caller at one instant. No worker means any worker."""

    def __init__(self, pool: Pool, checkout: Checkout, worker: str | None = None) -> None:
        self._pool = pool
        self._checkout = checkout
        self._worker = pool.worker(worker) if worker else None
        self._held = pool.held()
        # Each held scope by its own name, and by the name of every folder around it.
        self._taken: dict[str, tuple[str, Task]] = {}
        self._taken_within: dict[str, tuple[str, Task]] = {}
        for task in self._held:
            for scope in task["lease"]["scopes"]:
                self._taken[self._key(scope)] = scope, task
                self._taken_within.update(
                    dict.fromkeys(_enclosing(self._key(scope)), (scope, task))
                )

    def _key(self, scope: str) -> str:
        return fold(scope) if self._checkout.ignores_case() else scope

    def refusal(self, task: Task) -> TimerError | None:
        return (
            self._state_refusal(task)
            or self._room_refusal()
            or (profile_refusal(task, self._worker) if self._worker else None)
            or self._file_refusal(task)
            or self._scope_refusal(task)
            or self._contest_refusal(task)
        )

    def claimable(self, block: str | None = None) -> Iterator[Task]:
        """The tasks that a claim would get, best first."""
        for task in self._pool.each_ready(block):
            if self._room_refusal():
                return
            if not self.refusal(task):
                yield task

    def _state_refusal(self, task: Task) -> TimerError | None:
        if task["status"] in HELD:
            return _refusal("already_claimed", task, f"is held by {task['claimed_by']}")
        if task["status"] not in CLAIMABLE:
            hint = "the lead can retry or split it" if task["status"] == "blocked" else None
            return _refusal("invalid_state", task, f"is {task['status']}", hint)
        if blockers := self._pool.open_blockers(task):
            states = [f"{name} ({self._pool.tasks[name]['status']})" for name in blockers]
            return _refusal("not_ready", task, f"waits for {some(states)}")
        return None

    def _room_refusal(self) -> TimerError | None:
        most = self._pool.settings["max_workers"]
        if not 0 < most <= len(self._held):
            return None
        hint = "wait, or raise it with `timer task config set max_workers N`"
        return TimerError("pool_full", f"the pool is full: max_workers is {most}", hint)

    def _file_refusal(self, task: Task) -> TimerError | None:
        checkout, hashes = self._checkout, task["required_hashes"]
        if missing := [p for p in {*task["required_files"], *hashes} if not checkout.has(p)]:
            problem = f"needs {some(sorted(missing))}, not found in {checkout.folder}"
            return _refusal("missing_dependencies", task, problem, self._merge_hint(task))
        if changed := [path for path, digest in hashes.items() if checkout.sha256(path) != digest]:
            problem = f"was planned for other contents of {some(changed)}"
            return _refusal("hash_mismatch", task, problem, self._merge_hint(task))
        return None

    def _merge_hint(self, task: Task) -> str | None:
        commits = commits_made_elsewhere(self._pool, task, self._checkout.folder)
        return f"merge its blockers' work first: git merge {' '.join(commits)}" if commits else None

    def _scope_refusal(self, task: Task) -> TimerError | None:
        for declared in task["write_scopes"]:
            # Resolved again, since links may have been made since the plan.
            scope = self._checkout.locate(declared)
            if scope is None:
                return _refusal("invalid", task, f"writes {declared}, now outside the workspace")
            key = self._key(scope)
            around = (self._taken[name] for name in _enclosing(key) if name in self._taken)
            if clash := self._taken_within.get(key) or next(around, None):
                theirs, other = clash
                problem = (
                    f"writes {scope}, which overlaps {theirs} of task {quoted(other['task_id'])},"
                    f" held by {other['claimed_by']}"
                )
                return _refusal("scope_conflict", task, problem)
        return None

    def _contest_refusal(self, task: Task) -> TimerError | None:
        for path in task.get("contested", ()):
            for other in self._held:
                if path in other.get("contested", ()):
                    problem = f"takes turns at {path} with task {quoted(other['task_id'])}"
                    return _refusal("scope_conflict", task, problem)
        return None

    def outlook(self, block: str | None = None) -> tuple[str, str]:
        """When nothing can be claimed: whether that may change by itself, and why."""
        pool = self._pool
        if self._held and block is None:  # Every worker that waits asks, after every commit.
            return self._in_progress()
        left = [task for task in pool.in_block(block) if task["status"] not in FINAL]
        if not pool.tasks:
            return NO_TASKS, f"no task has been planned for {pool.record['root']}"
        if not left:
            return ALL_DONE, "every task is completed or cancelled"
        if self._held:
            return self._in_progress()
        ready = pool.ready()
        if not ready:
            return STUCK, pool.obstacles()
        refusals = (self.refusal(task) for task in pool.ready(block))
        why = str(next(filter(None, refusals), "its tasks wait for other blocks"))
        if not any(map(self._another_may_take, ready)):
            return STUCK, why
        if self._worker and all(profile_refusal(task, self._worker) for task in left):
            return UNSUITED, why
        # Those who could go on may be gone, so they are not waited for without end.
        patience, since = pool.settings["stale_after"], pool.record["idle_since"]
        return STUCK if since and 0 < patience < pool.now - since else WAIT, why

    def _in_progress(self) -> tuple[str, str]:
        names, full = some([task["task_id"] for task in self._held]), self._room_refusal()
        return WAIT, (f"{full.message}; " if full else "") + f"in progress: {names}"

    def _another_may_take(self, task: Task) -> bool:
        pool = self._pool
        if self._file_refusal(task) and not self._merge_hint(task):
            return False
        refusal = self.refusal(task)
        if refusal is None or refusal.code == "invalid":
            return refusal is None
        return not self._worker or any(not profile_refusal(task, w) for w in pool.record["workers"])


def commits_made_elsewhere(pool: Pool, task: Task, folder: str) -> list[str]:
    """The commits at which the task's blockers were completed in checkouts other than `folder`."""
    blockers = (pool.tasks[name] for name in task["blocked_by"])
    commits = (b["commit"] for b in blockers if "commit" in b and b.get("checkout") != folder)
    return list(dict.fromkeys(commits))

"""A run of the pool: its branch, its locks and its worktrees, from start to end.

There are two locks. The run alone holds the first, so a second run is refused at once. Its children
share the second, so the run that follows a kill waits until none of them can write any more.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from typing import TYPE_CHECKING

from timer.commands.tasks import pool_commands
from timer.commands.tasks.merge_queue import Gate, MergeQueue
from timer.commands.tasks.merging import MergingJob
from timer.core.errors import TimerError, invalid
from timer.core.names import as_tag
from timer.core.pool import attempts
from timer.core.pool.pool import ALL_DONE, NO_TASKS
from timer.core.stored_commands import POOL_COMMANDS
from timer.core.wording import some
from timer.store.documents import pools
from timer.system import worktrees
from timer.system.git import Git
from timer.system.process import LONG_GRACE_SECONDS
from timer.system.repository import Branch, Repository

if TYPE_CHECKING:
    from timer.commands.tasks.performers import Performer
    from timer.commands.tasks.pool import PoolHandle
    from timer.commands.tasks.work_loop import WorkLoop
    from timer.core.pool.pool import Pool
    from timer.core.records import Json

OUR_BRANCHES = "timer/"


class WorktreeFolder:
    """Where Timer keeps its worktrees of the pool's repository.

    It is not in the state folder, where a sandbox could plant a link that git would then empty.
    """

    def __init__(self, handle: PoolHandle) -> None:
        self._ctx = ctx = handle.ctx
        if not handle.workspace.is_git:
            raise invalid(f"{handle.workspace.root} is not in a git repository", "use `task work`")
        git = Git(ctx.runner(), ctx.env, handle.workspace.folder)
        self.repository = Repository(git, handle.role[-8:])
        cache = ctx.path(ctx.env.get("XDG_CACHE_HOME") or "~/.cache")
        self.path = os.path.realpath(os.path.join(cache, "timer", "worktrees"))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Wait for the children of a killed run. Removes the pool's worktrees before and after."""
        disk, clock = self._ctx.store.disk, self._ctx.store.clock
        os.makedirs(self.path, 0o700, exist_ok=True)
        file = os.path.join(os.path.dirname(self.path), f"{self.repository.tag}.lock")
        lock = disk.open_lock(file, create=True)
        assert lock is not None
        with closing(lock):
            give_up_at = clock.monotonic() + 6 * LONG_GRACE_SECONDS
            while not lock.acquire():
                if clock.monotonic() > give_up_at:
                    raise TimerError("busy", f"a process of an earlier run still holds {file}")
                clock.sleep(0.02)
            self.repository.checkout.lock = lock.fileno()
            worktrees.remove_all(self.repository, self.path)
            try:
                yield
            finally:
                worktrees.remove_all(self.repository, self.path)
                self.repository.checkout.lock = None


def _choose_branch(
    repository: Repository, into: str | None, stored: str | None, plan_file: str | None
) -> Branch:
    """The one that was asked for, else the pool's, else a new one named after the plan."""
    # An agent may be able to write the state folder, so it must not name just any branch.
    if not into and stored and not stored.startswith(OUR_BRANCHES):
        flag = f"--into {shlex.quote(stored)}"
        raise invalid(
            f"this pool's work goes to the branch {stored}",
            f"pass {flag} again, or `timer task archive` it",
        )
    if name := into or stored:
        return Branch(repository, name)
    stem = os.path.splitext(os.path.basename(plan_file or ""))[0]
    stem = OUR_BRANCHES + (re.sub(r"[^A-Za-z0-9]+", "-", stem).strip("-") or "tasks")
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(b for b in (Branch(repository, n) for n in names) if not b.exists())


class PoolRun:
    """The constructor checks all that can be checked, and changes nothing."""

    def __init__(self, loop: WorkLoop, into: str | None, plan_file: str | None) -> None:
        self._loop = loop
        self._handle = handle = loop.handle
        self._folder = WorktreeFolder(handle)
        self._git = self._folder.repository.checkout
        with handle.read() as pool:
            for kind in POOL_COMMANDS:
                pool_commands.launch_of(handle, pool, kind, handle.workspace.folder)
            stored = pool.record.get("branch")
        self.branch = _choose_branch(self._folder.repository, into, stored, plan_file)
        self.branch.require_free(self._git)
        self._is_new = not self.branch.exists()
        if self._is_new:
            self.branch.require_room()
        if (start := self._git.resolve("HEAD" if self._is_new else self.branch.ref)) is None:
            raise invalid("the repository has no commit to start from", "make one first")
        self._start = start

    def warnings(self) -> list[str]:
        repository, name, found = self._folder.repository, self.branch.name, []
        with self._handle.read() as pool:
            is_finished, has_gate = _is_finished(pool), bool(pool.settings["quality_gate"])
            done = sorted(
                (t["completed_at"], t["commit"], t["task_id"])
                for t in pool.tasks.values()
                if "commit" in t
            )
        if done and not self.branch.has(done[-1][1]):
            lacking = some([task_id for _, commit, task_id in done if not self.branch.has(commit)])
            hint = "if that work is lost, `timer task reopen ID`"
            found.append(f"{name} lacks the commits of completed tasks: {lacking}; {hint}")
        if is_finished:
            return found
        if not has_gate:
            found.append("nothing checks the work: `timer task config set quality_gate CMD`")
        if self._is_new and repository.has_uncommitted_changes():
            found.append(f"{name} starts from HEAD, without your uncommitted changes")
        if self._is_new and (theirs := repository.remote_branches(name)):
            found.append(f"{name} starts from HEAD, not from {some(theirs)}")
        if self._git.resolve("HEAD") and not self.branch.has("HEAD"):
            found.append(f"{name} lacks commits that your HEAD has, so the workers will too")
        if self._git.run("cat-file", "-e", f"{self._start}:.gitmodules").ok:
            found.append("submodules stay empty in the worktrees, and no task can change one")
        return found

    def begin(self) -> bool:
        """Give the pool its branch. Says false if there is nothing to do."""
        with self._handle.write() as pool:
            if _is_finished(pool):
                return False
            was_begun = pool.record.get("branch") == self.branch.name
            pool.record["branch"] = self.branch.name
            pool.record.pop("stopped_by", None)
        if self._is_new:
            if was_begun:  # By a run that died as it made the branch.
                self.branch.unlock()
            self.branch.move(self._folder.repository.git(), "", self._start, "created")
            self._is_new = False
        return True

    @contextmanager
    def as_only_run(self) -> Iterator[None]:
        """Raises `busy` if the pool has another."""
        with self._handle.write() as pool:
            lock = pools.attend(pool)
        with closing(lock):
            yield

    def work(self, performers: list[Performer], timeout: float) -> Json:
        """One job for each of the performers."""
        try:
            return self._work(performers, timeout)
        except TimerError as error:
            with suppress(TimerError, OSError), self._handle.write() as pool:
                pool.record["stopped_by"] = error.message  # Nobody may have been watching.
            raise

    def _work(self, performers: list[Performer], timeout: float) -> Json:
        folder, loop = self._folder, self._loop
        with folder.locked():
            git = folder.repository.git()
            self.branch.tip = tip = git.resolve(self.branch.ref) or self._start
            self._recover()
            with self._handle.read() as pool:
                is_finished, has_gate = _is_finished(pool), bool(pool.settings["quality_gate"])
            if not is_finished:
                worktrees.Worktree(folder.repository, folder.path, "branch").hold(git, self.branch)
            names = ("gate", *map(str, range(1, len(performers) + 1)))
            for_gate, *others = made = [
                worktrees.Worktree(folder.repository, folder.path, n) for n in names
            ]
            for worktree in made:  # One at a time: git trips over one that is half made.
                worktree.create(git, tip)
            gate = Gate(for_gate, timeout, is_expected=has_gate)
            queue = MergeQueue(folder.repository, self.branch, gate)
            pairs = zip(performers, others, strict=True)
            result = loop.run(
                [MergingJob(loop, who, timeout, queue, where) for who, where in pairs]
            )
            with self._handle.read() as pool:
                made_here = [a for task in pool.tasks.values() for a in task.get("attempts", ())]
                merged = [as_tag(a["id"]) for a in made_here if a.get("outcome") == "complete"]
                result |= _totals(pool)
            folder.repository.drop_kept_refs(merged)
        if result["reason"] == NO_TASKS:
            result |= {"reason": ALL_DONE, "detail": "the plan has nothing left to do"}
        return result

    def _recover(self) -> None:
        """Settle what a run that was killed has left: it is on the branch, or to be done."""
        with self._handle.read() as pool:
            tried = (t for t in pool.tasks.values() if "attempts" in t)
            last = {t["task_id"]: t["attempts"][-1].copy() for t in tried}
        in_doubt = {name: attempt for name, attempt in last.items() if "landing" in attempt}
        landed = [name for name in in_doubt if self.branch.has(in_doubt[name]["landing"])]
        if len(landed) < len(in_doubt):
            self.branch.unlock()
        with self._handle.write() as pool:
            for name, attempt in in_doubt.items():
                if name in landed:
                    attempts.land(pool, pool.get(name), attempt["id"])
                else:  # Or later runs would remove the lock of a git that is alive.
                    pool.get(name)["attempts"][-1].pop("landing", None)
            for task in pool.held():
                if task["lease"].get("is_merged"):
                    pool.move(task, "release", "its run was cut off")


def _is_finished(pool: Pool) -> bool:
    return pool.standing() in (ALL_DONE, NO_TASKS)


def _totals(pool: Pool) -> Json:
    spent = [task["tokens"] for task in pool.tasks.values() if "tokens" in task]
    blocked = [task for task in pool.tasks.values() if task["status"] == "blocked"]
    return {
        "tokens": sum(spent) if spent else None,
        "blocked": [
            {"task_id": task["task_id"], "failure_reason": task.get("failure_reason", "")}
            for task in blocked
        ],
    }


def remove_leftovers(handle: PoolHandle) -> None:
    """Remove the rejected work of an archived pool, and any worktree that a killed run has left."""
    folder = WorktreeFolder(handle)
    with folder.locked():
        folder.repository.drop_kept_refs()

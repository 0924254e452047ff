"""The merge queue: one at a time, put work on the tip, gate the result, and move the branch.

The commit to which the branch will move is stored before it moves. So after a crash the branch
itself says whether a task is done.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from timer.commands.tasks import pool_commands
from timer.commands.tasks.pool import about
from timer.commands.tasks.worktree_setup import SetupFailure, prepare
from timer.core.errors import TimerError
from timer.core.pool import attempts, landing
from timer.system.process import UNSTARTABLE

if TYPE_CHECKING:
    from timer.commands.tasks.held_task import HeldTask
    from timer.core.pool.records import KeptWork
    from timer.core.records import Json
    from timer.system.git import Git
    from timer.system.process import Result
    from timer.system.repository import Branch, Repository
    from timer.system.worktrees import Worktree

_QUOTED_CHARACTERS = 2000  # The next attempt has nothing else to go by.
_NOT_STARTED_BY_SHELL = (126, 127)


class Rejection(Exception):
    """The work cannot go on the branch. `blame` says whether that counts against its worker."""

    def __init__(self, reason: str, *, blame: bool = True) -> None:
        self.reason = reason
        self.blame = blame


class Overtaken(Exception):
    """The branch has changed under the work, in these `paths`. That costs no attempt."""

    def __init__(self, reason: str, paths: list[str]) -> None:
        self.reason = reason
        self.paths = paths


def _never_began(verdict: Result) -> bool:
    return verdict.ending == UNSTARTABLE or verdict.status in _NOT_STARTED_BY_SHELL


class Gate:
    """The quality gate, in a worktree that has only the commit and what `setup` made."""

    def __init__(self, worktree: Worktree, timeout: float, *, is_expected: bool) -> None:
        self._worktree = worktree
        self._timeout = timeout
        self._is_expected = is_expected  # The pool has had a gate during this run.
        self._verdicts: dict[str, Result | None] = {}  # The gate's on the tip, once that is known.
        self._failures_on_red = 0

    def require_green(self, held: HeldTask, tip: str, commit: str) -> None:
        try:
            verdict = self._judge(held, commit, "quality gate")
        except SetupFailure as failure:
            prepare(held, self._worktree, tip, self._timeout)  # Raises if the tip fails it too.
            raise Rejection(f"With its work, {failure.message}") from None
        if verdict is None or verdict.ok:
            self._verdicts, self._failures_on_red = {commit: verdict}, 0
            return
        if tip not in self._verdicts:
            self._verdicts = {tip: self._judge(held, tip, "without this work, quality gate")}
        if (on_tip := self._verdicts[tip]) and not on_tip.ok:
            self._stop_if_beyond_mending(held, verdict, on_tip)
            what, blame = "Quality gate, which the branch fails too,", False
        elif tip != held.attempt["work"]["base"]:
            what, blame = "Quality gate, on top of work merged meanwhile,", False
        else:
            what, blame = "Quality gate", True
        raise Rejection(pool_commands.failure(what, verdict, _QUOTED_CHARACTERS), blame=blame)

    def _judge(self, held: HeldTask, commit: str, name: str) -> Result | None:
        """None if the pool has no gate."""
        worktree = self._worktree
        with held.transaction() as (pool, task):
            gate = pool_commands.launch_of(held.handle, pool, "quality_gate", worktree.folder)
            if gate is None:
                if self._is_expected:  # A worker may be able to write the state folder.
                    hint = "if that was you, run this again"
                    raise TimerError("conflict", "the quality gate has been switched off", hint)
                return None
            timeout, task["attempts"][-1]["stage"] = pool.settings["gate_timeout"], "gate"
        self._is_expected = True
        worktree.reset(commit, keeps_ignored=False)  # An earlier build could hide a fault.
        prepare(held, worktree, commit, self._timeout)
        held.remark(f"{name} on {commit[:12]}")
        worktree.clean_at = None
        if not (verdict := held.run(gate, timeout=timeout)).ok:
            held.require_wanted()
        return verdict

    def _stop_if_beyond_mending(self, held: HeldTask, verdict: Result, on_tip: Result) -> None:
        """A task may be meant to mend a red branch, but not every task should be spent on it."""
        failure = pool_commands.failure("on the branch as it is, the quality gate", on_tip)
        if _never_began(verdict) and _never_began(on_tip):
            hint = "it runs in a worktree, which has only what is committed and what `setup` makes"
            raise TimerError("missing_dependency", failure, hint)
        self._failures_on_red += 1
        with held.transaction() as (pool, _):
            if self._failures_on_red > pool.settings["max_retries"]:
                hint = "mend the gate or the branch, and run this again"
                raise TimerError("preflight_failed", failure, hint)


class MergeQueue:
    def __init__(self, repository: Repository, branch: Branch, gate: Gate) -> None:
        self.repository = repository
        self.branch = branch
        self._gate = gate
        self._line: deque[threading.Event] = deque()
        self._guard = threading.Lock()

    @contextmanager
    def _turn(self, held: HeldTask) -> Iterator[None]:
        turn = threading.Event()
        with self._guard:
            self._line.append(turn)
            self._line[0].set()
        try:
            while not turn.wait(0.1):
                if not held.goes_on():
                    held.require_wanted()
            yield
        finally:
            with self._guard:
                self._line.remove(turn)
                if self._line:
                    self._line[0].set()

    def merge(self, held: HeldTask, worktree: Worktree, result: str) -> Json:
        """Complete the task, or raise Rejection or Overtaken."""
        message, task_id = landing.message(held.task, result), held.task["task_id"]
        work, commit = held.attempt["work"], held.attempt.get("landing")
        with self._turn(held):
            while True:  # Again, if somebody else has moved the branch meanwhile.
                git = worktree.git()
                tip = self.branch.read(git)
                if commit and self.branch.has(commit):  # Merged already, but not yet stored.
                    break
                parents = [tip, work["commit"]] if work["has_commits"] else [tip]
                commit = git.commit(self._merged_tree(git, tip, work), parents, message)
                self._gate.require_green(held, tip, commit)
                git = worktree.git()  # The gate runs a worker's code, which may have added a hook.
                self.branch.require_free(git)
                with held.transaction() as (_, task):
                    task["attempts"][-1]["landing"] = commit
                if self.branch.move(git, tip, commit, " ".join(task_id.split())):
                    break
            held.remark(f"merged into {self.branch.name} as {commit[:12]}")
            with held.handle.write() as pool:
                attempts.land(pool, task := pool.get(task_id), held.attempt["id"])
                return about("completed", pool, task)

    def _merged_tree(self, git: Git, tip: str, work: KeptWork) -> str:
        name = self.branch.name
        if tip == work["base"]:
            return f"{work['commit']}^{{tree}}"
        if not self.branch.has_grown(git, work["base"], tip):
            # Merging would bring back the commits that were taken off.
            raise Overtaken(f"The branch {name} was rewritten meanwhile", [])
        merged = git.test("merge-tree", "--write-tree", "--name-only", tip, work["commit"])
        files, _, details = merged.stdout.partition("\n\n")
        tree, *conflicts = files.splitlines()
        if not merged.ok:
            raise Overtaken(
                f"It conflicts with what has reached {name} meanwhile, in"
                f" {landing.listed(conflicts)}:\n{details.strip()[-_QUOTED_CHARACTERS:]}",
                self.repository.from_root(conflicts),
            )
        return tree

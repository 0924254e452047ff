"""The jobs of `task run`: an attempt in a worktree of its own, and then the merge queue.

The commit to which the branch will move is stored before it moves. So after a crash the branch
itself says whether a task is done.
"""

from __future__ import annotations

import posixpath
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from timer.commands.tasks import quality_gate
from timer.commands.tasks.jobs import Holding, Job
from timer.commands.tasks.pool import about
from timer.core import inputs
from timer.core.errors import TimerError
from timer.core.names import as_tag
from timer.core.pool import attempts, landing
from timer.core.wording import some
from timer.system.git import Git, GitError
from timer.system.process import UNSTARTABLE
from timer.system.worktrees import Capture, TipWorkspace, Worktree

if TYPE_CHECKING:
    from timer.commands.tasks.performers import Performance, Performer
    from timer.commands.tasks.work_loop import WorkLoop
    from timer.core.pool.records import KeptWork
    from timer.core.records import Json
    from timer.system.repository import Branch, Repository

_QUOTED_CHARACTERS = 2000  # The next attempt has nothing else to go by.


class Rejection(Exception):
    """The work cannot go on the branch. One that is not its worker's fault has no `blame`."""

    def __init__(self, reason: str, *, blame: bool = True) -> None:
        self.reason = reason
        self.blame = blame


def _prepare(holding: Holding, worktree: Worktree, commit: str, timeout: float) -> None:
    """Bring a worktree to that commit, and run the pool's `setup` if it is new."""
    worktree.reset(commit)
    if worktree.is_set_up:
        return
    with holding.held() as (pool, _):
        setup = quality_gate.prepare(holding.handle, pool, "setup", worktree.folder)
    if setup:
        holding.remark("setup")
        worktree.clean_at = None
        if not (result := holding.run(setup, timeout=timeout)).ok:
            holding.require_wanted()
            reason = quality_gate.failure("the pool's setup", result)
            raise TimerError("preflight_failed", reason, "mend it, and run this again")
        worktree.reset(commit)
    worktree.is_set_up = True


class MergeQueue:
    """One at a time: put work on the tip, run the gate on the result, and move the branch."""

    def __init__(
        self, repository: Repository, branch: Branch, worktree: Worktree, timeout: float
    ) -> None:
        self.repository = repository
        self.branch = branch
        self.timeout = timeout
        self._worktree = worktree  # The gate's. No file that an attempt left ignored can help it.
        self._line: deque[threading.Event] = deque()
        self._guard = threading.Lock()

    @contextmanager
    def _turn(self, holding: Holding) -> Iterator[None]:
        turn = threading.Event()
        with self._guard:
            self._line.append(turn)
            self._line[0].set()
        try:
            while not turn.wait(0.1):
                if not holding.goes_on():
                    holding.require_wanted()
            yield
        finally:
            with self._guard:
                self._line.remove(turn)
                if self._line:
                    self._line[0].set()

    def merge(self, holding: Holding, git: Git, work: KeptWork, result: str) -> Json:
        """Complete the task, or raise Rejection."""
        message, task_id = landing.message(holding.task, result), holding.task["task_id"]
        with self._turn(holding):
            while True:  # Again, if somebody else has moved the branch meanwhile.
                tip = self.branch.read(git)
                parents = [tip, work["commit"]] if work["has_commits"] else [tip]
                commit = git.commit(self._merged_tree(git, tip, work), parents, message)
                self._pass_gate(holding, tip, commit)
                self.branch.require_free(git)
                with holding.held() as (_, task):
                    task["attempts"][-1]["landing"] = commit
                if self.branch.move(git, tip, commit, " ".join(task_id.split())):
                    break
            holding.remark(f"merged into {self.branch.name} as {commit[:12]}")
            with holding.handle.write() as pool:
                attempts.land(pool, task := pool.get(task_id), holding.attempt["id"])
                return about("completed", pool, task)

    def _merged_tree(self, git: Git, tip: str, work: KeptWork) -> str:
        name = self.branch.name
        if tip != work["base"] and not git.is_ancestor(work["base"], tip):
            # Merging would bring back the commits that were taken off.
            raise Rejection(f"The branch {name} was rewritten meanwhile", blame=False)
        merged = git.test("merge-tree", "--write-tree", "--name-only", tip, work["commit"])
        files, _, details = merged.stdout.partition("\n\n")
        tree, *conflicts = files.splitlines()
        if not merged.ok:
            raise Rejection(
                f"It conflicts with what has reached {name} meanwhile, in"
                f" {landing.listed(conflicts)}:\n{details.strip()[-_QUOTED_CHARACTERS:]}",
                blame=False,
            )
        return tree

    def _pass_gate(self, holding: Holding, tip: str, commit: str) -> None:
        worktree = self._worktree
        with holding.held() as (pool, task):
            gate = quality_gate.prepare(holding.handle, pool, "quality_gate", worktree.folder)
            if gate is None:
                return
            timeout, task["attempts"][-1]["stage"] = pool.settings["gate_timeout"], "gate"
        if not worktree.is_set_up:  # On the tip, so that no attempt can be why it fails.
            _prepare(holding, worktree, tip, self.timeout)
        _prepare(holding, worktree, commit, self.timeout)
        holding.remark(f"quality gate on {commit[:12]}")
        worktree.clean_at = None
        if (verdict := holding.run(gate, timeout=timeout)).ok:
            return
        holding.require_wanted()
        if verdict.ending == UNSTARTABLE and not self._is_broken_by(gate.argv[0], tip):
            hint = "it runs in a worktree, which has only what is committed and what `setup` makes"
            raise TimerError("missing_dependency", f"the quality gate: {verdict.describe()}", hint)
        is_alone = tip == holding.attempt["work"]["base"]
        what = "Quality gate" if is_alone else "Quality gate, on top of work merged meanwhile,"
        raise Rejection(quality_gate.failure(what, verdict, _QUOTED_CHARACTERS), blame=is_alone)

    def _is_broken_by(self, program: str, tip: str) -> bool:
        """Whether the gate is a file that the tip has, and so the attempt must have spoilt."""
        path = posixpath.normpath(posixpath.join(self.repository.prefix, program))
        entry = self.repository.git().run("ls-tree", tip, "--", path)
        return "/" in program and entry.stdout.startswith("100755")


class MergingJob(Job):
    is_merged = True

    def __init__(
        self, loop: WorkLoop, performer: Performer, queue: MergeQueue, worktree: Worktree
    ) -> None:
        super().__init__(loop, performer, queue.timeout)
        self.lock = queue.repository.checkout.lock
        self._queue = queue
        self._worktree = worktree
        self._handle.workspace = TipWorkspace(loop.handle.workspace, worktree, queue.branch)

    def _attempt(self, holding: Holding) -> Json:
        queue, attempt = self._queue, holding.attempt
        tip = queue.branch.read(queue.repository.checkout)
        ref = queue.repository.kept_ref(as_tag(attempt["id"]))
        try:
            if attempt["stage"] == "queued":  # An earlier run was stopped before it could merge it.
                self._worktree.reset(tip)
                result = holding.task["result"]
                if queue.repository.checkout.resolve(ref) != attempt["work"]["commit"]:
                    raise Rejection("Its work is no longer in the repository", blame=False)
            else:
                _prepare(holding, self._worktree, tip, queue.timeout)
                self._worktree.clean_at = None
                done = self._perform(holding)
                work = self._capture(holding, done, tip, ref)
                if ended := self._end_undone(holding, done):
                    return ended
                self._hand_in(holding, done, work)
                result = done.text
            return queue.merge(holding, self._worktree.git(), attempt["work"], result)
        except Rejection as rejection:
            return holding.fail(rejection.reason, blame=rejection.blame)

    def _capture(self, holding: Holding, done: Performance, base: str, ref: str) -> Capture | str:
        """Keep what it left, however it ended. Returns that, or why it cannot be committed."""
        try:
            work = self._worktree.capture(base, landing.message(holding.task, done.text), ref)
        except (GitError, OSError) as error:
            holding.record(done)
            return f"What it left cannot be committed: {error}"
        holding.record(done, {"base": base, "commit": work.commit, "has_commits": work.has_commits})
        return work

    def _hand_in(self, holding: Holding, done: Performance, work: Capture | str) -> None:
        if isinstance(work, str):
            raise Rejection(work)
        if work.repositories:
            raise Rejection(
                f"It wrote in {landing.listed(work.repositories)}: Timer cannot commit what is in a"
                " submodule, or in any repository inside this one"
            )
        if work.filtered:
            raise Rejection(
                f"It changed {landing.listed(work.filtered)}: Timer cannot commit a file that needs"
                " a git filter, such as Git LFS"
            )
        top = f"/{self._queue.repository.prefix}"
        changed = [posixpath.relpath(f"/{path}", top) for path in work.changed]
        ignore_case = self._handle.workspace.ignores_case()
        with holding.held() as (pool, task):
            scopes, shared = task["lease"]["scopes"], pool.settings.get("shared_paths", [])
            if strays := landing.strays(changed, scopes, shared, ignore_case=ignore_case):
                named = landing.listed(strays)
                raise Rejection(f"It changed {named}, outside its write_scopes ({some(scopes)})")
            if not changed and not task.get("changes_nothing"):
                denied = f", and was denied {some(done.denied)}" if done.denied else ""
                said = f"; it said (untrusted): {done.text[-500:]}" if done.text else ""
                raise Rejection(inputs.tail(f"It changed nothing{denied}{said}"))
            task["attempts"][-1]["stage"] = "queued"

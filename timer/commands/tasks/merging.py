"""The job of `task run`: an attempt in a worktree of its own, checked and handed to the queue."""

from __future__ import annotations

import errno
import os
from typing import TYPE_CHECKING

from timer.commands.tasks.held_task import HeldTask
from timer.commands.tasks.jobs import Job
from timer.commands.tasks.merge_queue import MergeQueue, Overtaken, Rejection
from timer.commands.tasks.pool import about
from timer.commands.tasks.worktree_setup import prepare
from timer.core import inputs
from timer.core.errors import TimerError
from timer.core.names import as_tag
from timer.core.pool import attempts, landing
from timer.core.wording import some
from timer.system.worktrees import Capture, TipWorkspace, Worktree

if TYPE_CHECKING:
    from timer.commands.tasks.performers import Performer, WorkResult
    from timer.commands.tasks.work_loop import WorkLoop
    from timer.core.records import Json

_NOT_THE_WORKERS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EMFILE, errno.ENFILE)


def _require_sound_machine(trouble: str) -> None:
    """Or a full disk would use up attempts. Git tells of it only in words."""
    if any(os.strerror(number) in trouble for number in _NOT_THE_WORKERS):
        hint = "mend that, and run this again; no attempt has been used"
        raise TimerError("io_error", f"cannot commit a task's work: {trouble}", hint)


class MergingJob(Job):
    is_merged = True

    def __init__(
        self,
        loop: WorkLoop,
        performer: Performer,
        timeout: float,
        queue: MergeQueue,
        worktree: Worktree,
    ) -> None:
        super().__init__(loop, performer, timeout)
        self.lock = queue.repository.checkout.lock
        self._queue = queue
        self._worktree = worktree
        self._handle.workspace = TipWorkspace(loop.handle.workspace, worktree, queue.branch)

    def _attempt(self, held: HeldTask) -> Json:
        queue, attempt = self._queue, held.attempt
        tip = queue.branch.read(queue.repository.checkout)
        ref = queue.repository.kept_ref(as_tag(attempt["id"]))
        try:
            if attempt["stage"] == "queued":  # An earlier run was stopped before it could merge it.
                self._worktree.reset(tip)
                result = held.task["result"]
                if queue.repository.checkout.resolve(ref) != attempt["work"]["commit"]:
                    raise Overtaken("Its work is no longer in the repository", [])
            else:
                prepare(held, self._worktree, tip, self._timeout)
                self._worktree.clean_at = None
                done = self._perform(held)
                work = self._capture(held, done, tip, ref)
                if ended := self._end_unless_done(held, done):
                    return ended
                self._hand_in(held, done, work)
                result = done.text
            return queue.merge(held, self._worktree, result)
        except Rejection as rejection:
            return held.fail(rejection.reason, blame=rejection.blame)
        except Overtaken as overtaken:
            with held.transaction() as (pool, task):
                attempts.lose_race(pool, task, overtaken.reason, overtaken.paths)
                return about("failed", pool, task)

    def _capture(self, held: HeldTask, done: WorkResult, base: str, ref: str) -> Capture | str:
        """Keep what it left, however it ended. Returns that, or why it cannot be committed."""
        try:
            work = self._worktree.capture(base, landing.subject(held.task), ref)
        except (TimerError, OSError) as error:
            held.record(done)
            _require_sound_machine(str(error))
            return f"What it left cannot be committed: {error}"
        held.record(done, {"base": base, "commit": work.commit, "has_commits": work.has_commits})
        _require_sound_machine(work.trouble)
        return work

    def _hand_in(self, held: HeldTask, done: WorkResult, work: Capture | str) -> None:
        if isinstance(work, str):
            raise Rejection(work)
        if work.trouble:
            raise Rejection(f"Some of what it left cannot be committed: {work.trouble}")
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
        touched = self._queue.repository.from_root(work.touched)
        ignore_case = self._handle.workspace.ignores_case()
        with held.transaction() as (pool, task):
            scopes, shared = task["lease"]["scopes"], pool.settings.get("shared_paths", [])
            if strays := landing.strays(touched, scopes, shared, ignore_case=ignore_case):
                named = landing.listed(strays)
                raise Rejection(f"It changed {named}, outside its write_scopes ({some(scopes)})")
            if work.is_empty and not task.get("changes_nothing"):
                denied = f", and was denied {some(done.denied)}" if done.denied else ""
                said = f"; it said (untrusted): {done.text[-500:]}" if done.text else ""
                raise Rejection(
                    inputs.tail(f"It changed nothing that git would commit{denied}{said}")
                )
            task["attempts"][-1]["stage"] = "queued"

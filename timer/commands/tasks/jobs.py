"""A job: one thread of the loop, which claims a task, sees an attempt through, and repeats."""

from __future__ import annotations

import copy
from functools import partial
from typing import TYPE_CHECKING

from timer.commands.tasks import completing
from timer.commands.tasks.claims import ClaimRequest
from timer.commands.tasks.held_task import HeldTask
from timer.commands.tasks.pool import PoolHandle, about, answer
from timer.core import inputs
from timer.core.durations import MAX_SECONDS, show
from timer.core.errors import TimerError
from timer.core.pool import attempts, prompts, rests
from timer.core.pool.pool import WAIT
from timer.system.git import Git
from timer.system.process import Result, Runner

if TYPE_CHECKING:
    from timer.commands.tasks.performers import Performer, WorkResult
    from timer.commands.tasks.work_loop import WorkLoop
    from timer.core.pool.pool import Pool
    from timer.core.records import Json
    from timer.system.launch import Launch

_SAID_CHARACTERS = 200
_UNCOMMITTED = (
    "It committed nothing, so no other worktree gets its work (`timer task run` commits):"
)


class _JobClaim(ClaimRequest):
    """A claim that waits out the worker's rest, and puts the attempt on record."""

    def __init__(self, handle: PoolHandle, job: Job, block: str | None) -> None:
        super().__init__(handle, job.performer.worker, None, block, start=True)
        self._job = job

    def _try(self, pool: Pool) -> Json | TimerError:
        host = self._job.performer.host
        worker = pool.worker(self._worker, keep=bool(host))
        if host:
            rests.follow_host(pool, worker, host)
        if (until := rests.until(pool, worker)) and pool.standing() == WAIT:
            detail = f"resting until {pool.world.iso(until)}"
            return answer("empty", reason=WAIT, detail=detail, is_resting=True)
        claimed = super()._try(pool)
        if isinstance(claimed, dict) and "task" in claimed:
            task = pool.get(claimed["task"]["task_id"])
            attempt = attempts.track(pool, task, is_merged=self._job.is_merged)
            claimed["attempt"] = {**attempt}
            if host and attempt["stage"] == "working":
                rests.note_start(pool, task, host)
                claimed["prompt"] = prompts.for_task(pool, task)
        return claimed


class Job:
    """Works in the caller's checkout, and completes a task there. `task run` has a subclass."""

    is_merged = False
    lock: int | None = None

    def __init__(
        self,
        loop: WorkLoop,
        performer: Performer,
        timeout: float | None,
        *,
        block: str | None = None,
        is_alone: bool = False,
    ) -> None:
        self.performer = performer
        self._block = block
        self._is_alone = is_alone  # Several would each say that they wait for the others.
        self._loop = loop
        self._handle = copy.copy(loop.handle)
        self._timeout = timeout

    def _say(self, progress: str) -> None:
        self._loop.say(f"[{self.performer.worker}] {progress}")  # Several may share a terminal.

    def __call__(self, runner: Runner) -> Json | None:
        """Returns its last claim, which was empty; or None if it was told to stop."""
        waiting = self._handle.staying(MAX_SECONDS)
        waiting.ctx.is_cancelled = self._loop.takes_no_more
        claim = _JobClaim(waiting, self, self._block)
        while not self._loop.takes_no_more():
            try:
                claimed = self._claim(claim)
            except TimerError:
                if self._loop.takes_no_more():
                    break
                raise
            if claimed["event"] == "empty":
                return claimed
            self._see_through(HeldTask(self._handle, runner, claimed, self.lock))
        return None

    def _claim(self, claim: ClaimRequest) -> Json:
        claimed = claim.make()
        if claimed.get("reason") != WAIT:
            return claimed
        if self._is_alone or claimed.get("is_resting"):
            self._say(f"waiting: {claimed['detail']}")
        return claim.make(wait=MAX_SECONDS)

    def _see_through(self, held: HeldTask) -> None:
        task_id, clock = held.task["task_id"], self._handle.ctx.store.clock
        self._say(f"{task_id}: started: {held.task['title']}")
        began = clock.monotonic()
        try:
            ended = self._attempt(held)
        except BaseException as error:
            if isinstance(error, TimerError) and error.code in attempts.LOST:
                self._note_lost(task_id)
                return
            self._release(held, "its worker stopped")
            raise
        event = ended["event"]
        why = " ".join(ended["task"]["failure_reason"].split()) if event != "limited" else ""
        if event != "completed":
            held.remark(f"{event}: {why[:_SAID_CHARACTERS]}".removesuffix(": "))
        why = why if len(why) <= _SAID_CHARACTERS else f"{why[:100]} ... {why[-100:]}"
        took = show(clock.monotonic() - began)
        self._say(f"{task_id}: {event} after {took}: {why}".removesuffix(": "))
        self._loop.endings.append(event)
        held.tidy_logs()

    def _attempt(self, held: HeldTask) -> Json:
        done = self._perform(held)
        held.record(done)
        return self._end_unless_done(held, done) or self._complete(held, done)

    def _complete(self, held: HeldTask, done: WorkResult) -> Json:
        def run_gate(gate: Launch, timeout: float) -> Result:
            held.remark("quality gate")
            return held.run(gate, timeout=timeout)

        return completing.succeed(self._handle, *held.lease, done.text, None, run_gate)

    def _perform(self, held: HeldTask) -> WorkResult:
        folder, claimed = self._handle.workspace.folder, held.claimed
        env = {
            **self._handle.ctx.env,
            "PWD": folder,
            "TIMER_POOL_ROOT": folder,
            "TIMER_OWNER": self.performer.worker,  # It is not the lead, whoever started it.
            "TIMER_TASK_ID": held.task["task_id"],
            "TIMER_LEASE_ID": claimed["lease_id"],
            "TIMER_NEEDS_MERGE": " ".join(claimed["needs_merge"]),
        }
        run = partial(held.run, timeout=self._timeout)
        return self.performer.perform(run, claimed, folder, env)

    def _end_unless_done(self, held: HeldTask, done: WorkResult) -> Json | None:
        if done.outcome == "unable":
            raise TimerError("missing_dependency", done.text)
        if done.outcome == "failed" and self._handle.ctx.is_cancelled():
            raise TimerError("cancelled", "the work was cancelled")
        host = self.performer.host
        with held.transaction() as (pool, task):
            if done.outcome == "limited" and rests.begin(pool, task, host, done.text):
                pool.move(task, "release", "it met a usage limit")
                return about("limited", pool, task)
            if done.outcome != "limited":
                rests.note_answer(pool, task, host)
            task["result"] = done.text
            if done.outcome == "done":
                return None
            if done.outcome == "escalated":
                attempts.escalate(pool, task, done.text)
                return about("escalated", pool, task)
            attempts.fail(pool, task, done.text)
            return about(task["status"], pool, task)

    def _note_lost(self, task_id: str) -> None:
        """The command has ended the attempt itself, or the lead or the watchdog has."""
        with self._handle.read() as pool:
            task = pool.tasks[task_id].copy() if task_id in pool.tasks else None
        if task and task["status"] == "completed" and task["claimed_by"] == self.performer.worker:
            self._loop.endings.append("completed")
        self._say(f"{task_id}: no longer held; it is {task['status'] if task else 'archived'}")

    def _release(self, held: HeldTask, why: str) -> None:
        task_id = held.task["task_id"]
        try:
            with held.transaction() as (pool, task):
                pool.move(task, "release", why)
        except TimerError as error:
            self._say(f"{task_id}: not released: {error.message}")
        else:
            self._say(f"{task_id}: released")


class CommittingJob(Job):
    """In a worktree that is not the lead's, only a commit hands the work on."""

    def _look(self) -> tuple[str | None, str]:
        ctx, folder = self._handle.ctx, self._handle.workspace.folder
        git = Git(ctx.runner(), ctx.env, folder).at(folder)
        return git.resolve("HEAD"), git.ask("status", "--short", "--ignore-submodules")

    def _perform(self, held: HeldTask) -> WorkResult:
        head, changes = self._look()
        done = super()._perform(held)
        new_head, left = self._look()
        # Files that an earlier attempt was failed for count too, or doing nothing would pass.
        is_new = left != changes or held.task["failure_reason"].startswith(_UNCOMMITTED)
        if done.outcome == "done" and new_head == head and left and is_new:
            done.outcome, done.text = "failed", inputs.tail(f"{_UNCOMMITTED}\n{left[:1000]}")
        return done

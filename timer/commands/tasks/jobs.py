"""A job: one thread of the loop, which claims a task, sees an attempt through, and repeats."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from timer.commands.tasks import quality_gate
from timer.commands.tasks.claims import ClaimRequest
from timer.commands.tasks.pool import PoolHandle, about, answer
from timer.commands.tasks.transcripts import log_of
from timer.core import actions, inputs
from timer.core.durations import MAX_SECONDS, show
from timer.core.errors import TimerError
from timer.core.events import present
from timer.core.pool import attempts, prompts, rests
from timer.core.pool.pool import WAIT
from timer.system.git import Git
from timer.system.process import Keeping, Result, Runner

if TYPE_CHECKING:
    from timer.commands.tasks.performers import Performance, Performer
    from timer.commands.tasks.work_loop import WorkLoop
    from timer.core.pool.pool import Pool
    from timer.core.pool.records import KeptWork, Task, TaskAttempt
    from timer.core.records import Json
    from timer.store.documents.pools import StoredPool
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


class Holding:
    """One attempt under its lease: the children that it runs, its log, and its ending."""

    def __init__(self, handle: PoolHandle, runner: Runner, claimed: Json, lock: int | None) -> None:
        self.handle = handle
        self.claimed = claimed
        self.task: Task = claimed["task"]
        self.attempt: TaskAttempt = claimed["attempt"]
        self.lease = self.task["task_id"], claimed["lease_id"]
        self.log = log_of(handle.ctx.store, self.attempt)
        self.goes_on = quality_gate.Renewal(handle, *self.lease)
        self._runner = runner
        self._lock = lock

    @contextmanager
    def held(self) -> Iterator[tuple[StoredPool, Task]]:
        """A transaction, unless the lease has been lost."""
        with self.handle.write() as pool:
            yield pool, attempts.leased(pool, *self.lease)

    def require_wanted(self) -> None:
        if self.handle.ctx.is_cancelled():
            raise TimerError("cancelled", "the work was cancelled")
        with self.held():
            pass

    def remark(self, text: str) -> None:
        self.log.write(f"[timer: {text}]\n".encode(errors="replace"))

    def run(
        self,
        child: Launch,
        stdin: str = "",
        listener: Callable[[bytes], None] | None = None,
        *,
        timeout: float | None,
    ) -> Result:
        def hear(data: bytes) -> None:
            self.log.write(data)
            if listener:
                listener(data)

        # In a worktree of ours, a process that stayed would write into the next attempt.
        keeping = Keeping(self._lock, hear, self.log.write, leaves_nothing=self._lock is not None)
        data = stdin.encode(errors="replace")
        result = child.run(
            self._runner, timeout=timeout, stdin=data, pulse=self.goes_on, keeping=keeping
        )
        if result.is_passing:
            raise TimerError("io_error", result.describe(), "try again")
        if not result.ok:
            self.remark(result.describe())
        return result

    def record(self, done: Performance, work: KeptWork | None = None) -> None:
        """What it cost and left. That holds even if the task has been taken away meanwhile."""
        facts: Any = present(ref=done.ref, denied=done.denied or None, work=work)
        with self.handle.write() as pool:
            task = pool.get(self.task["task_id"])
            for attempt in task.get("attempts", ()):
                if attempt["id"] == self.attempt["id"]:
                    attempt.update(facts)
                    attempts.account(task, attempt, done.seconds, done.tokens)
        self.attempt.update(facts)

    def tidy_logs(self) -> None:
        with self.handle.read() as pool:
            running = [r["execution"]["run_id"] for r in actions.executing(pool.world.state)]
            running += [task["attempts"][-1]["id"] for task in pool.held() if "attempts" in task]
        self.log.make_room(running)

    def fail(self, reason: str, *, blame: bool = True) -> Json:
        with self.held() as (pool, task):
            attempts.fail(pool, task, reason, blame=blame)
            return about(task["status"], pool, task)


class Job:
    """Works in the caller's checkout, and completes a task there. `task run` has a subclass."""

    is_merged = False
    lock: int | None = None

    def __init__(self, loop: WorkLoop, performer: Performer, timeout: float | None) -> None:
        self.performer = performer
        self.block: str | None = None
        self.is_alone = False
        self._loop = loop
        self._handle = copy.copy(loop.handle)
        self._timeout = timeout

    def _say(self, progress: str) -> None:
        self._loop.say(f"[{self.performer.worker}] {progress}")  # Several may share a terminal.

    def __call__(self, runner: Runner) -> Json | None:
        """Returns its last claim, which was empty; or None if it was told to stop."""
        waiting = self._handle.staying(MAX_SECONDS)
        waiting.ctx.is_cancelled = self._loop.takes_no_more
        claim = _JobClaim(waiting, self, self.block)
        while not self._loop.takes_no_more():
            try:
                claimed = self._claim(claim)
            except TimerError:
                if self._loop.takes_no_more():
                    break
                raise
            if claimed["event"] == "empty":
                return claimed
            self._see_through(Holding(self._handle, runner, claimed, self.lock))
        return None

    def _claim(self, claim: ClaimRequest) -> Json:
        claimed = claim.make()
        if claimed.get("reason") != WAIT:
            return claimed
        if self.is_alone or claimed.get("is_resting"):
            self._say(f"waiting: {claimed['detail']}")
        return claim.make(wait=MAX_SECONDS)

    def _see_through(self, holding: Holding) -> None:
        task_id, clock = holding.task["task_id"], self._handle.ctx.store.clock
        self._say(f"{task_id}: started: {holding.task['title']}")
        began = clock.monotonic()
        try:
            ended = self._attempt(holding)
        except BaseException as error:
            if isinstance(error, TimerError) and error.code in attempts.LOST:
                self._note_lost(task_id)
                return
            self._release(holding, "its worker stopped")
            raise
        event = ended["event"]
        why = " ".join(ended["task"]["failure_reason"].split()) if event != "limited" else ""
        if event != "completed":
            holding.remark(f"{event}: {why[:_SAID_CHARACTERS]}".removesuffix(": "))
        why = why if len(why) <= _SAID_CHARACTERS else f"{why[:100]} ... {why[-100:]}"
        took = show(clock.monotonic() - began)
        self._say(f"{task_id}: {event} after {took}: {why}".removesuffix(": "))
        self._loop.endings.append(event)
        holding.tidy_logs()

    def _attempt(self, holding: Holding) -> Json:
        done = self._perform(holding)
        holding.record(done)
        return self._end_undone(holding, done) or self._complete(holding, done)

    def _complete(self, holding: Holding, done: Performance) -> Json:
        def run_gate(gate: Launch, timeout: float) -> Result:
            holding.remark("quality gate")
            return holding.run(gate, timeout=timeout)

        return quality_gate.succeed(self._handle, *holding.lease, done.text, None, run_gate)

    def _perform(self, holding: Holding) -> Performance:
        folder, claimed = self._handle.workspace.folder, holding.claimed
        env = {
            **self._handle.ctx.env,
            "PWD": folder,
            "TIMER_POOL_ROOT": folder,
            "TIMER_OWNER": self.performer.worker,  # It is not the lead, whoever started it.
            "TIMER_TASK_ID": holding.task["task_id"],
            "TIMER_LEASE_ID": claimed["lease_id"],
            "TIMER_NEEDS_MERGE": " ".join(claimed["needs_merge"]),
        }
        run = partial(holding.run, timeout=self._timeout)
        return self.performer.perform(run, claimed, folder, env)

    def _end_undone(self, holding: Holding, done: Performance) -> Json | None:
        """End the attempt, unless its performer says that the task is done."""
        if done.outcome == "unable":
            raise TimerError("missing_dependency", done.text)
        if done.outcome == "failed" and self._handle.ctx.is_cancelled():
            raise TimerError("cancelled", "the work was cancelled")
        host = self.performer.host
        with holding.held() as (pool, task):
            if done.outcome == "limited" and rests.begin(pool, task, host, done.text):
                pool.move(task, "release", "it met a usage limit")
                return about("limited", pool, task)
            if done.outcome != "limited":
                rests.note_answer(pool, task, host)
            task["result"] = done.text
            if done.outcome == "done":
                return None
            (attempts.escalate if done.outcome == "escalated" else attempts.fail)(
                pool, task, done.text
            )
            return about("escalated" if done.outcome == "escalated" else task["status"], pool, task)

    def _note_lost(self, task_id: str) -> None:
        """The command has ended the attempt itself, or the lead or the watchdog has."""
        with self._handle.read() as pool:
            task = pool.tasks[task_id].copy() if task_id in pool.tasks else None
        if task and task["status"] == "completed" and task["claimed_by"] == self.performer.worker:
            self._loop.endings.append("completed")
        self._say(f"{task_id}: no longer held; it is {task['status'] if task else 'archived'}")

    def _release(self, holding: Holding, why: str) -> None:
        task_id = holding.task["task_id"]
        try:
            with holding.held() as (pool, task):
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

    def _perform(self, holding: Holding) -> Performance:
        head, changes = self._look()
        done = super()._perform(holding)
        new_head, left = self._look()
        # Changes that the last attempt left as they are would otherwise pass the second time.
        is_new = left != changes or holding.task["failure_reason"].startswith(_UNCOMMITTED)
        if done.outcome == "done" and new_head == head and left and is_new:
            done.outcome, done.text = "failed", inputs.tail(f"{_UNCOMMITTED}\n{left[:1000]}")
        return done

"""`task work`: claim, run a command, complete by its exit status, and repeat."""

from __future__ import annotations

import json
from contextlib import ExitStack

from timer.commands.context import Context
from timer.commands.operation import Args
from timer.commands.tasks import quality_gate
from timer.commands.tasks.claims import ClaimRequest
from timer.commands.tasks.pool import PoolHandle, answer
from timer.core import inputs
from timer.core.durations import MAX_SECONDS, show
from timer.core.errors import TimerError
from timer.core.pool import attempts, views
from timer.core.pool.pool import WAIT
from timer.core.records import Json
from timer.engine.engine import Errand
from timer.system.process import STOPPED, UNSTARTABLE, Runner
from timer.system.signals import STOPPING, trap


class WorkLoop:
    """One run of the loop. Each job is a thread that takes one task at a time."""

    def __init__(self, ctx: Context, args: Args) -> None:
        self._args = args
        self._stopping = False
        self._ctx = ctx.staying()
        self._ctx.is_cancelled = lambda: self._stopping or ctx.is_cancelled()
        self._handle = PoolHandle(self._ctx, args.root)
        self._endings: list[str] = []

    def _say(self, progress: str) -> None:
        self._ctx.say(f"[{self._args.worker}] {progress}")  # Several may share a terminal.

    def run(self) -> Json:
        with self._handle.read() as pool:  # Better to be refused now than once the work is done.
            quality_gate.prepare_gate(self._handle, pool)
        if 0 < (most := pool.settings["max_workers"]) < self._args.jobs:
            self._say(f"only {most} jobs can run at once: that is the pool's max_workers")
        last = self._run_jobs()
        with self._handle.read() as pool:
            return answer(
                "worked",
                worker=self._args.worker,
                reason=last["reason"],
                detail=last["detail"],
                completed=self._endings.count("completed"),
                failed=self._endings.count("failed") + self._endings.count("blocked"),
                counts=views.counts(pool.record["tasks"]),
            )

    def _run_jobs(self) -> Json:
        """Returns the last empty claim. However it ends, every job has let go of its task."""
        executor = self._ctx.executor()
        results: list[object] = []
        signals: list[int] = []

        def on_signal(number: int) -> None:
            signals.append(number)
            self._stopping = True

        with ExitStack() as cleanup:
            if self._ctx.owns_process:
                cleanup.callback(trap(on_signal, *STOPPING))
            cleanup.callback(executor.stop)
            cleanup.callback(setattr, self, "_stopping", True)
            for index in range(self._args.jobs):
                executor.start(Errand(f"job {index}", self._job, lambda tx, result: None))
            while len(results) < self._args.jobs:
                executor.wait(0.2)
                results += [result for _, result in executor.collect()]
                self._stopping |= any(isinstance(result, Exception) for result in results)
        if signals:
            raise KeyboardInterrupt
        for result in results:
            if isinstance(result, Exception):
                raise result
        assert isinstance(results[-1], dict)
        return results[-1]

    def _job(self, runner: Runner) -> Json:
        args = self._args
        claim = ClaimRequest(self._handle, args.worker, None, args.block, start=True)
        while not self._ctx.is_cancelled():
            claimed = claim.make()
            if claimed.get("reason") == WAIT:
                if args.jobs == 1:
                    self._say(f"waiting: {claimed['detail']}")
                claimed = claim.make(wait=MAX_SECONDS)
            if claimed["event"] == "empty":
                return claimed
            self._see_through(runner, claimed)
        raise TimerError("cancelled", "the work was cancelled")

    def _see_through(self, runner: Runner, claimed: Json) -> None:
        task_id = claimed["task"]["task_id"]
        try:
            self._attempt(runner, claimed)
        except BaseException as error:
            if isinstance(error, TimerError) and error.code in attempts.LOST:
                self._note_lost(task_id)
                return
            self._release(task_id, claimed["lease_id"])
            raise

    def _attempt(self, runner: Runner, claimed: Json) -> None:
        ctx, handle, task, lease_id = self._ctx, self._handle, claimed["task"], claimed["lease_id"]
        task_id = task["task_id"]
        self._say(f"{task_id}: started: {task['title']}")
        brief = {**task, "lease_id": lease_id, "needs_merge": claimed["needs_merge"]}
        env = {
            **ctx.env,
            "PWD": handle.workspace.folder,
            "TIMER_POOL_ROOT": handle.workspace.folder,
            "TIMER_OWNER": self._args.worker,  # The command is not the lead, whoever started it.
            "TIMER_TASK_ID": task_id,
            "TIMER_LEASE_ID": lease_id,
            "TIMER_NEEDS_MERGE": " ".join(claimed["needs_merge"]),
        }
        program, *words = self._args.command
        result = runner.run(
            [ctx.path(program) if "/" in program else program, *words],
            timeout=None,
            stdin=json.dumps(brief).encode() + b"\n",
            cwd=handle.workspace.folder,
            env=env,
            pulse=quality_gate.Renewal(handle, task_id, lease_id),
        )
        if result.ending == UNSTARTABLE:
            raise TimerError("missing_dependency", result.describe(), "check the words after --")
        if result.ending == STOPPED and ctx.is_cancelled():
            raise TimerError("cancelled", "the work was cancelled")
        if result.ok:
            summary = inputs.tail(result.stdout or result.stderr)
            ended = quality_gate.succeed(handle, task_id, lease_id, summary, None)
        else:
            summary = inputs.tail(f"{result.output}\n({result.describe()})")
            ended = quality_gate.fail(handle, task_id, lease_id, summary)
        self._endings.append(ended["event"])
        why = " ".join(ended["task"]["failure_reason"].split())
        why = f": {why}" if len(why) <= 200 else f": ...{why[-200:]}"
        self._say(f"{task_id}: {ended['event']} after {show(result.seconds)}{why.rstrip(': ')}")

    def _note_lost(self, task_id: str) -> None:
        """The command has ended the attempt itself, or the lead or the watchdog has."""
        with self._handle.read() as pool:
            task = pool.tasks[task_id].copy() if task_id in pool.tasks else None
        if task and task["status"] == "completed" and task["claimed_by"] == self._args.worker:
            self._endings.append("completed")
        self._say(f"{task_id}: no longer held; it is {task['status'] if task else 'archived'}")

    def _release(self, task_id: str, lease_id: str) -> None:
        try:
            with self._handle.write() as pool:
                pool.move(attempts.leased(pool, task_id, lease_id), "release", "its worker stopped")
        except TimerError as error:
            self._say(f"{task_id}: not released: {error.message}")
        else:
            self._say(f"{task_id}: released")

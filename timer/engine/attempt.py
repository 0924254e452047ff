"""One attempt at an action: its child, its log, and how its ending is judged."""

from __future__ import annotations

import json

from timer.core import inputs
from timer.core.durations import taken
from timer.core.stored_commands import action_of
from timer.store.documents import trust
from timer.store.failures import FORBIDDEN
from timer.store.run_logs import RunLog
from timer.system import launch, process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from timer.core.command_records import Ending, RunOutcome, RunReport, Terms
    from timer.core.records import Scheduled
    from timer.core.stored_commands import OwnedCommand
    from timer.hosts.fresh_runs import FreshRun
    from timer.store.world import StoreWorld


class RunAttempt:
    """Prepared under the lock, just before its start is recorded, and done outside it."""

    def __init__(self, tx: StoreWorld, record: Scheduled, child: launch.Launch) -> None:
        action, execution = record["action"], record["execution"]
        self._child = child
        self._run_id = execution["run_id"]
        self._number = execution["attempts"] + 1
        self._timeout = action.get("timeout_seconds")
        self._stdin = action.get("stdin", "")
        self.log = RunLog(tx.store, record["id"], self._run_id)
        self._agent: FreshRun | None = None
        self._approval: tuple[OwnedCommand, Terms] | None = None
        if "agent" in action:
            from timer.hosts import fresh_runs

            self._agent = fresh_runs.FreshRun(action["agent"], child, tx.settings, tx.store)
            self._stdin = fresh_runs.prompt(self._stdin, execution)
            owned = action_of(record)
            if owned.kind == "run" and (found := trust.grounds(tx, owned)):
                owned.command = json.loads(json.dumps(action))
                self._approval = owned, found[1]

    @classmethod
    def prepared(
        cls, tx: StoreWorld, env: Mapping[str, str], record: Scheduled
    ) -> RunAttempt | None:
        """None if its command may not run."""
        child = launch.prepare(tx, env, action_of(record))
        return cls(tx, record, child) if child else None

    def run(self, runner: process.Runner, lock: int, goes_on: Callable[[], bool]) -> Ending:
        if self._number > 1:
            self.log.write(f"[timer: attempt {self._number}]\n".encode())
        keeping = process.Keeping(lock, self.log.write)
        if self._agent:
            keeping = process.Keeping(lock, self._hear_agent, self.log.write)
        result = self._child.run(
            runner,
            timeout=self._timeout,
            stdin=self._stdin.encode(errors="replace"),
            pulse=goes_on,
            keeping=keeping,
        )
        if result.ending == process.UNSTARTABLE:
            self.log.write(f"[timer: {result.stderr}]\n".encode(errors="replace"))
        report, context = self._report(result, is_signalled=runner.stopped), result.output
        if self._agent:
            context = self._agent.judge(result, report)
        return {"attempt": self._number, "report": report, "context": inputs.tail(context)}

    def restore_approval(self, tx: StoreWorld) -> None:
        """A one-shot's was used up as it started, but an attempt that met a limit is excused."""
        if self._approval:
            try:
                trust.approve(tx, *self._approval)
            except OSError as error:
                if error.errno not in FORBIDDEN:  # The ending waits until the disk takes both.
                    raise

    def _hear_agent(self, data: bytes) -> None:
        assert self._agent
        self.log.write(data)
        self._agent.hear(data)

    def _report(self, result: process.Result, *, is_signalled: bool) -> RunReport:
        status, took = result.status, taken(result.seconds)
        outcome: RunOutcome = "failed"
        if status == 0:
            outcome, summary = "succeeded", f"succeeded in {took}"
        elif status is not None and status > 0:
            summary = f"failed with exit status {status} after {took}"
        elif status is not None:
            summary, status = f"failed, killed by signal {-status} after {took}", 128 - status
        elif result.ending == process.TIMEOUT:
            outcome, summary = "timed_out", f"timed out after {took}"
        elif result.ending == process.UNSTARTABLE:
            summary = "failed to start"
        elif is_signalled:
            summary = f"failed, stopped by a shutdown or a signal after {took}"
        else:
            outcome, summary = "cancelled", "was cancelled"
        return {
            "run_id": self._run_id,
            "outcome": outcome,
            "exit_status": status,
            "seconds": round(result.seconds, 3),
            "summary": summary,
        }

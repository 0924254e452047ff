"""Running wake gates, for the daemon or for a command that waits."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Set
from functools import partial
from typing import TYPE_CHECKING

from timer.core.durations import NEVER
from timer.core.names import key_of
from timer.core.schedules import due_at, firing, gates, runs
from timer.core.schedules.options import DEFAULT_GATE_TIMEOUT_SECONDS, MAX_GATE_TIMEOUT_SECONDS
from timer.core.stored_commands import gate_of
from timer.engine.engine import Errand
from timer.store import lines, presence
from timer.system import launch, process

if TYPE_CHECKING:
    from timer.core.records import Run, Schedule
    from timer.store.disk import Lock
    from timer.store.store import Store
    from timer.store.world import StoreWorld

# Longer than a gate's own limit by what its runner may need to get the lock and report.
_REPORTING_SECONDS = 15


def _runners_lock(store: Store) -> str:
    """Commands that are running gates hold this shared, so their death can be seen at once."""
    return store.paths.beside_state("gates.lock")


def _is_orphan(tx: StoreWorld, run: Run) -> bool:
    """Whether a run that this process is not running has lost its runner."""
    if run.get("runner") != "command":
        return True  # We serve its namespace, so no other daemon does.
    overdue = tx.now > run.get("give_up_at", 0)
    return overdue or not presence.is_held(tx.store, _runners_lock(tx.store))


class Gates:
    """Admits jobs, and runs their gates.

    `runner` is `daemon` or `command`; `serves` picks among those that have a gate or an action.
    """

    def __init__(
        self, env: Mapping[str, str], runner: str, serves: Callable[[Schedule], bool]
    ) -> None:
        self._env = env
        self._runner = runner
        self._serves = serves
        self._sign_of_life: Lock | None = None

    def close(self) -> None:
        if self._sign_of_life:
            self._sign_of_life.close()
            self._sign_of_life = None

    def start_no_more(self) -> None:
        """Leave gated slots to the next daemon. Plain cron jobs are still admitted."""
        self._serves = lambda schedule: False

    @staticmethod
    def is_running(running: Set[str]) -> bool:
        return any(key.startswith("gate ") for key in running)

    def _mine(self, tx: StoreWorld) -> list[Schedule]:
        return [s for s in tx.state["series"] if ("gate" in s or "action" in s) and self._serves(s)]

    def plan(self, tx: StoreWorld, running: Set[str]) -> Iterable[Errand]:
        errands: list[Errand] = []
        if not self.is_running(running):
            self.close()
        for schedule in self._mine(tx):
            if self._runner == "daemon":
                firing.notice_boot(tx, schedule)
            run = schedule.get("run")
            if run and f"gate {run['run_id']}" not in running and _is_orphan(tx, run):
                runs.cut_off(tx, schedule)
                firing.settle(tx, schedule)
        firing.admit_jobs(
            tx, self._mine(tx), lambda s, run: errands.append(self._errand(tx, s, run))
        )
        if errands and self._runner == "command" and not self._sign_of_life:
            self._sign_of_life = tx.store.disk.create_lock(_runners_lock(tx.store))
            self._sign_of_life.acquire(shared=True)
        return errands

    def _errand(self, tx: StoreWorld, schedule: Schedule, run: Run) -> Errand:
        timeout = schedule.get("gate_timeout_seconds", DEFAULT_GATE_TIMEOUT_SECONDS)
        timeout = min(timeout, MAX_GATE_TIMEOUT_SECONDS)
        run["runner"], run["give_up_at"] = self._runner, tx.now + timeout + _REPORTING_SECONDS
        gate = launch.prepare(tx, self._env, gate_of(schedule))
        briefing = {
            "key": key_of(schedule),
            "scheduled_at": tx.iso(run["scheduled_at"]),
            "state": schedule.get("gate_state"),
        }

        def work(runner: process.Runner) -> process.Result:
            if gate is None:
                return process.Result(process.UNSTARTABLE, stderr="untrusted: see `timer trust`")
            return gate.run(
                runner,
                timeout=timeout,
                stdin=lines.encode(briefing),
                max_bytes=gates.MAX_OUTPUT_BYTES,
                kill_on_overflow=True,
            )

        return Errand(f"gate {run['run_id']}", work, partial(_finish_gate, run["run_id"]))

    def next_at(self, tx: StoreWorld) -> float:
        # A second from now for another process's run, in case that process dies.
        times = [tx.now + 1 if "run" in s else due_at(tx, s) for s in self._mine(tx)]
        return min((time for time in times if time > tx.now), default=NEVER)


def _finish_gate(run_id: str, tx: StoreWorld, result: process.Result) -> None:
    for schedule in list(tx.state["series"]):
        if "run" not in schedule or schedule["run"]["run_id"] != run_id:
            continue
        if result.ending == process.STOPPED:
            runs.cut_off(tx, schedule)
            firing.settle(tx, schedule)
        elif result.ok:
            gates.finish(tx, schedule, gates.read_verdict(result.stdout), result.seconds)
        else:
            gates.finish(tx, schedule, gates.failed_open(result.describe()), result.seconds)

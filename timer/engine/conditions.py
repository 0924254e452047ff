"""Running the checks of `when` timers, for the daemon or for a command that waits."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping, Set
from functools import partial
from typing import TYPE_CHECKING

from timer.core import checks
from timer.core.checks import Finding
from timer.core.durations import NEVER
from timer.core.schedules import gates
from timer.core.stored_commands import check_of
from timer.engine.engine import Errand
from timer.store import presence
from timer.system import launch, process

if TYPE_CHECKING:
    from timer.core.records import Condition, Timer
    from timer.store.world import StoreWorld

CHECK_TIMEOUT_SECONDS = 60


class Conditions:
    """Checks the `when` timers that `wanted` picks."""

    def __init__(self, env: Mapping[str, str], wanted: Callable[[Timer], bool]) -> None:
        self._env = env
        self._wanted = wanted
        # A look at a file or a process that finds nothing new is not worth a write.
        self._looked_at: dict[str, float] = {}

    def _next_check_at(self, tx: StoreWorld, timer: Timer) -> float:
        return checks.next_check_at(timer, tx.now, self._looked_at.get(timer["id"]))

    def _mine(self, tx: StoreWorld) -> list[Timer]:
        waiting = (t for t in tx.state["timers"] if "condition" in t and t["status"] == "active")
        return [timer for timer in waiting if self._wanted(timer)]

    def plan(self, tx: StoreWorld, running: Set[str]) -> Iterable[Errand]:
        errands = []
        mine = {timer["id"]: timer for timer in self._mine(tx)}
        self._looked_at = {id_: at for id_, at in self._looked_at.items() if id_ in mine}
        for timer in mine.values():
            condition = timer["condition"]
            if timer["id"] in running or self._next_check_at(tx, timer) > tx.now:
                continue
            work: Callable[[process.Runner], Finding | None]
            if "command" not in condition:
                work = partial(_look, condition.copy())
            elif command := launch.prepare(tx, self._env, check_of(timer)):
                timeout = max(CHECK_TIMEOUT_SECONDS, condition["every_seconds"])
                work = partial(_run_check, command, timeout)
            else:
                continue  # It waits for approval, which the daemon notices.
            finish = partial(self._finish, timer["id"], dict(timer["emitted_events"]))
            errands.append(Errand(timer["id"], work, finish))
        return errands

    def next_at(self, tx: StoreWorld) -> float:
        times = [self._next_check_at(tx, timer) for timer in self._mine(tx)]
        return min((time for time in times if time > tx.now), default=NEVER)

    def _finish(
        self, timer_id: str, events_then: dict[str, str], tx: StoreWorld, finding: Finding | None
    ) -> None:
        for timer in tx.state["timers"]:
            same = timer["id"] == timer_id and timer["emitted_events"] == events_then
            if same and finding and "condition" in timer:
                if "command" not in timer["condition"]:
                    self._looked_at[timer_id] = tx.now
                checks.record(tx, timer, finding)
                return


def _run_check(command: launch.Launch, timeout: float, runner: process.Runner) -> Finding | None:
    result = command.run(runner, timeout=timeout, max_bytes=gates.MAX_OUTPUT_BYTES)
    if result.ending == process.STOPPED:
        return None
    if result.status is None or result.status < 0:
        return Finding(None, result.describe(), unstartable=result.ending == process.UNSTARTABLE)
    return Finding(result.status, result.output, hashlib.sha256(result.stdout.encode()).hexdigest())


def _look(condition: Condition, runner: process.Runner) -> Finding:
    return look_at_file(condition["file"]) if "file" in condition else look_at_process(condition)


def look_at_file(path: str) -> Finding:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return Finding(1, f"{path} does not exist", "absent")
    return Finding(0, f"{path} exists", f"{found.st_size} {found.st_mtime_ns} {found.st_ino}")


def look_at_process(condition: Condition) -> Finding:
    pid = condition.get("pid", 0)
    if pid <= 0 or condition.get("pid_namespace", "") != presence.pid_namespace():
        return Finding(None, f"process {pid} is in another PID namespace", unstartable=True)
    started = process_start(pid)
    if started is not None and condition.get("baseline", started) == started:
        return Finding(1, f"process {pid} is running", started)
    return Finding(0, f"process {pid} has exited")


def process_start(pid: int) -> str | None:
    """What tells a running process from a later one with its id; None if there is none."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
        return None if fields[0] == b"Z" else fields[19].decode()
    except (OSError, IndexError):
        pass
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, OverflowError):
        return None
    except PermissionError:
        pass
    return ""

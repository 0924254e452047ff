"""Sending for keepers, and noticing those that have died."""

from __future__ import annotations

from functools import partial

from timer.core import actions, schedules
from timer.core.actions import attempts
from timer.core.durations import NEVER
from timer.core.record_kinds import is_timer
from timer.core.stored_commands import action_of
from timer.store import keepers, presence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Set

    from timer.core.records import Execution, Scheduled
    from timer.engine.engine import Errand
    from timer.store.store import Store
    from timer.store.world import StoreWorld
    from timer.system.process import Result, Runner

_LOOK_EVERY_SECONDS = 1  # While there are runs: nothing announces a keeper's death.
_START_SECONDS = 30


def reap(tx: StoreWorld) -> bool:
    """End the attempts whose keepers are gone, and say whether there were any."""
    started = (r for r in actions.executing(tx.state) if "started_at" in r["execution"])
    orphans = [record for record in started if not keepers.is_attended(tx, record["execution"])]
    for record in orphans:
        if ending := keepers.note_on(tx.store, record["execution"]):
            attempts.finish(tx, record, ending)
        else:
            attempts.lose(tx, record)
    return bool(orphans)


def has_keeper(tx: StoreWorld, execution: Execution) -> bool:
    """Whether its keeper is alive, or has just been started."""
    return attempts.is_expected(tx, execution) or keepers.is_attended(tx, execution)


def overdue(tx: StoreWorld) -> list[Scheduled]:
    """The records whose run should have started, with neither a keeper nor a daemon to start it."""
    due = (record for record in actions.having_one(tx.state) if _awaits_a_keeper(tx, record))
    return [record for record in due if not presence.daemons(tx.store, record["namespace"])]


def _awaits_a_keeper(tx: StoreWorld, record: Scheduled) -> bool:
    if execution := record.get("execution"):
        return attempts.is_ready(tx, record) and not has_keeper(tx, execution)
    if is_timer(record):
        return attempts.is_due(tx, record)
    is_on = record["status"] == "active" and not schedules.is_switched_off(tx, record)
    return is_on and schedules.due_at(tx, record) <= tx.now


def start_keeper(store: Store, env: Mapping[str, str], run_id: str, runner: Runner) -> Result:
    from timer.system import installation

    paths = store.paths
    argv = [*installation.keeper(), run_id, paths.state, paths.log, paths.registry, paths.config]
    return runner.run(argv, env=env, cwd="/", timeout=_START_SECONDS)


class Runs:
    """Sees that the runs of the records that `wanted` picks begin, and have a keeper."""

    def __init__(self, env: Mapping[str, str], wanted: Callable[[Scheduled], bool]) -> None:
        self._env = env
        self._wanted = wanted

    def _mine(self, tx: StoreWorld) -> list[Scheduled]:
        return list(filter(self._wanted, actions.having_one(tx.state)))

    def plan(self, tx: StoreWorld, running: Set[str]) -> Iterable[Errand]:
        reap(tx)
        for record in self._mine(tx):
            if is_timer(record) and attempts.is_due(tx, record):
                attempts.begin(tx, record)
            if "execution" in record:
                attempts.announce_hold(tx, record)
        errands = []
        room = tx.settings["runs.max_parallel"]  # No more keepers need to stand in line.
        for record in attempts.in_line(tx):
            execution = record["execution"]
            if room <= 0:
                break
            if has_keeper(tx, execution):
                room -= 1
            elif self._wanted(record) and _can_start(tx, record):
                room -= 1
                errands.append(self._call(tx, record))
        return errands

    def _call(self, tx: StoreWorld, record: Scheduled) -> Errand:
        from timer.engine.engine import Errand

        run_id = record["execution"]["run_id"]
        attempts.call_keeper(tx, record["execution"])
        work = partial(start_keeper, tx.store, self._env, run_id)
        return Errand(f"keeper {tx.new_id()}", work, partial(_note_call, run_id))

    def next_at(self, tx: StoreWorld) -> float:
        times = [NEVER]
        for record in self._mine(tx):
            if "execution" in record and (
                record["status"] == "active" or "started_at" in record["execution"]
            ):
                times += [tx.now + _LOOK_EVERY_SECONDS, record["execution"]["not_before"]]
        return min(time for time in times if time > tx.now)


def _can_start(tx: StoreWorld, record: Scheduled) -> bool:
    """Whether to send for a keeper. A run that has waited in vain for long enough is ended."""
    execution = record["execution"]
    if not tx.may_run(action_of(record)):
        if tx.now - execution["not_before"] >= attempts.APPROVAL_SECONDS:
            attempts.give_up(tx, record, "its command was never approved")
        return False
    if execution.get("calls", 0) >= attempts.MOST_CALLS:
        attempts.give_up(tx, record, "Timer could not start a process to keep it")
        return False
    return True


def _note_call(run_id: str, tx: StoreWorld, result: Result) -> None:
    if not result.ok:
        tx.messages.append(f"cannot start a keeper: {result.stderr.strip() or result.describe()}")
    if result.is_passing and (record := attempts.find(tx, run_id)):
        record["execution"].pop("calls", None)

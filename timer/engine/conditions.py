"""Running the checks of `when` timers, for the daemon or for a command that waits."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping, Set
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from timer.core import checks
from timer.core.checks import Finding
from timer.core.durations import NEVER
from timer.core.schedules import gates
from timer.core.stored_commands import check_of
from timer.engine.engine import Errand
from timer.system import launch, looks, process

if TYPE_CHECKING:
    from timer.core.condition_records import Bookmark, Condition
    from timer.core.records import Timer
    from timer.store.world import StoreWorld

CHECK_TIMEOUT_SECONDS = 60
_MOST_COMMANDS = 128


class _Look(NamedTuple):
    """The last look at a file or a process. One that finds nothing new is not worth a write."""

    at: float
    events: dict[str, str]  # The timer's at the time. They change if it is restarted.
    bookmarks: list[Bookmark] | None


class Conditions:
    """Checks the `when` timers that `wanted` picks."""

    def __init__(self, env: Mapping[str, str], wanted: Callable[[Timer], bool]) -> None:
        self._env = env
        self._wanted = wanted
        self._looks: dict[str, _Look] = {}

    def _last_look(self, timer: Timer) -> _Look | None:
        look = self._looks.get(timer["id"])
        return look if look and look.events == timer["emitted_events"] else None

    def _next_check_at(self, tx: StoreWorld, timer: Timer) -> float:
        look = self._last_look(timer)
        return checks.next_check_at(timer, tx.now, look.at if look else None)

    def _turn(self, timer: Timer) -> float:
        look = self._last_look(timer)
        return look.at if look else checks.last_checked_at(timer)

    def _as_last_seen(self, timer: Timer) -> Condition:
        condition, look = timer["condition"].copy(), self._last_look(timer)
        if look and look.bookmarks:
            condition["bookmarks"] = look.bookmarks
        return condition

    def _mine(self, tx: StoreWorld) -> list[Timer]:
        waiting = (t for t in tx.state["timers"] if "condition" in t and t["status"] == "active")
        return [timer for timer in waiting if self._wanted(timer)]

    def plan(self, tx: StoreWorld, running: Set[str]) -> Iterable[Errand]:
        mine = {timer["id"]: timer for timer in self._mine(tx)}
        self._looks = {id_: look for id_, look in self._looks.items() if id_ in mine}
        room = _most_commands() - sum(
            _starts_child(mine[key]["condition"]) for key in mine.keys() & running
        )
        idle = (timer for timer in mine.values() if timer["id"] not in running)
        due = [timer for timer in idle if self._next_check_at(tx, timer) <= tx.now]
        errands = []
        for timer in sorted(due, key=self._turn):  # They take turns.
            condition = timer["condition"]
            work: Callable[[process.Runner], Finding | None]
            if room <= 0 and _starts_child(condition):
                continue  # The end of another check makes room, and the daemon notices that.
            if "command" not in condition:
                work = partial(looks.look, self._as_last_seen(timer))
            elif command := launch.prepare(tx, self._env, check_of(timer)):
                timeout = max(CHECK_TIMEOUT_SECONDS, condition["every_seconds"])
                work = partial(_run_check, command, timeout)
            else:
                continue  # It waits for approval, which the daemon notices too.
            room -= _starts_child(condition)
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
                    bookmarks = finding.bookmarks or self._as_last_seen(timer).get("bookmarks")
                    self._looks[timer_id] = _Look(tx.now, events_then, bookmarks)
                checks.record(tx, timer, finding)
                return


def _starts_child(condition: Condition) -> bool:
    return "command" in condition or "match" in condition


def _most_commands() -> int:
    """A check holds three descriptors, and more while it starts. Deliveries need some too."""
    limit = os.sysconf("SC_OPEN_MAX")
    return _MOST_COMMANDS if limit < 0 else max(1, min(limit // 12, _MOST_COMMANDS))


def _run_check(command: launch.Launch, timeout: float, runner: process.Runner) -> Finding | None:
    result = command.run(runner, timeout=timeout, max_bytes=gates.MAX_OUTPUT_BYTES)
    if result.ending == process.STOPPED:
        return None
    if result.status is None or result.status < 0:
        is_hopeless = result.ending == process.UNSTARTABLE and not result.is_passing
        return Finding(None, result.describe(), unstartable=is_hopeless)
    return Finding(result.status, result.output, hashlib.sha256(result.stdout.encode()).hexdigest())

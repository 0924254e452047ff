"""The checks of a `when` timer: when the next is due, and what its finding settles."""

from __future__ import annotations

from timer.core import timers
from timer.core.durations import NEVER
from timer.core.inputs import tail

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.condition_records import Condition
    from timer.core.records import Timer
    from timer.core.world import World


class Finding:
    """What one check saw. A file or a process reports exit status 0 once it is there, or gone."""

    __slots__ = ("exit_status", "output", "fingerprint", "unstartable")

    def __init__(
        self,
        exit_status: int | None,
        output: str,
        fingerprint: str = "",
        *,
        unstartable: bool = False,
    ) -> None:
        self.exit_status = exit_status  # None: the check did not run to its end.
        self.output = tail(output)
        self.fingerprint = fingerprint
        self.unstartable = unstartable


def last_checked_at(timer: Timer) -> float:
    condition = timer["condition"]
    return condition["last_check"]["at"] if "last_check" in condition else 0


def next_check_at(timer: Timer, now: float, looked_at: float | None = None) -> float:
    """When to check next. `looked_at` is the time of a check that was not recorded."""
    condition = timer["condition"]
    last = condition["last_check"]["at"] if "last_check" in condition else None
    last = last if looked_at is None else looked_at
    if last is None or last > now:  # A clock set back must not put it off.
        return now
    # One more just before the deadline, so that `timeout` is not said of what has happened.
    final = timer["due_at"] - min(3, timer["duration_seconds"] / 5)
    return min(last + condition["every_seconds"], final if last < final else NEVER)


def record(world: World, timer: Timer, finding: Finding) -> None:
    """Note a check's result, and expire the timer if that settles it."""
    condition = timer["condition"]
    settled = finding.unstartable or _is_met(condition, finding)
    is_as_before = condition.get("last_check", {}).get("output") == finding.output
    if is_as_before and not settled and "command" not in condition:
        return
    condition["last_check"] = {
        "at": world.now,
        "exit_status": finding.exit_status,
        "output": finding.output,
    }
    if settled:
        timers.expire_now(
            world,
            timer,
            reason="error" if finding.unstartable else "condition",
            context=finding.output or None,
            exit_status=finding.exit_status if "command" in condition else None,
        )


def _is_met(condition: Condition, finding: Finding) -> bool:
    if finding.exit_status is None:
        return False
    if condition.get("changed"):
        return condition.setdefault("baseline", finding.fingerprint) != finding.fingerprint
    if "while_exit" in condition:
        return finding.exit_status != condition["while_exit"]
    return finding.exit_status == 0

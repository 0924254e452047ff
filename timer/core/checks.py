"""The checks of a `when` timer: when the next is due, and what its finding settles."""

from __future__ import annotations

from timer.core import timers
from timer.core.durations import NEVER
from timer.core.inputs import tail

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.condition_records import Bookmark, Condition
    from timer.core.records import Timer
    from timer.core.world import World

_BOOKMARK_SECONDS = 300  # How often a growing log is worth a write.


class Finding:
    """What one check saw. A file or a process reports exit status 0 once it is there, or gone."""

    __slots__ = ("exit_status", "output", "fingerprint", "unstartable", "bookmarks")

    def __init__(
        self,
        exit_status: int | None,
        output: str,
        fingerprint: str = "",
        *,
        unstartable: bool = False,
        bookmarks: list[Bookmark] | None = None,
    ) -> None:
        self.exit_status = exit_status  # None: the check did not run to its end.
        self.output = tail(output)
        self.fingerprint = fingerprint
        self.unstartable = unstartable
        self.bookmarks = bookmarks  # How far a log has been read without a match.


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
    is_news = settled or not is_as_before or _has_moved_far(world, timer, finding)
    if not is_news and "command" not in condition:
        return
    if finding.bookmarks:
        condition["bookmarks"] = finding.bookmarks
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


def _has_moved_far(world: World, timer: Timer, finding: Finding) -> bool:
    stored = timer["condition"].get("bookmarks")
    if not stored or not finding.bookmarks or finding.bookmarks == stored:
        return False
    # A truncated log may grow back to the same text, which the stored bookmark would pass over.
    has_shrunk = finding.bookmarks[0]["offset"] < stored[0]["offset"]
    return has_shrunk or not 0 <= world.now - last_checked_at(timer) < _BOOKMARK_SECONDS


def _is_met(condition: Condition, finding: Finding) -> bool:
    if finding.exit_status is None:
        return False
    if condition.get("changed"):
        if "command" in condition and finding.exit_status != 0:
            return False  # What a failed command prints says nothing of what it was asked.
        return condition.setdefault("baseline", finding.fingerprint) != finding.fingerprint
    if "while_exit" in condition:
        return finding.exit_status != condition["while_exit"]
    return finding.exit_status == 0

"""What people want to know about a timer or a schedule: how long, until when, and how far."""

from __future__ import annotations

import time

from timer.cli.render import items
from timer.core import schedules, timers
from timer.core.durations import show
from timer.core.record_kinds import LIVE, is_timer, kind_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Schedule, Scheduled, Timer
    from timer.store.world import StoreWorld

HEADING = "heading"
_DAY = 86400


class Row:
    """A line of a table. `share` is how much of a countdown has passed, from 0 to 1."""

    __slots__ = ("label", "status", "amount", "when", "detail", "share")

    def __init__(
        self,
        label: str,
        status: str,
        amount: str = "",
        when: str = "",
        detail: str = "",
        share: float | None = None,
    ) -> None:
        self.label = label
        self.status = status
        self.amount = amount
        self.when = when
        self.detail = detail
        self.share = share


def span(seconds: float, *, round_up: bool = True) -> str:
    return show(seconds, "d" if seconds >= _DAY else None, round_up=round_up)


def clock_time(tx: StoreWorld, instant: float) -> str:
    """`17:30` today, `Fri 17:30` in the days around it, else the date."""
    stamp = tx.iso(instant)
    if stamp[:10] == tx.iso(tx.now)[:10]:
        return stamp[11:16]
    if abs(instant - tx.now) >= 6 * _DAY:
        return stamp[:10]
    offset = int(stamp[19] + "1") * (int(stamp[20:22]) * 3600 + int(stamp[23:25]) * 60)
    return time.strftime("%a %H:%M", time.gmtime(instant + offset))


def share(timer: Timer, now: float) -> float:
    whole = timer.get("extended_to_seconds", timer["duration_seconds"])
    return max(0.0, 1 - timers.remaining(timer, now) / whole) if whole > 0 else 1.0


def next_at(found: Scheduled) -> float | None:
    """When it expires or ticks next, if it is running."""
    if found["status"] != "active" or found.get("cron") == "@reboot":
        return None
    return (
        found["due_at"] if is_timer(found) else found["next_at"] + found.get("stagger_seconds", 0)
    )


def seconds_left(tx: StoreWorld, found: Scheduled) -> float | None:
    if is_timer(found):
        return timers.remaining(found, tx.now)
    due = next_at(found)
    return None if due is None else max(0, due - tx.now)


def row_of(tx: StoreWorld, record: Scheduled) -> Row:
    row = Row(record["label"], record["status"])
    left, due = seconds_left(tx, record), next_at(record)
    if is_timer(record):
        due = record.get("expired_at", due)
    if left is not None and row.status != "expired":
        row.amount = span(left)
    if due is not None:
        row.when = clock_time(tx, due)
    if is_timer(record):
        row.detail, row.share = _timer_detail(record), share(record, tx.now)
    else:
        row.detail = _schedule_detail(tx, record)
    if "action" in record:
        _show_action(tx, record, row)
    return row


def _show_action(tx: StoreWorld, record: Scheduled, row: Row) -> None:
    import shlex

    from timer.cli import moments
    from timer.core import actions

    view = {"kind": kind_of(record).name, **actions.view(tx, record)}
    action = record["action"]
    doing = action.get("agent") or shlex.join(action["argv"])[:200]
    progress = moments.in_text(tx.store.clock, items.progress(view) or "")
    row.detail = ", ".join(filter(None, (progress, row.detail or doing)))
    if is_timer(record) and "execution" in record:
        row.amount, row.share = "", None


def _timer_detail(timer: Timer) -> str:
    waits = "condition" in timer and timer["status"] == "active"
    notes = ("waiting on a check" if waits else None, timer["ref"], timer["message"])
    return ", ".join(note[:200] for note in notes if note)


def _schedule_detail(tx: StoreWorld, found: Schedule) -> str:
    backlog = schedules.backlog(tx, found) if found["status"] in LIVE else 0
    return _cadence(tx, found) + (f", {backlog} unacknowledged" if backlog else "")


def _cadence(tx: StoreWorld, found: Schedule) -> str:
    if found.get("cron", "@reboot") == "@reboot":
        return items.cadence(found, in_days=True)
    from timer.core.cron import parse
    from timer.core.cron_words import describe

    is_local = found["timezone"] == tx.store.clock.zone_name()
    return describe(parse(found["cron"])) + ("" if is_local else f" ({found['timezone']})")

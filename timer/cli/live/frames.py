"""What the live views share: when a frame is due, and timers followed to their end."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.cli import rows
from timer.commands import lookup
from timer.core.errors import TimerError
from timer.core.record_kinds import LIVE, TIMERS

if TYPE_CHECKING:
    from timer.cli.live.screen import Screen
    from timer.cli.rows import Row
    from timer.core.records import Timer
    from timer.store.store import Store
    from timer.store.world import StoreWorld


class Pace:
    """A frame after each change, and one per interval, as the first countdown's digits turn."""

    def __init__(self, store: Store, screen: Screen, interval: float = 1) -> None:
        self._store = store
        self._screen = screen
        self._interval = interval
        self._seen: object = None
        self._drawn_at = self._next_at = 0.0

    def is_due(self) -> bool:
        is_current = self._drawn_at <= self._store.clock.now() < self._next_at
        return self._screen.needs_frame() or not is_current or self._store.stamps() != self._seen

    def note_frame(self, tx: StoreWorld, shown: list[Timer]) -> None:
        first = min((t["due_at"] for t in shown if t["status"] == "active"), default=0)
        self._seen, self._drawn_at = self._store.stamps(), tx.now
        self._next_at = tx.now + ((first - tx.now) % self._interval or self._interval)


def follow(tx: StoreWorld, known: list[Timer]) -> list[Timer]:
    """The same timers as they are now, ended or not."""
    live = {timer["id"]: timer for timer in tx.state["timers"]}
    current = []
    for timer in known:
        if timer["id"] in live or timer["status"] not in LIVE:
            current.append(live.get(timer["id"], timer))
            continue
        try:
            current.append(lookup.by_ident(tx, TIMERS, timer["namespace"], timer["id"]))
        except TimerError as error:
            if error.code != "not_found":  # Else it has been compacted away.
                raise
    return current


def row(tx: StoreWorld, timer: Timer) -> Row:
    """A bar takes the place of the status, so a status that matters goes in another column."""
    shown = rows.row_of(tx, timer)
    if shown.status == "paused":
        shown.when = "paused"
    elif shown.status != "active":
        shown.amount = shown.status
    return shown


def title(shown: list[Row]) -> str:
    """The window's title: the first countdown that is still going."""
    for each in shown:
        if each.status in LIVE:
            return f"{each.amount} {each.label}" + (" (paused)" if each.status == "paused" else "")
    return "timer"

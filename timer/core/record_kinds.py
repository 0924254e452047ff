"""The one table of the kinds of record, and telling records apart."""

from __future__ import annotations

from timer.core.generic import Generic, T_co

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from typing_extensions import TypeIs

    from timer.core.records import Record, Schedule, Scheduled, State, Stopwatch, Timer


class RecordKind(Generic[T_co]):
    """`name` is its `kind` in JSON, and `field` is the state file's list of the live ones."""

    def __init__(self, name: str, field: str, live_statuses: tuple[str, ...]) -> None:
        self.name = name
        self.field = field
        self.live_statuses = live_statuses

    def live(self, state: State) -> Sequence[T_co]:
        lists: Any = state
        found: Sequence[T_co] = lists[self.field]
        return found


LIVE = ("active", "paused")  # Of a timer or a schedule.
TIMER: RecordKind[Timer] = RecordKind("timer", "timers", LIVE)
SCHEDULE: RecordKind[Schedule] = RecordKind("series", "series", LIVE)
STOPWATCH: RecordKind[Stopwatch] = RecordKind("stopwatch", "stopwatches", ("running", "paused"))

TIMERS, STOPWATCHES = (TIMER,), (STOPWATCH,)
SCHEDULED: Sequence[RecordKind[Scheduled]] = (TIMER, SCHEDULE)
EVERY_KIND: Sequence[RecordKind[Record]] = (TIMER, SCHEDULE, STOPWATCH)


def kind_of(record: Record) -> RecordKind[Record]:
    return STOPWATCH if "laps" in record else SCHEDULE if "next_at" in record else TIMER


def is_timer(record: Record) -> TypeIs[Timer]:
    return kind_of(record) is TIMER


def is_schedule(record: Record) -> TypeIs[Schedule]:
    return kind_of(record) is SCHEDULE


def is_stopwatch(record: Record) -> TypeIs[Stopwatch]:
    return kind_of(record) is STOPWATCH

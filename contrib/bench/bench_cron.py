"""The next fire of a cron expression, beside cronsim, croniter and APScheduler."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from apscheduler.triggers.cron import CronTrigger
from croniter import croniter
from cronsim import CronSim
from harness import Bench, Figure

from timer.core import cron

# Only what all four read alike: weekdays by name, and never both day fields.
EXPRESSIONS = (
    *("* * * * *", "*/5 * * * *", "0 * * * *", "30 4 * * *", "0 9 * * mon-fri"),
    *("*/15 9-17 * * mon-fri", "0 0 1,15 * *", "0 6 * * sun", "0 0 1 1 *", "0 9 29 2 *"),
)
ZONE = ZoneInfo("Europe/Berlin")
START = datetime(2026, 3, 28, 12, 34, 56, tzinfo=ZONE)  # The clocks change that night.

Fires = Callable[[str, int], list[float]]


def _timer(text: str, count: int) -> list[float]:
    parsed = cron.parse.__wrapped__(text)  # Past the cache, as the others parse each time too.
    fires = [START.timestamp()]
    for _ in range(count):
        fires.append(parsed.next_after(fires[-1], ZONE))
    return fires[1:]


def _cronsim(text: str, count: int) -> list[float]:
    fires = CronSim(text, START)
    return [next(fires).timestamp() for _ in range(count)]


def _croniter(text: str, count: int) -> list[float]:
    fires = croniter(text, START)
    return [fires.get_next(float) for _ in range(count)]


def _apscheduler(text: str, count: int) -> list[float]:
    trigger, at, fires = CronTrigger.from_crontab(text, ZONE), START, []
    for _ in range(count):
        at = trigger.get_next_fire_time(None, at + timedelta(seconds=1))
        fires.append(at.timestamp())
    return fires


LIBRARIES: dict[str, Fires] = {
    "Timer": _timer,
    "cronsim": _cronsim,
    "croniter": _croniter,
    "APScheduler": _apscheduler,
}


def _all(fires: Fires, count: int) -> list[list[float]]:
    return [fires(text, count) for text in EXPRESSIONS]


def measure(bench: Bench) -> Iterator[Figure]:
    # APScheduler is only timed: after this clock change it misses midnight on 1 April.
    for name in ("cronsim", "croniter"):
        if _all(LIBRARIES[name], 1) != _all(_timer, 1):
            raise RuntimeError(f"{name} and Timer disagree, so their times are not comparable")
    for title, count in (("parse and first fire", 1), ("each of 50 fires in a row", 50)):
        seconds = bench.medians({name: partial(_all, f, count) for name, f in LIBRARIES.items()})
        each = {name: total * 1e6 / count / len(EXPRESSIONS) for name, total in seconds.items()}
        ours = each.pop("Timer")
        note = ", ".join(f"{name} {micros:.3g} µs" for name, micros in each.items())
        target = round(min(each["cronsim"], each["croniter"]), 1)
        yield Figure(f"cron: {title}", ours, " µs", at_most=target, note=note)

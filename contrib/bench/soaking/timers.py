"""Plain timers, read by the daemons' hook and by workers that claim them."""

from __future__ import annotations

import statistics
from collections import defaultdict
from datetime import datetime

from soaking.site import Json, Site
from soaking.verdict import Verdict

_WORKERS = 4
_START = 'start "$(pick 10-3000)ms" --key "$key" --ref "task:$(pick 1-5)" --json'
_WORKER = f"""
import json, os, time
from timer import Client, TimerError
client, notes = Client(), os.open("worked", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
while True:
    try:
        terms = dict(event="expired", max_leases={_WORKERS}, lease=3, wait=5)
        claim = client.claim(consumer="workers", **terms)
        if claim["event"] == "claimed":
            event = claim["delivery"]
            os.write(notes, json.dumps([time.time(), event]).encode() + b"\\n")
            time.sleep(0.3)
            client.ack(event["event_id"], consumer="workers", lease_id=claim["lease_id"])
    except TimerError as error:
        assert error.code in ("io_error", "lease_mismatch", "busy"), error
        time.sleep(0.2)
"""


def is_doubled(events: list[Json]) -> bool:
    """Whether one fact came as two events, or twice with no mark."""
    unmarked = sum("redelivery" not in event for event in events)
    return len({event["event_id"] for event in events}) > 1 or unmarked > 1


class Timers:
    def __init__(self, site: Site) -> None:
        self._site = site
        site.keep_asking("timers", 0.2, _START, _START, f"{_START} --namespace steady")
        for number in range(_WORKERS):
            site.keep_running(f"worker {number}", [site.bench.python, "-c", _WORKER])

    def after_upgrade(self, seconds_left: float) -> None:
        pass

    def wind_down(self) -> None:
        self._site.stop("starter timers")

    def judge(self) -> Verdict:
        verdict = Verdict("Timers")
        confirmed = self._site.confirmed("timers", verdict)
        self._judge(verdict, "hooked", {timer["id"] for timer in confirmed})
        self._judge(verdict, "worked", {t["id"] for t in confirmed if t["namespace"] == "default"})
        return verdict

    def _judge(self, verdict: Verdict, name: str, wanted: set[str]) -> None:
        events: dict[str, list[Json]] = defaultdict(list)
        first_at: dict[str, float] = {}
        for at, event in self._site.rows(name):
            if event["event"] == "expired" and str(event.get("ref")).startswith("task:"):
                events[event["id"]].append(event)
                first_at.setdefault(event["id"], at)
        verdict.require(f"{name}, events", len(events))
        verdict.miss(f"{name}, lost", wanted - events.keys())
        verdict.forbid(f"{name}, twice with no mark", (t for t in events if is_doubled(events[t])))
        verdict.note(f"{name}, marked repeats", sum(len(got) - 1 for got in events.values()))
        late, across_spells = [], 0
        spells = self._site.full_spells + self._site.short_spells
        for timer, at in first_at.items():
            # Events give their deadline in whole seconds, so this overstates by up to one.
            due_at = datetime.fromisoformat(events[timer][0]["due_at"]).timestamp()
            late.append(at - due_at)
            is_across = any(due_at < end and began < at for began, end in spells)
            across_spells += at - due_at > 2 and is_across
        if events:
            noticed = statistics.median(got[0]["late_seconds"] for got in events.values())
            verdict.note(
                f"{name}, lateness",
                f"logged a median of {noticed * 1000:.0f} ms late;"
                f" {sum(seconds > 2 for seconds in late)} delivered over 2 s late"
                f" ({across_spells} across a full disk or a shortage),"
                f" the worst {max(late):.1f} s",
            )

"""Start-up time of the everyday commands, and how it grows with the store."""

from __future__ import annotations

import json
from collections.abc import Iterator

import stores
from harness import Action, Bench, Figure

START = ("start", "10m", "--key", "bench", "--json")
CLAIM = ("claim", "--consumer", "bench", "--json")


class Everyday:
    """`start`, `list` and `claim` on one store. Each start and claim makes a durable change."""

    def __init__(self, bench: Bench, env: dict[str, str]) -> None:
        self.bench, self.env = bench, env
        self._claim = b""
        bench.run(env, *START)
        self._cancel()

    def actions(self) -> dict[str, Action]:
        return {
            "start": lambda: self.bench.run(self.env, *START),
            "list": lambda: self.bench.run(self.env, "list", "--json"),
            "claim": self._take,
        }

    def resets(self) -> dict[str, Action]:
        return {"start": self._cancel, "claim": self._give_back}

    def _cancel(self) -> None:
        self.bench.run(self.env, "cancel", "--key", "bench")

    def _take(self) -> None:
        self._claim = self.bench.run(self.env, *CLAIM)

    def _give_back(self) -> None:
        claim = json.loads(self._claim)
        lease = ("--consumer", "bench", "--lease-id", claim["lease_id"])
        self.bench.run(self.env, "ack", claim["delivery"]["event_id"], *lease)


def measure(bench: Bench) -> Iterator[Figure]:
    past = stores.with_past(bench, 100_000, 1_000_000)
    scheduled, cron = bench.home(past), bench.home()
    for number in range(5):
        bench.run(scheduled, "every", "10h", "--until", "30d", "--key", f"every-{number}")
        bench.run(scheduled, "fire", f"every-{number}")
    for number in range(100):
        bench.run(cron, "cron", f"{number % 60} 3 29 2 *", "--key", f"cron-{number}")
    homes = {"empty": bench.home(), "past": past, "live": stores.with_live_timers(bench, 1000)}
    sets = {name: Everyday(bench, env) for name, env in {**homes, "cron": cron}.items()}
    actions = {f"{store} {c}": a for store, s in sets.items() for c, a in s.actions().items()}
    resets = {f"{store} {c}": a for store, s in sets.items() for c, a in s.resets().items()}
    status_bar = ("list", "--format", "{label} {remaining}")
    actions |= {
        "floor": bench.floor,
        "scheduled list": lambda: bench.run(scheduled, "list", "--json"),
        "format": lambda: bench.run(homes["empty"], *status_bar),
        "short form": lambda: bench.run(homes["empty"], "10m", "rice"),
    }
    resets["short form"] = lambda: bench.run(homes["empty"], "cancel", "rice")
    seconds = bench.medians(actions, resets)

    def ratio(name: str, timed: str, base: str, at_most: float | None) -> Figure:
        note = f"{seconds[timed] * 1000:.1f} ms against {seconds[base] * 1000:.1f} ms"
        return Figure(name, seconds[timed] / seconds[base], "x", at_most, note)

    commands = ("start", "list", "claim")
    for command in commands:
        yield ratio(f"`{command}` over the floor", f"empty {command}", "floor", 1.25)
    yield ratio("`10m rice` over the floor", "short form", "floor", 1.25)
    yield ratio("`list --format` over the floor", "format", "floor", 1.25)
    yield ratio("`start` with 100 cron jobs, over the floor", "cron start", "floor", 1.25)
    for store, what, at_most in (
        ("past", "100,000 finished timers and 1,000,000 events", 1.15),
        ("live", "1,000 live timers", 1.5),
    ):
        for command in commands:
            timed, base = f"{store} {command}", f"empty {command}"
            yield ratio(f"`{command}` with {what}, over empty", timed, base, at_most)
    name = "`list` with five schedules over 1,000,000 events, over empty"
    yield ratio(name, "scheduled list", "empty list", 1.15)
    peak = max(bench.peak_megabytes(past, words) for words in (START, ("list", "--json"), CLAIM))
    yield Figure("Most memory of the three with 1,000,000 events", peak, " MB", 40)

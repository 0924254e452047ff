"""Wake-ups through the real supervisor to a stand-in for Codex, judged by what its model was given.

A turn is *wasted* if it could do no good: all its wake-ups had been through a completed turn, or
it was sent after the host had refused another for a usage limit that still held.
"""

from __future__ import annotations

import json
import math
import re
import time
from collections import Counter, defaultdict
from pathlib import Path

from soaking.site import Json, Site
from soaking.verdict import Verdict

_THREAD = "00000000-0000-0000-0000-00000000000"  # All but its last digit.
_SCHEDULES = {
    "greedy": ("agents", 5, "1s"),
    "poll": ("agents", 1, "5s"),
    "calm": ("steady", 6, "5s"),
}
_SECONDS_PER_TURN = 5  # The budget. The greedy schedule uses it up, and other threads may.


def _wake(namespace: str, threads: str) -> str:
    ref = f"thread:{_THREAD}$(pick {threads})"
    return f'start "$(pick 10-3000)ms" --key "$key" --namespace {namespace} --ref "{ref}" --json'


def _envelopes(text: str) -> list[Json]:
    return [json.loads(line) for line in re.findall(r"continuation envelope:\n(.*)", text)]


def _fact(envelope: Json) -> str:
    """What must be worked on once: a timer, or one tick of a schedule."""
    return f"{envelope['timer']['key']} {envelope['timer'].get('tick', '')}".strip()


def _attempts_in(text: str) -> set[tuple[str, int | None]]:
    """One comes twice only if its delivery was cut off after the host had taken it."""
    return {(_fact(envelope), envelope.get("attempt")) for envelope in _envelopes(text)}


def _schedules_in(text: str) -> set[str]:
    return {envelope["timer"]["key"] for envelope in _envelopes(text)} & _SCHEDULES.keys()


class Turns:
    def __init__(self, site: Site, seed: int) -> None:
        self._site = site
        self._budget = 0
        self._budget_from = self._budget_until = math.inf
        source = Path(__file__).with_name("codex.py").read_text()
        codex = site.script("codex", f"#!{site.bench.python} -S\n{source}")
        site.keep_running(
            "model", [codex, "model", str(seed), *(f"{_THREAD}{n}" for n in range(8))]
        )
        site.keep_asking("wakes", 1, _wake("agents", "0-4"))

    def after_upgrade(self, seconds_left: float) -> None:
        """0.9.0 follows no turn, so only now may they fail."""
        site = self._site
        self._budget = round(seconds_left / _SECONDS_PER_TURN)
        site.configure(wakes={"max_per_hour": self._budget})
        site.stop("starter wakes")
        for key, (namespace, thread, interval) in _SCHEDULES.items():
            whose = "--key", key, "--namespace", namespace, "--ref", f"thread:{_THREAD}{thread}"
            site.ask("every", interval, *whose, "--until", "forever")
        (site.home / ".codex/moody").touch()
        self._budget_from = time.time()
        wakes = _wake("agents", "0-4"), _wake("agents", "0-4"), _wake("steady", "6-7")
        site.keep_asking("wakes", 0.8, *wakes)

    def wind_down(self) -> None:
        """What the budget has held must now come."""
        self._site.stop("starter wakes")
        for key, (namespace, _, _) in _SCHEDULES.items():
            self._site.ask("pause", "--key", key, "--namespace", namespace)
        self._budget_until = time.time()
        self._site.configure()

    def judge(self) -> Verdict:
        verdict, turns = Verdict("Turns"), self._site.rows("turns")
        wanted = {reply["key"] for reply in self._site.confirmed("wakes", verdict)}
        verdict.note("turns", dict(Counter(turn["fate"] for turn in turns)))
        given: set[str] = set()
        done: dict[str, Json] = {}
        unmarked, marked, needless = [], 0, 0
        for turn in turns:
            facts = {_fact(envelope): envelope for envelope in _envelopes(turn["text"])}
            is_marked = {fact: "redelivery" in facts[fact]["timer"] for fact in facts}
            unmarked += [fact for fact in facts.keys() & given if not is_marked[fact]]
            marked += sum(is_marked[fact] for fact in facts.keys() & done.keys())
            needless += facts.keys() <= done.keys()
            given |= facts.keys()
            if turn["fate"] == "completed":
                done = facts | done
        verdict.miss("lost, with no completed turn", wanted - done.keys())
        verdict.miss("ticks neither completed nor folded into one", self._lost_ticks(done))
        verdict.forbid("given twice with no mark", unmarked)
        verdict.note("given again once completed, with a mark", marked)
        verdict.note("turns wasted on what was done", needless)
        self._judge_limits(verdict, turns)
        self._judge_budget(verdict, turns)
        verdict.forbid("ticks queued behind their own schedule's", self._piled_up())
        verdict.forbid("unknown though the rollout tells", self._unknown())
        return verdict

    def _lost_ticks(self, done: dict[str, Json]) -> list[str]:
        lost = []
        for key, (namespace, _, _) in _SCHEDULES.items():
            ticks = [e["timer"] for e in done.values() if e["timer"]["key"] == key]
            covered = sum(1 + tick.get("suppressed", 0) for tick in ticks)
            fired = self._site.ask("status", "--key", key, "--namespace", namespace)["tick_count"]
            lost += [key] * (fired - covered)
        return lost

    def _judge_limits(self, verdict: Verdict, turns: list[Json]) -> None:
        """It takes Timer a moment to read of a limit. A repeat shows that it had."""
        spells: dict[int, list[Json]] = defaultdict(list)
        for turn in turns:
            if turn["fate"] == "limited":
                spells[turn["reset_at"]].append(turn)
        wasted, knowing = 0, list[str]()
        for refused in spells.values():
            wasted += sum(turn["queued_at"] > refused[0]["began_at"] for turn in refused)
            sent = {attempt for turn in refused for attempt in _attempts_in(turn["text"])}
            knowing += [fact for fact, n in Counter(fact for fact, _ in sent).items() if n > 1]
        verdict.note("usage limits met", len(spells))
        verdict.note("turns wasted on a limit that had been met", wasted)
        verdict.forbid("repeated before the limit's reset", knowing)

    def _judge_budget(self, verdict: Verdict, turns: list[Json]) -> None:
        """A delivery that is cut off and repeated is charged once."""
        spent: Counter[str] = Counter()
        seen: set[object] = set()
        uncharged = 0
        for turn in turns:
            is_repeat = not seen.isdisjoint(attempts := _attempts_in(turn["text"]))
            seen |= attempts
            is_in_time = self._budget_from < turn["queued_at"] < self._budget_until
            if is_in_time and turn["fate"] != "limited":
                spent[turn["thread"]] += not is_repeat
                uncharged += is_repeat
        verdict.note(f"turns of each thread, on a budget of {self._budget}", sorted(spent.values()))
        verdict.note("besides those, repeats of deliveries that were cut off", uncharged)
        verdict.forbid("over the budget", (t for t in spent if spent[t] > self._budget))

    def _piled_up(self) -> list[str]:
        """Behind any message but a spare copy of one that was cut off."""
        sent: Counter[object] = Counter()
        piled: list[str] = []
        for queued in self._site.rows("queued"):
            sent.update(_attempts_in(queued["text"]))
            for earlier in queued["behind"]:
                if all(sent[attempt] == 1 for attempt in _attempts_in(earlier)):
                    piled += _schedules_in(queued["text"]) & _schedules_in(earlier)
        return piled

    def _unknown(self) -> list[str]:
        """This alone is Timer's own word."""
        return [
            f"{run['key']}: {run['turn'].get('detail')}"
            for namespace in ("agents", "steady")
            for run in self._site.ask("runs", "--namespace", namespace, "--limit", "100000")["runs"]
            if run.get("turn", {}).get("outcome") == "unknown"
        ]

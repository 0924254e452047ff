"""`timer run`, once and on a schedule. Each command writes down its own start and end."""

from __future__ import annotations

import shlex
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from soaking.site import Json, Site
from soaking.timers import is_doubled
from soaking.verdict import Verdict

_RETRIES = 2
_SCHEDULES = {"every-default": "default", "every-steady": "steady"}
_LONGEST_GAP_SECONDS = 60  # Slots may be skipped or missed, but a schedule must not stall.
# It takes a key and tenths of a second. One attempt in eight fails. Its keeper's arguments name
# its run, and it may have inherited a daemon's shortage of descriptors.
_JOB = r"""
ulimit -Sn 256
run=$(tr '\0' '\n' < /proc/$PPID/cmdline | tail -n 5 | head -n 1)
note() { printf '["%s","%s","%s",%s]\n' "$1" "$run" "$2" "$(date +%s.%N)" >> "$HOME/ran"; }
exec 9> "$HOME/locks/$1"
flock -n 9 || note "$1" overlapped
note "$1" started
echo working
sleep "$(($2 / 10)).$(($2 % 10))"
[ $(($$ % 8)) = 0 ] && note "$1" failed && exit 3
note "$1" succeeded
"""


def _once(flags: str, tenths: str) -> str:
    job = f'sh -c {shlex.quote(_JOB)} job "$key" "$(pick {tenths})"'
    return f'run --key "$key" --json {flags} -- {job}'


@dataclass
class Run:
    key: str
    notes: list[str] = field(default_factory=list)  # Its commands' own.
    kills: list[str] = field(default_factory=list)
    told: list[Json] = field(default_factory=list)  # The events that the hook got.
    retries: int = 0

    @property
    def outcome(self) -> str | None:
        return self.told[0]["run"]["outcome"] if self.told else None

    @property
    def repeats(self) -> int:
        return max(0, self.notes.count("started") - 1)

    def is_done_twice(self) -> bool:
        """A retry is allowed after a failure or a kill, if the ending owns up to it."""
        owned = self.told[0]["run"].get("attempts", 1) - 1 if self.told else self.retries
        allowed = min(self.retries, owned, self.notes.count("failed") + len(self.kills))
        return self.repeats > allowed or "overlapped" in self.notes

    def is_told_wrongly(self) -> bool:
        is_cut_off = self.outcome == "failed" and "command" in self.kills
        is_borne_out = self.notes[-1:] == [self.outcome]
        return self.outcome not in (None, "unknown") and not (is_borne_out or is_cut_off)


class Runs:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._began_at = self._ended_at = 0.0
        (site.home / "locks").mkdir()

    def after_upgrade(self, seconds_left: float) -> None:
        site, self._began_at = self._site, time.time()
        self._ended_at = self._began_at + seconds_left
        for key, namespace in _SCHEDULES.items():
            when = "--every", "4s", "--until", f"{seconds_left:.0f}s", "--wake-on", "always"
            job = "sh", "-c", _JOB, "job", key, "15"
            site.ask("run", "--key", key, "--namespace", namespace, *when, "--", *job)
        later = '--in "$(pick 100-3000)ms"'
        site.keep_asking(
            "runs",
            1.2,
            _once("", "0-40"),
            _once(later, "0-40"),
            _once(f"--retries {_RETRIES} --message retried", "0-40"),
            _once(f"{later} --namespace steady", "0-120"),
        )

    def wind_down(self) -> None:
        self._site.stop("starter runs")

    def _gather(self) -> dict[str, Run]:
        """A one-shot goes by its key, and a slot of a schedule by its run's id."""
        runs: dict[str, Run] = {}
        by_id: dict[str, Run] = {}

        def find(key: str, run_id: str) -> Run:
            by_id[run_id] = runs.setdefault(run_id if key in _SCHEDULES else key, Run(key))
            return by_id[run_id]

        for key, run_id, note, _ in self._site.rows("ran"):
            if key not in _SCHEDULES or len(run_id) > 8:  # Else its keeper had just been killed.
                find(key, run_id).notes.append(note)
        for _, event in self._site.rows("hooked"):
            if "run" in event and event["event"] != "notice":
                run = find(event["key"], event["run_id"])
                run.told.append(event)
                run.retries = _RETRIES * (event["message"] == "retried")
        for run_id, victim in self._site.rows("killed"):
            if run_id in by_id:
                by_id[run_id].kills.append(victim)
        return runs

    def judge(self) -> Verdict:
        verdict, runs = Verdict("Runs"), self._gather()
        for reply in self._site.confirmed("runs", verdict):
            runs.setdefault(reply["key"], Run(reply["key"]))
        verdict.require("slots of schedules", sum(run.key in _SCHEDULES for run in runs.values()))
        verdict.note("endings", dict(Counter(run.outcome for run in runs.values())))
        verdict.miss("lost, with no ending told", (name for name in runs if not runs[name].told))
        verdict.forbid("schedules that stalled", (s for s in _SCHEDULES if self._has_stalled(s)))
        twice = [name for name, run in runs.items() if run.is_done_twice()]
        verdict.forbid("done twice with no leave", [*twice, *_slots_run_twice(runs)])
        verdict.note(
            "retries that were asked for", sum(runs[n].repeats for n in runs.keys() - twice)
        )
        verdict.forbid("told twice with no mark", (n for n in runs if is_doubled(runs[n].told)))
        verdict.forbid("told wrongly", (n for n in runs if runs[n].is_told_wrongly()))
        unknown = {name: run for name, run in runs.items() if run.outcome == "unknown"}
        unexplained = [name for name, run in unknown.items() if "keeper" not in run.kills]
        verdict.note("unknown after a keeper was killed", len(unknown) - len(unexplained))
        verdict.forbid("unknown though no keeper was killed", unexplained)
        return verdict

    def _has_stalled(self, schedule: str) -> bool:
        notes = (at for key, _, _, at in self._site.rows("ran") if key == schedule)
        times = sorted([self._began_at, *notes, self._ended_at])
        return any(later - at > _LONGEST_GAP_SECONDS for at, later in pairwise(times))


def _slots_run_twice(runs: dict[str, Run]) -> list[tuple[str, str]]:
    slots: dict[tuple[str, str], int] = defaultdict(int)
    for run in runs.values():
        if run.key in _SCHEDULES and run.told:
            slots[run.key, run.told[0]["scheduled_at"]] += 1
    return [slot for slot in slots if slots[slot] > 1]

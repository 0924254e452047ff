"""`timer task run` on a real repository, killed and started again, and judged by its branch."""

from __future__ import annotations

import json
import subprocess
from collections import Counter

from soaking.site import Site
from soaking.verdict import Verdict

_BRANCH = "soaked"
_SECONDS_PER_TASK = 5
# Every task adds a line to a file of its own. Some also conflict in a shared file, some take the
# next free number, which is wrong if another lands first, and some break the gate at first.
_WORKER = r"""#!/bin/sh
id=$TIMER_TASK_ID
note() { printf '["%s","%s"]\n' "$id" "$1" >> "$HOME/attempts"; }
exec 9> "$HOME/locks/$id"
flock -n 9 || note overlapped
note started
mkdir -p done numbered
echo "$id" >> "done/$id"
case $id in
    *[12]) echo "$id" >> shared ;;
    *[45]) touch "numbered/$(ls numbered | wc -l)-$id" ;;
    *7) grep -q "$id\",\"finished" "$HOME/attempts" || touch broken ;;
    *8) git add -A && git commit -q -m "Work on $id" ;;
esac
sleep 3
note finished
"""
_GATE = 'sleep 0.3; ! test -e broken && test -z "$(ls numbered | cut -d- -f1 | sort | uniq -d)"'


def _is_green(paths: list[str]) -> bool:
    numbers = [path.partition("-")[0] for path in paths if path.startswith("numbered/")]
    return "broken" not in paths and len(set(numbers)) == len(numbers)


class Tasks:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._repository = site.home / "repository"
        self._ids: list[str] = []
        self._repository.mkdir()
        self._git("init", "-q")
        self._git("config", "user.name", "Soak")
        self._git("config", "user.email", "soak@localhost")
        self._git("commit", "-q", "--allow-empty", "-m", "Begin")
        self._git("branch", _BRANCH)

    def _git(self, *words: str) -> list[str]:
        argv = ["git", "-C", str(self._repository), *words]
        return subprocess.check_output(argv, env=self._site.env, text=True).split()

    def after_upgrade(self, seconds_left: float) -> None:
        site, root = self._site, ("--root", str(self._repository))
        self._ids = ids = [f"t{n}" for n in range(round(seconds_left / _SECONDS_PER_TASK))]
        plan = [
            {
                "task_id": name,
                "big_task_id": "all",
                "title": name,
                "description": name,
                "blocked_by": [ids[n - 3]] if n % 4 == 3 else [],
            }
            for n, name in enumerate(ids)
        ]
        (site.home / "plan.json").write_text(json.dumps(plan))
        site.bench.run(site.env, "task", "config", "set", "quality_gate", _GATE, *root)
        flags = *root, "--into", _BRANCH, "--workers", "2"
        worker = site.script("do-task", _WORKER)
        site.keep_running(
            "task run", [site.bench.timer, "task", "run", "plan.json", *flags, "--", worker]
        )

    def wind_down(self) -> None:
        pass

    def judge(self) -> Verdict:
        site, verdict = self._site, Verdict("Tasks")
        verdict.require("planned", len(self._ids))
        tip = self._git("rev-parse", _BRANCH)[0]
        commits = self._git("rev-list", "--first-parent", tip)
        files = {commit: self._git("ls-tree", "-r", "--name-only", commit) for commit in commits}
        own = [f"{tip}:{path}" for path in files[tip] if path.startswith("done/")]
        changes = Counter(self._git("show", *own) if own else ())
        landings = Counter(self._git("log", "--format=%(trailers:key=Timer-Task,valueonly)", tip))
        shared = self._git("show", f"{tip}:shared") if "shared" in files[tip] else []
        lost = (t for t in self._ids if not changes[t] or (t[-1] in "12" and t not in shared))
        verdict.miss("lost, with its change not on the branch", lost)
        verdict.miss("runs that never ended with 0", site.programs.keys() & {"task run"})
        verdict.forbid("landed twice", (t for t in self._ids if max(changes[t], landings[t]) > 1))
        verdict.forbid(
            "commits that fail the gate", (c for c in commits if not _is_green(files[c]))
        )
        notes = site.rows("attempts")
        verdict.forbid("worked on twice at once", (t for t, note in notes if note == "overlapped"))
        counts = Counter(note for _, note in notes)
        verdict.note("attempts cut off", counts["started"] - counts["finished"])
        verdict.note("attempts finished but not landed", counts["finished"] - landings.total())
        stops = Counter(
            found.said.rpartition(": ")[2]
            for found in site.exits
            if found.name == "task run" and found.status
        )
        verdict.note("stops of its own", dict(stops))
        return verdict

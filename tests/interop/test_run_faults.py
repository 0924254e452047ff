"""Real daemons, keepers and children, killed at random moments, or upgraded in the middle."""

import json
import os
import random
import shutil
import signal
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from rig import HostCase

from support.processes import ROOT, eventually

# A second attempt at once would find the lock held. Its helper holds that too.
JOB = """exec 9>"$1.lock"
flock -n 9 || echo "$1" >>overlaps
echo "$1" >>starts
sleep "$2" &
wait $! && echo "$1" >>ends"""


def processes(*words):
    """Those with these words in their command line. All in the test's namespace are its own."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if all(word in path.read_text() for word in words):
                found.append(int(path.parent.name))
    return found


def keepers():
    return processes("timer.engine.keeper")


class Kills(HostCase):
    def lines(self, name):
        path = self.home / name
        return Counter(path.read_text().split() if path.exists() else ())

    def test_no_attempt_starts_twice_and_each_run_has_one_ending(self):
        seed = random.randrange(1 << 32)
        print(f"seed {seed}", file=sys.stderr)
        chance, job, wakes = random.Random(seed), self.script("job", JOB), self.home / "wakes"
        self.json("config set delivery.retry_delays '[\"0.1s\"]'")
        self.json("config set runs.max_parallel 4")
        flags = f"daemon --wake-dir {wakes}"
        daemon, retries, killed = self.spawn(flags), {}, Counter()
        while len(retries) < 20 or min(killed[kind] for kind in ("daemon", "keeper", "child")) < 4:
            key = f"r{len(retries)}"
            retries[key] = chance.choice((0, 0, 2))
            timing = chance.choice(("", "--in 0.1s", "--every 0.1s --times 1 --wake-on always"))
            line = f"run --key {key} {timing} --retries {retries[key]} -- {job} {key} 0.4"
            self.assertTrue(self.json(line)["ok"])
            time.sleep(chance.uniform(0, 0.15))
            victims = {
                "daemon": [daemon.pid],
                "keeper": keepers(),
                "child": processes(f"/bin/sh\0{job}"),
            }
            kind = chance.choice([kind for kind, pids in victims.items() if pids])
            with suppress(ProcessLookupError):
                os.kill(chance.choice(victims[kind]), signal.SIGKILL)
                killed[kind] += 1
            if kind == "daemon":
                daemon.wait()
                daemon = self.spawn(flags)

        # Only files are read here, as a command would record a lost run by itself.
        def woken():
            return {json.loads(path.read_text())["key"] for path in wakes.glob("*.json")}

        eventually(lambda: woken() == retries.keys(), 60)
        eventually(lambda: not keepers())
        self.assertEqual(processes(str(job)) + processes("sleep\0"), [])
        self.assertEqual((self.json("list"), list(self.data.glob("run-*"))), ([], []))
        self.assertEqual(self.lines("overlaps"), {})

        endings = self.events("expired", "tick")
        self.assertEqual(sorted(event["key"] for event in endings), sorted(retries))
        rows = map(json.loads, (self.data / "runs.jsonl").read_text().splitlines())
        ended = Counter(row["run_id"] for row in rows if row["row"] == "end")
        starts, ends = self.lines("starts"), self.lines("ends")
        for event in endings:
            key, report = event["key"], event["run"]
            self.assertEqual(ended[report["run_id"]], 1, key)
            self.assertLessEqual(starts[key], report.get("attempts", 1), key)
            self.assertLessEqual(report.get("attempts", 1), retries[key] + 1, key)
            self.assertTrue(ends[key] or report["outcome"] != "succeeded", key)
        outcomes = Counter(event["run"]["outcome"] for event in endings)
        print(killed, outcomes, file=sys.stderr)
        self.assertEqual(outcomes.keys() - {"failed", "unknown"}, {"succeeded"})
        self.assertLess(sum(ends.values()), sum(starts.values()), "no kill cut anything short")


class Upgrades(HostCase):
    """The run is started by a copy of Timer, and `self.json` is another."""

    def setUp(self):
        super().setUp()
        self.library = self.home / "lib"
        self.install()

    def install(self):
        for package in ("timer", "timer_supervisor"):
            ignored = shutil.ignore_patterns("__pycache__")
            source, target = ROOT / package, self.library / package
            shutil.copytree(source, target, ignore=ignored, copy_function=shutil.copy)

    def start(self, *words):
        self.env["PYTHONPATH"] = str(self.library)
        self.command([sys.executable, "-m", "timer", "run", "--key", "k", *words])
        del self.env["PYTHONPATH"]
        eventually((self.work / "up").exists)
        self.assertEqual(processes(str(self.library)), keepers())

    def ending(self):
        (self.work / "go").touch()
        eventually(lambda: not keepers())
        return self.json("wait k")

    def test_a_run_loses_nothing_when_the_package_is_removed(self):
        self.start("--", "touch up; until test -e go; do sleep 0.05; done; echo late; exit 4")
        shutil.rmtree(self.library)
        self.assertEqual(self.ending()["run"]["exit_status"], 4)
        self.assertEqual(self.timer("logs k").stdout, "late\n")

    def test_nor_does_an_agents(self):
        failure = {"type": "turn.failed", "error": {"message": "You've hit your usage limit."}}
        lines = [{"type": "thread.started", "thread_id": "T"}, failure]
        (self.work / "said").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
        host = self.script("own/codex", "touch up; until test -e go; do sleep 0.05; done; cat said")
        self.env["PATH"] = f"{host.parent}:{self.env['PATH']}"
        self.start("--agent", "codex", "--message", "Work.")
        shutil.rmtree(self.library)
        (self.work / "go").touch()
        eventually(lambda: not keepers())
        self.assertEqual(self.json("runs")["runs"][0]["outcome"], "limited")

    def test_the_new_version_records_the_ending_and_makes_the_next_attempt(self):
        first_fails = "echo try; mkdir up || exit 0; until test -e go; do sleep 0.05; done; exit 1"
        self.start("--retries", "1", "--", first_fails)
        shutil.rmtree(self.library)
        self.install()
        (self.work / "go").touch()
        eventually(lambda: not keepers())
        self.assertEqual(self.events("expired"), [])
        report = self.json("wait k")["run"]
        self.assertEqual((report["outcome"], report["attempts"]), ("succeeded", 2))
        self.assertEqual(self.timer("logs k").stdout.count("try\n"), 2)

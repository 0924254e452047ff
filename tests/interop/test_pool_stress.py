"""Ten worker processes on one pool: racing, and being killed."""

import collections
import json
import random
import subprocess
import sys
import time

from support.pools import RepositoryCase, task
from support.processes import ROOT, eventually

WORKERS, ROUNDS = 10, 20
# Loaded and blocked on stdin, so that all ten claims start within a moment of each other.
RACER = """
import sys
from timer.cli import main
from timer.commands import tasks
print(flush=True)
sys.stdin.read()
main.run()
"""
# Holds a lock on its scope while it works, which the kernel drops if it is killed.
WORKER = """
import fcntl, os, random, sys, time
from timer import commands
from timer.commands.context import Context

def call(name, **arguments):
    return commands.find(f"task {name}").call(Context(os.environ), **arguments)
def note(name, text):
    with open(f"../{name}", "a") as file:
        file.write(text + "\\n")
while (claimed := call("claim", worker=sys.argv[1], start=True, wait="5m"))["event"] == "claimed":
    task_id, (scope,) = claimed["task"]["task_id"], claimed["task"]["write_scopes"]
    with open(f"../{scope.partition('/')[0]}.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            note("clashes", task_id)
        time.sleep(random.uniform(0.1, 0.4))
    call("complete", task_id=task_id, lease_id=claimed["lease_id"])
    note("acknowledged", task_id)
"""


class Stress(RepositoryCase):
    def setUp(self):
        super().setUp()
        self.env["PYTHONPATH"] = str(ROOT)
        self.task("config set max_workers 0")

    def python(self, script, *words, **options):
        return self.launch([sys.executable, "-S", "-c", script, *words], cwd=self.repo, **options)

    def race(self, task_ids):
        """Each worker's outcome. The winner then completes its task."""
        racers = [
            self.python(
                RACER, "task", "claim", name, f"--worker=w{n}", "--json", stdin=subprocess.PIPE
            )
            for n, name in enumerate(task_ids)
        ]
        for racer in racers:
            racer.stdout.readline()
        for racer in racers:
            racer.stdin.close()
        replies = [json.loads(racer.stdout.read()) for racer in racers]
        for racer in racers:
            racer.__exit__(None, None, None)
        for won in (reply for reply in replies if reply["ok"]):
            self.task(f"complete {won['task']['task_id']} --lease-id {won['lease_id']}")
        return collections.Counter(r["event"] if r["ok"] else r["error"]["code"] for r in replies)

    def test_one_task_has_one_winner(self):
        self.task("plan -", tasks=[task(f"t{n}") for n in range(ROUNDS)])
        for n in range(ROUNDS):
            self.assertEqual(self.race([f"t{n}"] * WORKERS), {"claimed": 1, "already_claimed": 9})

    def test_one_scope_has_one_winner(self):
        rounds = [[f"t{n}-{w}" for w in range(WORKERS)] for n in range(ROUNDS)]
        self.task("plan -", tasks=[task(t, write_scopes=["src"]) for ids in rounds for t in ids])
        for ids in rounds:
            self.assertEqual(self.race(ids), {"claimed": 1, "scope_conflict": 9})

    def test_killed_workers_lose_no_task_and_share_no_scope(self):
        # Within each of ten folders, every scope is inside the one before it.
        scopes = {f"t{n}": f"s{n % 10}" + "/in" * (n // 10) for n in range(50)}
        self.task("plan -", tasks=[task(t, write_scopes=[scope]) for t, scope in scopes.items()])
        self.task("config set stale_after 3s")
        self.task("config set max_retries 100")
        rng, workers = random.Random(1), [self.python(WORKER, f"w{n}") for n in range(WORKERS)]
        eventually(lambda: any(event["status"] == "completed" for event in self.events("task")))
        for n in range(WORKERS, WORKERS + 20):
            time.sleep(rng.uniform(0, 0.15))
            workers.pop(rng.randrange(WORKERS)).kill()
            workers.append(self.python(WORKER, f"w{n}"))
        self.assertEqual([worker.wait(180) for worker in workers], [0] * WORKERS)

        holders, endings = {}, collections.defaultdict(list)
        for event in self.events("task"):
            name, folder = event["task_id"], scopes[event["task_id"]].partition("/")[0]
            endings[event["action"]].append(name)
            if event["action"] == "claim":
                self.assertNotIn(folder, holders)
                holders[folder] = name
            elif event["action"] in ("complete", "fail"):
                self.assertEqual(holders.pop(folder), name)
        self.assertCountEqual(endings["complete"], scopes)
        self.assertTrue(endings["fail"], "no worker was killed while it held a task")
        acknowledged = (self.home / "acknowledged").read_text().split()
        self.assertEqual(len(acknowledged), len(set(acknowledged)))
        self.assertFalse((self.home / "clashes").exists())

    def test_a_chain_of_ten_thousand_is_planned_drawn_and_claimed(self):
        chain = [task(f"t{n}", blocked_by=[f"t{n + 1}"] * (n < 9999)) for n in range(10_000)]
        self.assertEqual(len(self.task("plan -", tasks=chain)["created"]), 10_000)
        self.assertEqual(self.spawn("task graph", cwd=self.repo).stdout.read().count("\n"), 10_000)
        self.assertEqual(self.task("claim --worker w")["task"]["task_id"], "t9999")

"""Eight worker processes on one consumer, some killed while they hold a lease."""

import collections
import itertools
import json
import random
import sys

from support.processes import ROOT, ProcessCase, eventually

EVENTS, WORKERS, LEASE_SECONDS = 2000, 8, 2
FILL = f"""
from timer import Client
client = Client()
with client.batch():
    for n in range({EVENTS}):
        client.start("1ms", key=f"job-{{n}}")
"""
WORKER = f"""
import json, os, random, signal, sys, time
from timer import commands
from timer.commands.context import Context
from timer.core.errors import TimerError

rng, notes = random.Random(sys.argv[1]), os.open("notes", os.O_WRONLY | os.O_APPEND)
def call(name, **arguments):
    return commands.find(name).call(Context(os.environ), consumer="shared", **arguments)
def note(**facts):
    os.write(notes, json.dumps(facts).encode() + b"\\n")
while True:
    asked = time.time()
    claim = call("claim", event="expired", max_leases={WORKERS}, lease={LEASE_SECONDS}, wait="1s")
    if claim["event"] == "claimed":
        event_id, again = claim["delivery"]["event_id"], "redelivery" in claim["delivery"]
        note(claimed=event_id, asked=asked, got=time.time(), again=again)
        if rng.random() < 0.01:
            os.kill(os.getpid(), signal.SIGKILL)
        try:
            call("ack", event_id=event_id, lease_id=claim["lease_id"])
            note(acked=event_id)
        except TimerError as error:
            assert error.code == "lease_mismatch", error
"""


class SharedConsumer(ProcessCase):
    def test_every_event_is_acked_once_and_none_has_two_live_leases(self):
        env = {**self.env, "PYTHONPATH": str(ROOT)}
        self.assertEqual(self.launch([sys.executable, "-c", FILL], env=env).wait(), 0)
        notes, seeds, workers = self.home / "notes", random.Random(1), []
        notes.touch()

        def all_acked():
            for worker in [worker for worker in workers if worker.poll() is not None]:
                self.assertEqual(worker.returncode, -9, worker.stderr.read())
                workers.remove(worker)
            while len(workers) < WORKERS:
                argv = [sys.executable, "-c", WORKER, str(seeds.random())]
                workers.append(self.launch(argv, env=env))
            return notes.read_bytes().count(b"acked") >= EVENTS

        eventually(all_acked, timeout=300)
        rows = [json.loads(line) for line in notes.read_text().splitlines()]
        acked = sorted(row["acked"] for row in rows if "acked" in row)
        self.assertEqual(acked, sorted(event["event_id"] for event in self.events("expired")))
        claims = collections.defaultdict(list)
        for row in rows:
            claims[row.get("claimed")].append(row)
        repeats = [claims[event_id] for event_id in acked if len(claims[event_id]) > 1]
        self.assertGreater(len(repeats), 5)
        for history in repeats:
            for earlier, later in itertools.pairwise(history):
                self.assertTrue(later["again"])
                self.assertGreaterEqual(later["got"], earlier["asked"] + LEASE_SECONDS)

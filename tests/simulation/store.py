"""Timers, schedules, the queue and the pool on one store, whose files are checked at each step."""

import errno
import json
import random
import re
from collections import Counter
from contextlib import ExitStack
from unittest import mock

from simulation.store_model import FOLDER, HOOK, WORKER, Model, document
from simulation.verdicts import GIVEN_UP, LOST, STEPS, explained, require
from support.fake_disk import Crash
from support.machine import FakeClock, Machine, exited
from timer.core import documents
from timer.core.errors import TimerError
from timer.store import files, open_documents
from timer.store.documents import pools
from timer.system.process import TIMEOUT, Result

WORKSPACE = "/usr"  # Any real folder outside a repository; nothing is written there.
POOL = pools.role_of(WORKSPACE)
SETTINGS = {
    "execution": {"max_log_bytes": 10**9, "retained_executions": 10**6},
    "followups": {
        "enabled": True,
        "model": ["model"],
        "debounce": "1s",
        "max_per_day_per_conversation": 20,
    },
    "schedules.max_consecutive_dependency_errors": 1,
    "delivery.retry_delays": ["1s", "1m"],
}
QUIET = {"quiet_hours": {"enabled": True, "start": "00:00", "end": "12:00"}}
# An odd seed reaches checkpoints and patches within its few hundred steps.
LOW_LIMITS = (
    (files, "CHECKPOINT_COMMITS", 7),
    *((documents, name, 600) for name in ("SMALL_BYTES", "WATCHED_BYTES")),
    (open_documents, "PATCHES_SHARE", 3),
)
LARGE_PAYLOAD = {"text": "x" * 5000}
# Refusals that say a promise is broken, whatever was asked.
NEVER_EXPECTED = ("corrupt_state", "newer_format", "internal", "busy")


class Store:
    name = "store"
    steps = 400

    def __init__(self, seed, steps=None):
        self.seed, self.steps = seed, steps or self.steps
        self.tally = Counter()
        self.rng = random.Random(seed)
        self.m = Machine(clock=FakeClock(seed), TIMER_POOL_ROOT=WORKSPACE)
        self.model = Model(self.tally)
        self.daemon = None
        self.claims, self.task_claims, self.planned = [], [], 0
        self.trail = []
        self.residents = {}  # Processes that stay, and so keep their documents.
        self.neighbour = {"TIMER_STATE": "/next/door.json", "TIMER_EVENTS": self.m.paths.log}
        self.m.configure(SETTINGS)
        self.m.programs.update({"/hook": self._hook, "check": self._check, "model": self._model})
        # Registered first, so that no compaction can come before them.
        self.m.call("pending", consumer=WORKER)
        self.serve()
        weights = {
            self.timer: 8,
            self.change: 6,
            self.series: 3,
            self.followup: 1,
            self.look: 2,
            self.claim: 10,
            self.answer: 10,
            self.upkeep: 2,
            self.serve: 16,
            self.finish_job: 12,
            self.plan: 1,
            self.claim_task: 3,
            self.answer_task: 4,
            self.wait: 8,
            self.upset: 2,
            self.next_door: 2,
        }
        self.actions, self.weights = list(weights), list(weights.values())

    def run(self):
        try:
            with ExitStack() as patched:
                for limit in LOW_LIMITS if self.seed % 2 else ():
                    patched.enter_context(mock.patch.object(*limit))
                for _ in range(self.steps):
                    self.tally[STEPS] += 1
                    self.step()
                self.quiesce()
        except Exception as error:
            raise explained(error, self) from error
        return self.tally

    def step(self):
        rng, disk = self.rng, self.m.disk
        (action,) = rng.choices(self.actions, self.weights)
        fault = rng.choice([Crash, Crash, errno.ENOSPC, errno.EIO]) if rng.random() < 0.15 else None
        self.trail.append(f"{action.__name__}, fault {fault}")
        if fault:
            disk.fail_at(rng.randint(1, 40), fault, lasting=fault == errno.ENOSPC)
        action()
        disk.fault = None
        if rng.random() < (0.3 if fault else 0.02):
            self.trail.append("power cut")
            self.daemon, self.residents = None, {}
            disk.cut_power(rng)
        self.check()

    def check(self):
        """Look without repairing anything, so that the next real command finds what was left."""
        disk = self.m.disk
        disk.refuse_writes()
        ours, theirs = (
            files.Files(disk, p)
            for p in (self.m.paths, self.m.context(**self.neighbour).store.paths)
        )
        ours.recover()
        theirs.recover()
        self.model.check(ours.read, theirs.read, disk.names("/wake"))
        self.model.check_pool(document(ours.read, POOL))
        disk.fault = None

    def quiesce(self):
        """With no more faults, everything that is owed must get through."""
        self.m.configure(SETTINGS)
        self.m.programs["/hook"] = lambda call: self._hook(call, exited())
        for live in self.m.call("list"):
            if live["kind"] == "series" or live["status"] == "paused":
                self.m.call("cancel", id=live["id"])
        for live in self.m.call("list", self.m.context(**self.neighbour)):
            self.m.call("cancel", self.m.context(**self.neighbour), id=live["id"])
        self.m.call("followup cancel", all=True)
        self.daemon = self.daemon or self._start_daemon()
        for _ in range(2):
            self.m.clock.advance(86400)
            self.daemon.settle()
        self.check()
        self.model.acked.update(e["event_id"] for e in self.m.call("drain", consumer=WORKER))
        self.check()
        dead = {letter["event_id"] for letter in self.m.call("dead list")["events"]}
        for name in (HOOK, FOLDER, WORKER):
            stuck = self.model.owed[name] - dead
            require(not stuck, f"{name} is stuck:", stuck, column=LOST)
        require(not self.model.live, "a timer never expired", column=LOST)
        self.tally[GIVEN_UP] += len(dead | self.model.dropped)

    def call(self, operation, env=None, /, **arguments):
        """The reply; or the code of a refusal; or None if nobody can know what happened."""
        who = (self.rng.choice(["a", "a", "b", None]), bool(env))
        self.trail.append(f"  {operation} {arguments} by {who}"[:300])
        ctx = self.m.context(**env or {})
        try:
            return self.m.call(
                operation, self.residents.setdefault(who, ctx) if who[0] else ctx, **arguments
            )
        except Crash:
            self.residents.pop(who, None)
            return None
        except TimerError as error:
            require(error.code not in NEVER_EXPECTED, error)
            return None if error.code == "io_error" else error.code

    def promise(self, reply, kinds):
        if isinstance(reply, dict) and reply["event"] in kinds:
            self.model.promised.append((reply["id"], reply["event"]))

    # People and agents

    def _cargo(self, prefix):
        ref = self.rng.choice([None, "thread:a", "thread:b"])
        payload = self.rng.choice([None, None, {"a": [1]}, LARGE_PAYLOAD])
        return {"key": f"{prefix}{self.rng.randrange(4)}", "ref": ref, "payload": payload}

    def next_door(self):
        """Another state file on the same log."""
        if self.rng.random() < 0.6:
            reply = self.call("start", self.neighbour, duration="900d", **self._cargo("n"))
        else:
            reply = self.call("cancel", self.neighbour, key=self._cargo("n")["key"])
        self.promise(reply, ("started", "cancelled"))

    def timer(self):
        rng = self.rng
        cargo = {**self._cargo("t"), "restart": rng.random() < 0.3}
        if rng.random() < 0.2:
            reply = self.call("when", command=["check"], timeout=rng.randint(1, 300), **cargo)
        else:
            reply = self.call("start", duration=rng.randint(1, 90), **cargo)
        self.promise(reply, ("started", "restarted"))

    def series(self):
        rng = self.rng
        options = {
            **self._cargo("s"),
            "gate": rng.choice([None, "check"]),
            "missed": rng.choice(["once", "skip", "all"]),
            "times": rng.choice([None, 3]),
            "until": rng.choice(["1h", "1d"]),
            "max_unacked": rng.choice([1, 3, 5]),
            "at_most_once": rng.random() < 0.2,
        }
        if rng.random() < 0.5:
            reply = self.call("every", interval=rng.choice([20, 90, 600]), **options)
        else:
            reply = self.call("cron", expression=rng.choice(["*/2 * * * *", "@hourly"]), **options)
        self.promise(reply, ("started",))

    def change(self):
        rng = self.rng
        verb = rng.choice(["cancel", "fire", "pause", "resume", "resume", "extend"])
        more = {"duration": "30s"} if verb == "extend" else {}
        reply = self.call(verb, key=self._cargo(rng.choice("ts"))["key"], **more)
        self.promise(reply, ("cancelled", "started", "extended"))

    def followup(self):
        ref, text = self.rng.choice(["thread:a", "thread:b"]), f"look at {self.rng.randrange(9)}"
        if self.rng.random() < 0.5:
            self.call("followup add", ref=ref, text=text, **{"in": self.rng.randint(1, 600)})
        else:
            self.call("followup submit", turn={"ref": ref, "user": "Go on.", "assistant": text})

    def look(self):
        name, arguments = self.rng.choice(
            [("list", {}), ("status", {"ident": "typo"}), ("runs", {})]
        )
        self.call(name, **arguments)

    def claim(self):
        seconds = self.rng.choice([5, 60])
        reply = self.call("claim", consumer=WORKER, lease=seconds, max_leases=3)
        if isinstance(reply, dict) and reply["event"] == "claimed":
            self.model.claimed(reply, self.m.clock.wall, seconds)
            self.claims = [*self.claims[-4:], (reply["delivery"]["event_id"], reply["lease_id"])]

    def answer(self):
        if self.claims:
            event_id, lease_id = self.rng.choice(self.claims + self.claims[-1:] * 4)
            verb = self.rng.choice(["ack"] * 4 + ["nack", "renew"])
            reply = self.call(verb, consumer=WORKER, event_id=event_id, lease_id=lease_id)
            result = reply["event"] if isinstance(reply, dict) else reply
            self.model.answered(verb, event_id, lease_id, result, self.m.clock.wall + 60)

    def plan(self):
        rng, known = self.rng, list(self.model.task_states)
        self.planned += 1
        task = {
            **dict.fromkeys(("big_task_id", "title", "description"), "work"),
            "task_id": f"task-{self.planned}",
            "write_scopes": [rng.choice(["src", "src/a", "src/b", "docs"])],
            "blocked_by": rng.sample(known, min(len(known), rng.choice([0, 0, 1]))),
        }
        self.call("task plan", tasks=[task], ref="thread:a")

    def claim_task(self):
        reply = self.call(
            "task claim", worker=self.rng.choice("xyz"), start=self.rng.random() < 0.7
        )
        if isinstance(reply, dict) and reply["event"] == "claimed":
            self.model.task_claimed(reply)
            self.task_claims = [
                *self.task_claims[-2:],
                (reply["task"]["task_id"], reply["lease_id"]),
            ]

    def answer_task(self):
        if self.task_claims:
            task_id, lease_id = self.rng.choice(self.task_claims)
            verb = self.rng.choice(["complete", "complete", "heartbeat", "release"])
            more = {"failed": self.rng.random() < 0.3} if verb == "complete" else {}
            reply = self.call(f"task {verb}", task_id=task_id, lease_id=lease_id, **more)
            if isinstance(reply, dict):
                self.model.task_answered(task_id, lease_id, reply)

    def upkeep(self):
        name = self.rng.choice(["compact", "compact", "dead retry", "dead drop"])
        if name == "compact":
            self.call(name)
        elif isinstance(listed := self.call("dead list"), dict) and listed["events"]:
            letter = self.rng.choice(listed["events"])
            if name == "dead drop":
                self.model.dropped.add(letter["event_id"])
            self.call(name, event_id=letter["event_id"], consumer=letter["consumer"])

    # The daemon

    def _start_daemon(self):
        return self.m.daemon(
            hook="/hook", wake_dir="/wake", max_hook_failures=3, all_namespaces=self.seed % 4 > 1
        )

    def _in_daemon(self, action):
        try:
            action()
        except Crash:
            self._lose_daemon()
        except TimerError as error:
            require(error.code == "io_error", error)

    def _lose_daemon(self):
        if self.daemon:
            self.daemon.kill()
        self.daemon = None

    def serve(self):
        self.daemon = self.daemon or self._start_daemon()
        self._in_daemon(self.daemon.step)
        for kind in ("Hook", "WakeFolder") if self.daemon else ():
            jobs = [
                job.work for job in self.daemon.executor.pending if job.key.startswith("delivery")
            ]
            ours = [work for work in jobs if type(work.func.__self__).__name__ == kind]
            held = [event["event_id"] for work in ours for event in work.args[0]]
            require(len(held) == len(set(held)), "two holders of one delivery:", held)

    def finish_job(self):
        if self.daemon and self.daemon.executor.pending:
            job = self.rng.choice(self.daemon.executor.pending)
            self._in_daemon(lambda: self.daemon.executor.run(job))

    def _hook(self, call, result=None):
        said = [exited(1, json.dumps({"outcome": o})) for o in ("dependency", "permanent")]
        skipped = exited(2, '{"outcome": "skipped"}')
        result = result or self.rng.choice(
            [exited()] * 8 + [exited(1), Result(TIMEOUT), skipped, *said]
        )
        self.model.hook_called(json.loads(call["stdin"]), result.ok or result is skipped)
        return result

    def _check(self, call):
        answers = ("NO_REPLY", "[SILENT] fine", "[SILENT] still fine", "wake up")
        return self.rng.choice([exited(1), Result(TIMEOUT), *(exited(0, a) for a in answers)])

    def _model(self, call):
        turns = map(json.loads, re.findall(rb'^\{"itemId".*look at.*', call["stdin"], re.MULTILINE))
        likely = {"dueInSecondsEarliest": 600, "confidence": 0.9}
        candidates = [{"itemId": t["itemId"], "text": t["assistant"], **likely} for t in turns]
        answer = exited(0, json.dumps({"candidates": candidates}))
        return self.rng.choice([answer, answer, exited(1), exited(0, "sorry")])

    # The world

    def wait(self):
        self.m.clock.advance(self.rng.choice([0.5, 2, 10, 45]))

    def upset(self):
        rng = self.rng
        trouble = rng.choice(["suspend", "jump back", "kill", "stop", "quiet", "loud"])
        self.trail.append(f"  {trouble}")
        if trouble == "suspend":
            self.m.clock.wall += rng.choice([600, 8 * 3600])
        elif trouble == "jump back":
            self.m.clock.wall -= rng.choice([30, 3600])
        elif trouble in ("quiet", "loud"):
            self.m.configure({**SETTINGS, **(QUIET if trouble == "quiet" else {})})
        elif self.daemon:
            if trouble == "stop":
                self._in_daemon(self.daemon.stop)
            self._lose_daemon()

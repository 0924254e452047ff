"""A night of wake-ups for hosts that are busy, closed, limited, stalled and failing at random.

It is judged by what reaches the model: `python3 -m simulation.night SEEDS` runs many.
"""

import bisect
import random
import sys
from collections import Counter

from support.fake_codex import SUPERVISOR, FakeCodex, event_ids
from support.fake_disk import Crash
from support.machine import FakeClock, Machine

HOUR = 3600
PER_HOUR, PER_DAY = 12, 150


class Night:
    def __init__(self, seed, steps=250):
        self.rng, self.steps = random.Random(seed), steps
        self.m = Machine(clock=FakeClock(seed))
        self.m.configure({"wakes.max_per_hour": PER_HOUR, "wakes.max_per_day": PER_DAY})
        self.codex = FakeCodex(self.m)
        self.threads = [self.codex.thread() for _ in range(3)]
        self.closed_until = dict.fromkeys(self.threads, 0)
        self.limited_until = 0
        self.daemon = self.m.daemon(hook=SUPERVISOR)
        self.m.clock.on_sleep = lambda: self.daemon.settle()
        self.cancelled = {}  # By a record's id: how many turns had started by then.
        self.count = 0

    def run(self):
        moves = [self.start] * 3 + [self.work] * 12 + [self.pass_time] * 6
        moves += [
            self.repeat,
            self.cancel,
            self.close,
            self.limit,
            self.kill,
            self.kill,
            self.sleep,
        ]
        for _ in range(self.steps):
            self.rng.choice(moves)()
            self.check_queues()
        self.morning()
        return self.judge()

    def start(self):
        self.count += 1
        thread = self.rng.choice(self.threads)
        self.m.text(f"start {self.rng.randint(1, 300)}s --key t{self.count} --ref {thread.ref}")

    def repeat(self):
        self.count += 1
        interval, thread = self.rng.choice(["2m", "15m"]), self.rng.choice(self.threads)
        self.m.text(f"every {interval} --times 12 --key s{self.count} --ref {thread.ref}")

    def cancel(self):
        if live := [item for item in self.m.json("list") if item["kind"] == "series"]:
            chosen = self.rng.choice(live)
            reply = self.m.json(f"cancel --id {chosen['id']}")
            self.cancelled[chosen["id"]] = None if "warning" in reply else self.m.clock.wall

    def close(self):
        thread = self.rng.choice(self.threads)
        self.closed_until[thread] = self.m.clock.wall + self.rng.choice([600, 2 * HOUR])
        if thread.running and self.rng.random() < 0.5:
            thread.crash()

    def limit(self):
        if self.rng.random() < 0.4:
            self.limited_until = self.m.clock.wall + self.rng.choice([300, HOUR])

    def kill(self):
        """At any step of the daemon's, even between an errand and the record of its result."""
        self.m.clock.advance(self.rng.choice([0.2, 3, 70]))
        try:
            for _ in range(self.rng.randint(1, 4)):
                self.daemon.step()
                self.daemon.executor.run()
            self.m.disk.fail_at(self.rng.randint(1, 30), Crash)
            self.daemon.step()
        except Crash:
            pass
        loaded = {path: held for path, held in self.m.disk.holders.items() if ".codex" in path}
        self.m.disk.kill()
        self.m.disk.holders.update(loaded)
        self.daemon = self.m.daemon(hook=SUPERVISOR)

    def sleep(self):
        self.m.clock.advance(self.rng.choice([60, HOUR]))

    def pass_time(self):
        self.codex.is_down = self.rng.random() < 0.1
        self.daemon.run_for(self.rng.choice([1, 10, 120]))

    def work(self):
        thread, now = self.rng.choice(self.threads), self.m.clock.wall
        if now < self.closed_until[thread]:
            return
        if thread.queue and not thread.running:
            self.m.clock.advance(0.01)
            thread.start()
        if thread.running and now < self.limited_until:
            thread.end("limited", self.rng.choice([None, self.limited_until]))
        elif thread.running and self.rng.random() < 0.7:
            thread.end(self.rng.choice(["completed"] * 4 + ["failed"]))
        self.daemon.run_for(1)

    def check_queues(self):
        source = {tick["event_id"]: tick["id"] for tick in self.m.events("tick")}
        for thread in self.threads:
            queued = [source.get(found) for text in thread.queue for found in event_ids(text)]
            assert len({*filter(None, queued)}) == len([*filter(None, queued)]), "piled up"

    def morning(self):
        self.codex.is_down = False
        for item in self.m.json("list"):
            if item["kind"] == "series":
                self.m.text(f"pause --id {item['id']}")
        for gap in [60] * 30 + [HOUR] * 30:
            self.m.clock.advance(gap)
            self.daemon.run_for(0.5)
            for thread in self.threads:
                if thread.running:
                    thread.end()
                while thread.queue:
                    thread.take_turn()

    def judge(self):
        """Returns how many wake-ups came to each end."""
        history = [turn for thread in self.threads for turn in thread.history]
        done = Counter(i for text, _, how in history if how == "completed" for i in event_ids(text))
        dead = {letter["event"]["event_id"] for letter in self.m.json("dead list")["events"]}
        events, ends = self.m.events("expired", "tick"), Counter()
        for place, event in enumerate(events):
            event_id = event["event_id"]
            later = {e["event_id"] for e in events[place + 1 :] if e["id"] == event["id"]}
            assert done[event_id] <= 1, f"done twice: {event}"
            end = (
                (done[event_id] and "completed")
                or (event_id in dead and "dead")
                or (later & {*done, *dead} and "folded")
                or (event["id"] in self.cancelled and "withdrawn")
            )
            assert end, f"lost: {event}"
            ends[end] += 1
            if cancelled_at := self.cancelled.get(event["id"]):
                late = [at for text, at, _ in history if at > cancelled_at and event_id in text]
                assert not late, f"started after its cancel: {event}"
        self.check_budgets()
        return ends

    def check_budgets(self):
        """A turn counts from when it was sent, so it is the queue's arrivals that are counted."""
        spent = {
            thread: sorted(
                self.codex.sent_at[text] for text, _, how in thread.history if how != "limited"
            )
            for thread in self.threads
        }
        every = sorted(at for times in spent.values() for at in times)
        for times, span, most in (
            *((t, HOUR, PER_HOUR) for t in spent.values()),
            (every, 24 * HOUR, PER_DAY),
        ):
            for place, at in enumerate(times):
                assert bisect.bisect_left(times, at + span - 1) - place <= most, "over budget"


if __name__ == "__main__":
    total = Counter()
    for seed in range(int(sys.argv[1])):
        try:
            total += Night(seed).run()
        except AssertionError as error:
            sys.exit(f"seed {seed}: {error}")
    print(dict(total))

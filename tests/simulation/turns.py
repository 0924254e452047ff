"""A night of wake-ups for a host that is busy, closed, limited, stalled and failing at random."""

from functools import partial

from simulation.turns_model import PER_DAY, PER_HOUR, TurnsModel
from simulation.verdicts import require
from simulation.world import World
from support.fake_codex import KILLED, SUPERVISOR, UNSURE, FakeCodex

SETTINGS = {
    "execution": {"max_log_bytes": 10**9, "retained_executions": 10**6},
    "wakes": {"max_per_hour": PER_HOUR, "max_per_day": PER_DAY},
}


class Turns(World):
    name = "turns"
    seconds = (0.2, 1, 3, 10, 70, 300)
    daemon_flags = {"hook": SUPERVISOR}  # noqa: RUF012

    def set_up(self):
        self.make_computer()
        self.m.configure(SETTINGS)
        self.codex = FakeCodex(self.m)
        self.codex.mishap = self._mishap
        for name in (SUPERVISOR, "codex"):
            self.m.programs[name] = partial(self._ambushed, self.m.programs[name])
        self.threads = [self.codex.thread() for _ in range(3)]
        self.model = TurnsModel(self.tally, self.codex)
        self.closed_until = dict.fromkeys(self.threads, 0)
        self.limited_until = 0
        self.keys = []
        self.start_daemon()
        return {
            self.start: 4,
            self.repeat: 1,
            self.cancel: 1.5,
            self.hold: 0.7,
            self.work: 16,
            self.close: 0.7,
            self.limit: 0.4,
            self.break_down: 1.5,
        }

    # People and agents

    def _ask(self, operation, **arguments):
        self.keys.append(key := f"{operation}-{len(self.keys)}")
        ref = self.rng.choice(self.threads).ref
        self.command(operation, self.model.confirm, key=key, ref=ref, **arguments)

    def start(self):
        self._ask("start", duration=self.rng.randint(1, 300))

    def repeat(self):
        self._ask("every", interval=self.rng.choice(["1m", "5m"]), times=6)

    def cancel(self):
        if self.keys:
            key = self.rng.choice(self.keys[-6:])
            self.command("cancel", self.model.cancelling(key), key=key)

    def hold(self):
        verb = self.rng.choice(["pause", "resume", "resume"])
        self.command(verb, ref=self.rng.choice(self.threads).ref)

    # The host

    def _ambushed(self, program, call):
        result = program(call)
        self.note(f"{call['argv'][0]} has run")
        self.scheduler.pause()
        self.ambush(20)
        return result

    def _mishap(self):
        if not self.is_morning and self.rng.random() < self.seed % 3 * 0.06:
            self.note("the host has the turn, but the supervisor cannot say so")
            return self.rng.choice([KILLED, UNSURE])
        return None

    def close(self):
        thread = self.rng.choice(self.threads)
        self.closed_until[thread] = self.clock.wall + self.rng.choice([60, 1200])
        if thread.running and self.rng.random() < 0.5:
            self.note(f"{thread.ref} crashes")
            thread.crash()

    def limit(self):
        self.limited_until = self.clock.wall + self.rng.choice([120, 900])

    def break_down(self):
        self.codex.is_down = self.rng.random() < 0.2

    def after_power_cut(self):
        for thread in self.threads:
            if thread.is_loaded:
                thread.crash()

    def work(self):
        thread, now = self.rng.choice(self.threads), self.clock.wall
        if now < self.closed_until[thread]:
            return
        if thread.queue and not thread.running:
            self._begin(thread)
        if thread.running and now < self.limited_until:
            self._end(thread, "limited", self.rng.choice([None, self.limited_until]))
        elif thread.running and self.rng.random() < 0.7:
            self._end(thread, self.rng.choice(["completed"] * 4 + ["failed"]))

    def _begin(self, thread):
        self.model.check_queue(thread.queue)
        wakes = self.model.started(thread.start())
        self.note(f"{thread.ref[-1]} begins a turn for {wakes}")

    def _end(self, thread, how, reset_at=None):
        self.note(f"{thread.ref[-1]} ends its turn: {how}")
        self.model.ended(thread.running, how)
        thread.end(how, reset_at)

    def morning(self):
        self.codex.is_down = False
        self.start_daemon()
        self.settle()
        for thread in self.threads:
            self.command("resume", ref=thread.ref)
        for gap in (*[30] * 4, *[900] * 8, *[4 * 3600] * 40):
            self.pass_time(gap)
            self.settle()
            for thread in self.threads:
                if thread.running:
                    self._end(thread, "completed")
                while thread.queue:
                    self._begin(thread)
                    self._end(thread, "completed")
            if gap > 30 and not self.m.call("list") and not self.model.owed(*self._records()):
                break
        require(not self.m.call("list"), "a schedule never ended:", self.m.call("list"))
        self.pass_time(900)  # In case anything would come again.
        self.settle()
        for thread in self.threads:
            while thread.queue:
                self._begin(thread)
                self._end(thread, "completed")
        self.model.judge(*self._records())

    def _records(self):
        letters = self.m.call("dead list")["events"]
        return self.rows("log"), {letter["event_id"] for letter in letters}

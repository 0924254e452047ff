"""A daemon that wakes a Codex thread, on the fake machine."""

from support.fake_codex import SUPERVISOR, FakeCodex
from support.machine import MachineCase

HOUR = 3600


class TurnCase(MachineCase):
    def setUp(self):
        super().setUp()
        self.codex = FakeCodex(self.m)
        self.thread = self.codex.thread()
        self.ref = self.thread.ref
        self.daemon = self.m.daemon(hook=SUPERVISOR)
        self.clock.on_sleep = lambda: self.daemon.settle()

    def restart(self):
        self.daemon.kill()
        self.daemon = self.m.daemon(hook=SUPERVISOR)

    def wake(self, key="k", thread=None):
        self.m.text(f"start 1s --key {key} --ref {(thread or self.thread).ref} --message Do-{key}.")
        self.daemon.run_for(1.5)

    def poll(self, interval, flags=""):
        self.m.text(f"every {interval} --until 30d --key poll --ref {self.ref} {flags}")

    def answer_for(self, seconds, how="completed", step=1, **facts):
        """The thread is open, and ends each turn at once."""
        for _ in range(int(seconds / step)):
            self.daemon.run_for(step)
            while self.thread.queue:
                self.thread.take_turn(how, **facts)
        self.daemon.run_for(0.5)

    def turn(self, key="k"):
        return self.m.json(f"status --key {key}").get("turn", {})

    def alerts(self):
        return [(alert["kind"], alert.get("ref")) for alert in self.m.events("alert")]

    def endings(self):
        return [how for _, _, how in self.thread.history]

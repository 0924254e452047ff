"""What the worlds with processes share: the steps, the faults, commands and the daemon.

A step is one move: something that a person or a host does, a fault, or a stretch of time in which
processes run. After the last, the faults end, and all that is owed must get done.
"""

import errno
import json
import random
from collections import Counter
from contextlib import ExitStack
from unittest import mock

from simulation.computer import Computer
from simulation.verdicts import STEPS, explained, require
from timer.core.errors import TimerError
from timer.store import files

_MOST_AT_ONE_INSTANT = 2000
_STALL_SECONDS = 12  # Longer than a command waits for the lock.


class World:
    name = ""
    steps = 400
    seconds = (0.1, 1, 5)  # That pass in one move.
    fault_within = 60  # Calls of the disk.
    fault_weight = 6
    daemon_flags = None

    def __init__(self, seed, steps=None):
        self.seed, self.rng = seed, random.Random(seed)
        self.steps = steps or self.steps
        self.tally, self.trail = Counter(), []
        self.cleanup = ExitStack()
        self.is_morning = False

    def make_computer(self, **env):
        self.m = Computer(self.seed, self.rng, **env)
        self.scheduler, self.clock, self.disk = self.m.scheduler, self.m.clock, self.m.disk
        self.cleanup.callback(self.scheduler.close)

    def set_up(self):
        """Make the computer, and return the world's own moves with their weights."""
        raise NotImplementedError

    def morning(self):
        """See all the work to its end, and judge it."""
        raise NotImplementedError

    def after_power_cut(self):
        pass

    def run(self):
        """Returns the tally, or raises Violation."""
        try:
            with self.cleanup:
                if self.seed % 2:  # So that checkpoints come within a few hundred steps.
                    self.cleanup.enter_context(mock.patch.object(files, "CHECKPOINT_COMMITS", 7))
                moves = {
                    self.go_on: 30,
                    self.pass_time: 20,
                    self.fault: self.fault_weight,
                    self.mend: 6,
                }
                moves |= {self.upset_clock: 0.5, **self.set_up()}
                for _ in range(self.steps):
                    self.tally[STEPS] += 1
                    self.rng.choices(list(moves), list(moves.values()))[0]()
                self.note("morning")
                self.is_morning = True
                self.disk.mend()
                self.pass_time(_STALL_SECONDS)
                self.settle()
                self.morning()
        except Exception as error:
            raise explained(error, self) from error
        return self.tally

    def note(self, text):
        self.trail.append(f"{self.clock.wall % 86400:.1f} {text}"[:300])

    # Processes

    def go_on(self):
        for _ in range(self.rng.randint(1, 8)):
            self._run_one()

    def _run_one(self):
        self.clock.advance(1e-5)  # So that what happens later has a later time.
        return self.scheduler.run_one(self.rng)

    def settle(self):
        turns = (self._run_one() for _ in range(_MOST_AT_ONE_INSTANT))
        require(not all(turns), "processes keep each other busy while no time passes")

    def pass_time(self, seconds=None):
        self.settle()
        self.clock.advance(seconds or self.rng.choice(self.seconds))

    def command(self, operation, then=None, /, **arguments):
        """`then` gets the reply. A command that fails may still have had its effect."""

        def main():
            ctx, process = self.m.context(), self.scheduler.process
            ctx.is_cancelled = lambda: process.is_told_to_stop
            try:
                reply = self.m.call(operation, ctx, **arguments)
            except TimerError as error:
                require(self.m.is_expected(error), repr(error))
                self.note(f"{operation} is refused: {error}")
            else:
                self.note(f"{operation} replies")
                if then:
                    then(reply)

        self.note(f"{operation} {arguments}")
        return self.scheduler.spawn(operation, main)

    def start_daemon(self):
        if self.daemon_flags and not self.scheduler.processes("daemon"):
            self.note("the daemon starts")
            self.scheduler.spawn("daemon", self._serve)

    def _serve(self):
        try:
            daemon = self.m.daemon(**self.daemon_flags)
        except (OSError, TimerError):
            return
        while True:
            try:
                next_at = daemon.step()
            except TimerError as error:
                require(self.m.is_expected(error), repr(error))
                next_at = self.clock.wall + 1
            self._doze(daemon, next_at)

    def _doze(self, daemon, wake_at):
        clock, stamps = self.clock, daemon.engine.store.stamps
        now, seen = clock.wall, stamps()
        self.scheduler.pause(
            lambda: not now <= clock.wall < wake_at or daemon.executor.ended or stamps() != seen
        )

    # Faults

    def _any_fault(self):
        kinds = {self._kill: 5, self._cut_power: 2, self._fail: 4, self._fill: 2, self._stall: 1}
        return self.rng.choices(list(kinds), list(kinds.values()))[0]

    def fault(self):
        """Most strike in the midst of whatever a process does next."""
        if self.rng.random() < 0.8:
            self.disk.strike_at(self.rng.randint(1, self.fault_within), self._any_fault())
        else:
            self._any_fault()()

    def ambush(self, within, chance=0.15):
        """For a program to call where a fault would do most harm: its work is not yet on record."""
        if not self.is_morning and self.rng.random() < chance:
            self.disk.strike_at(self.rng.randint(1, within), self._any_fault())

    def mend(self):
        if self.disk.is_full:
            self.note("the disk has room")
        self.disk.is_full = False
        self.start_daemon()

    def _kill(self):
        """Children that end in a moment are left alone, as nobody could aim at one."""
        running = self.scheduler.process
        victims = [running] if running else self.scheduler.processes()
        if victims := [each for each in victims if each.name not in self.m.programs]:
            victim = self.rng.choice(victims)
            self.note(f"kill -9 {victim.name}")
            self.scheduler.kill(victim)

    def _cut_power(self):
        self.note("power cut")
        self.disk.cut_power(self.rng)
        self.after_power_cut()
        self.scheduler.kill(*self.scheduler.processes())

    def _fail(self):
        self.disk.errors = [errno.EIO] * self.rng.choice([1, 1, 2, 3, 10])
        victim = self.scheduler.process
        self.note(f"{len(self.disk.errors)} I/O errors, from {victim and victim.name} on")

    def _fill(self):
        self.note("the disk is full")
        self.disk.is_full = True

    def _stall(self):
        if victim := self.scheduler.process:
            self.note(f"{victim.name} stalls")
            self.clock.sleep(self.rng.choice([0, 1, _STALL_SECONDS]))

    def upset_clock(self):
        self.clock.wall += (seconds := self.rng.choice([600, 8 * 3600, -30]))
        self.note(f"the wall clock jumps by {seconds}")

    # The files, once all is quiet

    def rows(self, role):
        return [
            json.loads(row) for row in (self.disk.get(self.m.paths.of(role)) or b"").splitlines()
        ]

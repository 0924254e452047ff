"""The fake machine with processes: each child, thread and sleep of Timer's is the scheduler's."""

from simulation.scheduler import Scheduler
from simulation.shared_disk import SharedDisk
from support.machine import FakeClock, FakeContext, Machine
from timer.system.process import LONG_GRACE_SECONDS, STOPPED, TIMEOUT, Result, Runner

_PULSE_SECONDS = 0.1
_NEVER_EXPECTED = ("corrupt_state", "newer_format", "internal")


class _Clock(FakeClock):
    def __init__(self, seed, scheduler):
        super().__init__(seed)
        self._scheduler = scheduler

    def sleep(self, seconds):
        self.wait(lambda: False, seconds)

    def wait(self, has_happened, seconds):
        end = self.since_boot + seconds
        self._scheduler.pause(lambda: self.since_boot >= end or has_happened())
        return has_happened()


class _Runner(Runner):
    """A program is a function from the call to its Result, run as a process of its own."""

    def __init__(self, computer):
        super().__init__()
        self._computer = computer

    def run(self, argv, **options):
        if self.stopped:
            return Result(STOPPED)
        computer, results = self._computer, []
        call, keeping = {"argv": list(argv), "stdin": b"", **options}, options.get("keeping")
        name = argv[0] if argv[0] in computer.programs else argv[0].rpartition("/")[2]
        child = computer.scheduler.spawn(
            name, lambda: results.append(computer.programs[name](call))
        )
        if lock := (keeping.lock if keeping else options.get("lock")):
            computer.disk.share_lock(lock, child)
        ending = self._watch(child, call)
        computer.scheduler.pause(lambda: not child.is_alive)
        result = Result(ending) if ending else results[0] if results else Result("exited", -9)
        child.seen = result, child.parent.transactions, child.parent.faults
        if keeping:
            keeping.callbacks[0](result.stdout.encode())
        return result

    def _watch(self, child, call):
        """Returns why it was told to stop, if it was. Only one that has begun long work can be."""
        clock, pulse = self._computer.clock, call.get("pulse")
        self._computer.scheduler.pause(lambda: not child.is_alive or child.works_since)
        while child.is_alive and not clock.wait(lambda: not child.is_alive, _PULSE_SECONDS):
            is_late = call["timeout"] and clock.since_boot - child.works_since >= call["timeout"]
            if is_late or self.stopped or (pulse and not pulse()):
                child.is_told_to_stop = True
                return TIMEOUT if is_late else STOPPED
        return None


class _Executor:
    def __init__(self, computer, runner):
        self._computer, self._runner = computer, runner
        self.ended = []

    def start(self, errand):
        def work():
            try:
                result = errand.work(self._runner)
            except Exception as error:
                if not self._computer.is_expected(error):
                    raise
                result = error
            self.ended.append((errand, result))

        scheduler = self._computer.scheduler
        scheduler.start_thread(scheduler.process, work)

    def collect(self):
        ended, self.ended = self.ended, []
        return ended

    def wait(self, seconds):
        return self._computer.clock.wait(lambda: bool(self.ended), seconds)

    def stop(self):
        self._runner.stop()


class _Context(FakeContext):
    def runner(self):
        return _Runner(self._machine)

    def executor(self):
        return _Executor(self._machine, self.runner())


class Computer(Machine):
    def __init__(self, seed, rng, **env):
        self.scheduler = Scheduler(lambda process: self.disk.close_locks(process))
        super().__init__(clock=_Clock(seed, self.scheduler), **env)
        self.disk = SharedDisk(self.scheduler, self.paths.lock)
        self.cwd = "/project"
        self._rng = rng

    def context(self, **env):
        ctx = _Context(self, {**self.env, **env})
        ctx.cwd = self.cwd
        ctx.store.checks_writes = False  # As in use. The next process checks what it reads.
        return ctx

    @staticmethod
    def is_expected(error):
        """Whether a fault of the machine can account for it."""
        return (
            isinstance(error, OSError) or getattr(error, "code", "internal") not in _NEVER_EXPECTED
        )

    def work_for(self, seconds):
        """For a child that Timer guards. Says whether it got to the end before it was stopped."""
        child, clock = self.scheduler.process, self.clock
        child.works_since = clock.since_boot
        if clock.wait(lambda: child.is_told_to_stop or not child.parent.is_alive, seconds):
            if child.is_told_to_stop:
                return False
            clock.sleep(self._rng.choice([0, LONG_GRACE_SECONDS]))
            return child.works_since + seconds <= clock.since_boot
        return True

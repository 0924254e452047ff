"""Timer on a fake clock, disk and process runner: the real commands and the real daemon step."""

import contextlib
import io
import json
import random
import shlex
import unittest
import uuid
from datetime import datetime, timezone

from support.fake_disk import FakeDisk
from timer import __version__, commands
from timer.cli import main, short_forms
from timer.commands import daemon
from timer.commands.context import Context
from timer.commands.schema import COMMON_ERRORS
from timer.core.errors import TimerError
from timer.engine.engine import Engine
from timer.engine.keeper import Keeper
from timer.store import formats, lines
from timer.store.clock import Clock
from timer.store.failures import from_os_error
from timer.store.paths import Paths
from timer.store.store import Store
from timer.system import installation
from timer.system.process import EXITED, STOPPED, UNSTARTABLE, Result, Runner

START = "2026-01-01T00:00:00+00:00"


def instant(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def exited(status=0, stdout="", stderr=""):
    return Result(EXITED, status, stdout, stderr)


class FakeClock(Clock):
    """A machine in UTC whose time moves only when told to, or when somebody sleeps."""

    def __init__(self, seed=0):
        self.wall, self.since_boot = instant(START), 1000.0
        self.on_sleep = None
        self._rng = random.Random(seed)

    def __copy__(self):
        twin = FakeClock()
        twin.wall, twin.since_boot = self.wall, self.since_boot
        twin._rng.setstate(self._rng.getstate())
        return twin

    def now(self):
        return self.wall

    def monotonic(self):
        return self.since_boot

    def uptime(self):
        return "boot", self.since_boot

    def advance(self, seconds):
        self.wall += seconds
        self.since_boot += seconds

    def sleep(self, seconds):
        self.advance(max(seconds, 1e-6))
        if self.on_sleep:
            self.on_sleep()

    def new_id(self):
        return str(uuid.UUID(int=self._rng.getrandbits(128), version=4))

    def iso(self, instant):
        return datetime.fromtimestamp(instant // 1, timezone.utc).isoformat()

    def zone_name(self):
        return "UTC"


class FakeRunner(Runner):
    """`programs` maps argv[0] to a Result, or to a function from the call to one."""

    def __init__(self, programs, calls):
        super().__init__()
        self._programs, self._calls = programs, calls

    def run(self, argv, **options):
        if self.stopped:
            return Result(STOPPED)
        call = {"argv": list(argv), "stdin": b"", **options}
        self._calls.append(call)
        program = self._programs.get(argv[0], Result(UNSTARTABLE, stderr=f"no {argv[0]}"))
        result = program(call) if callable(program) else program
        if (keeping := options.get("keeping")) and result.ending != UNSTARTABLE:
            keeping.callbacks[0](result.stdout.encode())
            keeping.callbacks[-1](result.stderr.encode())
        return result


class FakeExecutor:
    """Errands stay pending until `run`, so a test decides what happens while one is under way."""

    def __init__(self, runner):
        self._runner = runner
        self.pending, self._ended = [], []

    def start(self, errand):
        self.pending.append(errand)

    def run(self, errand=None):
        for each in [errand] if errand else list(self.pending):
            self.pending.remove(each)
            try:
                self._ended.append((each, each.work(self._runner)))
            except Exception as error:  # Its result, as in a thread; but no test may miss it.
                self._ended.append((each, error))
                raise

    def collect(self):
        ended, self._ended = self._ended, []
        return ended

    def wait(self, seconds):
        self.run()
        return bool(self._ended)

    def stop(self):
        self._runner.stop()
        self.run()


class FakeContext(Context):
    def __init__(self, machine, env):
        super().__init__(env, Store(env, machine.disk, machine.clock))
        self.store.checks_writes = True
        self._machine = machine
        self.cwd = "/project"

    def runner(self):
        return FakeRunner(self._machine.programs, self._machine.calls)

    def executor(self):
        return FakeExecutor(self.runner())


class FakeDaemon:
    """The daemon's engine and duties, stepped by hand. It takes the daemon's flags."""

    may_meet_bugs = False

    def __init__(self, machine, **flags):
        ctx = machine.context()
        args = commands.find("daemon").bind(flags)
        namespace = "*" if args.all_namespaces else ctx.namespace(args)
        duties = daemon.duties(ctx, namespace, daemon.deliverers(ctx, args, namespace))
        self.said = []
        self.executor = ctx.executor()
        self.engine = Engine(ctx.store, duties, self.executor, self._say)
        self._machine, self._clock = machine, machine.clock
        card = machine.paths.beside_log(
            f"daemon-{len(machine.disk.names(machine.paths.log_folder))}.card"
        )
        hook, *more = args.hook or [None]
        fields = {"hook": hook, "more_hooks": more, "notify": args.notify}
        fields["wake_dir"] = args.wake_dir and args.wake_dir[0]
        fields.update(version=__version__, format_version=formats.VERSION)
        machine.disk.put(
            card,
            lines.encode(
                {"home": machine.paths.state_tag, "namespace": namespace, "pid": 1, **fields}
            ),
        )
        self._card = machine.disk.open_lock(card)
        self._card.acquire()

    def _say(self, message):
        assert self.may_meet_bugs or "this is a bug" not in message, message
        self.said.append(message)

    def step(self):
        return self.engine.step()

    def settle(self):
        """Step and run errands until nothing is left to do now. Returns when it next would step."""
        next_at = self.step()
        while self.executor.pending or self._machine.keepers or next_at <= self._clock.wall:
            self.executor.run()
            self._machine.keep()
            next_at = self.step()
        return next_at

    def run_for(self, seconds):
        """Let time pass, waking only when the daemon has asked to."""
        end = self._clock.wall + seconds
        while (next_at := self.settle()) <= end:
            self._clock.advance(next_at - self._clock.wall)
        self._clock.advance(end - self._clock.wall)

    def stop(self):
        self.engine.stop()
        self.kill()

    def kill(self):
        self._card.close()


class Machine:
    def __init__(self, disk=None, clock=None, **env):
        self.disk = disk or FakeDisk()
        self.clock = clock or FakeClock()
        self.env = {"HOME": "/home/user", "PATH": "/usr/bin", **env}
        self.paths = Paths(self.env)
        self.programs, self.calls = {installation.keeper()[0]: self._start_keeper}, []
        self.keepers = []  # Those that have been started, and have not yet had their turn.

    def _start_keeper(self, call):
        self.send_for_keeper(call["argv"][len(installation.keeper())], call["env"])
        return exited()

    def send_for_keeper(self, run_id, env=None):
        ctx = self.context()
        self.keepers.append(Keeper(ctx.store, env or self.env, ctx.runner(), run_id))

    def keep(self):
        """Let each keeper see its run to the end."""
        while self.keepers:
            self.keepers.pop(0).keep()

    def context(self, **env):
        return FakeContext(self, {**self.env, **env})

    def call(self, operation, ctx=None, /, **arguments):
        """Run an operation as a door would, in a new process or in `ctx`. Raises TimerError."""
        try:
            return commands.find(operation).call(ctx or self.context(), **arguments)
        except OSError as error:
            raise from_os_error(error, self.paths.state_folder) from error

    def run(self, line, **env):
        """Run a command line. Returns its exit status, stdout and stderr."""
        argv = shlex.split(line) if isinstance(line, str) else list(line)
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = main.main(argv, self.context(TIMER_DEBUG="1", **env))
        return status, out.getvalue(), err.getvalue()

    def text(self, line, **env):
        status, out, err = self.run(line, **env)
        assert status == 0, (status, out, err)
        return out.rstrip("\n")

    def json(self, line, **env):
        argv = shlex.split(line)
        argv.insert(argv.index("--") if "--" in argv else len(argv), "--json")
        result = json.loads(self.text(argv, **env))
        if isinstance(result, dict) and result.get("event") == "error":
            code = result["error"]["code"]
            declared = code in COMMON_ERRORS or code in short_forms.resolve(argv)[0].errors
            assert declared, f"`{line}` gave {code}, which its operation does not declare"
        return result

    def error(self, line, **env):
        """The code with which a command line is refused."""
        result = self.json(line, **env)
        assert isinstance(result, dict) and "error" in result, result
        return result["error"]["code"]

    def configure(self, settings):
        """Write the config file, from dotted keys."""
        self.disk.put(self.paths.config, json.dumps(settings))

    def events(self, *kinds):
        logged = map(lines.parse, (self.disk.get(self.paths.log) or b"").splitlines())
        return [event for event in logged if event and (not kinds or event["event"] in kinds)]

    def daemon(self, **flags):
        return FakeDaemon(self, **flags)

    def hook(self, answer=None):
        """Install /hook, and return the list of events that it gets."""
        received = []

        def program(call):
            received.append(json.loads(call["stdin"]))
            return answer(received[-1]) if answer else exited()

        self.programs["/hook"] = program
        return received


class MachineCase(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.m = Machine()
        self.clock, self.disk = self.m.clock, self.m.disk

    def assertHas(self, found, **expected):
        self.assertEqual({name: found.get(name) for name in expected}, expected, found)

    @contextlib.contextmanager
    def assertRefused(self, code, fragment=""):
        with self.assertRaises(TimerError) as caught:
            yield
        self.assertEqual(caught.exception.code, code, caught.exception)
        self.assertIn(fragment, str(caught.exception))

"""Stand-ins for `systemctl --user` and `launchctl`, which run the service as a FakeDaemon."""

import json
import os
import plistlib
import shutil
import tempfile
from pathlib import Path
from unittest import mock

from support.machine import MachineCase, exited
from timer.cli import parser
from timer.commands import find
from timer.commands.service import planning


class _StandIn:
    def __init__(self, machine):
        self._machine = machine
        self.daemons = {}  # By unit or label. None for a service that is not Timer's daemon.
        self.crashes = lambda argv: False
        self.starts = 0

    def _launch(self, name, argv):
        if self.crashes(argv):
            return
        self.starts += 1
        self.daemons[name] = None
        if "daemon" in argv:
            flags = parser.parse(find("daemon"), argv[argv.index("daemon") + 1 :])
            self.daemons[name] = self._machine.daemon(**flags)

    def end(self, name):
        if daemon := self.daemons.pop(name, None):
            daemon.stop()

    @property
    def daemon(self):
        return next(filter(None, self.daemons.values()))


class Systemctl(_StandIn):
    def __init__(self, machine):
        super().__init__(machine)
        self.enabled = set()

    def __call__(self, call):
        _, user, verb, *rest = call["argv"]
        assert user == "--user"
        unit = rest[-1] if rest else None
        if verb == "is-active":
            return exited(0, "active\n") if unit in self.daemons else exited(3, "inactive\n")
        if verb == "is-enabled":
            return exited(int(unit not in self.enabled))
        if verb in ("enable", "disable"):
            (self.enabled.add if verb == "enable" else self.enabled.discard)(unit)
        if verb == "stop" or [verb, *rest[:1]] == ["disable", "--now"]:
            self.end(unit)
        if verb in ("start", "enable") and unit not in self.daemons:
            companion = "codex" if "codex" in unit else None
            manager = planning.manager(self._machine.context(), companion)
            self._launch(unit, manager.installed().argv)
            return exited() if unit in self.daemons else exited(1, stderr=f"Job for {unit} failed")
        return exited()


class Launchctl(_StandIn):
    """After `bootout`, a job stays listed for three seconds and blocks `bootstrap` for five."""

    def __init__(self, machine):
        super().__init__(machine)
        self.loaded, self.disabled, self._left_at = set(), set(), {}
        self._files = {}
        self.has_desktop, self.headless_status = True, 125

    def _is_leaving(self, label, seconds):
        return self._machine.clock.wall < self._left_at.get(label, 0) + seconds

    def __call__(self, call):
        _, verb, target, *rest = call["argv"]
        assert target.split("/")[:2] == ["gui", str(os.getuid())]
        label = target.split("/")[-1]
        if not self.has_desktop:
            return exited(self.headless_status, stderr="Domain does not support specified action")
        if verb == "print" and target.count("/") == 1:
            return exited()
        if verb == "print":
            is_listed = label in self.loaded or self._is_leaving(label, 3)
            return exited(0, f"path = {self._files[label]}\n") if is_listed else exited(113)
        if verb == "kickstart":
            return exited(0 if label in self.loaded else 113)
        if verb == "enable":
            self.disabled.discard(label)
        elif verb == "bootout":
            if label not in self.loaded:
                return exited(3, stderr="No such process")
            self.loaded.remove(label)
            self._left_at[label] = self._machine.clock.wall
            self.end(label)
        else:
            assert verb == "bootstrap", verb
            job = plistlib.loads(self._machine.disk.get(rest[0]))
            label = job["Label"]
            if label in self.loaded | self.disabled or self._is_leaving(label, 5):
                return exited(5, stderr="Bootstrap failed: 5: Input/output error")
            self.loaded.add(label)
            self._files[label] = rest[0]
            self._launch(label, job["ProgramArguments"])
        return exited()


class ServiceCase(MachineCase):
    """A fake machine whose PATH is a real folder, holding a file for each fake program."""

    platform = "systemd"

    def setUp(self):
        super().setUp()
        self.bin = Path(tempfile.mkdtemp(prefix="timer-bin-")).resolve()
        self.addCleanup(shutil.rmtree, self.bin)
        self.m.env.update(PATH=str(self.bin), TIMER_SERVICE_PLATFORM=self.platform)
        self.manager = (Launchctl if self.platform == "launchd" else Systemctl)(self.m)
        self.install("launchctl" if self.platform == "launchd" else "systemctl", self.manager)
        argv = mock.patch("sys.argv", [self.install("timer", exited())])
        argv.start()
        self.addCleanup(argv.stop)
        self.received, self.answer = [], exited()
        self.supervisor = self.install("timer-supervisor", self.deliver)
        self.codex = self.install("codex", exited(0, "--thread <ID>  Session UUID or name"))

    def install(self, name, program):
        path = self.bin / name
        path.parent.mkdir(exist_ok=True)
        path.touch(0o755)
        self.m.programs[str(path)] = program
        return str(path)

    def deliver(self, call):
        if "--dry-run" in call["argv"]:
            return exited(0, '{"schema":"timer.next-turn.v1"}')
        self.received.append(json.loads(call["stdin"])["key"])
        return self.answer

    def service(self, companion=None):
        return planning.manager(self.m.context(), companion).installed()

    def expire(self, key, flags=""):
        self.m.json(f"start 1s --key {key} {flags}")
        self.clock.advance(1)
        self.m.json("list")

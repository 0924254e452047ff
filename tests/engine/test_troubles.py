"""The real daemon outlives its troubles: its stderr, too few descriptors, and an upgrade."""

import json
import os
import resource
import shutil
import sys
import time
import unittest
from contextlib import suppress
from io import FileIO

from support.processes import ROOT, ProcessCase, eventually
from support.slow import slow
from timer import Client


@slow
class TroubleCase(ProcessCase):
    def woken(self):
        return [json.loads(path.read_text()) for path in sorted(self.home.glob("wake/*.json"))]

    def serve(self, argv, **options):
        daemon = self.launch(argv, **options)
        eventually(lambda: list(self.data.glob("daemon-*.fifo")) or daemon.poll() is not None)
        return daemon


class Stderr(TroubleCase):
    def goes_on(self, **options):
        """It has a dead letter to tell of, then delivers a timer, and ends when told to."""
        self.script("hook", "exit 1")
        flags = "daemon --hook ./hook --max-hook-failures 1 --wake-dir wake"
        daemon = self.serve(self._argv(flags), **options)
        for count, key in enumerate(("first", "second"), 1):
            self.json(f"start 1ms --key {key}")
            eventually(lambda count=count: len(self.json("dead list")["events"]) == count)
        eventually(lambda: len(self.woken()) == 2)
        daemon.terminate()
        self.assertEqual(daemon.wait(20), 0)

    def pipe(self):
        reader, writer = map(FileIO, os.pipe(), "rw")
        self.addCleanup(reader.close)
        self.addCleanup(writer.close)
        return reader, writer

    @unittest.skipUnless(os.path.exists("/dev/full"), "there is no device that is always full")
    def test_a_full_disk(self):
        with open("/dev/full", "w") as full:
            self.goes_on(stderr=full)

    def test_a_closed_pipe(self):
        reader, writer = self.pipe()
        reader.close()
        self.goes_on(stderr=writer)

    def test_a_full_pipe(self):
        _, writer = self.pipe()
        os.set_blocking(writer.fileno(), False)
        while writer.write(b"x" * 4096) or writer.write(b"x"):
            pass
        os.set_blocking(writer.fileno(), True)
        self.goes_on(stderr=writer)

    def test_none_at_all(self):
        self.goes_on(preexec_fn=lambda: os.close(2))


class FewDescriptors(TroubleCase):
    def serve_with(self, limit):
        def lower():
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))

        return self.serve(self._argv("daemon --wake-dir wake"), preexec_fn=lower)

    def test_slow_checks_take_turns(self):
        client = Client(env=self.env, cwd=self.home)
        with client.batch():
            for number in range(100):
                client.when(["sleep", "0.3"], key=f"k{number}")
        self.serve_with(256)
        eventually(lambda: len(self.woken()) == 100, timeout=60)
        self.assertEqual({event["reason"] for event in self.woken()}, {"condition"})

    @unittest.skipUnless(hasattr(resource, "prlimit"), "only Linux changes another's limits")
    def test_a_time_with_none_settles_nothing(self):
        sleeper = self.launch(["sleep", "600"])
        self.json("when --key check --every 20ms -- test -e done")
        self.json(f"when --key process --every 20ms --pid {sleeper.pid}")
        daemon = self.serve_with(256)
        eventually(lambda: "last_check" in self.json("status check"))
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (3, 256))
        self.assertIn("Too many open files", daemon.stderr.readline())
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (256, 256))
        (self.home / "done").touch()
        eventually(self.woken)
        self.assertEqual([(e["key"], e["reason"]) for e in self.woken()], [("check", "condition")])


class FullDisk(TroubleCase):
    """It is full while the file `full` exists."""

    def start(self, flags=""):
        (self.home / "timer-on-a-small-disk").write_text(
            f"import errno, os, sys; sys.path[0] = {str(ROOT)!r}\n"
            "def pwrite(*arguments, real=os.pwrite):\n"
            "    if os.path.exists('full'):\n"
            "        raise OSError(errno.ENOSPC, 'No space left')\n"
            "    return real(*arguments)\n"
            "os.pwrite = pwrite\n"
            "from timer.cli.main import run; run()"
        )
        argv = [sys.executable, "-S", "timer-on-a-small-disk", "daemon", "--wake-dir", "wake"]
        return self.launch([*argv, *flags.split()])

    def test_a_daemon_waits_for_room_to_start_unless_it_is_stopped_or_runs_once(self):
        self.json("start 1ms --key rice")
        (self.home / "full").touch()
        daemon, stopped, once = self.start(), self.start(), self.start("--once")
        for each in (daemon, stopped, once):
            self.assertIn("No space left", each.stderr.readline())
        stopped.terminate()
        self.assertEqual((stopped.wait(20), once.wait(20)), (0, 2))
        (self.home / "full").unlink()
        eventually(self.woken)

    def test_a_result_that_cannot_be_recorded_does_not_end_it_at_an_upgrade(self):
        self.json("when --key check -- touch full")
        daemon = self.start()
        self.assertIn("No space left", daemon.stderr.readline())
        os.utime(self.home / "timer-on-a-small-disk")
        self.assertTrue(any("restarting into" in line for line in daemon.stderr))


class Upgrade(TroubleCase):
    def setUp(self):
        super().setUp()
        self.install()
        self.script("hook", "cat >> got; sleep 0.05")
        argv = [sys.executable, "-S", self.home / "copy/contrib/bin/timer"]
        self.process = self.serve([*argv, "daemon", "--hook", "./hook"])

    def install(self, version=None):
        new = self.home / "new"
        for part in ("timer", "timer_supervisor", "contrib/bin"):
            shutil.copytree(ROOT / part, new / part, ignore=shutil.ignore_patterns("__pycache__"))
        if version:
            with open(new / "timer/__init__.py", "a") as source:
                source.write(f"__version__ = {version}\n")
        shutil.rmtree(self.home / "copy", ignore_errors=True)
        new.rename(self.home / "copy")

    def card(self):
        for path in self.data.glob("daemon-*.card"):
            with suppress(OSError, ValueError):
                return json.loads(path.read_text())
        return {}

    def got(self):
        path = self.home / "got"
        return (
            [json.loads(line) for line in path.read_text().split("\n")[:-1]]
            if path.exists()
            else []
        )

    def test_it_restarts_into_the_new_version_and_loses_and_doubles_nothing(self):
        self.json("every 60ms --until 1h --key beat --max-unacked 1000")
        eventually(self.got)
        self.install('"99"')
        eventually(lambda: self.card().get("version") == "99")
        before = len(self.got())
        eventually(lambda: len(self.got()) > before)
        self.json("cancel beat")
        eventually(lambda: self.got() == self.events("tick"))
        self.assertEqual((self.card()["pid"], self.process.poll()), (self.process.pid, None))

    def test_checks_and_other_gates_go_on_while_it_waits_for_a_gate(self):
        self.script("slow", "touch began; until [ -e go ]; do sleep 0.05; done; echo look")
        self.json("every 1ms --times 1 --key slow --gate ./slow --gate-timeout 5m")
        eventually((self.home / "began").exists)
        self.install('open("tried", "w").close() or "99"')
        eventually((self.home / "tried").exists)
        for key in ("first", "second", "third"):
            self.json(f"when --key {key} -- sleep 0.3")
            self.json(f"every 1ms --times 1 --key {key}-gated --gate 'echo look'")
            eventually(lambda key=key: {key, f"{key}-gated"} <= {e["key"] for e in self.got()})
        self.assertNotEqual(self.card()["version"], "99")
        (self.home / "go").touch()
        eventually(lambda: self.card().get("version") == "99" and len(self.got()) == 7)
        self.assertEqual(self.got()[-1]["gate"]["verdict"], "wake")

    def test_it_outlives_a_removal_and_a_version_that_cannot_run(self):
        for number, harm in enumerate(
            (lambda: shutil.rmtree(self.home / "copy"), lambda: self.install("oops"))
        ):
            harm()
            self.assertIn("keeps its version", self.process.stderr.readline())
            self.json(f"when --key k{number} -- true")
            eventually(lambda number=number: len(self.got()) == number + 1)
        eventually(lambda: "oops" in self.card()["trouble"])
        checks = json.loads(self.timer("doctor --json").stdout)["checks"]
        (check,) = [check for check in checks if check["name"] == "daemon_version"]
        self.assertEqual((check["status"], "oops" in check["detail"]), ("warn", True))

    def test_it_stays_as_it_is_once_its_flags_would_mean_something_else(self):
        self.process.terminate()
        self.process.wait(20)
        (self.home / "gone").mkdir()
        argv = [sys.executable, "-S", self.home / "copy/contrib/bin/timer"]
        process = self.serve([*argv, "daemon", "--hook", "../hook"], cwd=self.home / "gone")
        (self.home / "gone").rmdir()
        self.install('"99"')
        self.assertIn("where it was started", process.stderr.readline())
        self.assertIsNone(process.poll())


class AnUpgradeThatCannotBeFollowed(TroubleCase):
    """The daemon watches the script that started it, so touching that is an upgrade."""

    LAUNCHER = f"""
import os, sys
sys.path.insert(0, {str(ROOT)!r})
from timer.engine import loop, upgrades
loop.LONGEST_SLEEP_SECONDS = upgrades._LOOK_EVERY_SECONDS = 0.02
os.execv = lambda path, argv, real=os.execv: real("./missing", argv)
from timer.cli.main import run
run()
"""

    def assertCarriesOn(self, flags, cause, meanwhile=lambda: None):
        (self.home / "launcher").write_text(self.LAUNCHER)
        daemon = self.serve([sys.executable, "-S", "launcher", "daemon", *flags.split()])
        meanwhile()
        os.utime(self.home / "launcher", (1, 1))
        said = next((line for line in daemon.stderr if "restarting" not in line), "")
        self.assertRegex(said, f"keeps its version: .*{cause}")
        self.json("start 1ms --key tea")
        eventually(self.woken)

    def test_the_restart_fails(self):
        self.assertCarriesOn("--wake-dir wake", "No such file")

    def test_a_second_hook_is_missing(self):
        for name in "ab":
            self.script(name, "true")
        flags = "--wake-dir wake --hook ./a --hook ./b"
        self.assertCarriesOn(flags, "/b, is missing", (self.home / "b").unlink)


class AWrongClock(TroubleCase):
    def test_one_command_ten_years_ahead_does_not_stop_a_cron(self):
        self.json("cron @daily --key daily")
        ahead = "import time; real = time.time; time.time = lambda: real() + 10 * 365 * 86400"
        argv = [sys.executable, "-c", f"{ahead}; from timer.cli.main import run; run()", "list"]
        self.assertEqual(self.launch(argv, cwd=ROOT).wait(20), 0)
        stored = self.data / "timers.json"
        self.daemon()
        eventually(
            lambda: json.loads(stored.read_text())["series"][0]["next_at"] <= time.time() + 86400
        )

"""Real processes against one store: races, kills, signals and pipes."""

import fcntl
import json
import os
import random
import shlex
import shutil
import signal
import subprocess
import sys
import time
import unittest

from support.processes import ROOT, TIMER, ProcessCase, eventually, is_running

# Runs command lines in one process, so that most of its life is spent inside transactions.
LOOP = """
import itertools, os, sys
from timer.cli.main import main
from timer.commands.context import Context
for n in itertools.count():
    main(["start", "1ms", "--key", f"{sys.argv[1]}-{n}", "--json"], Context(os.environ))
"""


class Races(ProcessCase):
    def test_concurrent_starts_lose_nothing_and_one_key_has_one_winner(self):
        keys = [f"k{n}" for n in range(8)] + ["same"] * 4
        starters = [self.spawn(f"start 1h --key {key} --json") for key in keys]
        events = [json.loads(starter.communicate()[0])["event"] for starter in starters]
        self.assertEqual(sorted(events), ["existing"] * 3 + ["started"] * 9)
        self.assertEqual({timer["key"] for timer in self.json("list")}, set(keys))

    def test_kill_9_at_random_moments_harms_nothing(self):
        rng, confirmed = random.Random(1), []
        for round_ in range(5):
            env = {**self.env, "PYTHONPATH": str(ROOT)}
            pair = [
                self.launch([sys.executable, "-S", "-c", LOOP, f"{round_}{n}"], env=env)
                for n in "ab"
            ]
            confirmed += [process.stdout.readline() for process in pair]
            for process in pair:
                time.sleep(rng.uniform(0, 0.02))  # The random moment, not a wait for anything.
                process.kill()
                confirmed += process.stdout.readlines()
        eventually(lambda: self.json("list") == [])
        stored = sorted(timer["id"] for timer in self.json("list --all"))
        self.assertLessEqual({json.loads(line)["id"] for line in confirmed}, set(stored))
        for kind in ("started", "expired"):
            self.assertEqual(sorted(event["id"] for event in self.events(kind)), stored)

    def test_following_survives_a_compaction_while_it_is_stopped(self):
        self.json("start 1h --key old")
        follower = self.spawn("watch --json --follow")
        eventually((self.data / "events.jsonl.followers").exists)
        self.json("start 1h --key a")
        self.assertEqual(json.loads(follower.stdout.readline())["key"], "a")
        with open(self.data / "events.lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Or it might be stopped holding the lock.
            follower.send_signal(signal.SIGSTOP)
            os.waitpid(follower.pid, os.WUNTRACED)
        self.json("start 1h --key b")
        self.json("drain")
        self.assertEqual(self.json("compact")["events_removed"], 2)
        follower.send_signal(signal.SIGCONT)
        self.assertEqual(json.loads(follower.stdout.readline())["key"], "b")
        follower.send_signal(signal.SIGINT)
        self.assertEqual((follower.communicate(timeout=20), follower.returncode), (("", ""), 0))


class FrontDoor(ProcessCase):
    def test_a_checkout_runs_as_a_module_and_through_a_symlink(self):
        (self.home / "link").symlink_to(ROOT / "contrib/bin/timer")
        for argv, cwd in (([sys.executable, "-m", "timer"], ROOT), (["./link"], self.home)):
            printed = subprocess.check_output(
                [*argv, "--version"], cwd=cwd, env=self.env, text=True
            )
            self.assertEqual(printed, "timer 0.10.0\n")

    def test_a_closed_pipe_is_no_traceback(self):
        reader, writer = os.pipe()
        os.close(reader)
        process = self.spawn("schema", stdout=writer)
        os.close(writer)
        self.assertEqual((process.communicate()[1], process.returncode), ("", 141))

    def test_ctrl_c_in_a_wait_is_no_traceback(self):
        self.json("when --key w -- sh -c 'touch checked; false'")
        waiter = self.spawn("wait w")
        eventually((self.home / "checked").exists)
        waiter.send_signal(signal.SIGINT)
        self.assertNotIn("Traceback", waiter.communicate(timeout=20)[1])
        self.assertEqual((waiter.returncode, self.json("w")["status"]), (130, "active"))

    def test_a_terminated_wait_takes_its_check_with_it(self):
        self.json("when --key w -- sh -c 'echo $$ > p; mv p pid; sleep 60'")
        waiter = self.spawn("wait w --json")
        eventually((self.home / "pid").exists)
        waiter.terminate()
        self.assertEqual(waiter.wait(20), -signal.SIGTERM)
        self.assertFalse(is_running(int((self.home / "pid").read_text())))

    def test_files_and_standard_input(self):
        (self.home / "p.json").write_bytes('{\r\n"dish": "café"}'.encode("utf-16"))
        self.assertEqual(self.json("1h a --payload-file p.json")["payload"], {"dish": "café"})
        self.json("fire a --context -", stdin="the last words\n")
        self.assertEqual(self.events("expired")[0]["context"], "the last words")

    def test_a_zone_with_no_name_still_tells_the_time(self):
        zone = "EST5EDT,M3.2.0,M11.1.0"
        due_at = self.json("at 2099-07-01T09:00 --dry-run", TZ=zone)["due_at"]
        self.assertEqual(due_at, "2099-07-01T09:00:00-04:00")

    def test_times_are_local_with_an_offset(self):
        self.assertRegex(self.json("1h a", TZ="Asia/Kolkata")["due_at"], r"T\d\d:\d\d:\d\d\+05:30$")


class OtherMachines(ProcessCase):
    def test_a_python_that_is_too_old_is_told_so(self):
        for package in ("timer", "timer_supervisor"):
            code = f"import runpy, sys; sys.version_info = (3, 9); runpy.run_module('{package}')"
            process = self.launch([sys.executable, "-c", code], cwd=ROOT)
            self.assertIn("needs Python 3.10 or later", process.communicate(timeout=20)[1])

    def test_with_no_zone_database_it_says_what_to_install(self):
        refusal = self.json("cron @daily --key k", TZ="Europe/Berlin", PYTHONTZPATH="")["error"]
        self.assertIn("install tzdata", refusal["hint"])

    def test_a_value_is_read_alike_by_every_python(self):
        for words, message in ((["--message", "-5m"], "-5m"), (["--message=--"], "--")):
            started = self.json(["start", "1h", "--key", "k", "--restart", *words])
            self.assertEqual(started["message"], message)

    @unittest.skipUnless(shutil.which("bash"), "there is no bash")
    def test_a_bash_without_compopt_completes_file_names(self):
        self.script("bin/timer", f'exec {shlex.join(TIMER)} "$@"')
        (self.home / "my hook").touch()
        line = "timer daemon --hook my"
        script = (
            f'enable -n compopt; eval "$(timer completion bash)";'
            f' COMP_LINE="{line}" COMP_POINT={len(line)};'
            ' _timer timer my; echo "${COMPREPLY[@]}"'
        )
        env = {**self.env, "PATH": f"{self.home}/bin:{self.env['PATH']}"}
        self.assertEqual(
            self.launch(["bash", "-c", script], env=env).communicate()[0], "my\\ hook\n"
        )

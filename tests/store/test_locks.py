"""The store's lock among real processes: held too long, wanted by many, and met by Ctrl-Z."""

import fcntl
import json
import os
import random
import select
import signal
import sys
import time
import unittest
from contextlib import suppress

from support.pools import RepositoryCase, task
from support.processes import ROOT, eventually
from support.slow import slow

# Commits again and again, with slow syncs, and notes each time that it has had the lock.
WRITER = """
import os, sys, time
from timer.commands.context import Context
from timer.store.disk import Disk
Disk.sync = lambda disk, path: time.sleep(0.005)
ctx = Context(os.environ)
for number in range(int(sys.argv[2])):
    with ctx.write() as tx:
        tx.state["ledger_runs"] = tx.state.get("ledger_runs", 0) + 1
        with open("order", "a") as order:
            print(sys.argv[1], file=order)
"""


class LockCase(RepositoryCase):
    def setUp(self):
        super().setUp()
        self.json("start 1h --key first")
        self.lock = open(self.data / "events.lock")  # noqa: SIM115 - it is closed just below.
        self.addCleanup(self.lock.close)

    def hold(self):
        fcntl.flock(self.lock, fcntl.LOCK_EX)

    def let_go(self):
        fcntl.flock(self.lock, fcntl.LOCK_UN)

    def hear(self, process, text):
        """Read its standard error until that has been said."""
        heard = ""
        while text not in heard:
            self.assertTrue(select.select([process.stderr], [], [], 20)[0], heard)
            more = os.read(process.stderr.fileno(), 4096).decode()
            self.assertTrue(more, heard)
            heard += more

    def writer(self, name, commits):
        env = {**self.env, "PYTHONPATH": str(ROOT)}
        return self.launch([sys.executable, "-S", "-c", WRITER, name, str(commits)], env=env)

    def is_queueing(self, process):
        """Whether it has the queue's file open, which Linux shows."""
        folder = f"/proc/{process.pid}/fd"
        for fd in os.listdir(folder):
            with suppress(FileNotFoundError):  # It has closed that one since.
                if os.readlink(f"{folder}/{fd}").endswith(".queue"):
                    return True
        return False


class HeldTooLong(LockCase):
    def setUp(self):
        super().setUp()
        self.json("config set lock_timeout 50ms")

    def test_those_that_stay_keep_trying(self):
        self.json("start 1h --key tea")
        self.hold()
        waiter = self.spawn("wait tea")
        claimer = self.spawn("claim --consumer w --event expired --wait 1h --json")
        daemon = self.spawn("daemon --wake-dir wake")
        for process in (waiter, claimer, daemon):
            self.hear(process, "still waiting")
        self.let_go()
        self.json("config unset lock_timeout")
        self.json("fire tea")
        self.assertEqual(
            (waiter.communicate(timeout=20)[0], waiter.returncode), ("tea: expired\n", 0)
        )
        self.assertEqual(json.loads(claimer.communicate(timeout=20)[0])["event"], "claimed")
        eventually(lambda: list(self.home.glob("wake/*.json")))

    def test_but_not_beyond_their_own_timeout(self):
        self.hold()
        done = self.timer("wait first --timeout 0.2s --json")
        self.assertEqual(json.loads(done.stdout)["error"]["code"], "busy")

    def test_work_that_has_succeeded_is_not_released(self):
        agent = self.script("agent", "cd; echo >> ran; until [ -e go ]; do sleep 0.02; done")
        self.task("plan -", tasks=[task("a")])
        worker = self.spawn(f"task work --worker w -- {agent}", cwd=self.repo)
        eventually((self.home / "ran").exists)
        self.hold()
        (self.home / "go").touch()
        self.hear(worker, "still waiting")
        self.let_go()
        self.assertIn("1 completed", worker.communicate(timeout=20)[0])
        self.assertEqual((self.home / "ran").read_text(), "\n")

    @unittest.skipUnless(sys.platform == "linux", "only Linux says who holds a lock")
    @slow
    def test_busy_and_doctor_name_the_holder(self):
        self.hold()
        self.assertIn(f"process {os.getpid()} (", self.json("list")["error"]["message"])
        self.json("config set lock_timeout 1h")
        checks = json.loads(self.timer("doctor --json").stdout)["checks"]
        naming = [check["name"] for check in checks if f"process {os.getpid()}" in check["detail"]]
        self.assertEqual(naming, ["store"])


@unittest.skipUnless(sys.platform == "linux", "these look into /proc")
class InTurn(LockCase):
    def test_writers_that_never_pause_take_turns(self):
        self.hold()
        writers = []
        for name in "abcdef":
            writers.append(self.writer(name, 8))
            eventually(lambda: self.is_queueing(writers[-1]))
        self.let_go()
        self.assertEqual([writer.wait(60) for writer in writers], [0] * 6)
        order = (self.home / "order").read_text().split()
        # With no queue, each would make all its commits before the next made one.
        self.assertLess(max(map(order.index, "abcdef")), 18, order)

    def test_one_that_is_stopped_in_the_queue_holds_nobody_up(self):
        self.hold()
        first = self.writer("a", 1)
        eventually(lambda: self.is_queueing(first))
        first.send_signal(signal.SIGSTOP)
        os.waitpid(first.pid, os.WUNTRACED)
        self.let_go()
        self.assertEqual(self.json("start 1h --key second")["event"], "started")


class CtrlZ(LockCase):
    def job(self, line):
        """In a process group of its own, as a shell starts it."""
        return self.spawn(line, cwd=self.repo, preexec_fn=os.setpgrp)

    def stop(self, process):
        process.send_signal(signal.SIGTSTP)
        eventually(lambda: os.waitpid(process.pid, os.WUNTRACED | os.WNOHANG)[0])

    def test_it_never_stops_inside_a_transaction(self):
        self.task("plan -", tasks=[task(f"t{number}") for number in range(400)])
        worker, rng = self.job("task work --worker w --jobs 3 -- true"), random.Random(1)
        self.hear(worker, "started")
        for _ in range(30):
            time.sleep(rng.uniform(0, 0.02))  # The random moment, not a wait for anything.
            self.stop(worker)
            fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self.let_go()
            worker.send_signal(signal.SIGCONT)
        before = len(self.events("task"))
        eventually(lambda: len(self.events("task")) > before)

    def test_it_stops_a_command_that_waits_for_the_lock(self):
        self.hold()
        waiting = self.job("start 1h --key second")
        eventually((self.data / "events.lock.queue").exists)
        self.stop(waiting)
        self.let_go()
        waiting.send_signal(signal.SIGCONT)
        self.assertEqual(waiting.wait(20), 0)

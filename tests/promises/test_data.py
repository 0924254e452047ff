"""What the last release stored, with everything in mid-flight, is carried on by this one."""

import json
import signal

from comparing import losses
from copies import CopyCase, copy, install

from support.pools import task
from support.processes import eventually

# Dies after the commit point of a start, with only the journal written.
CRASH = """
import os
from timer import Client
from timer.store.files import Files
Files._apply = lambda files, changes: os._exit(0)
Client().start("1h", key="journalled")
"""


class MidFlight(CopyCase):
    def setUp(self):
        super().setUp()
        self.env["TIMER_POOL_ROOT"] = str(self.home)
        self.use(copy("released"))
        self.write()
        self.shown = self.show()
        self.assertEqual(self.python(CRASH).stderr, "")
        self.use(copy("current"))

    def write(self):
        # Until the file `go` exists, the hook fails or hangs, the gate hangs and the check says no.
        self.script(
            "hook",
            """event=$(cat); echo "$event" >> got
            [ -e go ] || case $event in *'"doomed"'*) exit 1 ;; *'"cut"'*) exec sleep 20 ;; esac""",
        )
        self.script("gate", "echo >> gated; [ -e go ] || exec sleep 20; echo look")
        for line in (
            "config set followups.enabled true",
            "config set heartbeat.sources []",
            "config set heartbeat.checks.backup false",
            """config set schedules.jobs.declared '{"cron": "@yearly"}'""",
            "heartbeat run",
            """start 1h --key live --message Look --ref thread:t --payload '{"a": [1]}'""",
            "start 1h --key held --namespace work",
            "pause held --namespace work",
            "list",  # Starts the declared job.
            "pause declared",
            "stopwatch start prep",
            "lap",
            "start 1ms --key doomed --ref thread:a",
            "start 1ms --key cut --ref thread:b",
            "when --key check --every 50ms -- test -e go",
            "every 50ms --times 2 --key gated --gate ./gate --ref thread:c",
            "followup add --ref thread:t --text Later --in 1d",
            "task config set quality_gate 'test -e go'",
        ):
            self.json(line)
        self.json("task plan -", json.dumps([task("a"), task("b", blocked_by=["a"])]))
        self.task_lease = self.json("task claim --worker w --start")["lease_id"]
        self.json("followup submit", json.dumps({"ref": "thread:t", "assistant": "Done."}))
        daemon = self.daemon("--hook ./hook --max-hook-failures 1 --all-namespaces")
        eventually(lambda: len(self.lines("got")) == 2 and self.lines("gated"))
        eventually(lambda: self.json("dead list")["events"])
        self.claim = self.json("claim --consumer w --event expired --lease 1h")
        daemon.send_signal(signal.SIGKILL)
        daemon.wait()

    def show(self):
        lines = ("list --all", "list --namespace work", "stopwatch list", "consumers", "dead list")
        lines += (
            "runs",
            "task status",
            "task show a",
            "followup list",
            "heartbeat status",
            "trust",
        )
        return {line: self.json(line) for line in lines}

    def test_it_opens_whole(self):
        self.assertEqual(self.json("status journalled")["status"], "active")
        self.assertEqual(losses(self.shown, self.show()), [])
        self.assertEqual(self.json("repair --dry-run")["event"], "intact")

    def test_its_leases_and_approvals_hold(self):
        (self.home / "go").touch()
        ids = f"{self.claim['delivery']['event_id']} --lease-id {self.claim['lease_id']}"
        self.assertEqual(self.json(f"ack {ids} --consumer w")["event"], "acked")
        completed = self.json(f"task complete a --lease-id {self.task_lease}")
        self.assertEqual(completed["event"], "completed")
        self.assertEqual(self.json("wait --key check")["reason"], "condition")

    def test_the_daemon_goes_on_where_the_old_one_died(self):
        (self.home / "go").touch()
        self.json("dead retry --all")
        self.daemon("--hook ./hook --all-namespaces")
        eventually(lambda: len(self.lines("got")) == 7)
        later = [json.loads(line) for line in self.lines("got")[2:]]
        seen = [(e["key"], e.get("redelivery"), e.get("gate", {}).get("verdict")) for e in later]
        expected = [("doomed", None, None), ("cut", True, None), ("check", None, None)]
        expected += [("gated", None, "failed_open"), ("gated", None, "wake")]
        self.assertCountEqual(seen, expected)


class BesideTheLastRelease(CopyCase):
    """Its processes are still running, or it is still installed somewhere."""

    def test_its_daemon_goes_on_and_writes_wait_until_it_is_restarted(self):
        self.use(copy("released"))
        self.script("hook", "cat >> got")
        self.json("start 2s --key old")
        daemon = self.daemon("--hook ./hook")
        self.use(copy("current"))
        refused = self.timer("1h new")
        self.assertEqual(refused.returncode, 2)
        self.assertIn(f"(pid {daemon.pid})", refused.stderr)
        self.assertIn("FAIL  store: a Timer 0.9.0 daemon", self.timer("doctor").stdout)
        self.assertEqual(self.json("wait old")["event"], "expired")
        eventually(lambda: self.lines("got"))
        daemon.terminate()
        daemon.wait(20)
        self.assertEqual(self.json("1h new")["event"], "started")

    def test_it_writes_nothing_once_this_one_has(self):
        self.use(copy("released"))
        self.json("1h old")
        self.use(copy("current"))
        self.json("pending")  # The least that a first write can be: it only adds a consumer.
        before = {path: path.read_bytes() for path in self.data.iterdir()}
        self.use(copy("released"))
        for line in ("1h more", "cancel old", "drain", "compact", "repair", "daemon --once"):
            self.assertIn("upgrade Timer", self.timer(line).stderr, line)
        self.assertEqual({path: path.read_bytes() for path in self.data.iterdir()}, before)


class UnderARunningDaemon(CopyCase):
    """pip replaces the package while a schedule ticks and timers fall due."""

    def upgrade_from(self, name, restarts):
        self.use(install(name, self.home / "venv"))
        self.script("hook", "cat >> got")
        self.json("every 50ms --until 1h --key beat --max-unacked 10000")
        self.python(
            "from timer import Client\nfor n in range(1, 150): Client().start(n / 10, key=f'k{n}')"
        )
        argv = self._argv("daemon --hook ./hook")
        daemon = self.launch(argv)
        eventually(lambda: self.lines("got"))
        (card,) = self.data.glob("daemon-*.card")
        install("current", self.home / "venv")
        if restarts:  # As its service manager does if it fails, and else `timer setup`.
            daemon.terminate()
            daemon.wait(20)
            daemon = self.launch(argv)
        eventually(lambda: not card.exists() and list(self.data.glob("daemon-*.fifo")))
        eventually(lambda: len(self.json("list")) == 1, timeout=60)
        self.json("cancel beat")
        due = {event["event_id"] for event in self.events("tick", "expired")}
        eventually(lambda: {json.loads(line)["event_id"] for line in self.lines("got")} == due)
        self.assertEqual((len(self.events("expired")), daemon.poll()), (149, None))
        return [json.loads(line) for line in self.lines("got")], due

    def test_this_release_follows_by_itself_and_repeats_nothing(self):
        got, due = self.upgrade_from("current", restarts=False)
        self.assertEqual((len(got), any("redelivery" in event for event in got)), (len(due), False))

    def test_from_the_last_release_no_repeat_is_unmarked(self):
        got, _ = self.upgrade_from("released", restarts=True)
        unmarked = [event["event_id"] for event in got if "redelivery" not in event]
        self.assertEqual(len(unmarked), len(set(unmarked)))

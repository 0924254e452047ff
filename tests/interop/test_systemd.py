"""`setup` and `service` against a real `systemd --user`. Codex is a script that takes notes."""

import json
import os

from systemd_rig import PYTHON, SystemdCase

from support import old_release
from support.processes import ROOT, eventually

UNIT = "timer-supervisor.service"
UNITS = ".config/systemd/user"
# Like npm's launcher, it needs a `node` that is on no service's default PATH.
CODEX = """#!/usr/bin/env node
case "$*" in
"queue --help") echo "--thread <ID>  Session UUID or name; --resume" ;;
"app-server daemon version") ! flock -n "$HOME/codex.lock" true ;;
"app-server daemon start") setsid flock "$HOME/codex.lock" sleep 600 >/dev/null 2>&1 & ;;
*) echo "$3 $CODEX_HOME" >> "$HOME/queued"
   flock -n "$HOME/codex.lock" echo "could not resume thread: start a local daemon" >&2 || : ;;
esac
"""
# All that matters of 0.8.0's daemon here: it holds this lock until it is stopped.
OLD_DAEMON = f"""#!{PYTHON}
import fcntl, os, signal
lock = open(os.path.expanduser("~/.local/share/timer/daemon-37a8eec1ce19687d.lock"), "w")
fcntl.flock(lock, fcntl.LOCK_EX)
print(os.getpid(), file=lock, flush=True)
signal.pause()
"""


class Service(SystemdCase):
    def setUp(self):
        super().setUp()
        self.write("npm bin/codex", CODEX, mode=0o755)
        self.script("nvm 50%/node", 'exec sh "$@"')
        self.script("npm bin/claude", "exit 0")  # Hides any real one.
        self.env["PATH"] = f"{self.home}/npm bin:{self.home}/nvm 50%:{self.env['PATH']}"

    def lines(self, name, count):
        path = self.home / name
        eventually(lambda: path.exists() and len(path.read_text().splitlines()) >= count)
        return path.read_text().splitlines()

    def pid(self):
        return self.systemctl("show", "--value", "-p", "MainPID", UNIT).stdout.strip()

    def settled(self):
        def look():
            status = self.json("service status")
            return status["ok"] and not any(c["lag_bytes"] for c in status["consumers"]) and status

        return eventually(look)

    def test_setup_delivery_status_restart_and_uninstall(self):
        self.env.update(TIMER_STATE="~/my 5%s $data/timers.json", CODEX_HOME='~/co"dex %h')
        self.assertEqual(self.json("setup").get("event"), "installed")
        self.assertEqual(self.systemctl("is-enabled", UNIT).stdout, "enabled\n")
        self.json("start 50ms --key rice --namespace agent:cook --ref thread:one")
        self.assertEqual(self.lines("queued", 1), [f'one {self.home}/co"dex %h'])
        self.assertIn("--codex-daemon", self.settled()["hint"])
        doctor = self.timer("doctor")
        self.assertEqual(doctor.returncode, 1)
        self.assertIn("FAIL  hosts: a closed Codex thread was not woken", doctor.stdout)

        first = self.pid()
        self.json("setup")
        self.assertEqual(self.pid(), first)
        self.json(["setup", "--wake-dir", "~/wake $HOME 1%\\"])
        self.assertNotEqual(self.pid(), first)
        self.systemctl("kill", "--signal=KILL", UNIT)
        self.json("start 50ms --key beans --ref thread:two")
        self.settled()
        eventually(lambda: list((self.home / "wake $HOME 1%\\").glob("*.json")))
        self.assertEqual([line.split()[0] for line in self.lines("queued", 2)], ["one", "two"])

        self.assertEqual(self.json("service uninstall")["event"], "uninstalled")
        self.assertEqual(self.systemctl("is-active", UNIT).stdout, "inactive\n")
        self.assertEqual(list((self.home / UNITS).rglob("*.service")), [])

    def test_a_program_path_that_systemd_would_refuse(self):
        program = self.write("it's $mine/timer", (self.bin / "timer").read_text(), mode=0o755)
        done = self.call([program, "setup", "--wake-dir", "~/wake"])
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_from_a_checkout(self):
        argv = [PYTHON, "-m", "timer", "setup", "--wake-dir", "~/wake"]
        done = self.call(argv, PYTHONPATH=f"{self.home}/lib")
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_a_daemon_that_cannot_start_leaves_the_previous_service(self):
        self.json("setup")
        unit = (self.home / UNITS / UNIT).read_text()
        entry = (self.bin / "timer").read_text()
        broken = entry.replace("import sys", "import sys\nassert 'daemon' not in sys.argv")
        done = self.call([self.write("broken/timer", broken, mode=0o755), "setup", "--json"])
        self.assertEqual(json.loads(done.stdout)["error"]["code"], "service_failed")
        self.assertEqual((self.home / UNITS / UNIT).read_text(), unit)
        self.settled()

    def test_with_no_session_it_says_so_and_leaves_nothing(self):
        error = self.json("setup", XDG_RUNTIME_DIR="")["error"]
        self.assertIn("XDG_RUNTIME_DIR", error["hint"])
        self.assertFalse((self.home / UNITS / UNIT).exists())

    def test_taking_over_from_0_8_0_with_events_undelivered(self):
        data, hook = ".local/share/timer", f"{self.home}/old/timer-supervisor"
        log = (old_release.FIXTURE / "events.jsonl").read_text()
        events = [json.loads(line) for line in log.splitlines()]
        lines = [json.dumps({**event, "ref": f"thread:{event['key']}"}) + "\n" for event in events]
        tea = next(n for n, event in enumerate(events) if event["event"] == "expired")
        consumer = old_release.load("consumers.json")["consumers"]["daemon-hook:/usr/bin/false"]
        consumer["cursor"] = len("".join(lines[: tea + 1]))
        registry = {"version": 1, "consumers": {f"daemon-hook:{hook}": consumer}}
        self.write(f"{data}/events.jsonl", "".join(lines))
        self.write(f"{data}/consumers.json", old_release.dump(registry))
        self.write(f"{data}/timers.json", (old_release.FIXTURE / "timers.json").read_text())
        program = self.write("old/timer", OLD_DAEMON, mode=0o755)
        self.write(f"{UNITS}/{UNIT}", old_release.unit(program, hook))
        self.systemctl("enable", "--now", UNIT)
        self.lines(f"{data}/daemon-37a8eec1ce19687d.lock", 1)
        self.assertIn("0.8.0 daemon", self.json("5m pasta")["error"]["message"])
        self.assertTrue(self.json("service status")["running"])

        self.assertEqual(self.json("setup").get("cursor_from"), f"daemon-hook:{hook}")
        self.settled()
        self.assertEqual(self.lines("queued", 1), ["eggs "])
        self.assertTrue((self.home / data / "timers.json.0.8-backup").exists())

    def test_the_codex_daemon_outlives_the_service(self):
        self.assertIn("codex_daemon_running", self.json("setup --codex-daemon").get("checks", ()))
        self.json("start 50ms --key rice --ref thread:one")
        self.lines("queued", 1)
        self.assertEqual(self.settled()["consumer"]["last_delivery"]["outcome"], "woke")
        self.json("service uninstall")
        self.assertEqual(self.call(["codex", "app-server", "daemon", "version"]).returncode, 0)
        self.assertEqual(list((self.home / UNITS).rglob("*.service")), [])

    def test_the_reference_unit_runs_and_setup_takes_it_over(self):
        self.write(f"{UNITS}/{UNIT}", (ROOT / "contrib/systemd" / UNIT).read_text())
        for name in os.listdir(self.bin):
            self.write(f".local/bin/{name}", (self.bin / name).read_text(), mode=0o755)
        self.assertEqual(self.systemctl("enable", "--now", UNIT).returncode, 0)
        self.settled()
        self.assertEqual(self.json("setup")["hook"], f"{self.bin}/timer-supervisor")
        self.assertNotIn(".local/bin", self.timer("consumers").stdout)

"""A 0.8.0 user upgrades, with its service running and failing, and events undelivered."""

import json

from systemd_codex import UNIT, UNITS, CodexServiceCase
from systemd_rig import PYTHON

from support import old_release
from support.manual import recipe

DATA = ".local/share/timer"
LOCK = f"{DATA}/daemon-37a8eec1ce19687d.lock"
# What matters of 0.8.0's daemon: its lock, and that every pass empties the state file and writes
# it again. This one spends nearly all its time in between.
OLD_DAEMON = f"""#!{PYTHON}
import fcntl, os, time
os.chdir(os.environ["HOME"])
lock = open("{LOCK}", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
print(os.getpid(), file=lock, flush=True)
while True:
    with open("{DATA}/timers.json", "r+") as state:
        fcntl.flock(state, fcntl.LOCK_EX)
        text = state.read()
        if os.path.exists("slowly"):
            state.truncate(0)
            time.sleep(0.3)
            state.seek(0)
            state.write(text)
    time.sleep(0.02)
"""


class Upgrade(CodexServiceCase):
    def run_0_8_0(self, hook):
        """Its hook has had `tea`, and has failed since. `eggs` is still to come."""
        log = (old_release.FIXTURE / "events.jsonl").read_text()
        events = [json.loads(line) for line in log.splitlines()]
        lines = [json.dumps({**event, "ref": f"thread:{event['key']}"}) + "\n" for event in events]
        tea = next(n for n, event in enumerate(events) if event["event"] == "expired")
        consumer = old_release.load("consumers.json")["consumers"]["daemon-hook:/usr/bin/false"]
        consumer["cursor"] = len("".join(lines[: tea + 1]))
        registry = {"version": 1, "consumers": {f"daemon-hook:{hook}": consumer}}
        self.write(f"{DATA}/events.jsonl", "".join(lines))
        self.write(f"{DATA}/consumers.json", old_release.dump(registry))
        self.write(f"{DATA}/timers.json", (old_release.FIXTURE / "timers.json").read_text())
        program = self.write("old/timer", OLD_DAEMON, mode=0o755)
        self.write(f"{UNITS}/{UNIT}", old_release.unit(program, hook))
        self.systemctl("enable", "--now", UNIT)
        self.lines(LOCK, 1)

    def inventory(self):
        found = [*self.json("list --all"), *self.json("stopwatch list --all")]
        return [(item["id"], item["status"]) for item in found]

    def test_the_day(self):
        hook = f"{self.home}/old/timer-supervisor"
        self.run_0_8_0(hook)
        names = ("timers.json", "consumers.json")
        old = {name: (self.home / DATA / name).read_text() for name in names}
        before = self.inventory()
        self.assertIn("timer setup", self.timer("5m pasta").stderr)
        self.assertIn("FAIL  store: a Timer 0.8.0 daemon", self.timer("doctor").stdout)
        status = self.json("service status")
        self.assertEqual((status["event"], status["running"]), ("stalled", True))

        self.write("slowly", "")
        result = self.json("setup")
        self.assertEqual(result.get("cursor_from"), f"daemon-hook:{hook}", result)
        self.assertIn("now covers every namespace", result["warning"])
        self.settled()
        self.assertEqual(self.inventory(), before)
        backup = self.home / DATA / "timers.json.0.8-backup"
        self.assertEqual(json.loads(backup.read_text()), old_release.load("timers.json"))

        self.json("start 50ms --key pasta --namespace agent:cook --ref thread:pasta")
        self.assertEqual(self.lines("queued", 2), ["eggs ", "pasta "])
        checks = {
            c["name"]: c["status"] for c in json.loads(self.timer("doctor --json").stdout)["checks"]
        }
        self.assertEqual([checks[name] for name in ("store", "service")], ["ok", "ok"])

        done = self.call(["sh", "-ec", recipe("docs/upgrading.md", "Go back to 0.8.0")])
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual({name: (self.home / DATA / name).read_text() for name in old}, old)
        self.assertEqual(self.inventory(), before)  # Nothing of the new format is left to replay.

"""`setup` and `service` against a real `systemd --user`. Codex is a script that takes notes."""

import json
import os

from systemd_codex import UNIT, UNITS, CodexServiceCase
from systemd_rig import PYTHON

from support.manual import recipe
from support.processes import ROOT, eventually


class Service(CodexServiceCase):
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

    def test_the_manuals_lines_give_one_service_that_rings_and_wakes(self):
        def type_(lines):
            done = self.call(["sh", "-ec", lines])
            self.assertEqual(done.returncode, 0, done.stderr)
            return done.stdout

        self.script("npm bin/notify-send", 'echo "$*" >> "$HOME/shown"')
        type_(recipe("docs/notifications.md", "Be told when a timer rings"))
        self.assertIn("rice Take it off the heat.", self.lines("shown", 1)[0])
        status = type_(recipe("docs/service.md", "Keep Timer running in the background"))
        self.assertIn("DELIVERING", status)
        self.json("start 50ms --key beans --ref thread:one")
        self.json("50ms tea")
        self.assertEqual(self.lines("queued", 1), ["one "])
        self.assertIn("tea", self.lines("shown", 2)[1])
        type_(recipe("docs/service.md", "Remove it"))
        self.assertEqual(self.systemctl("is-active", UNIT).stdout, "inactive\n")

    def test_a_restart_or_a_stop_of_the_service_costs_a_run_nothing(self):
        self.json("setup --wake-dir ~/wake")
        self.script("job", "echo start >>starts; until test -e go; do sleep 0.05; done; echo end")
        self.timer("run --key k --in 0.1s --cwd ~ -- ./job")  # So that the service starts it.
        self.lines("starts", 1)
        daemons = {self.pid()}
        for line in ("restart", "stop", "start", "restart"):
            self.assertEqual(self.systemctl(line, UNIT).returncode, 0)
            daemons.add(self.pid())
        self.assertEqual(len(daemons), 5)
        self.write("go", "")
        [wake] = eventually(lambda: list((self.home / "wake").glob("*.json")))
        event = json.loads(wake.read_text())
        self.assertEqual((event["run"]["outcome"], event["context"]), ("succeeded", "end"))
        self.assertEqual(self.lines("starts", 1), ["start"])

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

"""The heartbeat's sources against df, free, a busy loop, apt and a real systemd."""

import json
import os
import subprocess

from systemd_rig import SystemdCase

from support import outside
from support.processes import ProcessCase, eventually


class SourcesTest(ProcessCase):
    def read(self, name):
        self.json(["config", "set", "heartbeat.sources", json.dumps([name])])
        return self.json("heartbeat run")["sources"][0]

    def output(self, program, *words):
        argv = [outside.program(program), *words]
        return subprocess.run(argv, capture_output=True, text=True, env=self.env, check=True).stdout

    def test_disk_agrees_with_df_and_statvfs(self):
        percent = self.read("disk")["percent"]
        self.assertAlmostEqual(percent, int(self.output("df", "/").split()[-2][:-1]), delta=1.5)
        found = os.statvfs("/")
        used = found.f_blocks - found.f_bfree
        self.assertAlmostEqual(percent, 100 * used / (used + found.f_bavail), delta=1)

    def test_memory_agrees_with_free(self):
        percent = self.read("memory")["percent"]
        total, *_, available = map(int, self.output("free").splitlines()[1].split()[1:])
        self.assertAlmostEqual(percent, 100 * (total - available) / total, delta=3)

    def test_a_busy_loop_on_every_core_trips_the_cpu_source(self):
        if len(os.sched_getaffinity(0)) < os.cpu_count():
            self.skipTest("some cores are out of this process's reach")
        for _ in range(os.cpu_count()):
            self.launch(["sh", "-c", "while :; do :; done"])
        eventually(lambda: self.read("cpu")["status"] == "critical")

    def test_updates_agree_with_apt(self):
        plan = self.output("apt-get", "-s", "dist-upgrade").splitlines()
        count = sum(line.startswith("Inst ") and "-security" in line.lower() for line in plan)
        source = self.read("updates")
        expected = ("warning", str(count)) if count else ("ok", "no")
        self.assertEqual((source["status"], source["detail"].split()[0]), expected)


class FailedUnitTest(SystemdCase):
    def events(self):
        log = self.home / ".local/share/timer/events.jsonl"
        return (
            [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []
        )

    def source(self):
        return next(iter(self.json("heartbeat status")["sources"]), {})

    def test_one_alert_and_then_one_recovery(self):
        settings = {"enabled": True, "interval": "200ms", "sources": ["systemd"]}
        self.write(".config/timer/config.json", json.dumps({"heartbeat": settings}))
        self.write(".config/systemd/user/broken.service", "[Service]\nExecStart=/bin/false\n")
        self.write(
            ".config/systemd/user/monitor.service",
            "[Service]\nType=notify\nExecStart=/usr/bin/python3 -m timer daemon\n"
            "Environment=PYTHONPATH=%h/lib\n",
        )
        self.assertEqual(self.systemctl("start", "monitor").returncode, 0)
        eventually(lambda: self.source().get("status") == "ok")
        self.systemctl("start", "broken")
        eventually(lambda: self.source()["consecutive_failures"] >= 5)
        self.systemctl("reset-failed", "broken")
        eventually(lambda: self.source()["status"] == "ok")
        self.json("heartbeat run")
        alert, notice = self.events()
        self.assertEqual((alert["event"], alert["severity"]), ("alert", "critical"))
        self.assertEqual(alert["sources"][0]["detail"], "1 failed: broken.service (user)")
        self.assertEqual((notice["event"], notice["status"]), ("notice", "recovered"))

import sys
import unittest
from pathlib import Path
from unittest import mock

from support.machine import FakeRunner, exited
from timer.store import settings
from timer.system import probes
from timer.system.process import TIMEOUT, Result

# Lines of a real `apt-get --simulate dist-upgrade` on Debian 12.
APT = (Path(__file__).parents[1] / "fixtures/apt/dist-upgrade-excerpt.txt").read_text()
DF = "Filesystem 1024-blocks Used Available Capacity Mounted on\n{} 1000 {} {} 1% /\n"


class ProbeTest(unittest.TestCase):
    def setUp(self):
        self.programs, self.calls = {}, []
        self.use(mock.patch.object(sys, "platform", "linux"))

    def use(self, patch):
        self.addCleanup(patch.stop)
        return patch.start()

    def read(self, name, baseline=None, **config):
        values = settings.resolve({"heartbeat": config}, "config")
        probe = probes.Probe(name, values, {"HOME": "/home/user"}, "/config", baseline)
        return probe.read(FakeRunner(self.programs, self.calls))[:3]

    def test_the_fullest_disk_decides_and_reserved_blocks_are_not_free(self):
        sizes = {"/": ("/dev/vda", 100, 850), "/home/user/my data": ("map 2 home", 910, 40)}
        self.programs["df"] = lambda call: exited(0, DF.format(*sizes[call["argv"][-1]]))
        status, detail, percent = self.read("disk", disk={"paths": ["/", "~/my data"]})
        self.assertEqual((status, percent), ("critical", 95.8))
        self.assertRegex(detail, r"^~/my data is 95.8% full.*; / is 10.5% full")
        self.assertEqual(self.read("disk")[0], "ok")

    def test_a_disk_that_is_missing_hung_or_without_a_size(self):
        for result, status in [
            (exited(1, "", "df: /x: No such file or directory"), "unknown"),
            (Result(TIMEOUT, seconds=120), "stuck"),
            (exited(0, "proc 0 0 0 - /proc\n"), "unavailable"),
        ]:
            self.programs["df"] = result
            self.assertEqual(self.read("disk")[0], status)

    def test_a_disk_that_is_missing_or_hung_hides_no_other(self):
        answers = {
            "/gone": exited(1, "", "df: /gone: No such file or directory"),
            "/hung": Result(TIMEOUT, seconds=60),
            "/full": exited(0, DF.format("a", 950, 50)),
            "/fine": exited(0, DF.format("b", 100, 900)),
        }
        self.programs["df"] = lambda call: answers[call["argv"][-1]]
        for first, second, status, percent in [
            ("/gone", "/full", "critical", 95),
            ("/gone", "/fine", "unknown", 10),
            ("/hung", "/full", "critical", 95),
            ("/hung", "/fine", "stuck", 10),
        ]:
            found = self.read("disk", disk={"paths": [first, second]}, stale_after="2m")
            self.assertEqual(found[::2], (status, percent))
            self.assertIn(f"{first}: df", found[1])
            self.assertIn(f"{second} is {percent}.0% full", found[1])
            self.assertGreaterEqual(self.calls[-1]["timeout"], 60)
            self.assertEqual(self.calls[-2]["timeout"], 60)

    def test_cpu_is_the_share_since_the_baseline_not_since_boot(self):
        stat = "cpu  800 0 100 999000 100 0 0 0 50 0\ncpu0 1 1 1 1\n"
        self.use(mock.patch.object(probes, "_proc", return_value=stat))
        reading = self.read("cpu", {"busy": 0, "total": 999000})
        self.assertEqual(reading, ("critical", "90.0% busy since the last cycle", 90))

    def test_memory_counts_what_is_available_not_what_is_free(self):
        meminfo = "MemTotal: 1000 kB\nMemFree: 10 kB\nMemAvailable: 600 kB\n"
        self.use(mock.patch.object(probes, "_proc", return_value=meminfo))
        self.assertEqual(self.read("memory")[::2], ("ok", 40))
        self.assertEqual(self.read("memory", memory={"max_percent": 39})[0], "critical")

    def test_sources_that_do_not_apply_are_never_ok(self):
        self.assertEqual([self.read(n)[0] for n in ("systemd", "updates")], ["unavailable"] * 2)
        for result in (
            exited(1, "", "Failed to connect to bus: No medium found"),
            exited(0, "", "Running in chroot, ignoring command 'list-units'"),
        ):
            self.programs["systemctl"] = result
            self.assertEqual(self.read("systemd")[0], "unavailable")

    def test_failed_units_of_both_managers(self):
        listings = {
            "--system": "-.mount loaded failed failed Root\n",
            "--user": "* a@b.service loaded failed failed A\n",
        }
        self.programs["systemctl"] = lambda call: exited(0, listings[call["argv"][2]])
        expected = ("critical", "2 failed: -.mount (system), a@b.service (user)")
        self.assertEqual(self.read("systemd")[:2], expected)

    def test_apt_counts_security_updates_only_and_they_are_not_critical(self):
        self.programs["apt-get"] = exited(0, APT)
        expected = ("warning", "3 security updates pending: bsdutils, libc6-dbg, libgcrypt20-dev")
        self.assertEqual(self.read("updates")[:2], expected)
        self.programs["apt-get"] = exited(100, "", "E: Unmet dependencies.")
        expected = ("unknown", "apt-get failed: E: Unmet dependencies.")
        self.assertEqual(self.read("updates")[:2], expected)

    def test_dnf(self):
        self.programs["dnf"] = exited(
            100,
            "\nopenssl.x86_64   1:3.0.7-27.el9   baseos\n"
            "python3.11-a-long-name.noarch\n      3.11.7-1.el9   appstream\n"
            "Obsoleting Packages\ngrub2.x86_64   1:2.06   baseos\n",
        )
        self.assertIn("pending: openssl, python3.11-a-long-name", self.read("updates")[1])
        self.assertRegex(self.read("updates")[1], "^2 ")

    def test_macos(self):
        self.use(mock.patch.object(sys, "platform", "darwin"))
        self.programs["/usr/sbin/sysctl"] = exited(0, f"25\n{16 << 30}\n1\n")
        self.assertEqual(
            self.read("memory"), ("ok", "75.0% in use, 4.0 GiB of 16.0 GiB available", 75)
        )
        for level, status in ((2, "warning"), (4, "critical")):
            self.programs["/usr/sbin/sysctl"] = exited(0, f"45\n{16 << 30}\n{level}\n")
            self.assertEqual(self.read("memory")[::2], (status, 55))
        self.programs["df"] = exited(0, "/dev/disk3s1s1 482344960 11534336 26214400 31% /\n")
        self.assertEqual(self.read("disk")[::2], ("critical", 94.6))
        self.programs["/usr/bin/sw_vers"] = exited(0, "14.4.1\n")
        titles = ("macOS Sonoma 14.5, Version: 14.5", "macOS Sequoia 15.3.1, Version: 15.3.1")
        listing = "".join(f"\tTitle: {title},\n" for title in (*titles, "Xcode Tools, Version: 14"))
        self.programs["/usr/sbin/softwareupdate"] = exited(0, listing)
        self.assertEqual(self.read("updates")[1], "1 security update pending: macOS Sonoma 14.5")

    def test_the_plugin_convention(self):
        for result, expected in [
            (exited(0, "OK - fine | time=1s\nmore"), ("ok", "OK - fine")),
            (exited(1, "slow"), ("warning", "slow")),
            (exited(2, "", "down"), ("critical", "down")),
            (exited(3), ("unknown", "exit 3")),
            (exited(-9), ("unknown", "killed by signal 9")),
        ]:
            self.programs["check"] = result
            self.assertEqual(self.read("disk", checks={"disk": ["check"]})[:2], expected)
        self.assertEqual(self.read("db", checks={"db": ["absent"]})[0], "unknown")

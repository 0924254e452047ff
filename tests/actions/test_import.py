"""`timer import crontab`."""

import tempfile
from pathlib import Path

from actions.case import RunCase
from support.machine import exited
from timer.core import crontab

CRONTAB = """\
# Nightly
SHELL=/bin/bash
TOKEN = "a secret"
30 2 * * * ./backup.sh >> log-$(date +\\%F)
CRON_TZ=Asia/Tokyo
PATH=/opt/bin:/bin
0 10 * * * mail me%Good%morning
@reboot serve
61 * * * * late
CRON_TZ=Nowhere/Else
@daily lost
"""


class Importing(RunCase):
    def setUp(self):
        super().setUp()
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.file = Path(folder.name, "crontab")
        self.m.programs["/bin/bash"] = exited()

    def take(self, text=CRONTAB, flags=""):
        self.file.write_text(text)
        return self.m.json(f"import crontab {self.file} {flags}")

    def test_a_no_break_space_between_the_fields_is_named(self):
        [refused] = crontab.read("0\xa06 * * *\xa0report now\n").refused
        self.assertIn("U+00A0", refused.cause)

    def test_jobs_run_as_cron_would_run_them(self):
        reply = self.take()
        self.assertEqual([line["line_number"] for line in reply["refused"]], [9, 11])
        self.assertEqual(self.m.calls, [])
        self.m.daemon().run_for(3 * 3600)
        mail, backup = self.started("/bin/bash")
        self.assertHas(backup, cwd="/home/user", stdin=b"")
        self.assertEqual(backup["argv"][1:], ["-c", "./backup.sh >> log-$(date +%F)"])
        self.assertHas(backup["env"], TOKEN="a secret", PATH="/usr/bin:/bin", SHELL="/bin/bash")
        self.assertEqual(
            (mail["stdin"], mail["env"]["PATH"]), (b"Good\nmorning\n", "/opt/bin:/bin")
        )

    def test_a_dry_run_writes_nothing(self):
        self.assertEqual(len(self.take(flags="--dry-run")["jobs"]), 3)
        self.assertEqual(self.disk.snapshot(), {})

    def test_repeating_it_changes_only_what_has_changed(self):
        self.take()
        before = self.disk.snapshot()
        self.assertEqual({job["change"] for job in self.take()["jobs"]}, {"existing"})
        self.assertEqual(self.disk.snapshot(), before)
        reply = self.take(CRONTAB.replace("30 2", "45 2").replace("/opt/bin", "/srv/bin"))
        self.assertEqual([j["change"] for j in reply["jobs"]], ["started", "replaced", "replaced"])
        self.assertEqual([job["label"] for job in reply["not_in_file"]], ["backup"])
        self.assertTrue(self.m.json("status backup")["trusted"])

    def test_a_person_is_told_what_is_left_to_do(self):
        self.file.write_text(CRONTAB)
        status, said, _ = self.m.run(f"import crontab {self.file}")
        self.assertEqual(status, 1)
        for words in (
            "line 9: NOT TAKEN",
            "crontab is as it was",
            "lines 4, 7, 8), or each will run twice",
        ):
            self.assertIn(words, said)

    def test_a_person_is_told_unless_a_daemon_would_ring_for_the_jobs(self):
        self.file.write_text(CRONTAB)
        line = f"import crontab {self.file}"
        self.assertRegex(self.m.run(line)[2], "won't run; run `timer setup --notify`")
        daemon = self.m.daemon(hook="/bin/timer-supervisor")
        self.assertRegex(self.m.run(line)[2], "won't ring; .*`timer setup --notify`")
        daemon.kill()
        self.m.daemon(notify=True)
        self.assertEqual(self.m.run(line)[2], "")

    def test_times_are_the_machines_whatever_timers_default_zone(self):
        self.m.configure({"schedules.default_timezone": "Asia/Tokyo"})
        self.assertEqual(
            self.take("0 2 * * * a")["jobs"][0]["next_at"], "2026-01-01T02:00:00+00:00"
        )

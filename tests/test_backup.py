"""The manual's backup, and its way to restore one."""

import shutil
import unittest

from support.manual import recipe
from support.processes import ProcessCase


@unittest.skipUnless(shutil.which("flock", path="/usr/bin:/bin"), "flock is not installed")
class Backup(ProcessCase):
    def test_a_copy_that_is_restored_has_the_timers_of_its_time(self):
        self.json("start 1h --key rice")
        shell = self.launch(["sh", "-ec", recipe("docs/storage.md", "Backups")])
        self.assertEqual((shell.communicate(timeout=60), shell.returncode), (("", ""), 0))
        self.json("start 1h --key beans")
        shutil.rmtree(self.data)
        shutil.copytree(self.home / "timer-backup", self.data)
        self.assertEqual([timer["key"] for timer in self.json("list")], ["rice"])

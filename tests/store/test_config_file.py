"""A config file that is broken, unreadable, or halfway through being saved."""

import errno
import json
import os
from unittest import mock

from support.machine import MachineCase
from support.processes import ProcessCase, eventually
from timer.store.store import Store


class ConfigCase(ProcessCase):
    def setUp(self):
        super().setUp()
        self.config = self.home / ".config/timer/config.json"
        self.config.parent.mkdir(parents=True)


class Broken(ConfigCase):
    def break_it(self):
        self.config.write_text(self.config.read_text().replace("}", ",}", 1))

    def test_a_daemon_that_starts_on_it_has_the_last_good_settings(self):
        for setting in ("sources []", "checks.backup true", "enabled true"):
            self.json(f"config set heartbeat.{setting}")
        self.break_it()
        daemon = self.daemon()
        self.assertIn("keeping the last good settings", daemon.stderr.readline())
        heartbeat = self.data / "heartbeat.json"
        eventually(lambda: heartbeat.exists() and json.loads(heartbeat.read_text())["sources"])

    def test_so_has_a_command_which_says_so(self):
        self.config.write_text('{"schedules": {"enabled": false}}')
        self.json("every 1ms --until 1h --key job --gate true")
        self.break_it()
        done = self.timer("claim --consumer w --event tick")
        self.assertEqual(done.stdout, "w: no available event\n")
        self.assertIn("keeping the last good settings", done.stderr)

    def test_with_none_it_owns_up_to_the_defaults(self):
        self.config.write_text("{,}")
        self.assertIn("using the default settings", self.timer("daemon --once").stderr)

    def test_settings_that_were_deleted_do_not_come_back(self):
        self.json("config set commands.allow '[\"rm\"]'")
        self.config.unlink()
        os.utime(self.config.parent, (0, 0))
        self.timer("daemon --once")
        self.config.write_text("{,}")
        self.assertIn("using the default settings", self.timer("daemon --once").stderr)

    def test_nor_do_those_taken_out_by_hand_before_a_command_that_needs_none(self):
        self.json("config set commands.allow '[\"rm\"]'")
        self.config.write_text('{"retention": "9d"}')
        self.json("start 1h --key k")
        self.break_it()
        self.assertEqual(Store(self.env).config.last_good()["commands.allow"], [])


class Unreadable(MachineCase):
    def setUp(self):
        super().setUp()
        self.m.configure({"schedules.jobs": {"nightly": {"cron": "0 2 * * *"}}})
        self.daemon = self.m.daemon()

    def failing(self, operation, number):
        real = getattr(self.disk, operation)

        def fail(path, *rest):
            if "config.json" in path:
                raise OSError(number, os.strerror(number), path)
            return real(path, *rest)

        return mock.patch.object(self.disk, operation, fail)

    def test_it_is_read_once_it_can_be_though_it_has_not_changed(self):
        self.m.configure({"schedules.jobs": {"hourly": {"cron": "@hourly"}}})
        with self.failing("read", errno.EACCES):
            self.daemon.step()
        self.daemon.step()
        self.assertEqual(self.m.events("started")[-1]["key"], "hourly")

    def test_an_error_of_the_disk_is_not_taken_for_a_deleted_file(self):
        self.daemon.step()
        with self.failing("stamp", errno.EIO), self.assertRefused("io_error"):
            self.m.call("list")
        self.assertEqual(self.m.events("cancelled"), [])


class Deleted(ConfigCase):
    def setUp(self):
        super().setUp()
        self.json("""config set schedules.jobs.nightly '{"cron": "@daily"}'""")
        self.config.unlink()

    def test_setting_a_key_starts_a_new_file(self):
        self.json("config set retention 9d")
        self.assertEqual(json.loads(self.config.read_text()), {"retention": "9d"})

    def test_an_approval_in_its_folder_does_not_bring_it_back(self):
        os.utime(self.config.parent, (0, 0))
        self.json("when --key w -- false")
        self.assertEqual([item["key"] for item in self.json("list")], ["w"])


class BeingSaved(ConfigCase):
    def setUp(self):
        super().setUp()
        self.text = '{"schedules": {"jobs": [{"key": "nightly", "cron": "@daily"}]}}'
        self.config.write_text(self.text)
        self.daemon()
        eventually(lambda: self.json("list"))
        self.job = self.json("pause nightly")["id"]

    def test_nothing_changes(self):
        for begin_saving in (lambda: self.config.write_text(""), self.config.unlink):
            begin_saving()
            self.json("start 1ms --key nudge")
            self.json("wait --key nudge")
            self.config.write_text(self.text)
            (job,) = self.json("list")
            self.assertEqual((job["id"], job["status"]), (self.job, "paused"))

    def test_a_file_that_stays_empty_has_no_settings(self):
        self.config.write_text("")
        os.utime(self.config, (0, 0))
        eventually(lambda: self.events("cancelled"))

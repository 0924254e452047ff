"""Runs that repeat: who is told of what, overlaps, gates, reboots and the config file."""

from actions.case import RunCase
from support.machine import exited
from timer.engine import ringing

HOUR = 3600
JOB = {"key": "j", "every": "1h", "command": "ok -v", "cwd": "~/src", "env": {"T": "secret"}}


class Telling(RunCase):
    def setUp(self):
        super().setUp()
        self.daemon = self.m.daemon()

    def told(self):
        return [(e["event"], e["run"]["outcome"]) for e in self.m.events("tick", "notice")]

    def test_a_command_tells_of_a_failure_and_once_of_its_recovery(self):
        self.m.text("run backup --cron @daily --message 'Backed up.' -- job")
        for result in (exited(), exited(1, "disk full"), exited(), exited()):
            self.m.programs["job"] = result
            self.daemon.run_for(24 * HOUR)
        self.assertEqual(self.outcomes(), ["succeeded", "failed", "succeeded", "succeeded"])
        self.assertEqual(self.told(), [("tick", "failed"), ("notice", "succeeded")])
        note = ringing.compose(self.m.events("tick"), "")
        self.assertRegex(note.body, r"^backup failed with exit status 1 .*\nBacked up.\ndisk full")
        self.assertTrue(note.stays)

    def test_a_failure_that_repeats_does_not_flood_and_a_nightly_one_tells_each_night(self):
        self.m.text("run often --every 30m -- no")
        self.m.text("run nightly --cron @daily -- no")
        self.daemon.run_for(48 * HOUR)
        ticks = self.m.events("tick")
        often = [tick["run"].get("failures", 1) for tick in ticks if tick["key"] == "often"]
        self.assertEqual(often, [1, 3, 5, 9, 17, 33, 65])
        self.assertEqual(len(ticks) - len(often), 2)
        self.assertEqual(self.m.json("status often")["status"], "active")

    def test_one_that_flaps_does_not_flood_either(self):
        self.m.programs["job"] = lambda call: exited(len(self.started("job")) % 2)
        self.m.text("run --every 1m -- job")
        self.daemon.run_for(HOUR - 60)
        self.assertEqual(self.told(), [("tick", "failed"), ("notice", "succeeded")])

    def test_wake_on(self):
        self.m.programs.update(quiet=exited(), token=exited(0, "**NO_REPLY**"))
        for when in ("always", "failure", "output", "never"):
            for program in ("ok", "no", "quiet", "token"):
                self.m.text(f"run {when}:{program} --every 1h --wake-on {when} -- {program}")
        self.daemon.run_for(HOUR + 60)
        always = [f"always:{program}" for program in ("no", "ok", "quiet", "token")]
        told = sorted(tick["key"] for tick in self.m.events("tick"))
        self.assertEqual(told, [*always, "failure:no", "output:no", "output:ok"])
        self.assertEqual(len(self.outcomes()), 16)

    def test_a_nightly_one_still_tells_each_night_after_a_week(self):
        self.m.text("run --cron @daily -- no")
        for _ in range(7):
            self.clock.advance(24 * HOUR)
            self.daemon.settle()
        self.assertEqual(self.told(), [("tick", "failed")] * 7)

    def test_the_last_failure_of_all_is_told_however_soon_it_comes(self):
        self.m.text("run --every 1m --times 3 -- no")
        self.daemon.run_for(200)
        self.assertEqual([tick["run"].get("failures") for tick in self.m.events("tick")], [None, 3])

    def test_so_is_one_that_was_fired_by_hand(self):
        self.m.text("run --every 1m -- no")
        self.daemon.run_for(61)
        self.m.text("fire no")
        self.daemon.settle()
        self.assertEqual(self.told(), [("tick", "failed")] * 2)

    def test_a_clock_that_is_set_back_does_not_silence_failures(self):
        self.m.text("run --every 1m -- no")
        self.daemon.run_for(61)
        self.clock.wall -= 5 * 24 * HOUR
        self.daemon.run_for(61)
        self.assertEqual(self.told(), [("tick", "failed")] * 2)

    def test_a_recovery_that_is_told_anyway_gets_no_notice(self):
        self.m.text("run --every 1m --wake-on always -- job")
        for result in (exited(1), exited()):
            self.m.programs["job"] = result
            self.daemon.run_for(61)
        self.assertEqual(self.told(), [("tick", "failed"), ("tick", "succeeded")])


class Slots(RunCase):
    def slow(self, flags):
        """The first run lasts for three and a half slots."""
        daemon = self.m.daemon()

        def job(call):
            for _ in range(7 if len(self.started("job")) == 1 else 0):
                self.clock.advance(30)
                daemon.step()
            return exited()

        self.m.programs["job"] = job
        self.m.text(f"run --every 1m {flags} -- job")
        daemon.run_for(61)
        return self.outcomes()

    def test_a_slot_that_comes_during_a_run_is_skipped_on_record(self):
        self.assertEqual(self.slow(""), ["succeeded", "skipped", "skipped", "skipped"])
        self.assertEqual(self.m.json("runs")["runs"][0]["reason"], "overlap")

    def test_or_else_the_newest_is_queued(self):
        self.assertEqual(self.slow("--overlap queue"), ["succeeded", "missed", "succeeded"])

    def test_a_night_asleep_costs_one_run_and_a_look_starts_none(self):
        self.m.text("run --every 10m -- ok")
        self.clock.advance(8 * HOUR)
        self.assertEqual(self.m.json("runs")["not_firing"][0]["reason"], "no_daemon")
        self.m.daemon().settle()
        self.assertEqual(self.outcomes(), ["missed", "succeeded"])

    def test_times_completes_after_the_last_run_has_ended(self):
        self.m.text("run --every 1m --times 2 --wake-on always -- ok")
        self.m.daemon().run_for(HOUR)
        kinds = [event["event"] for event in self.m.events()]
        self.assertEqual(kinds, ["started", "tick", "tick", "completed"])

    def test_a_gate_decides(self):
        verdicts = iter(("NO_REPLY", "go"))
        self.m.programs["gate"] = lambda call: exited(0, next(verdicts))
        self.m.text("run --every 1m --gate gate -- ok")
        self.m.daemon().run_for(120)
        self.assertEqual(self.outcomes(), ["skipped", "succeeded"])
        self.assertEqual(self.m.json("runs")["runs"][0]["gate"]["verdict"], "wake")

    def test_wait_ends_with_the_next_run_or_tick(self):
        self.clock.on_sleep = self.m.keep
        self.m.text("run job --every 1m -- no")
        self.m.text("every 90s --until 1h --key stretch")
        self.assertEqual([self.m.run(f"wait {name}")[0] for name in ("job", "stretch")], [2, 0])
        self.assertHas(self.m.json("wait stretch"), event="tick", tick_count=2)
        self.assertEqual(self.m.run("wait stretch --timeout 1s")[0], 124)

    def test_run_wait_says_how_the_first_run_ended(self):
        self.clock.on_sleep = self.m.keep
        status, said, _ = self.m.run("run job --every 1m --wait -- no")
        self.assertEqual(status, 2)
        self.assertIn("last run failed with exit status 2", said)

    def test_at_boot_runs_once_for_each_restart_of_the_machine(self):
        self.m.text("run --cron @reboot -- ok")
        counts = []
        for boot in ("boot", "boot", "second", "second", "third"):
            self.clock.uptime = lambda boot=boot: (boot, 5.0)
            daemon = self.m.daemon()
            daemon.run_for(HOUR)
            daemon.stop()
            counts.append(len(self.started("ok")))
        self.assertEqual(counts, [0, 0, 1, 1, 2])

    def test_a_mac_has_no_boot_id_and_goes_by_its_uptime(self):
        self.clock.uptime = lambda: ("", self.clock.since_boot)
        self.m.text("run --cron @reboot -- ok")
        self.m.daemon().run_for(HOUR)
        self.assertEqual(self.started("ok"), [])
        self.clock.since_boot = 30
        self.m.daemon().run_for(HOUR)
        self.assertEqual(len(self.started("ok")), 1)

    def test_a_paused_job_can_be_fired_by_hand(self):
        self.m.text("run --every 1h -- ok")
        self.m.text("pause ok")
        self.clock.on_sleep = lambda: self.fail("its keeper is waiting")
        self.m.text("fire ok")
        self.m.daemon().settle()
        self.assertEqual(
            (self.outcomes(), self.m.json("status ok")["status"]), (["succeeded"], "paused")
        )


class Declared(RunCase):
    def test_a_job_in_the_config_runs_and_its_values_stay_there(self):
        self.m.configure({"schedules.jobs": [JOB]})
        self.m.daemon().run_for(HOUR)
        [call] = self.started("ok")
        self.assertHas(call, argv=["ok", "-v"], cwd="/home/user/src")
        self.assertHas(call["env"], T="secret", PATH="/usr/bin")
        stored = [data for path, data in self.disk.snapshot().items() if "/.local/" in path]
        self.assertNotIn(b"secret", b"".join(stored))

    def test_an_edit_in_the_state_folder_does_not_run(self):
        self.m.configure({"schedules.jobs": [JOB]})
        daemon = self.m.daemon()
        daemon.settle()
        with self.m.context().write() as tx:
            tx.state["series"][0]["action"]["cwd"] = "/elsewhere"
        daemon.run_for(2 * HOUR + 5)
        self.assertEqual((self.started("ok"), self.outcomes()[0]), ([], "failed"))

    def test_nor_does_another_command_under_its_key(self):
        self.m.configure({"schedules.jobs": [JOB]})
        daemon = self.m.daemon()
        daemon.settle()
        with self.m.context().write() as tx:
            tx.state["series"][0]["action"]["argv"] = ["no"]
        daemon.run_for(HOUR + 5)
        self.assertEqual(self.started("no"), [])

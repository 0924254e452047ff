"""What the report says of runs that did not happen, came late, or are no longer kept."""

import json

from actions.case import RunCase

from support.machine import exited

MINUTE, HOUR = 60, 3600


class ReportCase(RunCase):
    def report(self, flags=""):
        return " ".join(self.m.text(f"report {flags}").split())

    def entry(self, label, flags=""):
        happened = self.m.json(f"report {flags}")["happened"]
        [entry] = [entry for entry in happened if entry["label"] == label]
        return entry

    def fails_once(self, name, which):
        self.m.programs[name] = lambda call: exited(int(len(self.started(name)) == which))


class FullLedger(ReportCase):
    def keep(self, runs):
        self.m.configure({"execution.retained_executions": runs})

    def a_busy_night(self):
        self.fails_once("flaky", 1)
        self.m.text("run nightly --cron '2 0 * * *' -- ok")
        self.m.text("run broken --cron '3 0 * * *' -- no")
        self.m.text("run flaky --cron '1-3 0 * * *' -- flaky")
        self.m.text("run once --in 2m -- ok")
        self.m.text("run busy --every 1m -- ok")
        daemon = self.m.daemon(wake_dir="/wake")
        for _ in range(30):
            daemon.run_for(MINUTE)
            yield
        text = self.report()
        self.assertIn("nightly succeeded", text)
        self.assertIn("once succeeded", text)
        self.assertIn("flaky ran 3 times, 1 failed", text)
        self.assertRegex(text, r"broken failed .* 00:03\. It said: broke")
        self.assertRegex(text, r"busy ran at least \d+ times, with no failure")
        self.assertRegex(text, r"Some runs up to today 00:\d\d are no longer kept")
        self.assertEqual(self.entry("busy")["at_least"], ["count"])
        self.assertNotIn("at_least", self.entry("flaky"))
        self.assertEqual(len(self.m.json("runs nightly")["runs"]), 1)

    def test_a_busy_job_makes_room_at_its_own_cost(self):
        self.keep(14)
        for _ in self.a_busy_night():
            self.assertLessEqual(len(self.m.json("runs")["runs"]), 14)

    def test_so_it_does_when_the_bytes_run_out(self):
        self.m.configure({"execution.max_log_bytes": 11_000})
        for _ in self.a_busy_night():
            self.assertLessEqual(len(self.disk.get(self.m.paths.of("ledger")) or b""), 11_000)

    def test_a_failure_outlasts_the_successes_around_it(self):
        self.keep(4)
        self.fails_once("job", 2)
        self.m.text("run job --every 1m -- job")
        self.m.daemon().run_for(12 * MINUTE)
        self.assertEqual(self.outcomes(), ["failed", *["succeeded"] * 3])
        self.assertIn("job ran at least 4 times, 1 failed", self.report())
        self.assertIn("job ran 2 times, with no failure", self.report("--since 90s"))
        self.assertNotIn("complete_after", self.m.json("report --since 90s"))

    def test_a_job_that_always_fails_leaves_the_others_their_last_runs(self):
        self.keep(8)
        self.m.text("run good --cron '1,2 0 * * *' -- ok")
        self.m.text("run bad --every 1m -- no")
        self.m.daemon().run_for(14 * MINUTE)
        self.assertIn("good ran 2 times, with no failure", self.report())
        self.assertIn("bad ran at least 6 times, at least 6 failed", self.report())

    def test_old_single_runs_do_not_crowd_out_a_schedule(self):
        self.keep(6)
        for number in range(8):
            self.ran(f"run once{number} -- ok")
        self.m.text("run job --every 1m -- ok")
        self.m.daemon().run_for(3 * MINUTE)
        self.assertIn("job ran 3 times, with no failure", self.report())
        self.assertIn("no longer kept", self.report())

    def test_a_job_that_lost_every_run_is_not_counted_afresh(self):
        self.keep(1)
        self.m.text("run rare --cron '1,5 0 * * *' -- ok")
        self.m.text("run other --cron '2-4 0 * * *' -- ok")
        self.m.daemon().run_for(5 * MINUTE)
        self.assertIn("rare ran at least 1 time,", self.report())

    def test_a_gates_rare_run_is_kept_and_does_not_bend_its_skip_rate(self):
        self.keep(4)
        self.m.programs["gate"] = lambda call: exited(
            0, json.dumps({"wakeAgent": len(self.started("gate")) == 1})
        )
        self.m.text("run job --every 1m --gate gate -- ok")
        self.m.daemon().run_for(10 * MINUTE)
        self.assertEqual(self.outcomes(), ["succeeded", *["skipped"] * 3])
        self.assertIn("at least 3 turns saved by gates", self.report())
        self.assertEqual(self.m.json("runs --stats")["jobs"][0]["skip_rate"], 1)


class Slots(ReportCase):
    def test_those_missed_while_the_daemon_was_down(self):
        self.m.text("run job --cron '* * * * *' -- ok")
        self.clock.advance(3 * MINUTE)
        self.m.daemon().run_for(2 * MINUTE)
        self.assertIn("job ran 3 times, with no failure; 2 missed", self.report())
        self.assertHas(self.entry("job"), count=3, missed=2)

    def test_those_skipped_while_it_ran(self):
        def slow(call):
            self.clock.advance(150)
            daemon.settle()
            during.append(self.report())
            return exited(0)

        during = []
        self.m.programs["slow"] = slow
        self.m.text("run job --cron '1-3 0 * * *' -- slow")
        daemon = self.m.daemon()
        daemon.run_for(MINUTE)
        self.assertIn("job: 2 skipped as it was still running", during[0])
        self.assertRegex(self.report(), r"job succeeded in [^;]*; 2 skipped as it was still run")
        self.assertHas(self.entry("job"), count=1, skipped=2)

    def test_a_run_that_was_made_up_late(self):
        self.m.text("run backup --cron '30 2 * * *' -- ok")
        self.m.text("run broken --cron '30 2 * * *' -- no")
        self.clock.advance(7 * HOUR)
        daemon = self.m.daemon()
        daemon.run_for(1)
        for name in ("backup succeeded", "broken failed"):
            self.assertRegex(self.report(), rf"{name} [^;]*; made up late \(due today 02:30\)")
        self.assertHas(self.entry("backup"), late=1)
        self.assertIn("T02:30:00", self.entry("backup")["due_at"])
        daemon.run_for(20 * HOUR)
        self.assertIn("backup ran 2 times, with no failure; 1 made up late", self.report())
        self.assertNotIn("due_at", self.entry("backup"))

    def test_a_job_that_only_missed(self):
        self.m.text("run backup --cron '30 2 * * *' --missed skip -- ok")
        self.clock.advance(7 * HOUR)
        self.m.daemon().run_for(1)
        self.assertIn("backup: 1 missed", self.report())
        self.assertHas(self.entry("backup"), kind="missed", count=0, missed=1)

    def test_ticks_that_were_missed(self):
        self.m.text("cron '* * * * *' --key stretch")
        self.clock.advance(3 * MINUTE)
        self.m.daemon().run_for(1)
        self.assertIn("stretch rang; 2 missed", self.report())


class Silence(RunCase):
    def test_logs_says_that_a_run_printed_nothing(self):
        self.m.programs["quiet"] = exited(1)
        self.ran("run backup -- quiet")
        for line in ("logs backup", "logs backup --follow"):
            status, out, err = self.m.run(line)
            self.assertEqual((status, out), (0, ""))
            self.assertIn("printed nothing", err)
        self.assertEqual(self.m.run("logs backup --json")[2], "")
        self.ran("run sync -- ok")
        for line in ("logs sync", "logs sync --follow", "logs sync --tail 0"):
            self.assertEqual(self.m.run(line)[2], "")

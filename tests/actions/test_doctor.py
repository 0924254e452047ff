"""What cannot go on without a person shows in `doctor` until it is mended."""

from actions.case import RunCase
from support.machine import exited


class Doctor(RunCase):
    def check(self, name):
        before = self.disk.snapshot()
        [found] = [check for check in self.m.call("doctor")["checks"] if check["name"] == name]
        self.assertEqual(self.disk.snapshot(), before)
        return found

    def test_a_command_that_waits_for_approval(self):
        self.sandboxed("run --key build -- ok")
        self.assertIn("`timer trust build`", self.check("untrusted_commands")["fix"])
        self.m.text("trust build")
        self.assertHas(self.check("untrusted_commands"), status="ok")

    def test_a_job_that_is_failing_even_if_it_wakes_nobody(self):
        self.m.programs["job"] = exited(3)
        self.m.text("run backup --every 1h --wake-on never -- job")
        self.m.daemon().run_for(7200)
        found = self.check("failing_jobs")
        self.assertRegex(
            found["detail"], r"^backup failed with exit status 3 .*2 failures in a row"
        )
        self.assertIn("`timer logs backup`", found["fix"])
        for line, status in (("pause backup", "ok"), ("resume backup", "fail")):
            self.m.text(line)
            self.assertHas(self.check("failing_jobs"), status=status)

    def test_the_fix_for_a_failing_job_works(self):
        self.m.text("run backup --every 1h -- job")
        for result, status in ((exited(3), "fail"), (exited(), "ok")):
            self.m.programs["job"] = result
            self.m.text("fire backup")
            self.m.keep()
            self.assertHas(self.check("failing_jobs"), status=status)

    def test_runs_that_are_overdue_with_no_daemon(self):
        self.m.text("run lost -- ok")
        self.m.keepers.clear()
        for line in ("once --in 1m", "job --every 1m", "held --every 1m", "later --in 1h"):
            self.m.text(f"run {line} -- ok")
        self.m.text("pause held")
        self.assertHas(self.check("overdue_runs"), status="ok")
        self.clock.advance(90)
        detail = "no daemon is running to start lost, once, job"
        self.assertHas(self.check("overdue_runs"), status="fail", detail=detail)
        self.m.daemon()
        self.assertHas(self.check("overdue_runs"), status="ok")

    def test_one_that_is_running_is_not_overdue(self):
        def job(call):
            self.clock.advance(600)
            seen.append(self.check("overdue_runs")["status"])
            return exited()

        seen, self.m.programs["job"] = [], job
        self.ran("run -- job")
        self.assertEqual(seen, ["ok"])

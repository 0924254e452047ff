"""What the person is told of a `task run` that has died."""

import shlex
from contextlib import closing

from commands.test_report import Reading
from support.machine import exited
from support.pools import PoolCase
from timer.commands.tasks.pool import PoolHandle
from timer.core.actions import attempts as runs
from timer.core.pool import attempts
from timer.store.documents import pools


class Interrupted(Reading, PoolCase):
    def setUp(self):
        super().setUp()
        self.plan("a", "b")
        self.handle = PoolHandle(self.m.context(), str(self.root))
        with self.handle.write() as pool:
            pool.record["branch"] = "timer/todo"

    def leave_a_task(self, worker="command"):
        """As a run holds it."""
        self.claim("a", worker, start=True)
        with self.handle.write() as pool:
            attempts.track(pool, pool.get("a"), is_merged=True)

    def detach(self):
        self.m.programs["runner"] = exited(1, "", "no gate\n")
        self.m.text(f"run --key tasks-{self.handle.role[-8:]} --label tasks -- runner")

    def lose_a_detached_run(self):
        self.detach()
        with self.m.context().write() as tx:
            [run] = tx.state["timers"]
            run["execution"] |= {"attempts": 1, "started_at": tx.now}
            runs.lose(tx, run)

    def advice(self):
        [need] = self.needs()
        self.assertRegex(need["message"], "was interrupted.*same command")
        return shlex.split(need["command"])[1:]

    def test_it_is_told_at_once_and_until_a_run_is_at_work(self):
        self.leave_a_task()
        line = ["task", "run", "--root", str(self.root), "--", "COMMAND"]
        self.assertEqual(self.advice(), line)
        self.assertIn("0/2 done, 1 interrupted, 1 pending", self.m.text("report"))
        status = self.m.text("task status")
        self.assertRegex(status, r"(?s)1 interrupted.*same command.*a +interrupted")
        self.assertNotIn("running", status)
        with self.handle.write() as pool:
            lock = pools.attend(pool)
        with closing(lock):
            self.assertEqual(self.needs(), [])
            self.assertNotIn("interrupted", self.m.text("task status"))

    def test_the_advice_stays_once_the_daemon_has_freed_its_tasks(self):
        self.leave_a_task("codex")
        line = self.advice()
        self.assertEqual(line[-2:], ["--agent", "codex"])
        self.m.daemon().run_for(3600)
        self.assertEqual((self.shown("a")["status"], self.advice()), ("pending", line))

    def test_a_task_that_was_claimed_by_hand_needs_no_run(self):
        self.claim("a", start=True)
        self.assertEqual(self.needs(), [])

    def test_a_detached_run_that_was_cut_off_makes_one_entry(self):
        self.lose_a_detached_run()
        self.advice()
        self.leave_a_task()
        self.advice()

    def test_which_goes_when_the_pool_is_finished_and_stays_away_when_it_is_archived(self):
        self.lose_a_detached_run()
        self.finish("a")
        self.finish("b")
        self.assertEqual(self.needs(), [])
        self.do("archive")
        self.assertEqual(self.needs(), [])

    def test_a_detached_run_that_failed_keeps_its_logs_until_the_pool_is_finished(self):
        self.detach()
        self.m.keep()
        self.assertIn("no gate", self.obey("run"))
        self.finish("a")
        self.finish("b")
        self.assertEqual(self.needs(), [])

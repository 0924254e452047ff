"""A run whose keeper is killed, doubled or in trouble starts at most once, and has one ending."""

import contextlib
import errno
import itertools
from unittest import mock

from store.test_crashes import each_failure, twin

from actions.case import RunCase
from support.fake_disk import Crash
from support.machine import exited
from support.slow import slow
from timer.system import installation, process
from timer.system.process import Result


class LostKeepers(RunCase):
    def lose(self, flags=""):
        def dies(call):
            self.m.programs["job"] = exited()
            self.disk.fail_at(1, Crash)
            raise Crash

        self.m.programs["job"] = dies
        self.m.text(f"run {flags} -- job")
        with self.assertRaises(Crash):
            self.m.keep()
        self.disk.kill()

    def test_the_run_is_unknown_and_is_not_run_again(self):
        self.lose()
        self.m.daemon().run_for(3600)
        self.assertEqual((self.outcomes(), len(self.started("job"))), (["unknown"], 1))
        self.assertIn("cut off", self.m.events("expired")[0]["message"])

    def test_a_note_that_makes_no_sense_counts_as_none(self):
        self.lose()
        [path] = [path for path in self.disk.files if path.endswith(".keeper")]
        self.disk.put(path, b'{"attempt": 1, "report": {}, "context": ""}\n')
        self.assertEqual(self.outcomes(), ["unknown"])

    def test_any_command_that_looks_records_it(self):
        self.lose()
        self.assertEqual(self.m.json("list"), [])
        self.assertEqual(self.m.run("wait job")[0], 1)

    def test_it_is_run_again_if_retries_were_asked_for(self):
        self.lose("--retries 1")
        self.m.daemon().run_for(60)
        self.assertEqual((self.outcomes(), len(self.started("job"))), (["succeeded"], 2))

    def test_one_that_never_arrives_is_sent_for_again(self):
        self.m.text("run -- ok")
        self.m.keepers.clear()
        self.m.daemon().run_for(15)
        self.assertEqual(self.outcomes(), ["succeeded"])

    def test_a_second_keeper_starts_nothing(self):
        def job(call):
            self.m.keep()
            return exited()

        self.m.programs["job"] = job
        self.m.text("run -- job")
        self.clock.advance(15)
        daemon = self.m.daemon()
        daemon.step()
        daemon.executor.run()
        self.assertEqual(len(self.m.keepers), 2)
        self.m.keep()
        self.assertEqual((self.outcomes(), len(self.started("job"))), (["succeeded"], 1))

    @slow
    def test_the_ending_outlasts_a_full_disk(self):
        def job(call):
            self.disk.refuse_writes(errno.ENOSPC)
            until = self.clock.wall + 3600
            self.clock.on_sleep = lambda: (
                self.clock.wall > until and setattr(self.disk, "fault", None)
            )
            return exited(5, "lost from the log")

        self.m.programs["job"] = job
        event = self.ran("run -- job")
        self.assertEqual((event["run"]["exit_status"], event["context"]), (5, "lost from the log"))

    def test_the_ending_outlasts_an_upgrade_on_a_full_disk(self):
        def job(call):
            self.disk.refuse_writes(errno.ENOSPC)
            self.clock.on_sleep = lambda: setattr(self.disk, "fault", None)
            version.return_value = "new"
            return exited()

        self.m.programs["job"] = job
        with mock.patch("timer.engine.keeper._version", return_value="old") as version:
            self.m.text("run -- job")
            self.m.keep()
        self.disk.fault = None
        self.assertEqual(self.outcomes(), ["succeeded"])

    def test_the_ending_outlasts_half_an_upgrade_on_a_full_disk(self):
        def job(call):
            self.disk.refuse_writes(errno.ENOSPC)
            self.clock.on_sleep = lambda: setattr(self.disk, "fault", None)
            upgrade.enter_context(
                mock.patch("timer.engine.keeper.Session", side_effect=ImportError)
            )
            return exited()

        self.m.programs["job"] = job
        self.m.text("run -- job")
        with self.assertRaises(ImportError), contextlib.ExitStack() as upgrade:
            self.m.keep()
        self.disk.fault = None
        self.assertEqual(self.outcomes(), ["succeeded"])

    @slow
    def test_whichever_step_of_a_keeper_fails_the_child_starts_at_most_once(self):
        self.m.text("run -- ok")
        run_id = self.m.json("status ok")["current_run"]["run_id"]

        def keep(m):
            m.programs["ok"] = exited()
            m.clock.on_sleep = lambda: setattr(m.disk, "fault", None)
            m.send_for_keeper(run_id)
            with contextlib.suppress(Crash):
                m.keep()

        seen = set()
        for where, m, _ in each_failure(self.m, keep):
            m.clock.advance(10)
            m.daemon().settle()
            [run], [event] = m.json("runs")["runs"], m.events("expired")
            seen.add((run["outcome"], sum(call["argv"] == ["ok"] for call in m.calls)))
            self.assertEqual(event["run"]["outcome"], run["outcome"], where)
        self.assertEqual(seen, {("succeeded", 1), ("unknown", 0), ("unknown", 1)})

    def test_a_run_fails_if_none_can_be_started(self):
        self.m.programs[installation.keeper()[0]] = exited(1)
        self.m.text("run --in 1s -- ok")
        self.m.daemon().run_for(120)
        self.assertIn("could not start a process", self.m.json("status ok")["last_run"]["summary"])

    def test_but_it_outlasts_a_shortage_of_processes(self):
        name = installation.keeper()[0]
        usual, self.m.programs[name] = (
            self.m.programs[name],
            Result(process.UNSTARTABLE, is_passing=True),
        )
        self.m.text("run --in 1s -- ok")
        daemon = self.m.daemon()
        daemon.run_for(120)
        self.m.programs[name] = usual
        daemon.run_for(15)
        self.assertEqual(self.outcomes(), ["succeeded"])

    def test_a_disk_that_fails_for_a_moment_does_not_cost_the_run(self):
        self.m.text("run -- ok")
        run_id = self.m.json("status ok")["current_run"]["run_id"]
        for step in itertools.count(1):
            m = twin(self.m)
            m.programs["ok"] = exited()
            m.disk.fail_at(step, errno.EIO, lasting=True)
            m.clock.on_sleep = lambda m=m: setattr(m.disk, "fault", None)
            m.send_for_keeper(run_id)
            m.keep()
            if m.disk.steps < step:
                break
            m.disk.fault = None
            self.assertEqual(
                [run["outcome"] for run in m.json("runs")["runs"]], ["succeeded"], step
            )

"""A run that happens once: how it starts, and each way that it can end."""

import itertools
import json
from unittest import mock

from actions.case import RunCase
from support.machine import exited
from timer.core.actions import attempts
from timer.system import process
from timer.system.process import Result


class Endings(RunCase):
    def test_a_failure_reads_as_one_whatever_its_message(self):
        event = self.ran("run build --message 'The build is done.' --ref thread:t -- no")
        self.assertHas(event, message="The build is done.", context="building\nbroke")
        self.assertHas(event["run"], outcome="failed", exit_status=2, run_id=event["run_id"])
        self.assertEqual(
            self.m.text("status build").split("\n")[0], f"build: {event['run']['summary']}"
        )
        self.assertEqual(self.m.run("wait build")[0], 2)

    def test_each_ending_of_the_child(self):
        for result, outcome, status, exits in (
            (exited(), "succeeded", 0, 0),
            (exited(7), "failed", 7, 7),
            (exited(-9), "failed", 137, 137),
            (Result(process.TIMEOUT), "timed_out", None, 124),
            (Result(process.UNSTARTABLE, stderr="gone"), "failed", None, 1),
        ):
            self.m.programs["job"] = result
            self.assertHas(self.ran("run -- job")["run"], outcome=outcome, exit_status=status)
            self.assertEqual(self.outcomes()[-1], outcome)
            self.assertEqual(self.m.run("wait job")[0], exits)

    def test_nothing_is_logged_as_expired_until_the_run_ends(self):
        def job(call):
            self.clock.advance(600)
            self.assertHas(self.m.json("status job")["current_run"], state="running", seconds=600)
            self.assertEqual((self.m.events("expired"), self.outcomes()), ([], ["running"]))
            return exited()

        self.m.programs["job"] = job
        self.assertHas(self.ran("run -- job"), late_seconds=0)

    def test_cancel_stops_the_child_and_is_the_only_ending(self):
        def job(call):
            self.assertTrue(call["pulse"]())
            self.m.text("cancel job")
            self.assertFalse(call["pulse"]())
            return Result(process.STOPPED)

        self.m.programs["job"] = job
        self.m.text("run --retries 3 -- job")
        self.m.keep()
        self.assertEqual([e["event"] for e in self.m.events()], ["started", "cancelled"])
        self.assertEqual((self.outcomes(), len(self.started("job"))), (["cancelled"], 1))

    def test_a_cancel_that_dies_after_its_commit_is_noticed_too(self):
        def job(call):
            files = dict(self.disk.files)
            self.m.text("cancel job")
            self.disk.files.update((p, f) for p, f in files.items() if p.endswith(".keeper"))
            self.clock.advance(30)
            self.assertFalse(call["pulse"]())
            return Result(process.STOPPED)

        self.m.programs["job"] = job
        self.m.text("run -- job")
        self.m.keep()
        self.assertEqual(len(self.started("job")), 1)

    def test_its_keeper_holds_no_document_meanwhile(self):
        def job(call):
            held.append(len(store.kept))
            self.clock.advance(30)
            call["pulse"]()
            held.append(len(store.kept))
            return exited()

        held, self.m.programs["job"] = [], job
        self.m.text("run -- job")
        store = self.m.keepers[0]._store
        self.m.keep()
        self.assertEqual(held, [0, 0])

    def test_retries_back_off_and_end_once(self):
        times = []
        self.m.programs["job"] = lambda call: times.append(self.clock.wall) or exited(1, "no")
        event = self.ran("run --retries 3 -- job")
        self.assertEqual([round(b - a) for a, b in itertools.pairwise(times)], [1, 10, 60])
        self.assertHas(event["run"], outcome="failed", attempts=4)
        self.assertEqual((self.outcomes(), len(self.m.events("expired"))), (["failed"], 1))
        self.assertIn("no[timer: attempt 4]\nno", self.m.text("logs job"))

    def test_wake_on_keeps_deliverers_quiet_but_ends_a_wait(self):
        got = self.m.hook()
        for line in (
            "a --wake-on failure -- ok",
            "b --wake-on failure -- no",
            "c --wake-on never -- no",
        ):
            self.ran(f"run {line}")
        self.m.daemon(hook="/hook").settle()
        self.assertEqual([event["label"] for event in got], ["b"])
        self.assertEqual(self.m.json("wait c")["run"]["outcome"], "failed")

    def test_one_that_has_timed_out_is_retried_too(self):
        results = [exited(), Result(process.TIMEOUT)]
        self.m.programs["job"] = lambda call: results.pop()
        self.assertHas(self.ran("run --retries 1 -- job")["run"], outcome="succeeded", attempts=2)

    def test_a_retry_does_not_wait_for_a_clock_that_was_set_back_by_days(self):
        def set_back():
            self.clock.wall -= 5 * 86400
            self.clock.on_sleep = lambda: self.fail("it is still waiting")

        self.clock.on_sleep = set_back
        self.assertHas(self.ran("run --retries 1 -- no")["run"], attempts=2)


class Starting(RunCase):
    def test_one_that_is_due_now_has_the_callers_variables_even_beside_a_daemon(self):
        daemon = self.m.daemon()
        self.m.text("run -- ok", STAGE="prod")
        self.m.text("run later --in 1m --env STAGE --env A=b=c -- ok", STAGE="test", OTHER="x")
        daemon.run_for(60)
        now, later = (call["env"] for call in self.started("ok"))
        self.assertHas(now, STAGE="prod")
        self.assertHas(later, STAGE="test", A="b=c", OTHER=None)

    def test_with_no_daemon_a_later_one_waits_and_a_wait_starts_it(self):
        self.m.text("run --at 00:05 -- ok")
        self.clock.advance(3600)
        self.assertEqual(self.m.json("status ok")["status"], "active")
        self.clock.on_sleep = self.m.keep
        self.assertHas(self.m.json("wait ok")["run"], outcome="succeeded")
        self.assertEqual(self.m.json("runs")["runs"][0]["trigger"], "catchup")

    def test_wait_shows_only_the_output_and_exits_as_it_did(self):
        self.clock.on_sleep = self.m.keep
        self.assertEqual(self.m.run("run --wait -- no")[:2], (2, "building\nbroke\n"))
        self.assertEqual(self.m.run("run --wait --in 1h -- ok")[:2], (0, "fine\n"))
        self.assertHas(json.loads(self.m.text("run --wait --json -- no"))["run"], exit_status=2)

    def test_runs_take_turns(self):
        self.m.configure({"runs.max_parallel": 1})

        def first(call):
            daemon.step()
            daemon.executor.run()
            self.assertEqual(self.outcomes(), ["running", "waiting"])
            [waiting] = self.m.keepers
            waiting._transact(waiting._try_to_start)
            self.assertEqual(self.outcomes(), ["running", "waiting"])
            return exited()

        self.m.programs["first"] = first
        daemon = self.m.daemon()
        self.m.text("run --in 1s -- first")
        self.m.text("run --in 1s -- ok")
        daemon.run_for(5)
        self.assertEqual(self.outcomes(), ["succeeded"] * 2)

    def test_a_key_makes_it_safe_to_repeat_and_labels_do_not_collide(self):
        first = self.m.json("run --key k -- ok")
        self.assertHas(self.m.json("run --key k -- ok"), event="existing", id=first["id"])
        self.assertEqual(self.m.error("run --key k -- no"), "conflict")
        self.assertEqual(self.m.error("start 1m --key k --restart"), "conflict")
        labels = [self.m.json("run -- make test -j4")["label"] for _ in range(2)]
        self.assertEqual(labels, ["make-test", "make-test-2"])
        self.m.keep()
        self.assertEqual(len(self.started("ok")), 1)

    def test_replace_goes_by_the_label_too(self):
        self.m.text("run job --in 1h -- no")
        self.assertHas(self.m.json("run job --in 1m --replace -- ok"), event="restarted")
        self.m.daemon().run_for(7200)
        self.assertEqual(self.outcomes(), ["succeeded"])

    def test_pause_holds_it_and_fire_starts_it(self):
        self.m.text("run --in 1m -- ok")
        self.m.text("pause ok")
        daemon = self.m.daemon()
        daemon.run_for(600)
        self.assertEqual(self.started("ok"), [])
        self.m.text("fire ok --context 'By hand.'")
        daemon.settle()
        self.assertEqual(self.m.events("expired")[0]["context"], "By hand.\nfine")
        self.assertEqual(
            [self.m.error(line) for line in ("fire ok", "extend ok 1m")], ["invalid"] * 2
        )

    def test_bad_input_stores_nothing(self):
        for line, cause in {
            "run": "needs a command",
            "run make test": "after --",
            "run --in 1m --every 1m -- ok": "only one of",
            "run --times 2 -- ok": "repeats",
            "run --overlap queue -- ok": "repeats",
            "run --tz UTC -- ok": "--tz needs",
            "run --cwd /no/such/folder -- ok": "not a folder",
            "run --env UNSET -- ok": "is not set",
            "run --env =x -- ok": "not the name",
            "run --agent codex": "needs a prompt",
            "cron @reboot --key k": "@reboot",
        }.items():
            status, _, said = self.m.run(line)
            self.assertEqual(status, 2, line)
            self.assertIn(cause, said)
        self.assertEqual(self.m.events(), [])

    def test_a_word_after_at_is_a_label(self):
        self.assertHas(self.m.json("at 2am -- ok"), label="ok", action=None)
        self.m.daemon().run_for(86400)
        self.assertEqual(self.started("ok"), [])

    def test_the_one_that_has_waited_longest_goes_first(self):
        self.m.configure({"runs.max_parallel": 1})

        def first(call):
            for _ in range(2):
                self.clock.advance(45)
                daemon.step()
            daemon.executor.run()
            self.m.keepers.clear()  # Or they would go in the order in which they were sent for.
            return exited()

        self.m.programs["first"] = first
        daemon = self.m.daemon()
        self.m.text("run --in 80s -- no")
        self.m.text("run --every 40s --times 1 -- ok")
        self.m.text("run -- first")
        self.m.keep()
        daemon.run_for(30)
        order = [call["argv"][0] for call in self.m.calls if len(call["argv"]) == 1]
        self.assertEqual(order, ["first", "ok", "no"])

    def test_only_so_many_may_wait_for_their_turn(self):
        with mock.patch.object(attempts, "MOST_WAITING", 2):
            replies = [self.m.json("run -- ok") for _ in range(3)]
        self.assertEqual([reply["ok"] for reply in replies], [True, True, False])
        self.assertIn("2 runs are waiting", replies[-1]["error"]["message"])

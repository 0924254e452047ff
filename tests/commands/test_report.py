"""`report`, and the same lines in bare `timer` and `watch`. Each line that is offered is typed."""

import json
import re
import shlex

from actions import test_agents
from actions.case import RunCase
from turns.case import HOUR, TurnCase

from support.machine import MachineCase, exited
from support.pools import PoolCase
from support.terminals import on_terminal


class Reading:
    def needs(self, **env):
        """What needs the person, once all three views are seen to show it."""
        found = self.m.json("report", **env)["needs_you"]
        for line in ("report", "", "watch --once"):
            screen = on_terminal(self.m, line, COLUMNS="60", **env)[1]
            self.assertEqual("NEEDS YOU" in screen, bool(found), line)
            for need in found:
                self.assertIn(need["command"], screen, line)
        return found

    def obey(self, kind, **env):
        """Type the line for the one need of that kind."""
        [need] = [need for need in self.needs(**env) if need["kind"] == kind]
        return self.m.text(shlex.split(need["command"])[1:], **env)


class Runs(Reading, RunCase):
    def test_an_empty_store(self):
        self.assertRegex(self.m.text("report"), r"Nothing needs you.\s+SINCE .*\s+Nothing ran or")

    def test_a_failed_run_whatever_its_name_and_namespace(self):
        for label, namespace in (("my backup", "ops"), ("-x", "default"), ("it's", "default")):
            self.ran(f"run --label={shlex.quote(label)} --namespace {namespace} -- no")
            self.assertIn("building", self.obey("run"))
            self.assertIn("building", self.obey("run", TIMER_NAMESPACE="other"))
            self.ran(f"run --label={shlex.quote(label)} --namespace {namespace} -- ok")
            self.assertEqual(self.needs(), [])

    def test_a_failed_run_whose_label_a_plain_timer_has_had_since(self):
        self.ran("run backup -- no")
        self.m.text("1h backup")
        self.m.text("cancel backup")
        self.assertIn("building", self.obey("run"))

    def test_a_line_of_history_that_has_lost_its_time(self):
        self.ran("run backup -- no")
        path = f"{self.m.paths.state_folder}/history.jsonl"
        whole = self.disk.get(path).decode()
        damaged = json.loads(whole.splitlines()[-1])
        del damaged["finished_at"]
        self.disk.put(path, f"{whole}{json.dumps(damaged)}\n")
        self.assertIn("building", self.obey("run"))

    def test_an_old_failure_needs_a_longer_look(self):
        self.ran("run backup -- no")
        self.m.text("9d backup")
        self.assertIn("building", self.obey("run"))
        self.clock.advance(2 * 86400)
        self.assertEqual(self.needs(), [])
        self.assertEqual(len(self.m.json("report --since 3d")["needs_you"]), 1)

    def test_a_failure_is_told_once_with_its_time_and_its_last_words(self):
        self.ran("run backup -- no")
        text = " ".join(self.m.text("report").split())
        self.assertEqual(text.count("backup failed"), 1)
        self.assertRegex(
            text, r"00:00\. It said: broke timer logs backup SINCE .* Nothing else ran"
        )
        self.assertEqual(len(self.m.json("report")["happened"]), 1)
        self.ran("run backup -- ok")  # It needs nobody now, but it did happen.
        self.assertRegex(self.m.text("report"), r"(?s)Nothing needs you.*backup failed")

    def test_bare_timer_tells_a_failure_once(self):
        self.ran("run backup -- no")
        self.ran("run sync -- ok")
        expired, needs = on_terminal(self.m, "")[1].split("NEEDS YOU")
        self.assertEqual(("backup" in expired, "sync" in expired), (False, True))
        self.assertIn("backup failed", needs)

    def test_a_timeout_is_not_passed_off_as_a_ring(self):
        self.m.text("when deploy --file /nowhere --timeout 5h")
        self.m.text("1h rice")
        self.assertIn("rice today 01:00; deploy times out today 05:00", self.m.text("report"))

    def test_a_hint_can_be_typed_whatever_the_label(self):
        for label in ("a\x1b[2Jb", "two\nlines", "-x"):
            self.m.text(["run", f"--label={label}", "--key=job", "--every=1h", "--", "no"])
            self.m.daemon(wake_dir="/wake").run_for(HOUR + 5)
            for text in (self.m.text("status job"), self.m.run("doctor")[1]):
                [line] = re.findall("`timer (logs [^`]*)`", text)
                self.assertIn("building", self.m.text(line))
            self.m.text("cancel job")

    def test_a_hint_leads_out_of_the_shells_own_namespace(self):
        elsewhere = {"TIMER_NAMESPACE": "other"}
        self.m.text("run job --every 1h -- no")
        self.m.daemon(wake_dir="/wake").run_for(HOUR + 5)
        for command in ("status job --namespace default", "doctor"):
            [line] = re.findall("`timer (logs [^`]*)`", self.m.run(command, **elsewhere)[1])
            self.assertIn("building", self.m.text(line, **elsewhere))

    def test_the_hint_for_an_approval_works_for_a_key_that_starts_with_a_dash(self):
        self.m.text("run --key=-x --in 1h -- ok")
        self.disk.put(self.m.paths.trusted, "")
        [line] = re.findall("`timer (trust [^`]+)`", self.m.run("doctor")[1])
        self.assertIn("approved", self.m.text(line))

    def test_a_night(self):
        self.m.hook()
        for line in (
            "run sync --every 1h -- ok",
            "run backup --cron '0 2 * * *' --namespace ops -- no",
            "3h call --message 'Call mum'",
            "stopwatch start Work",
        ):
            self.m.text(line)
        daemon = self.m.daemon(hook="/hook", all_namespaces=True)
        daemon.run_for(HOUR)
        self.m.text("stopwatch stop Work")
        self.m.text("stopwatch start work")
        daemon.run_for(7.5 * HOUR)
        report = self.m.json("report")
        backup, call, sync = report["happened"]
        self.assertHas(backup, label="backup", namespace="ops", count=1, failed=1)
        self.assertHas(call, kind="expired", message="Call mum")
        self.assertHas(sync, label="sync", count=8, failed=0)
        self.assertHas(report["stopwatches"][0], count=2, seconds=8.5 * HOUR)
        self.assertEqual([each["label"] for each in report["next"]], ["sync", "backup"])
        self.assertIn("building", self.obey("run"))
        lines = on_terminal(self.m, "report", COLUMNS="60")[1].splitlines()
        self.assertTrue(len(lines) < 24 and max(map(len, lines)) < 60, lines)
        [sync] = self.m.json("report --since 6:30")["happened"]
        self.assertEqual(sync["count"], 2)

    def test_an_agents_answer(self):
        self.m.programs["codex"] = test_agents.codex("Two tests are flaky.")
        self.ran("run triage --agent codex --message Look.")
        self.assertRegex(
            self.m.text("report"), r"(?s)> Two tests are flaky.*1 fresh run; 42 tokens"
        )

    def test_a_command_that_is_running_in_another_namespace(self):
        screens = []

        def look(call):
            screens.extend(on_terminal(self.m, line)[1] for line in ("", "watch --once", "report"))
            return exited()

        self.m.programs["slow"] = look
        self.ran("run build --namespace ci -- slow")
        self.assertEqual(["build (ci)" in screen for screen in screens], [True] * 3)

    def test_a_flood_keeps_the_failure_and_no_text_is_raw(self):
        self.m.programs["no"] = exited(1, "", "\x1b[2Jbroke\n")
        self.ran("run backup -- no")
        self.assertNotIn("\x1b", self.m.text("report"))
        self.m.text("run backup --in 1h -- ok")  # So the failure needs nobody.
        for number in range(14):
            self.m.text(f"1s t{number}")
        self.clock.advance(5)
        text = self.m.text("report")
        self.assertRegex(text, r"(?s)> \S*broke.*t13 rang\s+and 3 more")
        self.assertNotIn("\x1b", text)

    def test_an_approval_is_shown_before_it_is_given(self):
        self.m.text("run deploy --in 1h -- ok")
        self.disk.put(self.m.paths.trusted, "")
        self.assertIn("deploy", self.obey("approval"))
        self.assertEqual(len(self.needs()), 1)

    def test_dead_letters(self):
        answers = [exited(1)] * 5
        received = self.m.hook(lambda event: answers.pop() if answers else exited())
        daemon = self.m.daemon(hook="/hook")
        self.m.text("1s rice")
        daemon.run_for(5)
        self.assertIn("/hook", self.obey("delivery"))
        daemon.run_for(HOUR)
        self.obey("dead_letter")
        self.assertEqual(self.needs(), [])
        daemon.run_for(1)
        self.assertEqual((len(received), self.needs()), (6, []))

    def test_a_schedule_of_another_owner_that_paused_itself(self):
        self.m.configure({"schedules.max_consecutive_dependency_errors": 1})
        self.m.hook(lambda event: exited(1, '{"outcome": "dependency"}'))
        self.m.text("every 1h --key poll --until 9d --owner bot")
        self.m.daemon(hook="/hook").run_for(HOUR + 5)
        self.obey("schedule")
        self.assertEqual(self.m.json("status poll")["status"], "active")

    def test_a_broken_config_file(self):
        self.disk.put(self.m.paths.config, "{")
        self.assertEqual(self.obey("config"), self.m.paths.config)

    def test_a_run_that_nothing_will_start(self):
        self.m.text("run backup --in 1m -- ok")
        self.clock.advance(120)
        self.assertHas(self.needs()[0], kind="overdue", command="timer setup --notify")

    def test_many_such_runs_make_one_entry(self):
        for label in "abcdefg":
            self.m.text(f"run {label} --in 1m -- ok")
        self.clock.advance(120)
        [need] = self.needs()
        self.assertIn("a, b, c, d, e and 2 more are due", need["message"])

    def test_times_and_calendars_are_in_words_on_a_terminal(self):
        self.assertIn("tomorrow (Fri) 09:00", on_terminal(self.m, "run a --at 'fri 9am' -- ok")[1])
        self.ran("run b -- ok")
        self.assertRegex(on_terminal(self.m, "runs")[1], "^today 00:00  b")
        self.assertRegex(self.m.text("runs"), "^2026-01-01T00:00:00")
        self.m.text("every weekday 9am standup")
        self.assertNotIn("cron", on_terminal(self.m, "list")[1])
        self.assertIn("cron 0 9", self.m.text("list"))

    def test_a_ring_that_was_noticed_late_counts_from_then(self):
        self.m.text("1h rice")
        self.clock.advance(48 * HOUR)
        self.assertEqual([each["label"] for each in self.m.json("report")["happened"]], ["rice"])

    def test_a_run_that_was_cancelled_did_not_fail(self):
        self.m.programs["job"] = lambda call: self.m.text("cancel job") and exited(-15)
        self.m.text("run -- job")
        self.m.keep()
        self.assertHas(self.m.json("report")["happened"][0], outcome="cancelled", failed=0)

    def test_a_failing_job_needs_nobody_once_it_is_cancelled(self):
        self.m.text("run --every 1m -- no")
        self.m.daemon().run_for(61)
        self.m.text("cancel no")
        self.assertEqual(self.needs(), [])

    def test_a_job_that_is_switched_off_does_not_come_next(self):
        self.m.text("run --cron @daily -- ok")
        self.m.configure({"schedules.enabled": False})
        self.assertEqual(self.m.json("report")["next"], [])


class Pools(Reading, PoolCase):
    def test_a_stopwatch_and_a_blocked_pool_are_not_nothing(self):
        self.m.text("stopwatch start prep")
        self.plan("api", "docs", owner="lead")
        self.finish("docs")
        while self.shown("api")["status"] != "blocked":
            self.do("complete", **self.claim("api"), failed=True, result="tests are red")
        for line in ("", "watch --once", "report"):
            screen = on_terminal(self.m, line)[1]
            self.assertNotIn("No active", screen)
            for part in ("prep", "1/2", "1 blocked", "tests are red"):
                self.assertIn(part, screen)
        self.obey("task", TIMER_POOL_ROOT="")
        self.assertEqual((self.shown("api")["status"], self.needs()), ("pending", []))

    def test_many_blocked_tasks_are_counted(self):
        self.plan(*"abcde")
        for name in "abcde":
            self.do("escalate", **self.claim(name), reason="too large")
        *named, rest = self.needs()
        self.assertEqual((len(named), "2 more" in rest["message"]), (3, True))
        self.assertIn("blocked", self.m.text(shlex.split(rest["command"])[1:]))

    def test_a_task_that_is_too_large_and_a_damaged_pool(self):
        self.plan("api")
        self.do("escalate", **self.claim("api"), reason="too large")
        self.assertIn("too large", self.obey("task"))
        folder = self.m.paths.state_folder
        [name] = [name for name in self.disk.names(folder) if name.startswith("pool-")][:1]
        self.disk.put(f"{folder}/{name}", "{")
        self.assertEqual([need["kind"] for need in self.needs()], ["damage"])


class Turns(Reading, TurnCase):
    def test_a_failing_turn_and_what_turns_cost(self):
        self.wake()
        self.thread.take_turn("failed")
        for _ in range(4):  # Between its attempts, and during the next.
            self.daemon.run_for(1)
            self.assertIn("turn failed", self.obey("delivery"))
        self.answer_for(5)
        report = self.m.json("report")
        self.assertEqual(report["needs_you"], [])
        self.assertHas(report["spending"], turns=2, failed_turns=1, tokens=10)
        self.assertIn("turn completed", self.m.text("report"))

    def test_a_stalled_turn(self):
        self.wake()
        self.daemon.run_for(700)
        self.assertIn("turn waiting", self.obey("turn"))

    def test_a_pause(self):
        self.m.text(f"pause --ref {self.ref}")
        self.obey("paused")
        self.assertEqual(self.needs(), [])

    def test_a_budget(self):
        self.m.configure({"wakes.max_per_hour": 1})
        for key in "ab":
            self.wake(key)
            self.answer_for(2)
        self.obey("budget")
        self.assertEqual(self.needs(), [])

    def test_a_usage_limit(self):
        self.wake()
        self.answer_for(2, "limited")
        self.obey("usage_limit")
        self.assertEqual(self.needs(), [])

    def test_a_failing_turn_needs_nobody_once_it_is_cancelled(self):
        self.wake()
        self.thread.take_turn("failed")
        self.daemon.run_for(5)
        self.thread.start()
        self.daemon.run_for(5)
        self.m.text("cancel k")
        self.assertEqual(self.needs(), [])


class Since(MachineCase):
    def test_it_looks_back(self):
        self.clock.advance(9 * HOUR)  # Thursday 1 January 2026, 09:00.
        for text, expected in {
            "8h": "2026-01-01T01:00",
            "2 days ago": "2025-12-30T09:00",
            "8am": "2026-01-01T08:00",
            "22:00": "2025-12-31T22:00",
            "today": "2026-01-01T00:00",
            "yesterday": "2025-12-31T00:00",
            "yesterday 6pm": "2025-12-31T18:00",
            "yesterday 8am": "2025-12-31T08:00",
            "friday": "2025-12-26T00:00",
            "thursday 10am": "2025-12-25T10:00",
            "Mar 4": "2025-03-04T00:00",
            "2025-12-01": "2025-12-01T00:00",
        }.items():
            self.assertEqual(self.m.call("report", since=text)["since"][:16], expected, text)
        self.assertIn("T18:00", self.m.json("report --since yesterday 6pm")["since"])
        for text in ("tomorrow", "today 11pm", "2027-01-01", "soon", "", "in 2h"):
            with self.subTest(text), self.assertRefused("invalid", "yesterday 6pm"):
                self.m.call("report", since=text)

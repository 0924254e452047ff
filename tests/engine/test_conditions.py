from engine.case import CheckCase
from support.machine import exited
from timer.system.process import TIMEOUT, Result


class When(CheckCase):
    def outcome(self, flags, *results):
        left = list(results)
        self.m.programs["check"] = lambda call: left.pop(0) if len(left) > 1 else left[0]
        self.m.text(f"when --key k --timeout 5m {flags} -- check")
        self.m.daemon().run_for(600)
        (event,) = self.m.events("expired")
        return event["reason"], event.get("context"), event["timestamp"][14:19]

    def test_the_first_success(self):
        self.assertEqual(
            self.outcome("", exited(1), Result(TIMEOUT), exited(0, "up")),
            ("condition", "up", "01:00"),
        )

    def test_while_exit(self):
        found = self.outcome("--while-exit 8 --every 10s", exited(8), exited(1, "", "red"))
        self.assertEqual(found, ("condition", "red", "00:10"))

    def test_changed(self):
        found = self.outcome("--changed", exited(0, "a"), exited(0, "a"), exited(0, "b"))
        self.assertEqual(found, ("condition", "b", "01:00"))

    def test_a_failed_check_is_neither_a_change_nor_the_baseline(self):
        down, a = exited(6, "", "no network"), exited(0, "a")
        found = self.outcome("--changed", down, a, down, exited(1), a, exited(0, "b"))
        self.assertEqual(found, ("condition", "b", "02:30"))

    def test_a_label_stands_for_the_key(self):
        self.assertHas(self.m.json("when db -- check"), event="started", key="db", label="db")
        self.assertHas(self.m.json("when --label db -- check"), event="existing")
        self.assertHas(self.m.json("when db --restart -- other"), event="restarted")
        self.assertHas(self.m.json("when 'my site' --key k -- check"), key="k", label="my site")
        for line in ("when -- check", "when a --label b -- check", "when test -f x", "when true"):
            self.assertEqual(self.m.error(line), "invalid", line)

    def test_timeout(self):
        self.assertEqual(self.outcome("", exited(1, "still no")), ("timeout", "still no", "05:00"))

    def test_there_is_a_last_check_before_the_timeout(self):
        self.assertEqual(
            self.outcome("--every 1h", exited(1), exited(0)), ("condition", None, "04:57")
        )

    def test_watching_a_file_writes_nothing_until_it_appears(self):
        self.m.text("when --key k --file /no/such/file")
        daemon = self.m.daemon()
        daemon.settle()
        writes = self.disk.writes
        daemon.run_for(30)
        self.assertEqual((self.disk.writes, daemon.settle()), (writes, self.clock.wall + 1))

    def test_a_command_that_cannot_start(self):
        self.m.text("when --key k -- missing")
        self.assertHas(self.m.json("wait k"), reason="error", context="no missing")

    def test_status_shows_the_last_check(self):
        self.m.programs["check"] = exited(3, "pending\n")
        self.m.text("when --key k -- check")
        self.m.json("wait k --timeout 1s")
        self.assertHas(self.m.json("k")["last_check"], exit_status=3, output="pending")
        self.assertIn("exit 3\n  | pending", self.m.text("k"))

    def test_a_result_for_a_timer_that_has_changed_is_dropped(self):
        self.m.programs.update(old=exited(0), new=exited(1))
        self.m.text("when --key k -- old")
        daemon = self.m.daemon()
        daemon.step()
        self.assertEqual(self.m.error("when --key k -- new"), "conflict")
        self.m.text("when --key k --restart -- new")
        daemon.run_for(60)
        self.assertEqual(self.m.events("expired"), [])

    def test_refusals(self):
        for flags in (
            "",
            "--file f -- c",
            "--file f --while-exit 1",
            "--changed --while-exit 1 -- c",
            "--pid 2147483647",
        ):
            self.assertEqual(self.m.error(f"when --key k {flags}"), "invalid", flags)

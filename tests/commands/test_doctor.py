import os
from unittest import mock

from support import old_release
from support.machine import exited
from support.service_managers import ServiceCase
from timer.store.legacy import migration


class Doctor(ServiceCase):
    def setUp(self):
        super().setUp()
        self.settings = {"notify.command": [self.install("ring", exited())], "notify.sound": False}
        self.m.configure(self.settings)

    def healthy(self):
        self.m.json("setup")
        self.m.json("setup --notify")

    def troubles(self):
        before = self.disk.snapshot()
        self.checks = {check["name"]: check for check in self.m.call("doctor")["checks"]}
        self.assertEqual(self.disk.snapshot(), before)
        found = {n: c for n, c in self.checks.items() if c["status"] in ("warn", "fail")}
        self.assertTrue(all(check["fix"] for check in found.values()), found)
        return {name: check["status"] for name, check in found.items()}

    def test_a_new_machine_is_told_to_run_setup(self):
        self.assertEqual(self.troubles(), {"daemon": "fail", "service": "warn"})
        status, out, _ = self.m.run("doctor")
        self.assertEqual((status, self.m.calls), (1, []))
        self.assertIn("timer setup --notify", out)
        self.assertEqual(self.m.run("doctor --json")[0], 1)

    def test_a_worker_is_one_whatever_its_name(self):
        self.m.json("1s tea")
        self.m.json("1h rice")
        self.clock.advance(1)
        self.m.json("drain --consumer desktop-anything")
        self.assertEqual(self.troubles()["daemon"], "warn")

    def test_all_is_well(self):
        self.healthy()
        self.m.json("10m rice")
        self.m.json("10m beans --ref thread:a --namespace agent:cook")
        self.assertEqual(self.troubles(), {})
        self.assertHas(self.m.json("doctor"), ok=True, event="healthy")
        self.assertEqual(self.m.run("doctor")[0], 0)

    def test_a_turn_that_has_not_reached_claude_code(self):
        self.healthy()
        inbox = f"{self.m.paths.state_folder}/supervisor/claude"
        self.disk.put(f"{inbox}/s1.a.turn", "-Check")
        self.assertEqual(self.troubles(), {"waiting_turns": "warn"})
        self.disk.put(f"{inbox}/s1.problem", "Not logged in")
        self.assertEqual(self.troubles(), {"waiting_turns": "fail"})
        self.assertIn("s1: Not logged in", self.checks["waiting_turns"]["detail"])

    def test_it_records_no_expiry(self):
        self.m.json("1s rice")
        self.clock.advance(5)
        self.troubles()
        self.assertEqual(self.m.events("expired"), [])

    def test_a_timer_that_the_running_daemon_would_not_deliver(self):
        self.m.json("setup")
        self.m.json("10m rice")
        self.assertEqual(self.troubles(), {"daemon": "fail"})
        self.assertHas(self.checks["daemon"], fix="run `timer setup --notify`")

    def test_a_timer_that_is_addressed_in_a_large_payload_would_be_delivered(self):
        self.m.json("setup")
        payload = {"route_ref": "thread:t1", "text": "x" * 5000}
        self.m.call("start", duration="10m", key="rice", payload=payload)
        self.assertNotIn("daemon", self.troubles())

    def test_workers_that_poll_need_no_daemon(self):
        self.m.json("10m rice")
        self.m.json("drain --consumer script")
        self.assertEqual(self.troubles(), {"daemon": "warn", "service": "warn"})

    def test_damage_is_reported_once(self):
        self.healthy()
        for role in ("state", "registry", "dead", "heartbeat", "followups", "pool-" + "0" * 16):
            path = self.m.paths.of(role)
            whole = self.disk.get(path)
            self.disk.put(path, '{"cut')
            self.assertEqual(self.troubles(), {"store": "fail"}, role)
            self.assertIn("timer repair", self.checks["store"]["fix"])
            self.disk.put(path, whole or b"")

    def test_a_state_file_that_has_gone(self):
        self.healthy()
        self.m.json("10m rice")
        other = f"{self.m.paths.state_folder}/other.json"
        self.assertIn("ok    store", self.m.run("doctor", TIMER_STATE=other)[1])
        self.disk.remove(self.m.paths.state)
        self.assertEqual(self.troubles(), {"store": "fail"})

    def test_a_running_0_8_0_daemon(self):
        old_release.plant(self.m)
        path = migration.old_daemon_lock(self.m.context().store, "default")
        self.disk.open_lock(path, create=True).acquire()
        self.assertHas(self.troubles(), store="fail", daemon=None)

    def test_a_broken_config(self):
        self.m.json("setup")
        self.m.configure({"retension": "1d"})
        self.assertEqual(self.troubles(), {"config": "fail"})

    def test_a_stopped_service(self):
        self.healthy()
        self.manager.end(*self.manager.daemons)
        self.assertEqual(self.troubles(), {"daemon": "fail", "service": "fail"})

    def test_programs_that_have_gone(self):
        self.healthy()
        for name in ("codex", "ring", "timer-supervisor"):
            os.remove(self.bin / name)
        self.assertEqual(self.troubles(), dict.fromkeys(("service", "hosts", "notifier"), "fail"))

    def test_an_opencode_that_is_too_old(self):
        self.healthy()
        self.install("opencode", exited(0, "1.19.5\n"))
        self.m.json("start 1h --key rice --ref opencode:ses_a")
        self.assertEqual(self.troubles(), {"hosts": "fail"})
        self.assertIn("only with OpenCode 2", self.checks["hosts"]["detail"])

    def test_a_sound_with_nothing_to_play_it(self):
        self.healthy()
        self.m.configure({**self.settings, "notify.sound": True})
        with mock.patch("timer.system.notifications.players", return_value=[]):
            self.assertEqual(self.troubles(), {"notifier": "warn"})
        self.assertRegex(self.checks["notifier"]["detail"], "^found ")
        self.assertIn("notify.sound false", self.checks["notifier"]["fix"])
        for name in ("paplay", "afplay"):
            self.install(name, exited())
        self.assertEqual(self.troubles(), {})

    def test_no_codex_daemon(self):
        self.healthy()
        self.install("codex", lambda c: exited(int("app-server" in c["argv"]), "--thread session"))
        self.assertEqual(self.troubles(), {"hosts": "warn"})
        self.answer = exited(0, '{"outcome":"queued","detail":"no Codex daemon is running"}')
        self.expire("rice", "--ref thread:a")
        self.manager.daemon.settle()
        self.assertEqual(self.troubles(), {"hosts": "fail"})

    def test_a_failing_hook_with_its_dead_letters_and_paused_schedule(self):
        self.healthy()
        self.answer = exited(1, stderr="no such thread")
        self.m.json("every 5m --until 1h --key poll --ref thread:a")
        self.manager.daemon.run_for(1250)
        failed = ("daemon", "dead_letters", "paused_schedules")
        self.assertEqual(self.troubles(), dict.fromkeys(failed, "fail"))
        self.assertIn("no such thread", self.checks["daemon"]["detail"])

    def test_a_failure_that_has_been_dealt_with_is_only_a_warning(self):
        self.healthy()
        self.answer = exited(2, '{"outcome":"permanent"}')
        self.expire("rice", "--ref thread:a")
        self.manager.daemon.settle()
        self.m.json("dead drop --all")
        self.assertEqual(self.troubles(), {"daemon": "warn"})

    def test_a_consumer_that_pins_the_log(self):
        self.healthy()
        self.m.json("pending --consumer 'old script'")
        self.m.call("start", duration="1h", label="big", payload={"a": "x" * 600_000})
        self.m.call("cancel", ident="big")
        self.manager.daemon.settle()
        self.assertEqual(self.troubles(), {"pinned_log": "warn"})
        self.assertIn("timer forget 'old script'", self.checks["pinned_log"]["fix"])

    def test_an_untrusted_command(self):
        self.healthy()
        self.m.json("when --key ci -- check")
        self.disk.put(self.m.paths.trusted, "")
        self.assertEqual(self.troubles(), {"untrusted_commands": "fail"})

    def test_gates_that_never_wake_or_always_fail(self):
        self.healthy()
        for answer, words in ((exited(0, '{"wake":false}'), "never"), (exited(7), "always")):
            self.m.programs["gate"] = answer
            self.m.json("every 1m --until 1h --key mail --gate gate")
            self.manager.daemon.run_for(610)
            self.assertEqual(self.troubles(), {"gates": "warn"})
            self.assertIn(words, self.checks["gates"]["detail"])
            self.m.json("cancel mail")

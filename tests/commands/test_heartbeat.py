import errno
from unittest import mock

from support.machine import MachineCase, exited
from support.processes import ProcessCase, is_running
from timer.system import probes
from timer.system.process import TIMEOUT, Result

NIGHT = {"quiet_hours.enabled": True, "quiet_hours.start": "00:00", "quiet_hours.end": "07:00"}


class HeartbeatCase(MachineCase):
    def setUp(self):
        super().setUp()
        self.configure()
        self.set(db=0, web=0)

    def configure(self, more=(), **settings):
        checks = {"db": ["db"], "web": ["web"]}
        heartbeat = {"enabled": True, "sources": [], "checks": checks, **settings}
        self.m.configure({"heartbeat": heartbeat, **dict(more)})

    def set(self, **statuses):
        for name, status in statuses.items():
            self.m.programs[name] = exited(status, f"{name} says {status}")

    def told(self, events=None):
        events = self.m.events("alert", "notice") if events is None else events
        return [(e["event"], *(source["name"] for source in e["sources"])) for e in events]

    def cycle(self, after=0, **statuses):
        self.clock.advance(after)
        self.set(**statuses)
        return self.told(self.m.json("heartbeat run")["events"])


class RulesTest(HeartbeatCase):
    def test_threshold_cooldown_and_one_recovery(self):
        self.assertEqual(self.cycle(db=2), [])
        self.assertEqual(self.cycle(db=0), [])
        self.assertEqual(self.cycle(db=2), [])
        self.assertEqual(self.cycle(), [("alert", "db")])
        self.assertEqual(self.cycle(299), [])
        self.assertEqual(self.cycle(1), [("alert", "db")])
        self.assertEqual(self.cycle(db=0), [("notice", "db")])
        self.assertEqual(self.cycle(), [])

    def test_sources_share_one_alert_with_the_worst_severity(self):
        self.configure(alert_threshold=1, ref="thread:ops")
        self.assertEqual(self.cycle(db=1, web=2), [("alert", "web", "db")])
        [alert] = self.m.events("alert")
        self.assertHas(alert, kind="heartbeat", severity="critical", ref="thread:ops")
        self.assertIn("web (critical): web says 2\ndb (warning): db says 1", alert["message"])

    def test_turning_critical_does_not_wait_for_the_cooldown_but_flapping_does(self):
        self.configure(alert_threshold=1)
        told = [self.cycle(db=status) for status in (1, 2, 1, 2, 0, 2, 0)]
        alert, notice = [("alert", "db")], [("notice", "db")]
        self.assertEqual(told, [alert, alert, [], [], notice, [], []])

    def test_show_ok_and_show_alerts(self):
        self.configure(alert_threshold=1, show_ok=True)
        self.assertEqual(self.cycle(), [("notice", "db", "web")])
        self.assertEqual(self.cycle(web=1), [("alert", "web", "db")])
        self.assertEqual(self.cycle(web=0), [("notice", "web", "db")])
        self.configure(alert_threshold=1, show_alerts=False)
        self.assertEqual([self.cycle(600, db=2), self.cycle(db=0)], [[], []])

    def test_run_works_while_off_and_status_repeats_it(self):
        self.configure(enabled=False)
        self.assertIn("No results yet", self.m.text("heartbeat status"))
        self.m.programs["web"] = exited(1, "slow\x1b[2J")
        table = "SOURCE  STATUS   DETAIL\ndb      ok       db says 0\nweb     warning  slow\\x1b[2J"
        self.assertEqual(self.m.text("heartbeat run"), table)
        self.assertIn(table, self.m.text("heartbeat status"))
        self.assertEqual(len(self.m.calls), 2)

    def test_run_shows_its_results_on_a_full_disk(self):
        self.disk.refuse_writes(errno.ENOSPC)
        result = self.m.json("heartbeat run")
        self.assertEqual([source["status"] for source in result["sources"]], ["ok", "ok"])
        self.assertIn("not saved", result["warning"])


class DaemonTest(HeartbeatCase):
    def test_while_off_it_runs_and_reports_nothing(self):
        self.configure(enabled=False)
        for role in ("heartbeat", "followups"):
            self.disk.put(self.m.paths.of(role), "damage, which it reports when on")
        daemon = self.m.daemon()
        self.assertEqual(daemon.settle(), float("inf"))
        self.assertEqual((daemon.said, self.m.calls), ([], []))

    def test_counters_and_the_schedule_survive_a_restart(self):
        self.configure(alert_cooldown="1h")
        self.set(db=2)
        for _ in range(6):
            daemon = self.m.daemon()
            daemon.run_for(140)
            daemon.kill()
        self.assertEqual((len(self.m.calls), self.told()), (6, [("alert", "db")]))

    def test_only_the_daemon_of_its_namespace_runs_it(self):
        self.configure(namespace="ops", alert_threshold=1)
        self.set(db=2)
        self.m.daemon().settle()
        self.assertEqual(self.m.calls, [])
        self.assertIn("namespace ops", self.m.json("heartbeat status")["warning"])
        self.m.daemon(namespace="ops").settle()
        self.assertEqual([alert["namespace"] for alert in self.m.events("alert")], ["ops"])

    def test_a_slow_check_holds_up_no_other_and_no_timer(self):
        self.configure(alert_threshold=1, alert_cooldown="1h", interval="30s")
        self.set(db=2)
        self.m.programs["web"] = Result(TIMEOUT, seconds=120)
        self.m.json("start 5s --key tea")
        daemon = self.m.daemon()
        daemon.step()
        quick, slow = daemon.executor.pending
        daemon.executor.run(quick)
        self.clock.advance(5)
        self.assertEqual(daemon.step(), self.clock.wall + 5)
        self.assertEqual((len(self.m.events("expired")), self.told()), (1, []))
        self.clock.advance(5)
        daemon.step()
        self.assertEqual(self.told(), [("alert", "db")])
        self.clock.advance(20)
        daemon.step()
        self.assertEqual([job.key for job in daemon.executor.pending], [slow.key, quick.key])
        daemon.settle()
        self.assertHas(self.m.events("alert")[1]["sources"][0], name="web", status="stuck")

    def test_a_check_cut_off_by_a_stop_is_no_failure(self):
        self.configure(alert_threshold=1)
        daemon = self.m.daemon()
        daemon.step()
        daemon.stop()
        self.assertEqual((self.m.json("heartbeat status")["sources"], self.told()), ([], []))

    def test_neither_a_sleep_nor_a_clock_set_back_floods_or_stalls(self):
        daemon = self.m.daemon()
        for jump in (0, 86400, -7200):
            self.clock.wall += jump
            daemon.settle()
        self.assertEqual(len(self.m.calls), 6)

    def test_cpu_is_measured_from_cycle_to_cycle(self):
        self.configure(sources=["cpu"], checks={})
        ticks = [{"busy": b, "total": t} for b, t in ((0, 9000), (10, 9100), (910, 10100))]
        with (
            mock.patch.object(probes, "cpu_ticks", side_effect=ticks),
            mock.patch.object(probes, "CPU_SAMPLE_SECONDS", 0),
        ):
            self.m.daemon().run_for(300)
        self.assertHas(self.m.json("heartbeat status")["sources"][0], percent=90, status="critical")

    def test_quiet_hours_hold_warnings_and_pass_critical_alerts(self):
        self.configure(NIGHT, alert_threshold=1, alert_cooldown="1d")
        received, daemon = self.m.hook(), self.m.daemon(hook="/hook")
        self.set(db=1)
        daemon.run_for(600)
        self.set(web=1)
        daemon.run_for(600)
        self.assertEqual(received, [])
        self.set(web=2)
        daemon.run_for(600)
        self.assertEqual([event["severity"] for event in received], ["critical"])
        self.set(web=0)
        daemon.run_for(7 * 3600)
        self.assertEqual(self.told(received[1:]), [("alert", "web"), ("notice", "web")])
        self.assertHas(received[1], suppressed=1, still_failing=["db"])

    def test_without_the_bypass_critical_alerts_wait_too(self):
        self.configure({**NIGHT, "quiet_hours.critical_bypass": False}, interval="1h")
        self.set(db=2)
        received, daemon = self.m.hook(), self.m.daemon(hook="/hook")
        daemon.run_for(7 * 3600 - 1)
        self.assertEqual(received, [])
        daemon.run_for(1)
        self.assertEqual(received[0]["severity"], "critical")


class RealCheckTest(ProcessCase):
    def test_a_stuck_check_is_killed(self):
        hang = 'echo $$ > "$HOME/pid"; exec sleep 600'  # macOS is slow to start a new script.
        self.json(["config", "set", "heartbeat.checks.hang", hang])
        self.json("config set heartbeat.sources []")
        self.json("config set heartbeat.stale_after 300ms")
        self.assertEqual(self.json("heartbeat run")["sources"][0]["status"], "stuck")
        self.assertFalse(is_running((self.home / "pid").read_text().strip()))

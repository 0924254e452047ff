"""Reaping: by hand, on claims and in the daemon."""

import errno

from support.pools import PoolCase, task
from timer.core.durations import NEVER
from timer.core.errors import TimerError


class Reaping(PoolCase):
    def setUp(self):
        super().setUp()
        self.plan("claimed", "running")
        self.claim("claimed")
        self.held = self.claim("running", start=True)

    def reap_after(self, seconds):
        self.clock.advance(seconds)
        reaped = self.do("reap")
        return {name: reaped[name] for name in ("released", "stale", "failed") if reaped[name]}

    def test_a_flag_and_half_a_window_come_before_a_failure_however_late(self):
        self.assertEqual(self.reap_after(599), {})
        self.assertEqual(self.reap_after(9999), {"released": ["claimed"], "stale": ["running"]})
        self.assertEqual(self.reap_after(299), {})
        self.assertEqual(self.reap_after(2), {"failed": ["running"]})
        self.assertHas(self.shown("claimed"), retry_count=0)
        self.assertIn("heartbeat timeout", self.shown("running")["failure_reason"])
        self.assertHas(self.stats(), failures=1)

    def test_a_heartbeat_clears_the_flag(self):
        self.reap_after(601)
        self.assertHas(self.do("heartbeat", **self.held)["task"], stale=False)
        self.assertEqual(self.reap_after(599), {})

    def test_a_new_window_applies_at_once_and_zero_is_off(self):
        self.set("stale_after", "0")
        self.assertEqual(self.reap_after(10**6), {})
        self.assertHas(self.do("status"), stale=0)
        self.set("stale_after", "1h")
        self.assertEqual(self.reap_after(0), {"released": ["claimed"], "stale": ["running"]})

    def test_even_a_refused_claim_reaps_unless_that_is_off(self):
        self.clock.advance(601)
        for auto_reap, status in (("off", "claimed"), ("on", "pending")):
            self.set("auto_reap", auto_reap)
            with self.assertRefused("already_claimed"):
                self.claim("running")
            self.assertHas(self.shown("claimed"), status=status)

    def test_a_suspend_or_a_jump_gives_everyone_a_fresh_window(self):
        for jump in (8 * 3600, -3600):
            self.clock.wall += jump
            self.assertHas(self.do("status"), stale=0)
            self.assertEqual((self.reap_after(0), self.reap_after(599)), ({}, {}))
        self.assertEqual(self.reap_after(2), {"released": ["claimed"], "stale": ["running"]})
        self.clock.wall += 8 * 3600
        self.assertEqual((self.reap_after(0), self.reap_after(599)), ({}, {}))

    def test_a_passing_error_does_not_make_the_daemon_forget_a_pool(self):
        def fault(operation, path):
            if "pool-" in path:
                raise OSError(errno.EMFILE, "too many", path)

        daemon, self.disk.fault = self.m.daemon(), fault
        daemon.settle()
        self.disk.fault = None
        daemon.run_for(3600)
        self.assertHas(self.m.events("task")[-1], task_id="running", status="failed")

    def test_the_daemon_heals_a_pool_whose_workers_are_all_dead(self):
        self.m.daemon().run_for(3600)
        moves = [(e["action"], e["timestamp"][11:16]) for e in self.m.events("task")[5:]]
        self.assertEqual(moves, [("release", "00:10"), ("stale", "00:10"), ("fail", "00:15")])

    def test_a_daemon_leaves_the_pools_of_other_namespaces(self):
        self.m.daemon(namespace="other").run_for(3600)
        self.assertHas(self.shown("running"), status="running")

    def test_the_daemon_tries_again_after_a_failed_commit(self):
        daemon = self.m.daemon()
        self.clock.advance(601)
        self.disk.refuse_writes()
        self.assertRaises(TimerError, daemon.step)
        self.disk.fault = None
        daemon.step()
        self.assertHas(self.shown("claimed"), status="pending")


class Daemon(PoolCase):
    def test_overdue_wakes_the_lead_once_for_each_budget_and_takes_nothing_away(self):
        daemon = self.m.daemon()
        self.plan(task("a", max_duration_ms=60_000), ref="thread:lead")
        self.claim("a", start=True)
        daemon.run_for(200)
        self.assertEqual(self.alerts(), [("overdue", "a")])
        self.do("edit", task_id="a", max_duration="5m")
        self.assertHas(self.shown("a"), overdue=False)
        daemon.run_for(200)
        self.assertEqual(self.alerts(), [("overdue", "a")] * 2)
        self.assertHas(self.shown("a"), status="running")

    def test_with_no_daemon_a_workers_heartbeat_notices_that_it_is_overdue(self):
        self.plan(task("a", max_duration_ms=60_000))
        held = self.claim("a", start=True)
        self.clock.advance(61)
        self.do("status")
        self.assertEqual(self.alerts(), [])
        for _ in range(2):
            self.do("heartbeat", **held)
        self.assertEqual(self.alerts(), [("overdue", "a")])

    def test_an_idle_pool_is_neither_read_nor_written(self):
        self.plan("a")
        daemon = self.m.daemon()
        self.assertEqual(daemon.settle(), NEVER)
        touched, writes = [], self.disk.writes
        self.disk.fault = lambda operation, path: touched.append(path)
        daemon.run_for(86400)
        self.assertEqual(([p for p in touched if "pool-" in p], self.disk.writes), ([], writes))

    def test_a_damaged_pool_is_mentioned_once_and_stops_no_other(self):
        self.disk.put(self.m.paths.of("pool-" + "0" * 16), "{")
        self.plan("a")
        self.claim("a")
        daemon = self.m.daemon()
        daemon.run_for(601)
        self.assertEqual((len(daemon.said), self.shown("a")["status"]), (1, "pending"))

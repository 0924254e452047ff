"""A nightly report for an agent, on a laptop that is asleep at two in the morning."""

import json

from support.machine import exited, instant
from support.service_managers import ServiceCase


class NightlyReport(ServiceCase):
    def setUp(self):
        super().setUp()
        self.ticks = []
        self.m.json("setup")
        self.m.json("cron '0 2 * * *' --key nightly --ref thread:reports --message 'Report.'")

    def deliver(self, call):
        if "--dry-run" not in call["argv"]:
            self.ticks.append(json.loads(call["stdin"]))
        return super().deliver(call)

    def sleep_until(self, time):
        self.manager.daemon.settle()
        self.clock.wall = instant(time)  # The monotonic clock stands still.

    def reports(self):
        return [(tick["scheduled_at"][:16], tick.get("missed", 0)) for tick in self.ticks]

    def test_the_week(self):
        daemon = self.manager.daemon
        self.sleep_until("2026-01-01T08:30Z")
        daemon.run_for(3600)
        self.assertEqual(self.reports(), [("2026-01-01T02:00", 0)])
        self.assertHas(self.ticks[0], late_seconds=6.5 * 3600, message="Report.")

        # After a long weekend there is one report, not three, and the network is slow to return.
        self.sleep_until("2026-01-04T09:00Z")
        self.ticks.clear()
        self.answer = exited(2, '{"outcome":"dependency"}', "offline")
        daemon.run_for(30)
        self.assertIn("FAIL  daemon", self.m.run("doctor")[1])
        self.answer, attempts = exited(0, '{"outcome":"woke"}'), len(self.ticks)
        daemon.run_for(3600)
        self.assertEqual(self.reports()[attempts:], [("2026-01-04T02:00", 2)])
        self.assertEqual(len({tick["event_id"] for tick in self.ticks}), 1)
        self.assertIn("missed (2 slots", self.m.text("runs --key nightly"))

        # Left open overnight, it reports on time.
        self.ticks.clear()
        self.sleep_until("2026-01-05T01:59Z")
        daemon.run_for(120)
        self.assertEqual(self.reports(), [("2026-01-05T02:00", 0)])
        self.assertHas(self.ticks[0], late_seconds=0)
        self.assertHas(self.m.json("service status"), event="delivering")
        self.assertHas(self.m.json("doctor"), event="healthy")

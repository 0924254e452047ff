import json

from support.machine import Machine, MachineCase, exited, instant
from timer.engine.deliverers import Hook
from timer.system.process import TIMEOUT, Result

HOUR = 3600


def outcome(name, status=1):
    return exited(status, f'noise\n{{"outcome": "{name}", "detail": "why"}}\n')


class HookCase(MachineCase):
    def serve(self, answer=None, **flags):
        self.received = self.m.hook(answer)
        self.daemon = self.m.daemon(hook="/hook", **flags)
        return self.daemon

    def keys(self):
        return [event["key"] for event in self.received]

    def consumer(self):
        return self.m.json("consumers")["consumers"][0]

    def dead(self):
        return self.m.json("dead list")["events"]


class Delivering(HookCase):
    def test_only_wake_events_arrive_each_once_and_on_time(self):
        for line in ("10m rice", "5m gone", "cancel gone", "every 7m --times 1 --key beat"):
            self.m.text(line)
        self.serve(wake_dir="/wake").run_for(HOUR)
        self.assertEqual(self.received, self.m.events("tick", "expired"))
        self.assertEqual([event["late_seconds"] for event in self.received], [0, 0])
        name = f"/wake/2026-01-01T00-10-00+00-00-{self.received[1]['event_id']}.json"
        self.assertEqual(json.loads(self.disk.get(name)), self.received[1])
        self.assertHas(self.consumer(), name="daemon-hook:/hook", lag_bytes=0)

    def test_an_idle_daemon_writes_nothing(self):
        self.m.text("1h rice")
        self.serve().settle()
        writes = self.disk.writes
        self.clock.advance(60)
        self.assertEqual(self.daemon.step(), self.clock.wall + HOUR - 60)
        self.assertEqual(self.disk.writes, writes)

    def test_a_slow_hook_holds_up_only_its_own_ref(self):
        for key, ref in (("a1", "a"), ("a2", "a"), ("b1", "b")):
            self.m.text(f"start 1s --key {key} --ref thread:{ref}")
        self.clock.advance(1)
        self.serve(wake_dir="/wake").step()
        wake, slow, quick = self.daemon.executor.pending
        for job in (wake, quick):
            self.daemon.executor.run(job)
        self.clock.advance(HOUR)  # Far past the lease, as after a suspend.
        self.daemon.step()
        self.assertEqual((self.keys(), len(self.disk.names("/wake"))), (["b1"], 3))
        self.assertEqual(self.daemon.executor.pending, [slow])
        self.daemon.settle()
        self.assertEqual(self.keys(), ["b1", "a1", "a2"])

    def test_threads_named_in_the_payload_have_lanes_of_their_own(self):
        for thread in "ab":
            self.m.call("start", duration=1, key=thread, ref="task:t", payload={"thread": thread})
        self.clock.advance(1)
        self.serve().step()
        self.assertEqual(len(self.daemon.executor.pending), 2)

    def test_every_namespace_later_ones_too_with_the_same_cursors(self):
        self.m.text("1s early --namespace a")
        self.serve(namespace="a").run_for(1)
        self.daemon.stop()
        self.serve(all_namespaces=True).settle()
        self.m.text("1s late --namespace b")
        self.m.text("2s plain")
        self.daemon.run_for(2)
        self.assertEqual(self.keys(), ["late", "plain"])
        names = [
            c["name"].removeprefix("daemon-hook:/hook")
            for c in self.m.json("consumers")["consumers"]
        ]
        self.assertEqual(names, ["", "@*", "@a", "@b"])


class Failing(HookCase):
    def test_a_failed_event_steps_aside_backs_off_and_is_kept(self):
        self.m.text("1s bad")
        self.m.text("2s good")
        times = []

        def answer(event):
            times.append((event["key"], round(self.clock.wall) % 10000))
            return exited(int(event["key"] == "bad"), stderr="nope\n")

        base = round(self.clock.wall) % 10000
        self.serve(answer).run_for(HOUR)
        self.assertEqual([at - base for key, at in times if key == "bad"], [1, 2, 12, 72, 672])
        self.assertIn(("good", base + 2), times)
        (letter,) = self.dead()
        self.assertHas(letter, key="bad", attempts=5, error="hook failed: nope")
        message = f"dropped {letter['event_id']} for daemon-hook:/hook after 5 failures"
        self.assertEqual(self.daemon.said, [f"{message}: hook failed: nope"])
        self.assertHas(self.consumer(), skipped_events=1, lag_bytes=0)

    def test_a_dead_letter_outlives_compaction_and_can_be_retried_or_dropped(self):
        self.m.text("1s a")
        self.m.text("1s b")
        self.serve(lambda event: outcome("permanent")).run_for(1)
        self.m.text("compact")
        self.assertEqual(self.m.events(), [])
        a, b = (letter["event_id"] for letter in self.dead())
        received = self.m.hook()
        self.m.text(f"dead retry {a}")
        self.m.text(f"dead drop {b}")
        self.daemon.settle()
        self.assertEqual(([event["event_id"] for event in received], self.dead()), ([a], []))
        self.assertEqual(self.m.error(f"dead retry {a}"), "not_found")

    def test_unreadable_dead_letters_cause_no_storm(self):
        self.disk.put(self.m.paths.of("dead"), '{"ev')
        self.m.text("1s tea")
        self.serve(lambda event: exited(1), max_hook_failures=1).run_for(599)
        self.assertEqual(len(self.received), 1)
        self.assertIn("timer repair", self.daemon.said[0])

    def test_skipped_is_neither_a_failure_nor_an_acknowledgement(self):
        self.m.text("every 1m --until 1h --key k")
        self.serve(lambda event: outcome("skipped", 2)).run_for(600)
        self.assertHas(self.consumer(), consecutive_failures=0, lag_bytes=0)
        self.assertHas(self.m.json("k"), status="paused", unacknowledged_ticks=3)

    def test_a_dependency_is_waited_for_a_day_without_spending_attempts(self):
        self.m.text("1s tea")
        self.serve(lambda event: outcome("dependency")).run_for(23 * HOUR)
        self.assertEqual(self.dead(), [])
        self.daemon.run_for(2 * HOUR)
        self.assertEqual(len(self.dead()), 1)

    def test_a_day_asleep_is_not_a_day_of_trying(self):
        self.m.text("1s tea")
        self.serve(lambda event: outcome("dependency")).run_for(1)
        self.clock.advance(25 * HOUR)
        self.daemon.settle()
        self.assertEqual((len(self.received), self.dead()), (2, []))

    def test_one_dutys_error_stops_no_other(self):
        self.m.configure({"heartbeat.enabled": True})
        self.disk.put(self.m.paths.of("heartbeat"), '{"sour')
        self.m.text("1s tea")
        self.serve().run_for(1)
        self.assertEqual(self.keys(), ["tea"])
        self.assertIn("heartbeat.json is damaged", self.daemon.said[0])

    def test_queued_is_not_reported_as_woke(self):
        self.m.text("1s tea")
        self.serve(lambda event: outcome("queued", 0)).run_for(1)
        self.assertHas(self.consumer()["last_delivery"], outcome="queued", detail="why")

    def test_once_goes_oldest_first_ignores_delays_and_stops_at_a_failure(self):
        for key in "abc":
            self.m.text(f"start 1s --key {key} --ref thread:{key}")
        self.clock.advance(1)
        for expected in (["a", "b"], ["b"]):
            self.serve(lambda event: exited(int(event["key"] == "b")), once=True)
            engine = self.daemon.engine
            engine.run_once([d for d in engine.duties if isinstance(d, Hook)], lambda: False)
            self.assertEqual(self.keys(), expected)


class CutOff(HookCase):
    def test_after_a_crash_or_a_stop_it_is_repeated_at_once_and_marked(self):
        for end in ("kill", "stop"):
            self.setUp()
            self.m.text("every 1s --times 1 --key k")
            self.clock.advance(1)
            self.serve().step()
            getattr(self.daemon, end)()
            self.assertEqual(self.consumer()["lease"], "active" if end == "kill" else "none")
            self.serve().settle()
            self.assertEqual(self.received, [{**self.m.events("tick")[0], "redelivery": True}])
            deliveries = self.m.json("runs")["runs"][0]["deliveries"]
            self.assertEqual([d["outcome"] for d in deliveries], ["unknown", "delivered"])

    def test_at_most_once_becomes_a_dead_letter(self):
        self.m.text("every 1s --times 2 --key k --at-most-once")
        self.clock.advance(1)
        self.serve().step()
        self.daemon.kill()
        self.serve(lambda event: Result(TIMEOUT)).run_for(HOUR)
        self.assertEqual([event["tick"] for event in self.received], [2])
        self.assertEqual([letter["tick"] for letter in self.dead()], [1, 2])

    def test_at_most_once_holds_while_the_dead_letters_are_unreadable(self):
        self.m.text("every 1s --times 1 --key k --at-most-once --ref thread:b")
        self.clock.advance(1)
        self.serve().step()
        self.daemon.executor.run()
        self.daemon.kill()
        self.disk.put(self.m.paths.of("dead"), '{"ev')
        self.m.text("start 1s --key other --ref thread:a")
        self.serve().run_for(HOUR)
        self.assertEqual(self.keys(), ["other"])
        self.m.text("repair")
        self.daemon.run_for(60)
        self.assertEqual(
            (self.keys(), [letter["key"] for letter in self.dead()]), (["other"], ["k"])
        )


class SharedLog(HookCase):
    """Two state files on one log, each with a daemon that runs the same hook."""

    def setUp(self):
        super().setUp()
        self.m.text("1s tea")
        self.clock.advance(1)
        self.serve().step()
        other = Machine(
            self.disk, self.clock, TIMER_STATE="/other/timers.json", TIMER_EVENTS=self.m.paths.log
        )
        self.stolen = other.hook()
        self.neighbour = other.daemon(hook="/hook")

    def test_a_daemon_leaves_the_others_lease_alone(self):
        self.neighbour.settle()
        self.daemon.settle()
        self.assertEqual((self.keys(), self.stolen), (["tea"], []))

    def test_a_long_delivery_keeps_its_lease(self):
        for _ in range(10):
            self.clock.advance(20)
            self.daemon.step()
            self.neighbour.settle()
        self.assertEqual((self.consumer()["lease"], self.stolen), ("active", []))


class Breaker(HookCase):
    def test_it_trips_once_and_resets_when_a_tick_gets_through(self):
        self.m.configure({"schedules.max_consecutive_dependency_errors": 2})
        self.m.text("cron @hourly --key k")
        self.m.text("fire k")
        self.serve(lambda event: outcome("dependency")).run_for(1.5 * HOUR)
        self.assertEqual(self.m.json("k")["status"], "active")
        self.daemon.run_for(4 * HOUR)
        self.assertHas(
            self.m.json("k"), status="paused", pause_reason="dependency_errors", tick_count=3
        )
        self.assertEqual(len(self.m.events("alert")), 1)
        self.m.hook()
        self.daemon.run_for(HOUR)
        self.assertHas(self.m.events("tick")[-1], tick=4, missed=3)

    def test_zero_turns_it_off(self):
        self.m.configure({"schedules.max_consecutive_dependency_errors": 0})
        self.m.text("cron '* * * * *' --key k")
        self.serve(lambda event: outcome("dependency")).run_for(600)
        self.assertEqual(self.m.json("k")["status"], "active")


class QuietHours(HookCase):
    def setUp(self):
        super().setUp()
        self.m.configure({"quiet_hours": {"enabled": True, "start": "00:00", "end": "08:00"}})

    def test_the_newest_tick_of_each_series_is_delivered_at_the_end(self):
        self.m.text("cron '0 2 * * *' --key daily")
        self.m.text("every 1h --until 7h --key hourly")
        self.serve().run_for(8 * HOUR - 1)
        self.assertEqual(self.received, [])
        self.assertEqual(len(self.m.json("pending --event tick")), 8)
        self.daemon.run_for(1)
        seen = [(event["key"], event["tick"], event.get("suppressed")) for event in self.received]
        self.assertEqual(seen, [("daily", 1, None), ("hourly", 7, 6)])

    def test_timers_and_critical_series_ring_and_notices_are_dropped(self):
        self.m.programs["gate"] = exited(0, "[SILENT] fine")
        for line in (
            "1h tea",
            "every 2h --times 1 --key vital --critical",
            "cron '0 3 * * *' --key g --gate gate",
        ):
            self.m.text(line)
        self.serve().run_for(9 * HOUR)
        self.assertEqual((self.keys(), len(self.m.events("notice"))), (["tea", "vital"], 1))

    def test_the_retry_of_an_older_tick_does_not_displace_a_newer(self):
        self.m.configure({"quiet_hours": {"enabled": True, "start": "00:09", "end": "08:00"}})
        self.m.text("every 5m --times 2 --key k")
        self.serve(lambda event: exited(1)).run_for(HOUR)
        received = self.m.hook()
        self.daemon.run_for(8 * HOUR)
        self.assertEqual([(event["tick"], event["suppressed"]) for event in received], [(2, 1)])

    def test_switching_them_off_releases_what_is_held(self):
        self.m.text("every 1h --times 1 --key k")
        self.serve().run_for(2 * HOUR)
        self.m.configure({})
        self.daemon.settle()
        self.assertEqual(self.keys(), ["k"])

    def test_the_window_follows_its_zone_through_a_clock_change(self):
        self.m.configure({"quiet_hours": {"enabled": True, "timezone": "Europe/Berlin"}})
        self.clock.wall = instant("2026-03-28T21:30:00Z")
        self.m.text("every 1m --times 1 --key k")
        self.serve().run_for(60)
        self.assertEqual(self.daemon.settle(), instant("2026-03-29T05:00:00Z"))


class BrokenConfig(HookCase):
    def test_the_last_good_settings_stay_and_it_is_said_once(self):
        self.m.configure({"delivery.retry_delays": ["1h"]})
        self.m.text("1s tea")
        self.serve(lambda event: exited(1)).settle()
        self.disk.put(self.m.paths.config, "{")
        self.daemon.run_for(600)
        self.assertEqual(len(self.received), 1)
        self.assertEqual(len(self.daemon.said), 1)
        self.assertIn("keeping the last good settings", self.daemon.said[0])


class SeveralHooks(MachineCase):
    def test_each_gets_the_event_once(self):
        self.m.programs.update({"/a": exited(), "/b": exited()})
        self.m.text("1s rice")
        self.clock.advance(2)
        self.m.daemon(hook=["/a", "/b", "/a"]).run_for(60)
        self.assertCountEqual([call["argv"] for call in self.m.calls], [["/a"], ["/b"]])

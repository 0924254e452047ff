import json

from support.machine import MachineCase


class Waiting(MachineCase):
    def test_a_condition_that_was_not_met_does_not_pass_for_one_that_was(self):
        status, _, said = self.m.run("when built --file /none --timeout 5s --wait")
        self.assertEqual(status, 0)  # As in 0.9.0.
        self.assertIn("built timed out before its condition was met", said)

    def once_asleep(self, action):
        def act():
            self.clock.on_sleep = None
            action()

        self.clock.on_sleep = act

    def test_it_returns_the_logged_event_at_the_deadline(self):
        self.m.text("3s tea")
        self.assertEqual(self.m.json("wait tea"), self.m.events("expired")[0])
        self.assertLess(self.m.events("expired")[0]["late_seconds"], 0.01)
        self.assertEqual(self.m.run("wait tea")[:2], (0, "tea: expired\n"))

    def test_a_cancel_is_noticed_at_the_next_poll(self):
        self.m.text("10m rice")
        began = self.clock.wall
        self.once_asleep(lambda: self.m.call("cancel"))
        self.assertEqual(self.m.run("wait rice")[:2], (2, "rice: cancelled (9m 59s remaining)\n"))
        self.assertLessEqual(self.clock.wall - began, 0.1)
        self.assertEqual(self.m.json("wait rice")["event"], "cancelled")

    def test_a_clock_jump_is_noticed(self):
        self.m.text("10m rice")
        awake = self.clock.since_boot
        self.once_asleep(lambda: setattr(self.clock, "wall", self.clock.wall + 3600))
        self.assertEqual(self.m.json("wait rice")["event"], "expired")
        self.assertLess(self.clock.since_boot - awake, 1)

    def test_timeout(self):
        self.m.text("10m rice")
        self.assertEqual(self.m.json("wait rice --timeout 2s")["event"], "timeout")
        self.assertEqual(self.m.run("wait rice --timeout 0")[0], 124)

    def test_it_stays_with_the_timer_that_it_began_with(self):
        first = self.m.json("10m rice")["id"]
        self.once_asleep(
            lambda: (self.m.call("cancel"), self.m.call("start", duration=1, label="rice"))
        )
        self.assertHas(self.m.json("wait rice"), id=first, event="cancelled")

    def test_any_returns_the_first_to_end(self):
        self.m.text("start 9s --key rice")
        self.m.text("2s beans")
        self.assertEqual(self.m.json("wait --any rice,beans")["key"], "beans")
        self.clock.advance(9)
        self.assertEqual(self.m.json("wait --any rice,beans")["key"], "rice")
        self.assertEqual(self.m.error("wait --any rice,nope"), "not_found")

    def test_all_takes_the_newest_timer_of_each_key(self):
        for line in (
            "10m unkeyed",
            "start 1s --key cook-a",
            "cancel cook-a",
            "start 1h --key Cook-c",
        ):
            self.m.text(line)
        self.m.text("start 2s --key cook-a")
        self.m.text("start 3s --key cook-b")
        result = self.m.json("wait --all --key-prefix cook-")
        self.assertEqual(result["event"], "all_complete")
        ended = [(timer["key"], timer["event"]) for timer in result["timers"]]
        self.assertEqual(ended, [("cook-a", "expired"), ("cook-b", "expired")])
        self.assertEqual(self.m.error("wait --all --key-prefix none"), "not_found")
        self.assertEqual(self.m.error("wait --all"), "invalid")


class Watching(MachineCase):
    def test_the_human_view_records_nothing(self):
        self.m.text("2s tea")
        writes = self.disk.writes
        frames = self.m.text("watch").splitlines()
        self.assertEqual(frames[:2], ["Active timers", "tea: 2s remaining"])
        self.assertEqual(frames[-1], "No active timers.")
        self.assertEqual(self.disk.writes, writes)

    def test_json_prints_the_namespaces_log_and_registers_no_consumer(self):
        self.m.text("1s tea")
        self.m.text("1s other --namespace n")
        self.clock.advance(1)
        printed = [json.loads(line)["event"] for line in self.m.text("watch --json").splitlines()]
        self.assertEqual(printed, ["started", "expired"])
        self.assertEqual(self.m.json("consumers")["consumers"], [])
        self.assertEqual(self.m.run("watch --follow")[0], 2)

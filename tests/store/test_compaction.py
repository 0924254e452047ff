import json

from support.machine import MachineCase

DAY = 86400


class ByHand(MachineCase):
    def test_with_no_consumers_nothing_goes(self):
        self.m.text("1s tea")
        result = self.m.json("compact")
        self.assertHas(result, event="compacted", bytes_removed=0, consumers=0, timers_pruned=0)
        self.assertNotIn("blockers", result)

    def test_a_cursor_at_the_start_blocks_it(self):
        self.m.text("1s tea")
        self.m.json("pending --consumer idle")
        error = self.m.json("compact")["error"]
        self.assertEqual(error["code"], "compaction_blocked")
        self.assertIn("idle", error["message"])

    def test_it_prunes_what_ended_before_the_cut_and_rebases_leases(self):
        for line in ("1s a", "2s b", "stopwatch start", "stopwatch stop"):
            self.m.text(line)
        self.clock.advance(2)
        claims = [self.m.json("claim --consumer w --event expired --max-leases 2") for _ in "ab"]
        first, second = (f"{c['delivery']['event_id']} --lease-id {c['lease_id']}" for c in claims)
        self.m.text(f"ack {first} --consumer w")
        result = self.m.json("compact")
        self.assertHas(
            result, events_removed=3, timers_pruned=1, stopwatches_pruned=1, blockers=["w"]
        )
        self.assertEqual([timer["label"] for timer in self.m.json("list --all")], ["b"])
        self.m.text(f"nack {second} --consumer w")
        self.assertEqual(self.m.json("claim --consumer w --event expired")["delivery"]["key"], "b")

    def test_it_never_passes_an_unacknowledged_event(self):
        self.m.text("1h a")
        self.m.text("1h b")
        self.m.json("claim --consumer w --max-leases 2")
        later = self.m.json("claim --consumer w --max-leases 2")
        self.m.text(
            f"ack {later['delivery']['event_id']} --consumer w --lease-id {later['lease_id']}"
        )
        self.assertEqual(self.m.error("compact"), "compaction_blocked")

    def test_a_paused_series_survives_and_loses_its_removed_ticks(self):
        self.m.text("every 1m --until 1d --key beat")
        self.clock.advance(200)
        self.m.json("drain --consumer w --event expired")
        self.assertEqual(self.m.json("status beat")["status"], "paused")
        self.assertEqual(self.m.json("compact")["series_pruned"], 0)
        self.assertHas(self.m.json("status beat"), status="active", unacknowledged_ticks=0)

    def test_a_shared_log_is_cut_for_every_state_file(self):
        other = {"TIMER_STATE": "/other/timers.json", "TIMER_EVENTS": self.m.paths.log}
        self.m.text("1h mine")
        self.m.json("drain --consumer slow", **other)
        self.m.text("1h theirs", **other)
        self.m.json("drain --consumer quick")
        self.assertHas(self.m.json("compact"), events_removed=1, blockers=["slow"])
        self.assertEqual(
            [e["label"] for e in self.m.json("drain --consumer slow", **other)], ["theirs"]
        )


class ByItself(MachineCase):
    def fill(self, label, count=40):
        for number in range(count):
            self.m.call("start", duration="1s", key=f"{label}{number}", message="x" * 16000)
        self.clock.advance(1)
        self.m.text("list")

    def keys(self):
        return {event["key"].rstrip("0123456789") for event in self.m.events()}

    def test_a_write_removes_only_what_has_outlived_retention(self):
        self.fill("old")
        self.clock.advance(20 * DAY)
        self.fill("young", 2)
        self.clock.advance(11 * DAY)
        self.m.text("1h now")
        self.assertEqual(self.keys(), {"young", "now"})
        self.assertEqual([t["key"] for t in self.m.json("list --all")], ["young0", "young1", "now"])

    def test_an_expiry_noticed_late_is_as_young_as_its_noticing(self):
        self.fill("old")
        self.m.text("1s overdue")
        self.clock.advance(40 * DAY)
        self.m.text("1h now")
        self.assertEqual([e["key"] for e in self.m.events()], ["overdue", "now"])

    def test_the_daemon_does_it_and_forgets_idle_implicit_consumers(self):
        self.m.json("pending")
        self.fill("old")
        self.m.json("drain --consumer named")
        self.fill("pinned", 1)
        daemon = self.m.daemon(wake_dir="/wake")
        daemon.settle()
        self.clock.advance(31 * DAY)
        daemon.settle()
        names = [consumer["name"] for consumer in self.m.json("consumers")["consumers"]]
        self.assertEqual(names, ["named", "wake-dir:/wake"])
        self.assertEqual(self.keys(), {"pinned"})

    def test_a_broken_config_file_postpones_it(self):
        self.fill("old")
        self.disk.put(self.m.paths.config, '{"retention": "365d",}')
        self.clock.advance(40 * DAY)
        self.m.text("1h now")
        self.assertIn("old", self.keys())


class Following(MachineCase):
    def test_it_misses_and_repeats_nothing_across_compactions(self):
        self.m.text("1h before")
        labels = iter("abcdef")

        def meanwhile():
            for label in (next(labels, None), next(labels, None)):
                if label is None:
                    raise KeyboardInterrupt
                self.m.call("start", duration="1h", label=label)
                self.m.call("drain", consumer="w")
                self.m.call("compact")

        self.clock.on_sleep = meanwhile
        followed = map(json.loads, self.m.text("watch --json --follow").splitlines())
        self.assertEqual("".join(event["label"] for event in followed), "abcdef")
        self.assertLess(len(self.m.events()), 3)

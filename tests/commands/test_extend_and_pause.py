from support.machine import MachineCase


class Extend(MachineCase):
    def test_the_deadline_moves_and_it_expires_once(self):
        self.m.text("10m rice")
        self.assertEqual(self.m.text("extend rice 5m"), "rice: 15m 00s remaining")
        self.assertEqual(self.m.text("extend 1m --shorten"), "rice: 14m 00s remaining")
        self.m.daemon().run_for(3600)
        [expired] = self.m.events("expired")
        self.assertHas(expired, due_at="2026-01-01T00:14:00+00:00")

    def test_taking_more_than_is_left_ends_it_now(self):
        self.m.text("10m rice")
        self.m.text("extend rice 1h --shorten")
        self.assertHas(self.m.json("rice"), status="expired", due_at="2026-01-01T00:00:00+00:00")

    def test_an_expired_timer_is_snoozed_as_a_new_one(self):
        first = self.m.json("1m rice --key k --message Stir --ref thread:t")
        self.clock.advance(600)
        self.assertIn("timer extend LABEL 5m", self.m.run("extend 5m")[2])
        second = self.m.json("extend rice 5m")
        self.assertHas(second, event="started", label="rice", key="k", remaining_seconds=300)
        self.assertHas(second, message="Stir", ref="thread:t", daemon_running=False)
        self.assertNotEqual(second["id"], first["id"])

    def test_the_bar_keeps_its_progress(self):
        self.m.text("10m rice")
        self.clock.advance(300)
        self.m.text("extend rice 10m")
        self.assertEqual(self.m.text("list --format {percent}"), "25")

    def test_refusals(self):
        for line in ("1m gone", "cancel gone", "1m theirs --owner agent", "1m mine"):
            self.m.text(line)
        codes = {"gone 1m": "invalid", "theirs 1m": "owner_mismatch", "1m": "ambiguous"}
        self.assertEqual({line: self.m.error(f"extend {line}") for line in codes}, codes)
        self.assertEqual(self.m.events("extended"), [])


class PauseAndResume(MachineCase):
    def test_a_paused_countdown_stands_still(self):
        self.m.text("10m rice")
        self.clock.advance(60)
        self.assertEqual(self.m.text("pause"), "rice: paused (9m 00s remaining)")
        self.assertEqual(self.m.error("pause"), "invalid")
        self.m.daemon().run_for(86400)
        self.m.text("extend 1m")
        self.assertEqual(self.m.text("resume"), "rice: 10m 00s remaining")
        self.assertEqual(self.m.events("expired"), [])

    def test_where_a_stopwatch_could_be_meant_it_is(self):
        self.m.text("10m prep")
        self.m.text("10m rice")
        self.m.text("stopwatch start prep")
        lines = ("pause", "resume prep", "pause rice", "pause --key prep")
        kinds = [self.m.json(line)["kind"] for line in lines]
        self.assertEqual(kinds, ["stopwatch", "stopwatch", "timer", "timer"])

    def test_with_nothing_or_several_it_does_not_guess(self):
        self.assertIn("no active stopwatch", self.m.run("pause")[2])
        self.m.text("10m rice")
        self.m.text("10m tea")
        self.assertEqual(self.m.error("pause"), "ambiguous")

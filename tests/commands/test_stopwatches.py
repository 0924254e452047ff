from support.machine import MachineCase


class Stopwatches(MachineCase):
    def test_a_whole_life(self):
        self.assertHas(
            self.m.json("stopwatch start prep"), ok=True, schema="timer.v1", event="started"
        )
        for line, elapsed, status in (
            ("lap", 10, "running"),
            ("pause", 20, "paused"),
            ("resume", 20, "running"),
            ("lap", 30, "running"),
            ("stopwatch stop prep", 40, "stopped"),
            ("stopwatch prep", 40, "stopped"),
        ):
            self.clock.advance(10)
            result = self.m.json(line)
            self.assertHas(result, elapsed_seconds=elapsed, status=status)
        laps = [
            (lap["number"], lap["elapsed_seconds"], lap["total_seconds"]) for lap in result["laps"]
        ]
        self.assertEqual(laps, [(1, 10, 10), (2, 20, 30)])
        self.assertHas(self.m.events()[1], event="lap", kind="stopwatch", lap=result["laps"][1])

    def test_reset_keeps_the_status(self):
        self.m.text("stopwatch start")
        self.clock.advance(5)
        self.m.text("lap")
        self.m.text("pause")
        self.assertHas(self.m.json("reset"), status="paused", elapsed_seconds=0, laps=[])

    def test_refusals(self):
        self.assertIn("no active stopwatch", self.m.json("lap")["error"]["message"])
        self.m.text("stopwatch start a")
        self.assertEqual(self.m.error("stopwatch start A"), "conflict")
        self.assertEqual(self.m.error("resume"), "invalid")
        self.m.text("stopwatch start b")
        self.assertEqual(self.m.error("pause"), "ambiguous")

    def test_a_label_can_be_used_again(self):
        for _ in range(2):
            self.m.text("stopwatch start prep")
            self.m.text("stopwatch stop prep")
        lines = self.m.text("stopwatch list --all").splitlines()
        self.assertRegex(lines[1], r"^prep \[[0-9a-f]{4}\]: stopped \(0s elapsed\)$")
        self.assertIn("Start one: timer stopwatch start prep", self.m.text("stopwatch"))

    def test_a_clock_set_back_never_shrinks_it(self):
        self.m.text("stopwatch start")
        self.clock.advance(100)
        self.clock.wall -= 3600
        self.clock.advance(5)
        self.assertEqual(self.m.json("stopwatch")["elapsed_seconds"], 105)

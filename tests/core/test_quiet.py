from types import SimpleNamespace

from support.machine import START, MachineCase, instant
from timer.core import quiet

MIDNIGHT, HOUR = instant(START), 3600


class Windows(MachineCase):
    def end(self, start, end, now):
        """All in hours."""
        window = {"enabled": True, "start": start * 60, "end": end * 60, "timezone": "UTC"}
        settings = {f"quiet_hours.{name}": value for name, value in window.items()}
        world = SimpleNamespace(settings=settings, zone=self.clock.zone, now=MIDNIGHT + now * HOUR)
        found = quiet.ends_at(world)
        return found and (found - MIDNIGHT) / HOUR

    def test_24_00_is_the_end_of_the_day(self):
        self.assertEqual([self.end(22, 24, now) for now in (21, 23.9, 24)], [None, 24, None])
        self.assertEqual([self.end(24, 7, now) for now in (23, 24, 31)], [None, 31, None])
        self.assertEqual([self.end(0, 24, now) for now in (0, 23.9, 24)], [24, 24, 48])
        for start, end in ((7, 7), (24, 24), (24, 0)):
            self.assertEqual({self.end(start, end, now) for now in range(24)}, {None})

    def test_an_empty_window_is_warned_of_with_a_way_out(self):
        def diagnosis():
            return next(c for c in self.m.call("doctor")["checks"] if c["name"] == "config")

        self.m.json("config set quiet_hours.enabled true")
        warning = self.m.json("config set quiet_hours.start 07:00")["warning"]
        self.assertIn("start and end at 07:00, so they hold nothing", warning)
        self.assertHas(diagnosis(), status="warn")
        self.assertNotIn("warning", self.m.json(warning.split("`")[1].removeprefix("timer ")))
        self.assertHas(diagnosis(), status="ok")

"""A cook's day, as docs/timers.md tells it: three timers, real processes and a real terminal."""

import json

from support.processes import ProcessCase, eventually
from support.terminals import Pty


class CooksDay(ProcessCase):
    def typed(self, line, status=0):
        """What a command shows on a terminal."""
        pty = Pty(self, line)
        self.assertEqual(pty.wait(), status, pty.output())
        return pty.output()

    def rung(self):
        return self.notifications.read_text().splitlines()

    def test_three_timers(self):
        self.assertIn("it won't ring", self.typed("10m rice"))

        self.notifications = self.home / "notifications"
        self.notifications.touch()
        ring = self.script("ring", f'echo "$1: $2" >> {self.notifications}')
        self.timer(["config", "set", "notify.command", json.dumps([str(ring)])])
        self.timer("config set notify.sound false")
        self.daemon("--notify")
        self.assertEqual(
            self.typed("1h 30m sunday roast"), "sunday roast: 1h 30m 00s remaining\r\n"
        )
        self.typed("7m eggs --message 'Into cold water'")

        pool = Pty(self, "watch")
        for label in ("eggs", "rice", "sunday roast"):  # The soonest comes first.
            pool.expect(label)
        self.assertIn("sunday roast: 1h 4", self.typed("extend sunday roast 15 min"))
        self.assertIn("rice: paused", self.typed("pause rice"))
        pool.expect("paused")
        self.assertIn('did you mean "rice"?', self.typed("resume rcie", status=2))
        self.assertRegex(self.typed("resume rice"), r"rice: \d+m \d\ds remaining")

        self.typed("extend eggs 7m --shorten")
        pool.expect("\a")
        eventually(self.rung)
        self.assertRegex(self.typed(""), r"Recently expired:\s+eggs, ")
        self.assertIn("eggs: expired", self.typed("extend eggs 0.1s --wait"))  # A snooze.
        eventually(lambda: len(self.rung()) == 2)

        self.typed("cancel rice")
        self.typed("extend 2h --shorten")  # The roast is the only one left.
        self.assertEqual(pool.wait(), 0)
        eventually(lambda: len(self.rung()) == 3)
        self.assertEqual(
            [line.rpartition(" (")[0] for line in self.rung()],
            ["eggs: Into cold water", "eggs: Into cold water", "sunday roast: Time is up"],
        )

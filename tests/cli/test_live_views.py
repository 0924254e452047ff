"""`wait` and `watch` on a real pseudo-terminal: keys, resizing, and giving the terminal back."""

import signal
import termios

from support.processes import ProcessCase
from support.terminals import Pty


class LiveCase(ProcessCase):
    def assertRestored(self, pty):
        self.assertEqual(pty.modes(), pty.modes_before)
        text = pty.output()
        for taken, given_back in (("[?25l", "[?25h"), ("[22;0t", "[23;0t"), ("[?7l", "[?7h")):
            self.assertGreater(text.rindex(given_back), text.rindex(taken))
        self.assertEqual(text.count("[?1049h"), text.count("[?1049l"))


class Countdown(LiveCase):
    def test_keys_pause_add_take_and_cancel(self):
        pty = Pty(self, "10m rice --wait")
        pty.expect(" rice\x1b\\")  # The window's title.
        pty.expect("ends ")
        self.assertFalse(pty.modes()[3] & (termios.ECHO | termios.ICANON))
        pty.press("p")
        pty.expect("p resume")
        left = self.json("status rice")["remaining_seconds"]
        pty.press("+++-")
        pty.press(" ")
        pty.expect("p pause")
        pty.press("c")
        self.assertEqual(pty.wait(), 2)
        pty.expect("rice: cancelled")
        moved = [event["remaining_seconds"] - left for event in self.events("extended")]
        self.assertEqual([round(seconds) for seconds in moved], [60, 120, 180, 120])
        self.assertNotIn("\a", pty.output())
        self.assertRestored(pty)

    def test_it_follows_a_resize_and_rings_at_the_end(self):
        pty = Pty(self, "100h rice --wait")
        pty.expect("░" * 40)
        pty.resize(44)
        pty.expect("  " + "░" * 9 + "\x1b[K")
        self.timer("fire rice")
        self.assertEqual(pty.wait(), 0)
        self.assertTrue(pty.output().endswith("rice: expired\r\n\a"))
        self.assertRestored(pty)

    def test_leaving_keeps_the_timer_and_says_so(self):
        self.timer("10m rice")
        for key in ("\x03", "q"):
            pty = Pty(self, "wait")
            pty.expect("c cancel")
            pty.press(key)
            self.assertEqual(pty.wait(), 130)
            pty.expect("rice is still running")
            self.assertRestored(pty)
        self.assertEqual(self.json("status rice")["status"], "active")

    def test_typing_ahead_and_other_owners_timers_change_nothing(self):
        self.timer("10m rice --owner agent")
        pty = Pty(self, "wait rice --owner agent")
        pty.press("cd ..\n")
        pty.expect("c cancel")
        other = Pty(self, "wait rice")
        other.expect("c cancel")
        other.press("c")
        other.expect('is owned by "agent"')
        self.assertEqual([event["event"] for event in self.events()], ["started"])

    def test_several_timers_and_a_timeout(self):
        self.timer("10m --key cook-a")
        self.timer("20m --key cook-b")
        pty = Pty(self, "wait --all --key-prefix cook- --timeout 0.2s")
        self.assertEqual(pty.wait(), 124)
        pty.expect("Ctrl-C leaves them running")
        self.assertRestored(pty)

    def test_checks_still_run_with_no_daemon(self):
        pty = Pty(self, "when --key built --file out --every 20ms --wait")
        pty.expect("built")
        (self.home / "out").touch()
        self.assertEqual(pty.wait(), 0)


class Dashboard(LiveCase):
    def test_it_resizes_writes_nothing_and_quits(self):
        self.timer("100h rice")
        before = {path: path.read_bytes() for path in self.data.iterdir()}
        pty = Pty(self, "watch")
        pty.expect("░" * 40)
        pty.resize(200)
        pty.expect("░" * 80)
        pty.press("q")
        self.assertEqual(pty.wait(), 0)
        self.assertNotIn("[2J", pty.output())
        self.assertRestored(pty)
        self.assertEqual({path: path.read_bytes() for path in self.data.iterdir()}, before)

    def test_signals_give_the_terminal_back(self):
        self.timer("stopwatch start prep")
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            pty = Pty(self, "watch")
            pty.expect("q quits")
            pty.process.send_signal(number)
            self.assertEqual(pty.wait(), 0 if number == signal.SIGINT else -number)
            self.assertRestored(pty)

    def test_it_rings_and_ends_with_the_last_timer(self):
        self.timer("10m rice")
        pty = Pty(self, "watch")
        pty.expect("q quits")
        self.timer("fire rice")
        self.assertEqual(pty.wait(), 0)
        for text in ("\a", "[?1049l", "expired", "No active timers."):
            pty.expect(text)

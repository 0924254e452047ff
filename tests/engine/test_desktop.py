import tempfile
from pathlib import Path
from unittest import mock

from support.machine import MachineCase, exited
from support.processes import ProcessCase, eventually
from timer.system import notifications
from timer.system.notifications import Notification
from timer.system.process import TIMEOUT, Result


class DesktopCase(MachineCase):
    def setUp(self):
        super().setUp()
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.bin = Path(folder.name)
        self.m.env["PATH"] = folder.name
        self.m.configure({"notify.command": ["show", "--"]})
        self.show = self.install("show")

    def install(self, name, result=None):
        path = self.bin / name
        path.touch(0o755)
        self.m.programs[str(path)] = result or exited()
        return str(path)

    def started(self, **flags):
        daemon = self.m.daemon(notify=True, **flags)
        daemon.settle()
        return daemon

    def shown(self):
        return [call["argv"][2:] for call in self.m.calls if call["argv"][0] == self.show]

    def consumer(self):
        return self.m.json("consumers")["consumers"][0]


class Ringing(DesktopCase):
    def test_an_expiry_rings_once_with_its_label_as_the_title(self):
        daemon = self.started()
        self.m.text("10m rice")
        self.m.text("20m tea --message 'Take the bag out'")
        daemon.run_for(3600)
        expected = [["rice", "Time is up (00:10)"], ["tea", "Take the bag out (00:20)"]]
        self.assertEqual(self.shown(), expected)
        self.assertHas(self.consumer(), name="desktop", lag_bytes=0)

    def test_it_starts_at_the_end_of_the_log(self):
        self.m.text("1s old")
        self.clock.advance(5)
        self.m.text("list")
        self.started().run_for(60)
        self.assertEqual(self.shown(), [])

    def test_events_for_agents_are_skipped(self):
        daemon = self.started()
        self.m.text("1m a --ref thread:x")
        self.m.text("""1m b --payload '{"session": "x"}'""")
        self.m.text("""1m c --payload '{"route_ref": "claude:x"}'""")
        self.m.text("1m mine --ref task:7")
        daemon.run_for(120)
        self.assertEqual([title for title, _ in self.shown()], ["mine"])
        self.assertHas(self.consumer(), lag_bytes=0, consecutive_failures=0)

    def test_a_skipped_tick_is_not_acknowledged_and_a_shown_one_is(self):
        daemon = self.started()
        self.m.text("every 1m --key agent --until 1h --ref thread:x")
        self.m.text("every 1m --key stretch --until 1h")
        daemon.run_for(600)
        self.assertHas(self.m.json("status agent"), status="paused")
        self.assertHas(self.m.json("status stretch"), status="active", tick_count=10)

    def test_a_backlog_is_one_notification(self):
        self.started().stop()
        for number in range(150):
            self.m.call("start", duration=number + 1, label=f"t{number}")
        self.clock.advance(86400)
        self.started()
        [(title, body)] = self.shown()
        self.assertEqual(title, "150 reminders")
        self.assertEqual(
            body.splitlines()[-2:], ["t149: Time is up (2026-01-01 00:02)", "and 142 earlier"]
        )

    def test_controls_never_reach_the_notifier(self):
        daemon = self.started()
        self.m.call("start", duration=1, label="a\0b\x1b[2J")
        daemon.run_for(2)
        self.assertEqual(self.shown()[0][0], "a b")


class Sound(DesktopCase):
    def ring(self):
        daemon = self.started()
        self.m.text("1s rice")
        daemon.run_for(3600)
        return [Path(call["argv"][0]).name for call in self.m.calls]

    def install_players(self, result=None):
        self.install("paplay", result)
        self.install("afplay", result)

    def test_it_follows_the_notification(self):
        self.install_players()
        self.assertIn(self.ring(), (["show", "paplay"], ["show", "afplay"]))

    def test_a_player_that_has_no_display_leaves_it_to_the_next(self):
        self.install("canberra-gtk-play", exited(1, stderr="Cannot open display"))
        self.install_players()
        with mock.patch("sys.platform", "linux"):
            self.assertEqual(self.ring(), ["show", "canberra-gtk-play", "paplay"])
        self.assertNotIn("detail", self.consumer()["last_delivery"])

    def test_it_can_be_switched_off(self):
        self.install_players()
        self.m.configure({"notify.command": "show", "notify.sound": False})
        self.assertEqual(self.ring(), ["show"])

    def test_its_failure_is_recorded_and_repeats_nothing(self):
        self.install_players(exited(1))
        self.assertEqual(self.ring().count("show"), 1)
        self.assertIn("without a sound", self.consumer()["last_delivery"]["detail"])


class Failures(DesktopCase):
    def test_a_desktop_that_is_down_is_waited_for(self):
        self.m.configure({})
        down = exited(1, stderr="no bus")
        paths = [self.install(name, down) for name in ("notify-send", "osascript")]
        daemon = self.started()
        self.m.text("1s rice")
        daemon.run_for(7200)
        self.assertIn("no bus", self.consumer()["last_error"]["message"])
        self.m.programs.update(dict.fromkeys(paths, exited()))
        daemon.run_for(600)
        self.assertHas(self.consumer(), lag_bytes=0, skipped_events=0, consecutive_failures=0)

    def test_a_command_that_keeps_failing_leaves_a_dead_letter(self):
        for result in (exited(3), Result(TIMEOUT)):
            self.install("show", result)
            daemon = self.started()
            self.m.text("1s rice")
            daemon.run_for(3600)
            daemon.stop()
            [letter] = self.m.json("dead drop --all")["events"]
            self.assertIn("notify.command failed", letter["error"])

    def test_a_notifier_that_vanishes_is_reported(self):
        daemon = self.started()
        Path(self.show).unlink()
        self.m.text("1s rice")
        daemon.run_for(5)
        self.assertIn("not an executable", self.consumer()["last_error"]["message"])


class Choosing(DesktopCase):
    def argv(self, platform):
        with mock.patch("sys.platform", platform):
            found = notifications.notifier(self.m.env, {"notify.command": None})
        return found.argv(Notification('-"x"', "a & b"))

    def test_macos_gets_the_text_as_arguments_and_never_as_script(self):
        self.install("osascript")
        argv = self.argv("darwin")
        self.assertEqual(argv[-3:], ["--", '-"x"', "a & b"])
        self.assertNotIn('"x"', " ".join(argv[:-3]))

    def test_macos_prefers_terminal_notifier_which_gets_text_as_text(self):
        self.install("osascript")
        program = self.install("terminal-notifier")
        self.assertEqual(self.argv("darwin"), [program, "-title", '\\-"x"', "-message", "a & b"])

    def test_linux_prefers_notify_send_to_the_bus_tools(self):
        for name in ("gdbus", "busctl", "notify-send"):
            self.assertEqual(self.install(name), self.argv("linux")[0])

    def test_none(self):
        with self.assertRefused("missing_dependency", "install notify-send"):
            self.argv("linux")


class RealDaemon(ProcessCase):
    def test_it_refuses_to_start_with_no_notifier(self):
        done = self.timer("daemon --notify", PATH=str(self.home))
        self.assertEqual(done.returncode, 2)
        self.assertIn("nothing here can show a notification", done.stderr)

    def test_with_a_hook_it_says_so_and_goes_on(self):
        done = self.timer("daemon --notify --once --wake-dir wake", PATH=str(self.home))
        self.assertEqual(done.returncode, 0)
        self.assertIn("nothing here can show a notification", done.stderr)

    def test_it_rings(self):
        show = self.script("show", 'echo "$1" > tmp; mv tmp shown')
        config = self.home / ".config/timer/config.json"
        config.parent.mkdir(parents=True)
        config.write_text(f'{{"notify": {{"command": ["{show}"], "sound": false}}}}')
        self.daemon("--notify")
        self.timer("0.01s rice")
        eventually((self.home / "shown").exists)
        self.assertEqual((self.home / "shown").read_text(), "rice\n")

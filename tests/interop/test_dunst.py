"""`daemon --notify` against a real notification daemon, on a display and a bus of its own."""

import html
import json
import os
import shlex
import subprocess

from support import outside
from support.manual import recipe
from support.processes import ProcessCase, eventually

LABELS = [
    "rice",
    '-u "quoted" it\'s <b>bold</b> &amp; 100%',
    "--help",
    r"C:\new\table $(id) `id`",
    "ご飯 🍚 café",
    "42",
]
MESSAGE = r"-t <i>a & b</i> \new"


class Dunst(ProcessCase):
    def setUp(self):
        super().setUp()
        display = self.launch([outside.program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp"])
        self.addCleanup(display.wait)
        self.addCleanup(display.terminate)  # So that it removes its socket.
        self.env["DISPLAY"] = f":{display.stdout.readline().strip()}"
        address = self.env["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={self.home}/bus"
        # With no service folders, the bus starts nothing by itself.
        (self.home / "bus.conf").write_text(
            f"<busconfig><type>session</type><listen>{address}</listen><policy context='default'>"
            "<allow send_destination='*'/><allow receive_sender='*'/><allow own='*'/>"
            "</policy></busconfig>"
        )
        argv = [outside.program("dbus-daemon"), "--config-file=bus.conf", "--print-address"]
        self.launch(argv).stdout.readline()
        (self.home / "dunstrc").write_text("[global]\nmarkup = full\n")
        self.json("config set notify.sound false")

    def start_dunst(self):
        self.launch([outside.program("dunst"), "-config", "dunstrc"], stderr=subprocess.DEVNULL)
        eventually(lambda: self.dunstctl("count").returncode == 0)

    def dunstctl(self, action):
        argv = [outside.program("dunstctl"), action]
        return subprocess.run(argv, env=self.env, capture_output=True, text=True)

    def received(self):
        self.dunstctl("close-all")
        history = json.loads(self.dunstctl("history").stdout)["data"][0]
        return [(item["summary"]["data"], item["body"]["data"]) for item in reversed(history)]

    def ring_with(self, name):
        """Start a daemon that can find only this notifier. Like a service, it has no locale."""
        (self.home / "bin").mkdir()
        os.symlink(outside.program(name), self.home / "bin" / name)
        usual = self.env
        self.env = {**usual, "PATH": str(self.home / "bin"), "LC_ALL": "C"}
        self.daemon("--notify")
        self.env = usual

    def check_labels(self, notifier):
        self.start_dunst()
        self.ring_with(notifier)
        for count, label in enumerate(LABELS, 1):
            self.json(["start", "1ms", f"--label={label}", f"--message={MESSAGE}"])
            eventually(lambda count=count: len(self.received()) == count)
        titles, bodies = zip(*self.received(), strict=True)
        self.assertEqual(list(titles), LABELS)
        self.assertNotIn("<", bodies[0])
        self.assertEqual(html.unescape(bodies[0]).rpartition(" (")[0], MESSAGE)

    def test_notify_send(self):
        self.check_labels("notify-send")

    def test_busctl(self):
        self.check_labels("busctl")

    def test_gdbus(self):
        self.check_labels("gdbus")

    def test_the_manuals_own_notifier(self):
        for line in recipe("docs/notifications.md", "Choose the notifier").splitlines():
            self.json(shlex.split(line)[1:])
        self.start_dunst()
        self.ring_with("dunstify")
        self.json("start 1ms --label=--help")
        self.assertEqual([title for title, _ in eventually(self.received)], ["--help"])

    def test_what_fell_due_with_no_desktop_rings_once_there_is_one(self):
        self.json("""config set delivery.retry_delays '["200ms"]'""")
        self.ring_with("notify-send")
        self.json("1ms rice")
        eventually(lambda: "last_error" in self.json("consumers")["consumers"][0])
        self.start_dunst()
        self.assertEqual([title for title, _ in eventually(self.received)], ["rice"])

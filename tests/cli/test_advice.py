import json

from support.machine import MachineCase
from support.terminals import on_terminal


class WillItRing(MachineCase):
    def remark(self, line):
        status, _, err = on_terminal(self.m, line)
        self.assertEqual(status, 0, err)
        return err

    def test_with_no_daemon_one_line_gives_both_ways_out(self):
        self.assertEqual(
            self.remark("10m rice"),
            "timer: it won't ring; run `timer wait rice` (--wait), or `timer setup --notify`\n",
        )
        self.assertIn("`timer wait 'a b' --namespace x`", self.remark("10m a b --namespace x"))
        self.assertIn("`timer daemon --notify`", self.remark("every 1m --key k --until 1h"))
        self.assertIn("won't ring", self.remark("at 17:30"))
        self.assertIn("no daemon will wake thread:t", self.remark("10m c --ref thread:t"))

    def test_pipes_and_json_get_no_remark(self):
        self.assertEqual(self.m.run("10m rice"), (0, "rice: 10m 00s remaining\n", ""))
        self.assertEqual(self.remark("10m tea --json") + self.remark("status tea"), "")

    def test_it_takes_a_daemon_that_would_deliver_this_one(self):
        cases = [  # The daemon; whether it delivers for a person, and for an agent.
            ({}, False, False),
            ({"notify": True}, True, False),
            ({"notify": True, "namespace": "other"}, False, False),
            ({"notify": True, "all_namespaces": True}, True, False),
            ({"hook": "/bin/timer-supervisor"}, False, True),
            ({"hook": "/bin/ntfy"}, True, True),
            ({"wake_dir": "/wake"}, True, True),
        ]
        for flags, *expected in cases:
            self.setUp()
            self.m.text("1h first")
            self.m.daemon(**flags)
            silent = [not self.remark(line) for line in ("1m a", "1m b --ref thread:x")]
            self.assertEqual(silent, expected, flags)

    def test_replies_say_whether_a_daemon_is_running(self):
        self.assertIs(self.m.json("10m a")["daemon_running"], False)
        daemon = self.m.daemon()
        self.assertIs(self.m.json("every 1m --key k --until 1h")["daemon_running"], True)
        self.assertIs(self.m.json("10m b --namespace x")["daemon_running"], False)
        daemon.kill()
        self.assertIs(self.m.json("10m c")["daemon_running"], False)


class Shadows(MachineCase):
    def test_the_note_gives_a_command_that_works(self):
        starts = ["5m list", "5m lap", "5m 42", "start 5m --label 5m", "start 5m --label=-x"]
        for line in (*starts, "rename 42 help", "stopwatch start stop"):
            status, out, err = self.m.run(line)
            self.assertEqual(status, 0)
            self.assertEqual(self.m.text(err.split("`")[-2].removeprefix("timer ")) + "\n", out)

    def test_ordinary_labels_get_none(self):
        for line in ("5m", "5m 2 eggs", "5m shopping list", "stopwatch start daemon"):
            self.assertEqual(self.m.run(line)[2], "")


class Typing(MachineCase):
    def test_did_you_mean(self):
        self.m.text("10m rice")
        hints = {
            "lsit": '"list"',
            "cancle rice": '"cancel"',
            "kill rice": '"cancel"',
            "ryce": '"rice"',
            "cancel ryce": '"rice"',
            "tea 3m": "timer 3m tea",
            "rice 10m": "duration; the duration comes first: timer 10m rice",
            "steak 3m": "timer 3m steak",
            "strat 3m": '"start"',
            "deamon --notify": '"daemon"',
            "config list all": "timer help config list",
            "9am": "timer at 9am",
            "17:30 leave": "timer at 17:30",
            "red beans": "timer status red beans",
            "--namespace x list": "before the flags",
            "10m --wait tea": "before the flags",
            "10m tea --message -x": "--message=VALUE",
            "stopwatch strat": '"start"',
            "stopwatch strat prep": '"start"',
            "help wiat": '"wait"',
            "10m x --wiat": '"--wait"',
            "extend rice": "needs DURATION",
            "extend rice -5m": "5m --shorten",
        }
        for line, hint in hints.items():
            status, _, err = self.m.run(line)
            self.assertEqual(status, 2, line)
            self.assertIn(hint, err)


class StartAndWait(MachineCase):
    def test_piped_it_prints_the_start_and_the_end(self):
        self.assertEqual(self.m.run("2s tea --wait"), (0, "tea: 2s remaining\ntea: expired\n", ""))

    def test_with_json_the_one_line_is_the_event_that_ended_it(self):
        out = self.m.text("2s tea --wait --json --namespace x")
        self.assertEqual([json.loads(out)], self.m.events("expired"))

    def test_a_dry_run_has_nothing_to_wait_for(self):
        self.assertEqual(self.m.error("at 17:30 --dry-run --wait"), "invalid")

    def test_the_other_doors_do_not_have_the_flag(self):
        with self.assertRefused("invalid", "no argument"):
            self.m.call("start", duration=1, label="x", wait=True)

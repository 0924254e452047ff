import re
import shlex
import subprocess

from support.machine import MachineCase
from support.processes import ProcessCase
from support.terminals import on_terminal


def offered(text):
    return re.search(r"`timer (run [^`]*)`", text)[1]


class Aliases(MachineCase):
    def test_a_label_keeps_its_name(self):
        self.m.text("1h other")
        for word in ("ls", "rm", "stop", "snooze", "remind", "run", "logs"):
            self.m.text(f"10m {word}")
            status, out, err = self.m.run(word)
            self.assertEqual((status, out), (0, f"{word}: 10m 00s remaining\n"))
            self.assertIn("for the command", err)

    def test_ls_rm_and_stop(self):
        for line in ("1h red beans", "1h tea"):
            self.m.text(line)
        self.assertEqual(self.m.text("ls"), self.m.text("list"))
        self.assertEqual(self.m.error("stop"), "ambiguous")
        self.assertHas(self.m.json("rm red beans"), status="cancelled")
        self.assertHas(self.m.json("stop"), label="tea", status="cancelled")
        self.assertEqual(self.m.text("rm --help"), self.m.text("help cancel"))

    def test_stop_takes_a_stopwatch_first(self):
        for line in ("1h tea", "stopwatch start prep", "stopwatch start lap2", "stop prep", "stop"):
            self.m.text(line)
        self.assertEqual((self.m.json("stopwatch list"), len(self.m.json("list"))), ([], 1))

    def test_snooze_takes_what_has_just_rung_and_five_minutes(self):
        self.assertEqual(self.m.error("snooze"), "invalid")
        for line in ("9h rice", "1m batch 2", "2m"):
            self.m.text(line)
        for line, label, seconds in [
            ("snooze", "2m timer", 300),
            ("snooze 10 min", "2m timer", 600),
            ("snooze 2m timer", "2m timer", 300),
            ("snooze batch 2", "batch 2", 300),
            ("snooze batch 2 for 1h", "batch 2", 3600),
        ]:
            self.clock.advance(700)
            self.assertHas(self.m.json(line), label=label, remaining_seconds=seconds)


class CommandsAreNotLabels(MachineCase):
    def test_what_only_rings_refuses_a_command_with_a_line_that_works(self):
        for line, field, value in [
            ("start 10m -- make test", "remaining_seconds", 600),
            ("at 2am -- rsync -a x y", "due_at", "2026-01-01T02:00:00+00:00"),
            ("every weekday 9am sync -- ./sync.sh", "cron", "0 9 * * 1-5"),
            ("every 1h --key k --until 1d -- backup.sh", "key", "k"),
            ("cron '30 2 * * *' -- /bin/backup", "cron", "30 2 * * *"),
        ]:
            self.setUp()
            status, _, err = self.m.run(line)
            self.assertEqual((status, self.m.events()), (2, []), line)
            started = self.m.json(offered(err))
            self.assertEqual(started[field], value)
            self.assertEqual(started["action"]["argv"], shlex.split(line.partition(" -- ")[2]))

    def test_one_word_after_at_stays_a_label(self):
        for line in ("at 2am -- /usr/local/bin/backup.sh", "at 2am /usr/local/bin/backup.sh"):
            self.setUp()
            self.assertEqual(
                offered(self.m.run(line)[2]), "run --at 2am -- /usr/local/bin/backup.sh"
            )
            self.assertHas(self.m.json("status"), label="/usr/local/bin/backup.sh", action=None)
        self.assertEqual(self.m.run("at 9am -- friday")[::2], (0, ""))


class PipedToAt(ProcessCase):
    def test_it_gets_the_run_line_and_the_input_is_left_for_the_next_reader(self):
        for text, is_command in (("./backup.sh --full", True), ("17:30", False)):
            script = f"echo {text} | {{ {shlex.join(self._argv('at 4am'))} >/dev/null; cat; }}"
            done = subprocess.run(
                script, shell=True, env=self.env, cwd=self.home, capture_output=True, text=True
            )
            self.assertEqual(
                (done.stdout, "`timer run --at 4am" in done.stderr), (f"{text}\n", is_command)
            )


class LimitMessages(MachineCase):
    def test_one_with_no_time_is_refused(self):
        status, _, err = self.m.run(["at", "You've hit your usage limit. Try again later."])
        self.assertEqual((status, "does not say" in err, self.m.events()), (2, True, []))

    def test_pasted_whole_or_in_part(self):
        long = "You've hit your usage limit. " + "Upgrade at https://a.example/pro. " * 9
        for words, label, due in [
            ([f"{long}Try again at 4:15 PM."], "limit reset", "01T16:15"),
            (["Limit reached · resets 4am (Europe/Warsaw)", "go on"], "go on", "01T03:00"),
            (["try", "again", "in", "1", "day", "2", "hours."], "limit reset", "02T02:00"),
            (["usage limit reached. Try again at 11:58 PM."], "limit reset", "01T00:00"),
        ]:
            self.setUp()
            self.assertHas(
                self.m.json(shlex.join(["at", *words])),
                label=label,
                due_at=f"2026-01-{due}:00+00:00",
            )


class WhatPeopleAreShown(MachineCase):
    def test_a_terminal_gets_days_and_a_pipe_what_it_always_got(self):
        for line, said in {
            "at tomorrow 9am call": "call: tomorrow (Fri) 09:00, in 1d 09h 00m",
            "at 17:30:15 tea": "tea: today 17:30:15, in 17h 30m",
            "218d visa": "visa: 218d 00h 00m remaining, until Fri 7 Aug 00:00",
            "extend visa 1h": "visa: 218d 01h 00m remaining",
        }.items():
            self.assertEqual(on_terminal(self.m, line)[1], f"{said}\n")
        self.assertEqual(self.m.text("visa"), "visa: 5233h 00m 00s remaining")

    def test_an_hour_that_may_be_meant_for_the_afternoon_gets_a_remark(self):
        self.clock.advance(15 * 3600)
        remarked = [
            w for w in ("5:30", "9:00", "05:30", "5:30am", "'mon 9:00'") if self.m.run(f"at {w}")[2]
        ]
        self.assertEqual(remarked, ["5:30", "9:00"])

    def test_a_wait_shows_the_message(self):
        line = "3s call --message 'Call\nmum\x1b' --wait"
        self.assertEqual(
            self.m.run(line)[1:], ("call: 3s remaining\ncall: expired\n", "  Call\n  mum\\x1b\n")
        )

    def test_timers_with_no_name_do_not_collide(self):
        labels = [self.m.json(line)["label"] for line in ("10m", "10m", "10m", "at 9am", "at 9am")]
        self.assertEqual(
            labels, ["10m timer", "10m timer-2", "10m timer-3", "9am timer", "9am timer-2"]
        )

    def test_compact_says_what_it_removes(self):
        for line in ("stopwatch start prep", "lap", "stop prep", "drain"):
            self.m.text(line)
        self.clock.advance(1)
        self.assertIn("stopped stopwatches removed: 1", self.m.text("compact"))

from support.machine import MachineCase
from support.terminals import on_terminal
from timer import commands
from timer.cli import parser
from timer.cli.render import items


class SeveralWords(MachineCase):
    def test_a_label_is_typed_as_it_was_given(self):
        self.m.text("1h sunday roast")
        for action in ("status", "pause", "resume", "fire", "wait", "cancel"):
            self.assertEqual(self.m.json(f"{action} sunday roast")["label"], "sunday roast")

    def test_extend(self):
        self.m.text("1h batch 2 --key k")
        added = {
            "batch 2 5m": 300,
            "batch 2 1h 30m": 5400,
            "batch 2 5 min": 300,
            "2 minutes": 120,
            "--key k 1h 30m": 5400,
        }
        left = 3600
        for words, seconds in added.items():
            left += seconds
            self.assertEqual(self.m.json(f"extend {words}")["remaining_seconds"], left, words)

    def test_extend_takes_the_order_of_the_short_form_too(self):
        self.m.text("1m red beans")
        self.assertEqual(self.m.json("extend 5m red beans")["remaining_seconds"], 360)

    def test_a_label_that_reads_as_a_duration_can_be_extended(self):
        self.m.text("start 1m --label 5m")
        self.assertHas(self.m.json("extend 5m 2m"), label="5m", remaining_seconds=180)

    def test_start_and_every(self):
        self.assertHas(self.m.json("start 1h 30m big pie"), label="big pie", remaining_seconds=5400)
        self.assertHas(self.m.json("start 2 min --label x"), remaining_seconds=120)
        self.assertHas(self.m.json("every 1h 30m --key e --times 2"), interval_seconds=5400)

    def test_at(self):
        self.assertHas(self.m.json("at --tz UTC tomorrow 9am -- friday"), label="friday")
        self.assertHas(self.m.json("at 5pm central station"), label="central station")
        self.assertEqual(self.m.error("at 5pm pacific time"), "invalid")

    def test_at_takes_a_zone_that_agrees_with_the_text(self):
        line = "at 2060-01-06T10:00{} --tz America/Chicago --dry-run"
        self.assertEqual(self.m.json(line.format("-06:00")), self.m.json(line.format("")))
        self.assertEqual(self.m.error(line.format("-05:00")), "invalid")

    def test_two_of_the_pools_lists_may_be_written_with_spaces(self):
        worker, deps = commands.find("task worker"), commands.find("task set-deps")
        given = parser.parse(worker, ["w", "--capability", "a", "b", "--tier", "premium"])
        self.assertHas(given, worker="w", capability=["a", "b"])
        self.assertEqual(
            parser.parse(deps, list("cab")), {"task_id": "c", "blocked_by": ["a", "b"]}
        )
        with self.assertRefused("invalid", "unrecognized"):
            parser.parse(worker, ["w", "--capability", "a", "--tier", "premium", "b"])

    def test_the_rest_of_an_unquoted_value_is_never_a_label(self):
        for line in ("at 5pm", "start 5m --key k", "5m", "5m rice"):
            self.assertEqual(self.m.error(f"{line} --message Check the rice"), "invalid")
        self.assertEqual(self.m.error("start 5m pie --label tart"), "invalid")
        self.assertEqual(self.m.events(), [])


class Prefixes(MachineCase):
    def test_one_that_was_released_keeps_its_meaning_beside_a_newer_flag(self):
        for command, prefix, name in (
            ("start", "--r", "ref"),
            ("every", "--t", "times"),
            ("when", "--e", "every"),
            ("connect", "--a", "allow"),
        ):
            self.assertIn(name, parser.parse(commands.find(command), [prefix, "1"]))

    def test_one_that_has_always_fitted_two_flags_is_refused(self):
        self.assertIn("--tz or --times", self.m.run("cron @daily job --t 1")[2])


class Lines(MachineCase):
    def test_a_lap_shows_its_time_on_a_terminal_only(self):
        self.m.text("stopwatch start prep")
        self.clock.advance(9)
        self.assertEqual(self.m.text("lap"), "prep: running (9s elapsed)")
        self.clock.advance(5)
        self.assertEqual(
            on_terminal(self.m, "lap")[1], "prep: running (14s elapsed)\n  lap 2: 5s\n"
        )

    def test_runs_says_what_is_not_firing(self):
        self.m.text("cron @daily --key report")
        self.m.text("pause report")
        self.assertEqual(self.m.text("runs"), "report is not firing, as it is paused")

    def test_a_task_event_says_what_happened(self):
        event = {"event": "task", "key": "routes", "action": "claim"}
        self.assertEqual(items.event_line(event), "task routes: claim")

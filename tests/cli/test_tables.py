import contextlib
import shlex
import unittest

from support.machine import MachineCase, exited
from support.terminals import PretendTerminal, on_terminal
from timer.cli import cells
from timer.cli.live import dashboard


class Widths(unittest.TestCase):
    def test_cells(self):
        family = "\U0001f468\u200d\U0001f469\u200d\U0001f467"
        widths = {
            "rice": 4,
            "ご飯": 4,
            "cafe\u0301": 4,
            "🍚": 2,
            family: 2,
            "\u2764\ufe0f": 2,
            "\U0001f44d\U0001f3fd": 2,
            "\U0001f1ef\U0001f1f5\U0001f1e9\U0001f1ea": 4,
            "\u1112\u1161\u11ab": 2,
        }
        self.assertEqual({text: cells.width(text) for text in widths}, widths)

    def test_clipping_never_splits_a_glyph(self):
        with contextlib.redirect_stdout(PretendTerminal("utf-8")):
            clipped = [cells.Look({}).clip(text, 4) for text in ("ご飯を", "e\u0301" * 5)]
        self.assertEqual(clipped, ["ご…", "e\u0301" * 3 + "…"])


class KitchenCase(MachineCase):
    def setUp(self):
        super().setUp()
        for line in ("10m rice", "25m focus", "2d ご飯", "every 45m --key stretch --until 8h"):
            self.m.text(line)
        self.clock.advance(300)
        self.m.text("pause focus")

    def shown(self, line, columns=80, **options):
        status, out, err = on_terminal(self.m, line, COLUMNS=str(columns), **options)
        self.assertEqual((status, err), (0, ""))
        return out.splitlines()


class Listing(KitchenCase):
    def test_it_is_an_aligned_table(self):
        expected = [
            "LABEL          LEFT  DUE        STATUS",
            "rice         5m 00s  00:10      active",
            "focus       20m 00s             paused",
            "ご飯     1d 23h 55m  Sat 00:00  active",
            "stretch     40m 00s  00:45      active, every 45m 00s",
        ]
        self.assertEqual(self.shown("list"), expected)

    def test_a_pipe_and_a_dumb_terminal_get_the_plain_form(self):
        plain = self.m.text("list").splitlines()
        self.assertEqual(plain[0], "rice: 5m 00s remaining")
        self.assertEqual(self.shown("list", TERM="dumb"), plain)
        self.assertEqual(self.shown("watch --once", TERM="dumb"), ["Active timers", *plain[:3]])

    def test_colour_unless_no_color(self):
        self.assertIn("\x1b[32m5m 00s\x1b[0m", self.shown("list", NO_COLOR="")[1])

    def test_all_shows_how_they_ended(self):
        self.m.text("cancel focus")
        self.clock.advance(400)
        lines = [line.split() for line in self.shown("list --all")]
        self.assertIn(["rice", "00:10", "expired"], lines)
        self.assertIn(["focus", "20m", "00s", "cancelled"], lines)

    def test_nothing_is_wider_than_the_window_or_reaches_it_raw(self):
        self.m.call("start", duration=60, label="長い" * 100 + "\x1b[2J", message="a\nb\x1b[H")
        self.m.call("start", duration=60, label="\x1b[2J\n")
        for columns in (20, 31, 40, 80, 200):
            for line in self.shown("list", columns) + self.shown("watch --once", columns):
                self.assertLess(cells.width(line), columns, line)
                self.assertTrue(line.isprintable(), line)


class Pool(KitchenCase):
    def setUp(self):
        super().setUp()
        self.m.text("stopwatch start prep")
        for seconds in (20, 40):
            self.clock.advance(seconds)
            self.m.text("lap")

    def test_one_frame(self):
        expected = [
            "TIMERS             LEFT  ENDS",
            "rice             4m 00s  00:10      █████████████░░░░░░░░░░",
            "ご飯         1d 23h 54m  Sat 00:00  ░░░░░░░░░░░░░░░░░░░░░░░",
            "focus           20m 00s  paused     ████░░░░░░░░░░░░░░░░░░░",
            "",
            "STOPWATCHES     ELAPSED",
            "prep             1m 00s             running",
            "  lap 1             20s             at 20s",
            "  lap 2             40s             at 1m 00s",
            "",
            "SCHEDULES       NEXT IN  AT",
            "stretch         39m 00s  00:45      every 45m 00s",
        ]
        self.assertEqual(self.shown("watch --once", 60), expected)

    def test_a_narrow_window_still_says_paused(self):
        self.assertIn("focus           20m 00s  paused", self.shown("watch --once", 40))

    def test_an_ascii_terminal_gets_ascii_bars(self):
        self.assertIn("##--", self.shown("watch --once", encoding="ascii")[1])

    def test_a_short_window_keeps_every_section(self):
        for number in range(30):
            self.m.text(f"1h t{number}")
        ctx = self.m.context()
        pool = dashboard.Dashboard(self.m.context(), "default", None)
        with ctx.peek() as tx:
            pool.read(tx)
        lines = pool.lines(cells.Look({"NO_COLOR": "1"}), 10)
        firsts = [line.split("  ")[0] for line in lines if line]
        self.assertEqual(len(lines), 10)
        self.assertEqual(
            firsts,
            ["TIMERS", "rice", "t0", "+31 more", "STOPWATCHES", "prep", "SCHEDULES", "stretch"],
        )


class News(KitchenCase):
    def test_bare_timer_shows_what_expired_for_a_while(self):
        self.m.text("cancel stretch")
        self.clock.advance(420)
        self.assertEqual(self.shown("")[-2:], ["Recently expired:", "  rice, 2m 00s ago (00:10)"])
        self.assertNotIn("rice", self.m.text("") + "".join(self.shown("list")))
        self.clock.advance(86400)
        self.assertNotIn("Recently expired:", self.shown(""))

    def test_dead_letters_and_schedules_that_paused_themselves(self):
        self.m.text("every 1h --key resting --until 9d")
        self.m.text("pause resting")
        self.m.hook(lambda event: exited(1))
        self.m.daemon(hook="/hook").run_for(4 * 3600)
        attention = "\n".join(self.shown("")).partition("NEEDS YOU")[2]
        self.assertIn("stretch paused itself", attention)
        self.assertIn("5 dead letters", attention)
        self.assertNotIn("resting", attention)


class Format(KitchenCase):
    def format(self, template, flags=""):
        return self.m.text(f"list {flags} --format {shlex.quote(template)}").splitlines()

    def test_fields(self):
        lines = self.format(r"{label:.2}\t{remaining}|{clock}|{seconds}|{percent}|{end}|{status}")
        expected = [
            "ri\t5m 00s|5:00|300|50|00:10|active",
            "fo\t20m 00s|20:00|1200|20||paused",
            "ご飯\t1d 23h 55m|47:55:00|172500|0|Sat 00:00|active",
            "st\t40m 00s|40:00|2400|0|00:45|active",
        ]
        self.assertEqual(lines, expected)

    def test_it_records_nothing(self):
        self.clock.advance(3000)
        self.assertEqual(self.format("{label}"), ["focus", "ご飯", "stretch"])
        self.assertEqual(self.m.events("expired", "tick"), [])

    def test_values_are_text_and_nothing_prints_nothing(self):
        self.m.call("start", duration=60, label="{key}\n", owner="me")
        self.assertEqual(self.format("{label}", "--mine --owner me"), ["{key}\\n"])
        self.assertEqual(self.m.run("list --namespace empty --format {label}"), (0, "", ""))

    def test_mistakes_show_even_with_nothing_to_list(self):
        for template, way_out in (("{lable}", '"label"'), ("{", "{{"), ("{}", "{label}")):
            status, _, err = self.m.run(["list", "--namespace=empty", "--format", template])
            self.assertEqual(status, 2)
            self.assertIn(way_out, err)
        self.assertEqual(self.m.error("list --format {label}"), "invalid")

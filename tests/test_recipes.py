"""The manual's recipes, typed as they are written, have the effect that it describes."""

import shlex

from actions.test_agents import codex

from engine.test_desktop import DesktopCase
from support.machine import instant
from support.manual import recipe
from support.processes import ROOT, TIMER, ProcessCase, eventually
from support.slow import slow

HOUR = 3600


class OverHoursAndDays(DesktopCase):
    def setUp(self):
        super().setUp()
        self.daemon = self.started()

    def type(self, lines):
        for line in lines.replace("\\\n", "").splitlines():
            program, *words = shlex.split(line, comments=True)
            self.assertEqual(program, "timer")
            self.m.text(words)

    def test_the_pomodoros_phases_come_in_order_and_it_ends(self):
        self.type(recipe("docs/recipes.md", "A pomodoro"))
        self.daemon.run_for(24 * HOUR)
        breaks = [["break", f"Stand up. ({at})"] for at in ("00:25", "00:55", "01:25", "01:55")]
        rounds = [["focus", f"Back to work. ({at})"] for at in ("00:30", "01:00", "01:30")]
        self.assertEqual((self.shown()[::2], self.shown()[1::2]), (breaks, rounds))
        self.assertEqual(self.m.json("list"), [])

    def test_the_dead_mans_switch_rings_only_when_it_is_not_fed(self):
        feed = recipe("docs/recipes.md", "A dead man's switch")
        for outage in (1, 2):
            for _ in range(3):
                self.type(feed)
                self.daemon.run_for(24 * HOUR)
            self.assertEqual(len(self.shown()), outage - 1)
            self.daemon.run_for(72 * HOUR)
            self.assertEqual(
                self.shown(), [["backup-ran", "No backup for a day. (01:00)"]] * outage
            )

    @slow
    def test_the_nightly_agent_runs_once_a_night_and_speaks_only_if_it_has_news(self):
        def runs():
            return sum(call["argv"][0] == "codex" for call in self.m.calls)

        self.m.programs["codex"] = codex("NO_REPLY")
        self.type(recipe("docs/recipes.md", "A nightly agent"))
        self.daemon.run_for(HOUR)
        self.assertEqual(runs(), 1)
        self.daemon.run_for(23 * HOUR)
        self.assertEqual((runs(), self.shown()), (2, []))

        self.m.programs["codex"] = codex("The total is off by one.")
        self.clock.wall = instant("2026-01-04T09:00Z")  # It slept through three nights.
        self.daemon.run_for(HOUR)
        [(_, body)] = self.shown()
        self.assertEqual(runs(), 3)
        for told in (body, self.m.text("report")):
            self.assertIn("The total is off by one.", told)


class InAShell(ProcessCase):
    def setUp(self):
        super().setUp()
        self.script("bin/timer", f'exec {shlex.join(TIMER)} "$@"')
        self.env["PATH"] = f"{self.home}/bin:{self.env['PATH']}"

    def type(self, lines, **options):
        shell = self.launch(["sh", "-ec", lines], **options)
        out, err = shell.communicate(timeout=60)
        self.assertEqual(shell.returncode, 0, out + err)
        return out

    def test_the_readme_runs_it_from_a_checkout_and_tests_it_as_ci_does(self):
        run, test = recipe("README.md", "Timer").splitlines()
        self.assertIn("rice: 10m 00s remaining", self.type(run, cwd=ROOT))
        self.assertIn(f"    {test.partition('#')[0].strip()}\n", (ROOT / ".ci/run").read_text())

    def test_a_crontab_is_moved_over(self):
        self.script("bin/crontab", "test \"$*\" = -l && echo '30 2 * * * ./backup.sh'")
        self.type(recipe("docs/from-cron.md", "Move your jobs from cron"))
        self.script("backup.sh", "echo saved")
        self.timer("fire backup")
        eventually(lambda: self.json("status backup").get("last_run"))
        self.assertEqual(self.timer("logs backup").stdout, "saved\n")

    def test_repair_brings_a_timer_back(self):
        self.timer("10m rice")
        (self.data / "timers.json").write_text('{"format_version":2,"timers":[{"id')
        self.assertEqual(self.json("status rice")["error"]["code"], "corrupt_state")
        self.type(recipe("docs/troubleshooting.md", "Repair damaged files"))
        self.assertEqual(self.json("status rice")["status"], "active")

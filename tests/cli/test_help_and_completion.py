import shlex
import subprocess
import sys

from support.machine import MachineCase
from support.processes import ROOT, ProcessCase
from timer import commands
from timer.cli import flags
from timer.commands.completion import FILES


class Help(MachineCase):
    def test_the_overview_fits_one_screen_with_examples_first(self):
        text = self.m.text("--help")
        lines = text.splitlines()
        self.assertLess(len(lines), 24)
        self.assertLessEqual(max(map(len, lines)), 80)
        self.assertLess(text.index("timer 10m rice"), text.index("Commands:"))
        self.assertIn("Agent recipe", text)
        self.assertIn("scripts only", text)

    def test_every_command_is_in_one_group(self):
        grouped = [module for modules in commands.GROUPS.values() for module in modules]
        self.assertCountEqual(grouped, set(commands.FAMILIES.values()))
        self.assertLessEqual(commands.FAMILIES.keys(), set(self.m.text("help").split()))

    def test_every_command_has_an_example_and_all_its_flags(self):
        for operation in commands.everything():
            text = self.m.text(f"{operation.name} --help")
            self.assertIn(f"  {operation.example}\n", text)
            for arg in (*operation.args, *flags.own_flags(operation)):
                self.assertEqual(f"\n  {arg.spelling} " in text, not arg.hidden, arg.name)

    def test_short_forms_and_families(self):
        same = {
            "lap --help": "help stopwatch lap",
            "10m --help": "help start",
            "10 minutes rice -h": "help start",
            "cancel rice --help": "help cancel",
            "cancel --hel": "help cancel",
            "rice --help": "help",
        }
        for short, long in same.items():
            self.assertEqual(self.m.text(short), self.m.text(long))
        self.assertIn("timer stopwatch lap ", self.m.text("stopwatch --help"))


class Completion(MachineCase):
    def setUp(self):
        super().setUp()
        for line in ("10m rice", "10m 'red beans' --key b", "stopwatch start run"):
            self.m.text(line)
        self.m.text("every 1h --key report --until 9h --namespace work")

    def offered(self, line):
        *before, current = shlex.split(line + "x")
        out = self.m.text(["__complete", "fish", *before, current[:-1]])
        values = (line.partition("\t")[0] for line in out.splitlines())
        return {value for value in values if value.startswith(current[:-1])}

    def test_hosts_are_offered_with_those_of_the_config(self):
        self.m.configure({"hosts": {"acme": {"run": "acme"}}})
        self.assertLessEqual({"codex", "acme"}, self.offered("run --agent "))

    def test_every_command_and_flag_is_offered(self):
        for operation in commands.everything():
            *before, last = operation.name.split()
            self.assertIn(last, self.offered(" ".join([*before, last[:1]])))
            args = (*operation.args, *flags.own_flags(operation))
            shown = {arg.spelling for arg in args if arg.spelling[0] == "-" and not arg.hidden}
            self.assertEqual(self.offered(f"{operation.name} --"), {*shown, "--json", "--help"})

    def test_values(self):
        expected = {
            "ri": {"rice"},
            "cancel ": {"rice", "red beans"},
            "pause r": {"rice", "red beans", "run"},
            "lap ": {"run"},
            "stopwatch r": {"run", "reset", "resume"},
            "cancel --key ": {"rice", "b"},
            "cancel --namespace work ": {"report"},
            "extend rice ": set(),
            "10m rice --wa": {"--wait"},
            "claim --event=exp": {"--event=expired"},
            "config get notify.s": {"notify.sound"},
            "completion ": {"bash", "zsh", "fish"},
            "help dead r": {"retry"},
            "no such command ": set(),
        }
        self.assertEqual({line: self.offered(line) for line in expected}, expected)

    def test_paths_are_left_to_the_shell(self):
        self.assertEqual(self.m.run("__complete zsh daemon --hook ''"), (FILES, "", ""))

    def test_it_records_nothing_and_offers_nothing_that_has_expired(self):
        self.clock.advance(3000)
        self.assertEqual(self.offered("cancel "), set())
        self.assertEqual(self.m.events("expired"), [])


class HotPaths(ProcessCase):
    PROBE = (
        "import os, sys; from timer.cli import main\n"
        "from timer.commands.context import Context\n"
        "sys.stdout = type('Terminal', (type(sys.stdout),), {'isatty': lambda self: True})"
        "(sys.stdout.detach())\n"
        "main.main(sys.argv[1:], Context(os.environ)); print(*sys.modules, file=sys.stderr)"
    )

    def test_on_a_terminal_they_import_only_what_they_use(self):
        slow = {"typing", "unicodedata", "termios", "signal", "difflib", "timer.commands.lookup"}
        unused = {
            "10m rice": {"timer.cli.table", "timer.cli.rows"},
            "list": {"timer.cli.overview", "timer.cli.advice", "timer.store.documents.history"},
            "list --format {label}": {
                "timer.cli.table",
                "timer.cli.cells",
                "timer.store.documents.history",
            },
        }
        for line, modules in unused.items():
            argv = [sys.executable, "-S", "-c", self.PROBE, *line.split()]
            done = subprocess.run(argv, cwd=ROOT, env=self.env, capture_output=True, text=True)
            self.assertIn("rice", done.stdout)
            self.assertEqual((slow | modules) & set(done.stderr.split()), set(), line)

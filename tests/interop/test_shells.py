"""Real shells in tmux: completion at the Tab key, and the live views as a terminal shows them."""

import shlex
import subprocess

from support import outside
from support.manual import recipe
from support.processes import TIMER, ProcessCase, eventually

SHELLS = {
    "bash": (["--norc"], "PS1='> '"),
    "zsh": (["-f"], "PS1='> '; autoload compinit; compinit -u"),
    "fish": (
        ["--no-config"],
        "function fish_prompt; echo '> '; end; set fish_autosuggestion_enabled 0",
    ),
}
COMPLETION = recipe("docs/install.md", "Turn on Tab completion")
PROMPTS = recipe("docs/notifications.md", "Show timers in your prompt")


def line_for(shell, lines):
    """The line whose comment names the shell, without the comment."""
    parts = (line.partition(" # ") for line in lines.splitlines())
    [command] = (command for command, _, comment in parts if shell in comment)
    return command.strip()


class TmuxCase(ProcessCase):
    def setUp(self):
        super().setUp()
        # It notes its arguments, which shows what the shell made of a completed line.
        note = 'test "$1" = __complete || { printf "%s\\n" "$@" > ~/new; mv ~/new ~/argv; }'
        self.script("bin/timer", f'{note}\nexec {shlex.join(TIMER)} "$@"')
        self.env.update(PATH=f"{self.home}/bin:{self.env['PATH']}", LANG="C.UTF-8")
        self.addCleanup(self.tmux, "kill-server")

    def tmux(self, *words):
        argv = [outside.program("tmux"), "-u", "-f/dev/null", "-S", self.home / "tmux", *words]
        options = {"env": self.env, "cwd": self.home, "capture_output": True, "text": True}
        return subprocess.run(argv, **options).stdout

    def open(self, shell, columns=120):
        flags, setup = SHELLS[shell]
        self.tmux("new", "-d", "-x", str(columns), "-y", "24", outside.program(shell), *flags)
        self.type(f"{setup}; {line_for(shell, COMPLETION)}; clear; echo rea''dy\r")
        self.see("ready\n>")

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def see(self, text):
        try:
            eventually(lambda: text in self.screen())
        except AssertionError:
            self.fail(f"no {text!r} in\n{self.screen()}")

    def screen(self):
        return self.tmux("capture-pane", "-p")


class Completion(TmuxCase):
    def check(self, shell):
        odd = "it's $(touch ran) a:b"
        for label in ("rice", "green tea", odd, "ご飯", "db:backup"):
            self.json(["start", "1h", "--label", label])
        self.json("stopwatch start prep")
        (self.home / "payload.json").write_text("{}")
        self.open(shell)
        expected = {
            "consu": ["consumers"],
            "ric": ["rice"],
            "stopwatch li": ["stopwatch", "list"],
            "stopwatch status p": ["stopwatch", "status", "prep"],
            "list --al": ["list", "--all"],
            "list --form": ["list", "--format"],
            "status gr": ["status", "green tea"],
            "status green\\ t": ["status", "green tea"],
            "status 'green t": ["status", "green tea"],
            "status it": ["status", odd],
            "status ご": ["status", "ご飯"],
            "status db:b": ["status", "db:backup"],
            "pending --event=exp": ["pending", "--event=expired"],
            "start --payload-file payl": ["start", "--payload-file", "payload.json"],
        }
        argv, ran = self.home / "argv", {}
        for typed in expected:
            argv.unlink()
            self.type(f"timer {typed}\t; clear; echo do''ne {len(ran)}\r")
            self.see(f"done {len(ran)}\n>")
            ran[typed] = argv.read_text().splitlines()
        self.assertEqual(ran, expected)
        self.assertFalse((self.home / "ran").exists())

    def test_bash(self):
        self.check("bash")

    def test_zsh(self):
        self.check("zsh")

    def test_fish(self):
        self.check("fish")


class TimersAtAGlance(TmuxCase):
    def setUp(self):
        super().setUp()
        self.json("1h 39m rice")

    def check_prompt(self, shell):
        self.open(shell)
        self.type(f"{line_for(shell, PROMPTS)}\r")
        self.see("rice 1:3")

    def test_bash(self):
        self.check_prompt("bash")

    def test_zsh(self):
        self.check_prompt("zsh")

    def test_fish(self):
        self.check_prompt("fish")

    def test_the_status_bar_of_tmux_has_the_soonest_first_and_no_style_from_a_label(self):
        self.json(["start", "39m", "--label", "#[bold]tea"])
        settings = recipe("docs/notifications.md", "Show timers in a status bar", "tmux")
        (self.home / ".tmux.conf").write_text(settings)
        self.addCleanup(self.tmux, "-S", "inner", "kill-server")
        self.open("bash")
        self.type("TMUX= tmux -S inner new sh\r")  # A pane shows the bar of a tmux inside it.
        self.see("rice 1:3")
        self.assertRegex(self.screen(), r"#\[bold\]tea 3\d:\d\d rice")


class LiveViews(TmuxCase):
    def test_the_dashboard_follows_the_window_and_leaves_no_trace(self):
        self.json("100h ご飯🍚")
        self.json("100h rice")
        self.open("bash", 80)
        self.type("timer watch\r")
        for columns, bar in ((80, 48), (40, 8), (200, 80)):
            self.tmux("resize-window", "-x", str(columns))
            eventually(lambda bar=bar: self.screen().count("  " + "░" * bar + "\n") == 2)
            self.assertEqual(len(self.screen().strip().splitlines()), 5)
        self.type("q")
        self.see("ready\n> timer watch\n>")

    def test_a_countdown_survives_narrowing_and_job_control(self):
        self.open("bash", 200)
        title = self.tmux("display", "-p", "#T")
        self.type("timer 100h rice --wait\r")
        self.see("c cancel")
        self.assertIn("rice", self.tmux("display", "-p", "#T"))
        self.tmux("resize-window", "-x", "40")
        self.see("+/- 1m")
        self.assertEqual(self.tmux("capture-pane", "-p", "-J", "-S-").count("ends"), 1)
        self.type("\x1a")
        self.see("Stopped")
        self.assertEqual(self.tmux("display", "-p", "#T"), title)
        self.type("bg; sleep 0.5; clear; jobs\r")
        self.see("Running")
        self.assertNotIn("c cancel", self.screen())
        self.type("fg\r")
        self.see("c cancel")
        self.type("c")
        self.see("rice: cancelled")
        self.assertNotIn("ends", self.screen())

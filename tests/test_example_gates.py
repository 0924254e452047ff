import json
import re
import subprocess

from support.manual import recipe
from support.processes import ROOT, ProcessCase
from timer.core.schedules.gates import read_verdict


class ExampleGates(ProcessCase):
    def ask(self, name, *words, state=None):
        argv, stdin = [ROOT / "contrib/gates" / name, *words], json.dumps({"state": state})
        return read_verdict(subprocess.check_output(argv, input=stdin, env=self.env, text=True))

    def test_output_changed(self):
        first = self.ask("output-changed", "echo", "a")
        later = [self.ask("output-changed", "echo", word, **first.state) for word in "ab"]
        self.assertEqual([verdict.name for verdict in (first, *later)], ["skip", "skip", "wake"])

    def test_folder_has_files(self):
        self.assertEqual(self.ask("folder-has-files", self.home).name, "skip")
        (self.home / "NO_REPLY").touch()
        self.assertIn("NO_REPLY\n1 in", self.ask("folder-has-files", self.home).context)

    def test_the_one_liners_of_the_manual(self):
        manual = recipe("docs/schedules.md", "Wake only when there is something to do", "sh test")

        def ask(key):
            line = re.search(f"--key {key} --gate '(.*)'", manual)[1]
            options = {"env": self.env, "cwd": self.home, "text": True}
            return read_verdict(subprocess.check_output(["sh", "-c", line], **options))

        (self.home / "uploads").mkdir()
        self.script("health-check", "echo fine")
        self.assertEqual([ask("uploads").name, ask("health").name], ["skip", "skip"])
        (self.home / "uploads/a.txt").touch()
        self.script("health-check", "echo down >&2; exit 1")
        self.assertEqual(ask("uploads").context, "a.txt")
        self.assertEqual(ask("health").context, "down\nIt failed.")

    def test_command_fails(self):
        self.assertEqual(self.ask("command-fails", "true").deliver, "true is fine")
        self.assertEqual(self.ask("command-fails", "false").context, "false exited 1")

import subprocess
from pathlib import Path
from unittest import mock

from support.processes import ProcessCase
from timer.system import installation


class InstallationTest(ProcessCase):
    def test_the_supervisor_is_found_beside_the_script_or_behind_its_link(self):
        self.script("venv/timer", "")
        supervisor = self.script("venv/timer-supervisor", "")
        link = self.home / "timer"
        link.symlink_to(self.home / "venv/timer")
        with mock.patch("sys.argv", [str(link)]):
            self.assertEqual(installation.command("timer"), [str(link)])
            self.assertEqual(installation.command("timer-supervisor"), [str(supervisor)])

    def test_with_no_script_the_command_imports_nothing_from_its_folder(self):
        for name in ("timer", "timer-supervisor"):
            (self.home / f"{name.replace('-', '_')}.py").write_text("print('the wrong one')")
            with mock.patch("sys.argv", ["__main__.py"]):
                argv = [*installation.command(name), "--help"]
            said = subprocess.check_output(argv, cwd=self.home, env=self.env, text=True)
            self.assertIn("timer daemon" if name != "timer" else "start", said)

    def test_the_skills_are_there(self):
        skill = Path(installation.skills_folder(), "timer/SKILL.md")
        self.assertTrue(skill.read_text().startswith("---\nname: timer\n"))

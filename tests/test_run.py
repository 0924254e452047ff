"""Running the tests side by side hides no failure."""

import shutil
import sys

from support.processes import ROOT, ProcessCase

MODULE = "import os, unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        {}\n"


class SideBySide(ProcessCase):
    def run_modules(self, *flags, **bodies):
        for name, body in bodies.items():
            (self.home / f"test_{name}.py").write_text(MODULE.format(body))
        runner = shutil.copy(ROOT / "tests/run.py", self.home)
        process = self.launch([sys.executable, runner, *flags])
        out, err = process.communicate(timeout=60)
        return process.returncode, out + err

    def test_each_way_of_failing_fails_the_run_and_says_why(self):
        for body, why in (
            ("self.fail('Why.')", "AssertionError: Why."),
            ("with self.subTest(): 1 / 0", "ZeroDivisionError"),
            ("this is no Python", "SyntaxError"),
            ("os.kill(os.getpid(), 9)", "terminated abruptly"),
        ):
            status, printed = self.run_modules(a="pass", b=body, c="pass")
            self.assertEqual(status, 1, printed)
            self.assertIn(why, printed)

    def test_it_passes_if_none_fails_but_not_if_there_are_none(self):
        self.assertEqual(self.run_modules()[0], 1)
        status, printed = self.run_modules(a="pass", b="self.skipTest('No git.')", c="pass")
        self.assertEqual(status, 0)
        self.assertRegex(printed, r"test_b.T.test_it  No git.\n2 passed, 1 skipped, 0 failed")

    def test_a_slow_one_runs_with_the_flag_or_if_its_folder_is_named(self):
        status, printed = self.run_modules(a="pass", b="self.fail()\n    test_it.is_slow = True")
        self.assertEqual((status, printed.splitlines()[-1]), (0, "--slow runs 1 more"))
        self.assertIn("0 passed, 0 skipped, 1 failed", self.run_modules("--slow")[1])
        self.assertIn("1 passed, 0 skipped, 1 failed", self.run_modules(self.home)[1])

"""Running test modules side by side hides no failure."""

import sys

from support.processes import ROOT, ProcessCase

MODULE = "import os, unittest\nclass T(unittest.TestCase):\n    def test_it(self): {}\n"


class SideBySide(ProcessCase):
    def run_modules(self, **bodies):
        for name, body in bodies.items():
            (self.home / f"test_{name}.py").write_text(MODULE.format(body))
        process = self.launch([sys.executable, ROOT / ".ci/side_by_side.py", self.home])
        out, _ = process.communicate(timeout=60)
        return process.returncode, out

    def test_one_that_fails_or_dies_fails_the_run_and_is_named_last(self):
        status, out = self.run_modules(a="self.fail('Why.')", b="os.kill(os.getpid(), 9)", c="pass")
        verdicts = [(line.split()[0], line.split()[-1]) for line in out.splitlines()[-3:]]
        self.assertEqual((status, verdicts[0]), (1, ("ok", "test_c")))
        self.assertCountEqual(verdicts[1:], [("FAILED", "test_a"), ("FAILED", "test_b")])
        self.assertIn("AssertionError: Why.", out)

    def test_it_passes_if_all_do_but_not_if_there_are_none(self):
        self.assertEqual(self.run_modules()[0], 1)
        self.assertEqual(self.run_modules(a="pass", b="pass", c="pass")[0], 0)

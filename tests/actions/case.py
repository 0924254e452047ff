"""Runs on the fake machine. A keeper does its work when the test calls `m.keep()`."""

from engine.case import CheckCase
from support.machine import exited


class RunCase(CheckCase):
    def setUp(self):
        super().setUp()
        self.m.programs.update(ok=exited(0, "fine\n"), no=exited(2, "building\n", "broke\n"))

    def started(self, program):
        return [call for call in self.m.calls if call["argv"][0] == program]

    def outcomes(self):
        """Oldest first."""
        return [run["outcome"] for run in reversed(self.m.json("runs")["runs"])]

    def ran(self, line):
        """The event that ends a run that is due now."""
        reply = self.m.json(line)
        self.assertTrue(reply["ok"], reply)
        self.m.keep()
        return self.m.events("expired")[-1]

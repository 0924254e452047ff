"""What the tests of stored commands share."""

from support.machine import MachineCase


class CheckCase(MachineCase):
    def sandboxed(self, line):
        """Run a command where the config folder cannot be written."""
        self.disk.refuse_writes(under="/home/user/.config")
        try:
            return self.m.json(line)
        finally:
            self.disk.fault = None

    def gates(self):
        return [tick.get("gate") for tick in self.m.events("tick")]

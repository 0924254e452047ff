"""The real agent hosts, offline, talking to a model that the test scripts.

Subclass `HostCase`. Each test runs by itself in new network and PID namespaces, with only
loopback, a scratch home and a clean environment, so nothing that it starts can reach out or
outlive it. That needs Linux, root, `node`, and the hosts in the folder named by INTEROP_HOSTS:

    PYTHONPATH=tests:. python -m unittest discover -s tests/interop -p test_codex.py

A `HostCase` is a `ProcessCase` (`self.json`, `self.daemon`, `self.script`, ...) with `timer` and
`timer-supervisor` on its PATH, and a trusted project folder, `self.work`.

    class ExampleTest(HostCase):
        def test_a_wake_up(self):
            codex = Codex(self)                      # every host has the interface of `Host`
            thread = codex.closed("hello")           # one turn, and the program exits
            terminal, thread = codex.open("hi")      # or it stays open: terminal.type("more")
            self.daemon(f"--hook {self.supervisor}")
            self.json(f"start 1ms --key k --ref thread:{thread} --message Wake")
            self.assertEqual(self.model.wait_for("Wake").thread, thread)

The model says "ok", unless it is told otherwise. A prompt can ask it for one tool call:

    codex.closed(codex.shell("timer list").prompt())
    codex.closed(codex.mcp("timer_start", duration="1s", key="k").prompt())
    self.model.wait_for_result("started")            # what the tool gave back

Or set `self.model.answer` to a function from a `Request` to text, a `Call`, a `Refusal`, or None
for the above. It runs on the server's thread, and may block to keep a turn going.

`self.command(argv)` runs any program in `self.work`. `self.env` is what every program gets.
"""

from rig.case import HostCase
from rig.claude import Claude
from rig.codex import Codex
from rig.copilot import Copilot
from rig.gemini import Gemini
from rig.model import Call, Model, Refusal, Request
from rig.opencode import OpenCode
from rig.pi import Pi
from rig.terminal import Terminal

__all__ = [
    "Call",
    "Claude",
    "Codex",
    "Copilot",
    "Gemini",
    "HostCase",
    "Model",
    "OpenCode",
    "Pi",
    "Refusal",
    "Request",
    "Terminal",
]

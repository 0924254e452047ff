"""Gemini CLI."""

import json
import re
import time

from rig.host import Host
from rig.model import Call
from support.processes import eventually


class Gemini(Host):
    """`settings` are more contents of settings.json."""

    name = ref_kind = "gemini"

    def __init__(self, case, settings=None):
        super().__init__(case)
        case.env.update(GEMINI_API_KEY="not-a-key", GOOGLE_GEMINI_BASE_URL=case.model.url)
        usual = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-flash"},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        self.write("settings.json", {**usual, **(settings or {})})
        self.write("trustedFolders.json", {str(case.work): "TRUST_FOLDER"})

    def terminal_argv(self, prompt, *flags):
        return ["gemini", "--prompt-interactive", prompt, *flags]

    def wait_until_idle(self, terminal):
        eventually(lambda: re.search("Working.*Ready[^|]*$", "|".join(terminal.titles())), 60)

    def say(self, terminal, line):
        terminal.type(line)
        self._enter_until(terminal, lambda: self._case.model.turns(line))

    def resume_the_one_before(self, terminal, has_loaded):
        """With `/resume`, whose list has the newest first."""
        self.command(terminal, "/resume", lambda: "ChatSessions" in terminal.text())
        terminal.press("\x1b[B")
        self._enter_until(terminal, has_loaded)

    def command(self, terminal, line, has_worked):
        terminal.press(line)
        self._enter_until(terminal, has_worked)

    def _enter_until(self, terminal, condition):
        """It takes a Return that closely follows other keys for a part of a paste."""
        for step in range(120):
            time.sleep(0.5)
            if condition():
                return
            if step % 8 == 2:
                terminal.press("\r")
        raise AssertionError(f"Return had no effect on {terminal.text()[-2000:]}")

    def closed(self, prompt, *flags):
        done = self._case.command(["gemini", "--output-format", "json", *flags], stdin=prompt)
        return json.loads(done.stdout)["session_id"]

    def shell(self, line):
        return Call("run_shell_command", {"command": line})

    def mcp(self, tool, /, **arguments):
        return Call(f"mcp_timer_{tool}", arguments)

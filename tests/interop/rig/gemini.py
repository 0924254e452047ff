"""Gemini CLI."""

import json

from rig.host import Host
from rig.model import Call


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

    def closed(self, prompt, *flags):
        done = self._case.command(["gemini", "--output-format", "json", *flags], stdin=prompt)
        return json.loads(done.stdout)["session_id"]

    def shell(self, line):
        return Call("run_shell_command", {"command": line})

    def mcp(self, tool, /, **arguments):
        return Call(f"mcp_timer_{tool}", arguments)

"""Copilot CLI."""

import json

from rig.host import Host
from rig.model import Call


class Copilot(Host):
    name = ref_kind = "copilot"

    def __init__(self, case):
        super().__init__(case)
        case.env.update(
            COPILOT_OFFLINE="true",
            COPILOT_AUTO_UPDATE="false",
            COPILOT_MODEL="mock",
            COPILOT_PROVIDER_BASE_URL=f"{case.model.url}/v1",
            COPILOT_PROVIDER_API_KEY="not-a-key",
        )
        self.write("config.json", {"trustedFolders": [str(case.work)]})

    def terminal_argv(self, prompt, *flags):
        return ["copilot", "--interactive", prompt, *flags]

    def closed(self, prompt, *flags):
        done = self._case.command(["copilot", "--output-format", "json", *flags], stdin=prompt)
        return json.loads(done.stdout.splitlines()[-1])["sessionId"]

    def shell(self, line):
        return Call("bash", {"command": line, "description": "Run a command"})

    def mcp(self, tool, /, **arguments):
        return Call(f"timer-{tool}", arguments)

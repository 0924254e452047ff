"""pi."""

import json

from rig.host import Host
from rig.model import Call


class Pi(Host):
    name = ref_kind = "pi"

    def __init__(self, case):
        super().__init__(case, ".pi/agent")
        case.env.update(PI_OFFLINE="1", PI_TELEMETRY="0")
        provider = {
            "baseUrl": f"{case.model.url}/v1",
            "api": "openai-completions",
            "apiKey": "not-a-key",
            "models": [{"id": "mock"}],
        }
        self.write("models.json", {"providers": {"mock": provider}})
        self.write("settings.json", {"defaultProvider": "mock", "defaultModel": "mock"})

    def closed(self, prompt, *flags):
        done = self._case.command(["pi", "--mode", "json", *flags], stdin=prompt)
        return json.loads(done.stdout.splitlines()[0])["id"]

    def shell(self, line):
        return Call("bash", {"command": line})

    def mcp(self, tool, /, **arguments):
        return Call(f"mcp__timer__{tool}", arguments)

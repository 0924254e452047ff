"""OpenCode 2."""

import json

from rig.host import Host
from rig.model import Call
from support.processes import eventually


class OpenCode(Host):
    """`settings` are more contents of opencode.json."""

    name = ref_kind = "opencode"

    def __init__(self, case, settings=None):
        super().__init__(case, ".config/opencode")
        for part in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
            case.env[f"OPENCODE_DISABLE_{part}"] = "1"
        case.env["npm_config_offline"] = "true"
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "models": {"mock": {}},
            "options": {"baseURL": f"{case.model.url}/v1", "apiKey": "not-a-key"},
        }
        usual = {"model": "mock/mock", "autoupdate": False, "share": "disabled"}
        self.write("opencode.json", {**usual, "provider": {"mock": provider}, **(settings or {})})

    def terminal_argv(self, prompt, *flags):
        return ["opencode", "--prompt", prompt, *flags]

    def closed(self, prompt, *flags):
        done = self._case.command(["opencode", "run", "--format", "json", *flags], stdin=prompt)
        return json.loads(done.stdout.splitlines()[0])["sessionID"]

    def api(self, method, path):
        said = self._case.command(["opencode", "api", method, f"/api/{path}"]).stdout
        return json.loads(said or "{}").get("data")

    def wait_for_tools(self):
        """A turn does not wait for MCP servers. They start while a person types the first one."""
        eventually(lambda: "connected" in str(self._servers()), 60)

    def wait_for_removal(self):
        eventually(lambda: self._servers() == [], 60)

    def _servers(self):
        return self.api("GET", f"mcp?location[directory]={self._case.work}")

    def shell(self, line):
        return Call("shell", {"command": line})

    def mcp(self, tool, /, **arguments):
        return Call("execute", {"code": f"return tools.timer.{tool}({json.dumps(arguments)})"})

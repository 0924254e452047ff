"""A scratch home in which `timer connect` can be tried."""

import json
import shutil
import tempfile
from pathlib import Path
from unittest import mock

from support.machine import Machine, MachineCase, exited
from timer.store.disk import Disk
from timer.system import installation


class ConnectCase(MachineCase):
    """Real files in a scratch home, and hosts that keep their servers as the real ones do."""

    def setUp(self):
        self.home = Path(tempfile.mkdtemp(prefix="timer-test-")).resolve()
        self.addCleanup(shutil.rmtree, self.home)
        self.m = Machine(Disk(), HOME=str(self.home), PATH=str(self.home / "bin"))
        for name, program in (("codex", self.codex), ("claude", self.claude)):
            path = self.write(f"bin/{name}", "")
            path.chmod(0o755)
            self.m.programs[str(path)] = program
        self.server = None
        self.write("shipped/timer/SKILL.md", "one")
        patch = mock.patch.object(installation, "skills_folder", lambda: f"{self.home}/shipped")
        patch.start()
        self.addCleanup(patch.stop)

    def codex(self, call):
        if call["argv"][1] == "queue":
            return exited(0, "--thread SESSION")
        verb, _, *rest = call["argv"][2:]
        if verb == "get":
            missing = exited(1, stderr="Error: No MCP server named 'timer' found.")
            return exited(0, json.dumps({"transport": self.server})) if self.server else missing
        self.server = None
        if verb == "add":
            command, *args = rest[rest.index("--") + 1 :]
            env = dict(word.split("=", 2)[1:] for word in rest[: rest.index("--")])
            self.server = {"command": command, "args": args, "env": env}
        table = '[mcp_servers.timer]\ncommand = "timer"\n\n[mcp_servers.timer.env]\n'
        self.write(".codex/config.toml", 'model = "m"\n' + table * bool(self.server))
        return exited()

    def claude(self, call):
        if call["argv"][1] == "--version":
            return exited()
        adds = call["argv"][2] == "add-json"
        if adds and self.server:
            return exited(1, stderr="MCP server timer already exists")
        self.server = json.loads(call["argv"][-1]) if adds else None
        self.write(".claude.json", {"mcpServers": {"timer": self.server} if adds else {}})
        return exited()

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def read(self, name):
        return json.loads((self.home / name).read_bytes())

    def files(self):
        return {path: path.read_bytes() for path in self.home.rglob("*") if path.is_file()}

    def diagnosis(self, name="connections"):
        found = json.loads(self.m.run("doctor --json")[1])["checks"]
        return next(check for check in found if check["name"] == name)

    def actions(self, words, **env):
        return {c["part"]: c["action"] for c in self.m.json(f"connect {words}", **env)["changes"]}

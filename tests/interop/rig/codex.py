"""Codex."""

import json

from rig.host import Host
from rig.model import Call

_CONFIG = """\
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.daemon_updates = false
{extra}

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
experimental_bearer_token = "not-a-key"

[projects."{work}"]
trust_level = "trusted"
"""


class Codex(Host):
    """`config` is more TOML for config.toml."""

    name, ref_kind = "codex", "thread"

    def __init__(self, case, config=""):
        super().__init__(case)
        text = _CONFIG.format(extra=config, url=case.model.url, work=case.work)
        (self.folder / "config.toml").write_text(text)
        daemon = self.folder / "app-server-daemon"
        daemon.mkdir(exist_ok=True)
        (daemon / "settings.json").write_text(json.dumps({"updater": {"autoUpdateEnabled": False}}))

    def closed(self, prompt, *flags):
        """Run one turn to its end, and return the thread's id."""
        argv = ["codex", "exec", "--json", "--skip-git-repo-check", *flags, prompt]
        return json.loads(self._case.command(argv).stdout.splitlines()[0])["thread_id"]

    def start_daemon(self):
        """Without Codex's own daemon, which a terminal also starts, no closed thread wakes."""
        self._case.command(["codex", "app-server", "daemon", "start"])

    def let_closed_conversations_wake(self):
        self.start_daemon()

    def shell(self, line):
        return Call("exec_command", {"cmd": line})

    def mcp(self, tool, /, **arguments):
        return Call(tool, arguments, "mcp__timer")

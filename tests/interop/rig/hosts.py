"""Pointing each host at the scripted model, with updates and telemetry off, and starting it."""

import json

from rig.case import is_isolated
from rig.model import Call
from rig.terminal import Terminal

_CODEX_CONFIG = """\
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


class _Host:
    def __init__(self, case):
        assert is_isolated(), "hosts run only inside a HostCase"
        self._case = case
        self.folder = case.home / f".{self.name}"
        self.folder.mkdir(exist_ok=True)

    def open(self, prompt, *flags):
        """Start a conversation in a terminal. Returns the terminal and the conversation's id."""
        terminal = Terminal(self._case, [self.name, prompt, *flags])
        try:
            return terminal, self._case.model.wait_for(prompt).thread
        except AssertionError as error:
            raise AssertionError(f"{error}; the screen had {terminal.text()[-2000:]}") from None


class Codex(_Host):
    """`config` is more TOML for config.toml."""

    name, ref_kind = "codex", "thread"

    def __init__(self, case, config=""):
        super().__init__(case)
        text = _CODEX_CONFIG.format(extra=config, url=case.model.url, work=case.work)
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

    def shell(self, line):
        return Call("exec_command", {"cmd": line})

    def mcp(self, tool, /, **arguments):
        return Call(tool, arguments, "mcp__timer")


class Claude(_Host):
    """`settings` are the contents of settings.json."""

    name = ref_kind = "claude"

    def __init__(self, case, settings=None):
        super().__init__(case)
        key = "not-a-key"
        case.env.update(
            ANTHROPIC_BASE_URL=case.model.url,
            ANTHROPIC_API_KEY=key,
            CLAUDE_CODE_TMPDIR=case.env["TMPDIR"],
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
            DISABLE_AUTOUPDATER="1",
            DISABLE_TELEMETRY="1",
        )
        first_run_answers = {
            "theme": "dark",
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [key], "rejected": []},
            "projects": {str(case.work): {"hasTrustDialogAccepted": True}},
        }
        (case.home / ".claude.json").write_text(json.dumps(first_run_answers))
        if settings is not None:
            (self.folder / "settings.json").write_text(json.dumps(settings))

    def closed(self, prompt, *flags):
        """Run one turn to its end, and return the session's id."""
        argv = ["claude", "-p", "--output-format", "json", *flags]
        return json.loads(self._case.command(argv, stdin=prompt).stdout)["session_id"]

    def shell(self, line):
        return Call("Bash", {"command": line})

    def mcp(self, tool, /, **arguments):
        return Call(f"mcp__timer__{tool}", arguments)

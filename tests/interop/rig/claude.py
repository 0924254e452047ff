"""Claude Code."""

import json

from rig.host import Host
from rig.model import Call


class Claude(Host):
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

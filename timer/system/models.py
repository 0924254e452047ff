"""Asking a language model one question, through a program that reads stdin and prints the answer.

The presets run an agent host as a bare model: no tools, no hooks, no saved session, and an empty
folder to stand in.
"""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping

from timer.core.followups.extraction import MAX_ANSWER_BYTES
from timer.core.followups.host_turns import EXTRACTING_VARIABLE
from timer.system.process import UNSTARTABLE, Result, Runner

_CLAUDE = (
    *("claude", "-p", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
    *("--no-session-persistence", "--settings", '{"disableAllHooks":true}'),
)
_CODEX = ("codex", "exec", "--skip-git-repo-check", "--ephemeral", "--sandbox=read-only")
_CODEX_SETTINGS = (
    "notify=[]",
    'web_search="disabled"',
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
)
_CODEX_FEATURES = (
    *("apps", "browser_use", "code_mode", "code_mode_only", "computer_use", "goals", "hooks"),
    *("image_generation", "memories", "model_catalog_lookup", "multi_agent", "multi_agent_v2"),
    *("plugins", "shell_tool", "sleep_tool", "tool_suggest", "unified_exec", "view_image"),
)
# Codex's catalog gives each model tools that no setting takes away, so it gets an edited copy.
_CODEX_MODEL_WITHOUT_TOOLS: dict[str, object] = {
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "multi_agent_version": None,
    "supports_search_tool": False,
    "tool_mode": None,
}
# Codex is asked this many things before the question itself, each under the same time limit.
RUNS_PER_ANSWER = 4


class _Unready(Exception):
    """A preset could not be put together; the argument is the result to report."""


class Model:
    """`command` is the value of `followups.model`; a program of the user's runs in `folder`."""

    def __init__(
        self, command: list[str], folder: str, env: Mapping[str, str], timeout: float
    ) -> None:
        self._command = command
        self._folder = folder
        self._env = {**env, EXTRACTING_VARIABLE: "1"}
        self._timeout = timeout

    def ask(self, runner: Runner, prompt: str) -> Result:
        if self._command not in (["codex"], ["claude"]):
            return self._run(runner, self._command, self._folder, prompt)
        try:
            with tempfile.TemporaryDirectory(prefix="timer-model-") as empty:
                argv = self._codex(runner, empty) if self._command == ["codex"] else list(_CLAUDE)
                return self._run(runner, argv, empty, prompt)
        except _Unready as unready:
            result: Result = unready.args[0]
            return result
        except OSError as error:
            return Result(UNSTARTABLE, stderr=f"cannot use a temporary folder: {error.strerror}")

    def _run(
        self, runner: Runner, argv: list[str], cwd: str, prompt: str, cap: int = MAX_ANSWER_BYTES
    ) -> Result:
        stdin = prompt.encode(errors="replace")
        return runner.run(
            argv, stdin=stdin, cwd=cwd, env=self._env, timeout=self._timeout, max_bytes=cap
        )

    def _codex(self, runner: Runner, folder: str) -> list[str]:
        """Codex has no one switch for this, and refuses names that it does not know. So ask it."""

        def query(*words: str) -> str:
            result = self._run(runner, ["codex", *words], folder, "", 32 << 20)
            if not result.ok:
                raise _Unready(result)
            return result.stdout

        known = {line.partition(" ")[0] for line in query("features", "list").splitlines()}
        disabled = [f"--disable={name}" for name in _CODEX_FEATURES if name in known]
        try:
            servers = [
                found["name"] for found in json.loads(query(*disabled, "mcp", "list", "--json"))
            ]
            catalog = json.loads(query("debug", "models"))
            for model in catalog["models"]:
                model.update(_CODEX_MODEL_WITHOUT_TOOLS)
        except (ValueError, LookupError, TypeError, AttributeError):
            cause = "this version of Codex does not list its tools in a form that Timer can read"
            raise _Unready(Result(UNSTARTABLE, stderr=cause)) from None
        path = os.path.join(folder, "models.json")
        with open(path, "w", encoding="utf-8") as file:
            json.dump(catalog, file)
        switched_off = ",".join(f"{_toml(name)}={{enabled=false}}" for name in servers)
        settings = (
            *_CODEX_SETTINGS,
            f"mcp_servers={{{switched_off}}}",
            f"model_catalog_json={_toml(path)}",
        )
        return [*_CODEX, *disabled, *(f"--config={setting}" for setting in settings), "-"]


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)

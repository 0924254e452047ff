"""Running Codex with no tools, as `followups.model`."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING

from timer.hosts.codex import as_toml

if TYPE_CHECKING:
    from timer.hosts.host import Query

_EXEC = ("codex", "exec", "--skip-git-repo-check", "--ephemeral", "--sandbox=read-only")
_SETTINGS = (
    "notify=[]",
    'web_search="disabled"',
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
)
_FEATURES = (
    *("apps", "browser_use", "code_mode", "code_mode_only", "computer_use", "goals", "hooks"),
    *("image_generation", "memories", "model_catalog_lookup", "multi_agent", "multi_agent_v2"),
    *("plugins", "shell_tool", "sleep_tool", "tool_suggest", "unified_exec", "view_image"),
)
# Codex's catalog gives each model tools that no setting takes away, so it gets an edited copy.
_MODEL_WITHOUT_TOOLS: dict[str, object] = {
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "multi_agent_version": None,
    "supports_search_tool": False,
    "tool_mode": None,
}


def argv(query: Query, folder: str) -> list[str]:
    """Codex has no one switch for this, and refuses names that it does not know. So ask it."""
    known = {line.partition(" ")[0] for line in query("features", "list").splitlines()}
    disabled = [f"--disable={name}" for name in _FEATURES if name in known]
    try:
        listed = json.loads(query(*disabled, "mcp", "list", "--json"))
        servers = [found["name"] for found in listed]
        catalog = json.loads(query("debug", "models"))
        for model in catalog["models"]:
            model.update(_MODEL_WITHOUT_TOOLS)
    except (ValueError, LookupError, TypeError, AttributeError):
        cause = "this version of Codex does not list its tools in a form that Timer can read"
        raise ValueError(cause) from None
    path = os.path.join(folder, "models.json")
    with open(path, "w", encoding="utf-8") as file:
        json.dump(catalog, file)
    switched_off = ",".join(f"{as_toml(name)}={{enabled=false}}" for name in servers)
    settings = (
        *_SETTINGS,
        f"mcp_servers={{{switched_off}}}",
        f"model_catalog_json={as_toml(path)}",
    )
    return [*_EXEC, *disabled, *(f"--config={setting}" for setting in settings), "-"]

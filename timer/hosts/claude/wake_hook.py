"""The entries in Claude Code's settings.json that keep a waiter in each open session."""

from __future__ import annotations

import copy
import json
import os
import shlex
from typing import TYPE_CHECKING

from timer.core.errors import invalid
from timer.store import user_files
from timer.system import installation
from timer.system.connection import Adjustment, read_object

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.store.store import Store

_FLAG = "--claude-waiter"
# SessionStart covers a session that has been reopened or cleared, and has had no turn since.
_MOMENTS = ("SessionStart", "Stop")
_TIMEOUT_SECONDS = 23 * 86400  # Just under what a JavaScript timer can hold.


def _hook(store: Store) -> Json:
    waiter = shlex.join([*installation.command("timer-supervisor"), _FLAG])
    line = f"export TIMER_STATE={shlex.quote(store.paths.state)}; exec {waiter}"
    return {"type": "command", "command": line, "asyncRewake": True, "timeout": _TIMEOUT_SECONDS}


def _is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and str(hook.get("command")).endswith(f" {_FLAG}")


def _hooks_in(group: object) -> list[object]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return hooks if isinstance(hooks, list) else []


def _edited(path: str, settings: Json, hook: Json | None) -> Json:
    """The settings with `hook` as our only one at each moment, or with none of ours."""
    settings = copy.deepcopy(settings)
    table = settings.get("hooks", {})
    if not isinstance(table, dict) or any(not isinstance(table.get(m, []), list) for m in _MOMENTS):
        raise invalid(f'"hooks" in {path} must map each event to a list', "correct it")
    for moment in _MOMENTS:
        groups = table.get(moment, [])
        ours = [found for group in groups for found in _hooks_in(group) if _is_ours(found)]
        if ours == ([hook] if hook else []):
            continue
        for group in [group for group in groups if any(map(_is_ours, _hooks_in(group)))]:
            group["hooks"] = [other for other in group["hooks"] if not _is_ours(other)]
            if not group["hooks"]:
                groups.remove(group)
        table[moment] = [*groups, {"hooks": [hook]}] if hook else groups
        if not table[moment]:
            del table[moment]
        settings["hooks"] = table
        if not table:
            del settings["hooks"]
    return settings


def plan(store: Store, folder: str, *, remove: bool) -> Adjustment:
    path = os.path.join(folder, "settings.json")
    hook = None if remove else _hook(store)

    def change() -> bytes:
        settings = _edited(path, read_object(store.disk, path), hook)
        text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
        return text.encode(errors="backslashreplace")

    def apply() -> None:
        user_files.update(store, path, change)

    old = read_object(store.disk, path)
    detail = f"{' and '.join(_MOMENTS)} in {path}"
    if _edited(path, old, hook) == old:
        return Adjustment("wake_hook", "none", detail)
    if remove:
        return Adjustment("wake_hook", "remove", detail, apply)
    return Adjustment(
        "wake_hook", "add" if _edited(path, old, None) == old else "update", detail, apply
    )

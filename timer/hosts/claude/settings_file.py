"""Our entries in Claude Code's settings.json: a waiter in each open session, and a permission."""

from __future__ import annotations

import copy
import os
import shlex
from typing import TYPE_CHECKING

from timer.core.errors import invalid
from timer.store import user_files
from timer.system import installation
from timer.system.connection import Adjustment, read_object, rewriting

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.store.store import Store

_FLAG = "--claude-waiter"
# SessionStart covers a session that has been reopened or cleared, and has had no turn since. After
# an API error there is StopFailure in the place of Stop.
_MOMENTS = ("SessionStart", "Stop", "StopFailure")
_TOOLS, _RECEIPT = "mcp__timer", ".timer-permission"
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


def plan_hook(store: Store, folder: str, *, remove: bool) -> Adjustment:
    path = os.path.join(folder, "settings.json")
    hook = None if remove else _hook(store)
    apply = rewriting(store, path, lambda settings: _edited(path, settings, hook))
    old = read_object(store.disk, path)
    detail = f"{', '.join(_MOMENTS)} in {path}"
    if _edited(path, old, hook) == old:
        return Adjustment("wake_hook", "none", detail)
    if remove:
        return Adjustment("wake_hook", "remove", detail, apply)
    return Adjustment(
        "wake_hook", "add" if _edited(path, old, None) == old else "update", detail, apply
    )


def plan_permission(store: Store, folder: str, *, is_given: bool) -> Adjustment:
    """A receipt tells our rule from the same one of the user's, which stays."""
    path, receipt = (os.path.join(folder, name) for name in ("settings.json", _RECEIPT))

    def edit(settings: Json) -> Json:
        permissions = settings.get("permissions", {})
        if not (isinstance(permissions, dict) and isinstance(permissions.get("allow", []), list)):
            raise invalid(f'"permissions" in {path} must have a list as "allow"', "correct it")
        allowed = permissions.get("allow", [])
        if (_TOOLS in allowed) == is_given:
            return settings
        allowed = [*allowed, _TOOLS] if is_given else [rule for rule in allowed if rule != _TOOLS]
        return _with(settings, "permissions", _with(permissions, "allow", allowed))

    old, detail = read_object(store.disk, path), f'"{_TOOLS}" in permissions.allow of {path}'
    if edit(old) == old:
        return Adjustment("tool_permission", "none", detail)
    if not (is_given or store.disk.stamp(receipt)):
        return Adjustment("tool_permission", "keep", f"{detail} is yours")

    def apply() -> None:
        if is_given:
            user_files.write(store.disk, receipt, f"timer connect added {_TOOLS}\n".encode())
        rewriting(store, path, edit)()
        if not is_given:
            store.disk.remove(receipt)

    return Adjustment("tool_permission", "add" if is_given else "remove", detail, apply)


def _with(holder: Json, field: str, value: object) -> Json:
    """A copy, in which the field is left out if it is empty."""
    return {name: v for name, v in {**holder, field: value}.items() if v or name != field}

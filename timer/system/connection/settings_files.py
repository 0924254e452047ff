"""Editing the settings.json of a host that keeps its hooks there, as lists under each event."""

from __future__ import annotations

import copy
import os
import shlex
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from timer.core.errors import invalid
from timer.system import installation
from timer.system.connection import Adjustment, with_member

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.system.connection.servers import Connection


NAME = "settings.json"


def path_of(connection: Connection) -> str:
    return os.path.join(connection.folder, NAME)


class WakeHook(NamedTuple):
    """The supervisor as a host's waiter, at each of these `moments` and with these `options`."""

    moments: tuple[str, ...]
    options: Json

    def plan(self, connection: Connection, *, remove: bool) -> Adjustment:
        path = path_of(connection)
        edit = partial(self._edited, connection, None if remove else self._entry(connection))
        old, detail = connection.read_object(path), f"{', '.join(self.moments)} in {path}"
        if edit(old) == old:
            return Adjustment("wake_hook", "none", detail)
        apply = partial(connection.rewrite, path, edit)
        if remove:
            return Adjustment("wake_hook", "remove", detail, apply)
        is_new = self._edited(connection, None, old) == old
        return Adjustment("wake_hook", "add" if is_new else "update", detail, apply)

    def _entry(self, connection: Connection) -> Json:
        supervisor, flag = shlex.join(installation.command("timer-supervisor")), _flag(connection)
        # The hook outlives Timer, and a host takes the status of one that is missing, broken or too
        # old for an order: to refuse its user's prompt, or to start a turn.
        guard = f'case "$({supervisor} --help 2>/dev/null)" in *{flag}*) ;; *) exit 0 ;; esac'
        state = shlex.quote(connection.store.paths.state)
        line = f"export TIMER_STATE={state}; {guard}; exec {supervisor} {flag}"
        return {"type": "command", "command": line, **self.options}

    def _edited(self, connection: Connection, hook: Json | None, settings: Json) -> Json:
        """The settings with `hook` as our only one at each moment, or with none of ours."""

        def is_ours(found: object) -> bool:
            command = found.get("command") if isinstance(found, dict) else None
            return str(command).endswith(f" {_flag(connection)}")

        settings = copy.deepcopy(settings)
        table = settings.get("hooks", {})
        if not isinstance(table, dict) or any(
            not isinstance(table.get(moment, []), list) for moment in self.moments
        ):
            cause = f'"hooks" in {path_of(connection)} must map each event to a list'
            raise invalid(cause, "correct it")
        for moment in self.moments:
            groups = table.get(moment, [])
            ours = [found for group in groups for found in _hooks_in(group) if is_ours(found)]
            if ours == ([hook] if hook else []):
                continue
            for group in [group for group in groups if any(map(is_ours, _hooks_in(group)))]:
                group["hooks"] = [other for other in group["hooks"] if not is_ours(other)]
                if not group["hooks"]:
                    groups.remove(group)
            groups = [*groups, {"hooks": [hook]}] if hook else groups
            settings = with_member(settings, ("hooks", moment), groups)
        return settings


def _flag(connection: Connection) -> str:
    return f"--{connection.name}-waiter"


def _hooks_in(group: object) -> list[object]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return hooks if isinstance(hooks, list) else []

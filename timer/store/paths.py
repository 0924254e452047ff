"""Where the store's files are. Everything else knows a file only by its role.

Stored data names roles and never paths, so it cannot point outside the store.
"""

from __future__ import annotations

import binascii
import os

from timer.core.errors import TimerError
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

# Several state files may share one log. These roles go with the log; the rest with the state.
SHARED_ROLES = ("log", "registry", "registry-0.8", "registry-journal-0.8", "dead")
_BESIDE_STATE = {
    "history": "history.jsonl",
    "ledger": "runs.jsonl",
    "heartbeat": "heartbeat.json",
    "followups": "followups.json",
}


def expand(env: Mapping[str, str], path: str, cwd: str | None = None) -> str:
    """An absolute path, with `~` taken from `env`."""
    if env.get("HOME") and (path == "~" or path.startswith("~/")):
        path = env["HOME"] + path[1:]
    return os.path.abspath(os.path.join(cwd or "", os.path.expanduser(path)))


def _with_suffix(path: str, suffix: str) -> str:
    return os.path.splitext(path)[0] + suffix


def _beside(path: str, usual_name: str, name: str) -> str:
    """A companion file, prefixed with its principal's name if that is not the usual one."""
    folder, base = os.path.split(path)
    return os.path.join(folder, name if base == usual_name else f"{base}.{name}")


class Paths:
    def __init__(self, env: Mapping[str, str]) -> None:
        def setting(name: str, default: str) -> str:
            return expand(env, env.get(name) or default)

        data = env.get("XDG_DATA_HOME") or "~/.local/share"
        config = env.get("XDG_CONFIG_HOME") or "~/.config"
        self.state = setting("TIMER_STATE", f"{data}/timer/timers.json")
        self.state_folder = os.path.dirname(self.state)
        self.log = setting("TIMER_EVENTS", os.path.join(self.state_folder, "events.jsonl"))
        self.log_folder = os.path.dirname(self.log)
        self.registry = setting("TIMER_CONSUMERS", self.beside_log("consumers.json"))
        self.config = setting("TIMER_CONFIG", f"{config}/timer/config.json")
        self.trusted = os.path.join(os.path.dirname(self.config), "trusted")
        self.lock = _with_suffix(self.log, ".lock")
        self.registry_lock = _with_suffix(self.registry, ".lock")
        self.journal = self.log + ".journal"
        # Tells apart the state files that share a log, and survives moving the whole folder.
        state_tag = os.path.basename(self.state)
        if self.state_folder != self.log_folder:
            folders = map(os.path.realpath, (self.state_folder, self.log_folder))
            state_tag = os.path.normpath(os.path.join(os.path.relpath(*folders), state_tag))
        self.state_tag = f"{binascii.crc32(os.fsencode(state_tag)):08x}"
        self._roles = {
            "state": self.state,
            "state-0.8": self.state + ".0.8-backup",
            "log": self.log,
            "registry": self.registry,
            "registry-0.8": self.registry + ".0.8-backup",
            "registry-journal-0.8": self.registry + ".compact-journal",
            "dead": self.beside_log("dead-letters.json"),
        }

    def written_out(self, env: Mapping[str, str], theirs: Mapping[str, str]) -> dict[str, str]:
        """Another process's variables, changed so that it uses the files that `env` gave us."""
        changed = {**theirs, "TIMER_STATE": self.state, "TIMER_CONFIG": self.config}
        for name, path in (("TIMER_EVENTS", self.log), ("TIMER_CONSUMERS", self.registry)):
            changed.pop(name, None)
            if env.get(name):
                changed[name] = path
        return changed

    def beside_state(self, name: str) -> str:
        return _beside(self.state, "timers.json", name)

    def beside_log(self, name: str) -> str:
        return _beside(self.log, "events.jsonl", name)

    def of(self, role: str) -> str:
        if role in self._roles:
            return self._roles[role]
        if role in _BESIDE_STATE:
            return self.beside_state(_BESIDE_STATE[role])
        kind, _, digits = role.partition("-")
        if (
            kind in ("pool", "archive")
            and len(digits) == 16
            and not digits.strip("0123456789abcdef")
        ):
            return self.beside_state(f"{role}.json")
        raise TimerError(
            "corrupt_state",
            f"{self.journal} names {quoted(role)}, which is not a store file",
            "run `timer repair`",
        )

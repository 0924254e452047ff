"""Where the store's files are. Everything else knows a file only by its role.

Stored data names roles and never paths, so it cannot point outside the store.
"""

from __future__ import annotations

import binascii
import os

from timer.core.documents import FILES, Document
from timer.core.errors import TimerError
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from timer.core.documents import StoreFile

PATCHES = ".patches"  # Added to a document's role, or to its path, it gives that of its patches.


def is_tag(text: str) -> bool:
    return len(text) == 16 and not text.strip("0123456789abcdef")


def is_shared(role: str) -> bool:
    """Several state files may share one log, and with it the files that lie beside it."""
    role = role.removesuffix(PATCHES)
    return role in FILES and FILES[role].beside != "state"


def is_document(role: str) -> bool:
    stem, _, tag = role.partition("-")
    return isinstance(FILES.get(stem if is_tag(tag) else role), Document)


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
        self.journal = self.log + ".redo"
        self.journal_1 = self.log + ".journal"  # 0.9.0 would empty one that it cannot read.
        self.home = expand(env, "~")
        # Tells apart the state files that share a log, and survives moving the whole folder.
        state_tag = os.path.basename(self.state)
        if self.state_folder != self.log_folder:
            folders = map(os.path.realpath, (self.state_folder, self.log_folder))
            state_tag = os.path.normpath(os.path.join(os.path.relpath(*folders), state_tag))
        self.state_tag = f"{binascii.crc32(os.fsencode(state_tag)):08x}"
        # In the order in which they are replayed: what was parked for this state file is older.
        self.journals = [
            main + parked
            for main in (self.journal, self.journal_1)
            for parked in (f"-{self.state_tag}", "")
        ]
        self._roles: dict[str, str] = {}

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
        if role not in self._roles:
            self._roles[role] = self._locate(role)
        return self._roles[role]

    def _locate(self, role: str) -> str:
        if role.endswith(PATCHES) and is_document(role.removesuffix(PATCHES)):
            return self.of(role.removesuffix(PATCHES)) + PATCHES
        stem, _, tag = role.partition("-")
        file, tag = (FILES.get(stem), tag) if is_tag(tag) else (FILES.get(role), "")
        if file is None or ("{}" in file.name) != bool(tag):
            raise TimerError(
                "corrupt_state",
                f"{self.journal} names {quoted(role)}, which is not a store file",
                "run `timer repair`",
            )
        return self._place(file, tag)

    def _place(self, file: StoreFile, tag: str) -> str:
        if file.name[:1] in ("", "."):
            principals = {"state": self.state, "log": self.log, "registry": self.registry}
            return principals[file.beside] + file.name
        beside = self.beside_state if file.beside == "state" else self.beside_log
        return beside(file.name.format(tag))

    def roles(self, file: StoreFile, names_in: Callable[[str], list[str]]) -> list[str]:
        """The file's role or, if there may be many of it, the role of each that exists."""
        if "{}" not in file.name:
            return [file.role]
        folder, pattern = os.path.split(self._place(file, "\0"))
        head, _, tail = pattern.partition("\0")
        every = {name.removesuffix(PATCHES) for name in names_in(folder)}
        names = (name for name in every if name.startswith(head) and name.endswith(tail))
        tags = sorted(name.removeprefix(head).removesuffix(tail) for name in names)
        return [f"{file.role}-{tag}" for tag in tags if is_tag(tag)]

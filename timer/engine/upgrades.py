"""Noticing that Timer has been upgraded or removed under a running daemon."""

from __future__ import annotations

import importlib
import os
import pkgutil
import sys
import time
from collections.abc import Mapping

from timer.core import inputs
from timer.system import programs
from timer.system.process import Runner

_LOOK_EVERY_SECONDS, _RETRY_SECONDS, _PROBE_SECONDS = 2, 60, 20
_USED_BY_A_DAEMON = (
    *("timer.core", "timer.store", "timer.system", "timer.hosts", "timer.engine"),
    *("timer_supervisor.hosts", "timer_supervisor.inbox"),
)
_UNUSED_BY_A_DAEMON = ("timer.store.repair", "timer.system.connection", "timer.system.services")


def _load_everything() -> None:
    """Once the files have changed, a late import would fail or mix two versions."""
    for name in _USED_BY_A_DAEMON:
        folders = importlib.import_module(name).__path__
        for module in pkgutil.walk_packages(folders, f"{name}."):
            if not module.name.startswith(_UNUSED_BY_A_DAEMON):
                importlib.import_module(module.name)


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_mtime_ns, found.st_ino


def _current_folder() -> str | None:
    try:
        return os.getcwd()
    except OSError:
        return None


class UpgradeWatch:
    """`trouble` says why the daemon cannot follow an upgrade, if it cannot."""

    def __init__(self, env: Mapping[str, str]) -> None:
        _load_everything()
        self.trouble: str | None = None
        self._successor: list[str] | None = None  # The argv of this daemon in the new version.
        self._env = env
        self._folder = _current_folder()
        self._script = os.path.abspath(sys.argv[0])
        self._script_was_at = os.path.realpath(self._script)
        ours = (module for name, module in sys.modules.items() if name.partition(".")[0] == "timer")
        self._watched = [self._script, *(m.__file__ for m in ours if m.__file__)]
        self._loaded = self._seen = self._stamps()
        self._looked_at = time.monotonic()
        self._failed: tuple[object, float] = None, 0  # For which stamps, and when.

    def _stamps(self) -> object:
        return list(map(_stamp, self._watched))

    def look(self, hooks: list[str]) -> bool:
        """Whether a new version has shown that it runs. It may be called at any rate."""
        now = time.monotonic()
        if self._successor is None and now - self._looked_at >= _LOOK_EVERY_SECONDS:
            before, self._seen, self._looked_at = self._seen, self._stamps(), now
            if self._seen == before and self._seen != self._loaded:  # The installer has finished.
                self._try_new_version(now, hooks)
        return self._successor is not None

    def restart(self) -> None:
        """Become the new version. If this returns, it has failed, and will be tried again."""
        argv, self._successor = self._successor, None
        assert argv, "`look` finds it"
        try:
            os.execv(argv[0], argv)
        except OSError as error:
            self._fail(f"cannot run {argv[0]}: {error.strerror}")

    def _try_new_version(self, now: float, hooks: list[str]) -> None:
        tried, tried_at = self._failed
        if tried == self._seen and now - tried_at < _RETRY_SECONDS:
            return
        argv = self._command_line()
        if (obstacle := self._obstacle(argv, hooks)) is None:
            self._successor = argv
        else:
            self._fail(obstacle)

    def _fail(self, cause: str) -> None:
        self._failed = self._seen, time.monotonic()
        self.trouble = (
            f"Timer has been replaced or removed, but the daemon keeps its version: {cause}"
        )

    def _command_line(self) -> list[str]:
        """A package manager may point the command at a new copy, with another Python."""
        has_moved = os.path.realpath(self._script) != self._script_was_at
        if (has_moved or not os.path.exists(sys.executable)) and os.access(self._script, os.X_OK):
            return [self._script, *sys.argv[1:]]
        return [sys.executable, *sys.orig_argv[1:]]

    def _obstacle(self, argv: list[str], hooks: list[str]) -> str | None:
        for hook in hooks:
            if not programs.which({}, hook):
                return f"its hook, {hook}, is missing"
        if _current_folder() != self._folder:  # Its flags may be relative to that.
            return f"{self._folder}, where it was started, has moved or gone"
        # Asking for help loads all that a daemon starts with.
        result = Runner().run([*argv, "--help"], timeout=_PROBE_SECONDS, env=self._env)
        return None if result.ok else inputs.last_line(result.stderr)[-200:] or result.describe()

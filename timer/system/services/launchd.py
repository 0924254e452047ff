"""A launchd agent: writing its property list, reading it back, and driving `launchctl`."""

from __future__ import annotations

import os
import plistlib
import shlex
from collections.abc import Callable
from xml.parsers.expat import ExpatError

from timer.core.errors import TimerError, invalid
from timer.store import presence
from timer.store.legacy import migration
from timer.store.paths import expand
from timer.store.session import Session
from timer.store.world import StoreWorld
from timer.system.process import Result
from timer.system.services.manager import Manager, Service

_PATIENCE_SECONDS = 25  # launchd gives a job 20 seconds to stop.
_SHORT_PATIENCE_SECONDS = 3
_FAILED, _NO_DESKTOP_LOGIN = 5, 125  # The first is also what a job that is still leaving causes.


class Launchd(Manager):
    platform = "launchd"
    tool = "launchctl"
    usual_path = "~/Library/LaunchAgents/com.tszaks.timer-supervisor.plist"
    _may_be_leaving = False

    @property
    def label(self) -> str:
        return os.path.splitext(os.path.basename(self.path))[0]

    @property
    def _domain(self) -> str:
        return f"gui/{os.getuid()}"

    @property
    def _target(self) -> str:
        return f"{self._domain}/{self.label}"

    def _log(self, suffix: str) -> str:
        name = f"{self.companion}-daemon" if self.companion else "timer-supervisor"
        return expand(self.env, f"~/Library/Logs/Timer/{name}{suffix}")

    def render(self, service: Service) -> bytes:
        # Any other ProcessType throttles the job and its children, and lets its timers drift.
        job = {
            "Label": self.label,
            "ProgramArguments": service.argv,
            "EnvironmentVariables": service.env,
            "RunAtLoad": True,
            "KeepAlive": True,
            "ThrottleInterval": 10 if self.companion else 2,
            "ProcessType": "Interactive",
            "SoftResourceLimits": {"NumberOfFiles": 4096},  # Else 256, which checks can use up.
            "AbandonProcessGroup" if self.companion else "LegacyTimers": True,
            "StandardOutPath": self._log(".log"),
            "StandardErrorPath": self._log(".error.log"),
        }
        try:
            return plistlib.dumps(job)
        except ValueError:
            raise invalid("launchd cannot take a path with a control character in it") from None

    def parse(self, raw: bytes) -> Service:
        try:
            job = plistlib.loads(raw)
            env = job.get("EnvironmentVariables", {})
            return Service([*map(str, job["ProgramArguments"])], {k: str(env[k]) for k in env})
        except (ValueError, ExpatError, KeyError, TypeError, AttributeError):
            return Service([], {})

    def _is_loaded(self) -> bool:
        return self.ask("print", self._target).ok

    def _has_daemon(self) -> bool:
        with Session(self.store, StoreWorld, "peek", None):
            return bool(presence.daemons(self.store) or migration.old_daemon_pid(self.store))

    def _is_our_job(self, listing: Result) -> bool:
        """A stand-in for `launchctl` may say yes to everything, and start and stop nothing."""
        return os.path.basename(self.path) in listing.stdout

    def is_running(self) -> bool:
        """A job that keeps crashing is loaded too, so the daemon must also hold its lock."""
        listing = self.ask("print", self._target)
        needs_daemon = not self.companion and self._is_our_job(listing)
        return listing.ok and (not needs_daemon or self._has_daemon())

    def _is_gone(self) -> bool:
        listing = self.ask("print", self._target)
        return not (listing.ok and (self._is_our_job(listing) or self._has_daemon()))

    def _bootstrap(self) -> None:
        self.store.disk.make_folder(os.path.dirname(self._log("")))
        self.ask("enable", self._target)
        attempts = []

        def is_settled() -> bool:
            attempts.append(self.ask("bootstrap", self._domain, self.path))
            return attempts[-1].status != _FAILED or not self._has_desktop()

        patience = _PATIENCE_SECONDS if self._may_be_leaving else _SHORT_PATIENCE_SECONDS
        self.within(patience, is_settled)
        if not attempts[-1].ok:
            raise self.refusal("bootstrap", attempts[-1], self._advice(attempts[-1]))
        self.ask("kickstart", self._target)  # launchd may put off RunAtLoad.

    def _has_desktop(self) -> bool:
        return self._may_be_leaving or self.ask("print", self._domain).ok

    def _advice(self, failure: Result) -> str:
        """The job never ran, so there is no log to point at."""
        if failure.status == _NO_DESKTOP_LOGIN or not self._has_desktop():
            return "log in at this Mac's desktop, then run it again"
        return (
            "allow it under Login Items in System Settings, and check the file with"
            f" `plutil -lint {shlex.quote(self.path)}`"
        )

    def start(self) -> None:
        self._bootstrap()
        if not (self._is_loaded() and self.within(_PATIENCE_SECONDS, self.is_running)):
            raise TimerError(
                "service_failed",
                f"launchd loaded {self.label}, but it is not running",
                f"see {self.where_to_look()}",
            )

    def stop(self) -> None:
        result = self.ask("bootout", self._target)  # Returns before the job is gone.
        self._may_be_leaving |= result.ok
        if not self.within(_PATIENCE_SECONDS, self._is_gone):
            raise self.refusal("bootout", result, f"{self.label} is still loaded; try again")

    def uninstall(self) -> None:
        self.stop()
        self.write(None)

    def checkpoint(self) -> Callable[[], None]:
        raw, loaded = self.read(), self._is_loaded()

        def restore() -> None:
            if self.read() != raw:
                self.write(raw)
            if loaded and raw is not None:
                self._bootstrap()

        return restore

    def where_to_look(self) -> str:
        return self._log(".error.log")

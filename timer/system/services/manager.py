"""What systemd and launchd have in common: one user service, its file, and its manager's tool."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from timer.core.errors import TimerError
from timer.store import user_files
from timer.store.paths import expand
from timer.system import programs
from timer.system.process import UNSTARTABLE, Result, Runner

if TYPE_CHECKING:
    from timer.store.store import Store

_TOOL_SECONDS = 120  # Longer than systemd itself waits for a start or a stop.
_POLL_SECONDS = 0.1


@dataclass
class Service:
    argv: list[str]
    env: dict[str, str]


class Manager:
    """One service of the user's, as its manager sees it.

    With a `companion` name it is a second service beside Timer's own, running something else.
    """

    platform: str
    tool: str
    usual_path: str

    def __init__(
        self, env: Mapping[str, str], store: Store, runner: Runner, companion: str | None = None
    ) -> None:
        self.env = env
        self.store = store
        self.runner = runner
        self.companion = companion
        stem, suffix = os.path.splitext(
            expand(env, env.get("TIMER_SERVICE_PATH") or self.usual_path)
        )
        self.path = f"{stem}-{companion}{suffix}" if companion else stem + suffix

    def render(self, service: Service) -> bytes:
        raise NotImplementedError

    def parse(self, raw: bytes) -> Service:
        """Make what can be made of a file, which 0.8.0 or a person may have written."""
        raise NotImplementedError

    def is_running(self) -> bool:
        raise NotImplementedError

    def start(self) -> None:
        """Enable and start the stopped service from its file, and see that it runs."""
        raise NotImplementedError

    def stop(self) -> None:
        """Returns once its process is gone."""
        raise NotImplementedError

    def uninstall(self) -> None:
        raise NotImplementedError

    def checkpoint(self) -> Callable[[], None]:
        """A function that puts the stopped service back as it is now."""
        raise NotImplementedError

    def where_to_look(self) -> str:
        """Where the service's own messages go."""
        raise NotImplementedError

    def detached(self) -> list[str]:
        """The argv prefix with which the service starts a program that is to outlive it."""
        return []

    def read(self) -> bytes | None:
        return self.store.disk.read(self.store.disk.resolve(self.path))

    def installed(self) -> Service | None:
        raw = self.read()
        return None if raw is None else self.parse(raw)

    def write(self, raw: bytes | None) -> None:
        disk = self.store.disk
        if raw is None:
            disk.remove(self.path)
            return
        try:
            user_files.write(disk, self.path, raw)
        except OSError as error:
            raise TimerError(
                "service_failed",
                f"cannot write {self.path}: {error.strerror}",
                "run `timer setup` as yourself, outside any sandbox",
            ) from None

    def program(self) -> str:
        variable = f"TIMER_{self.tool.upper()}_BIN"
        found = programs.find(self.env, self.tool, variable)
        if found is None:
            raise TimerError(
                "missing_dependency",
                f"{self.tool} is not on PATH",
                f"set {variable}, or have something else keep `timer daemon` running",
            )
        return found

    def ask(self, *words: str) -> Result:
        result = self.runner.run([self.program(), *words], timeout=_TOOL_SECONDS, env=self.env)
        if result.ending == UNSTARTABLE:
            raise TimerError("missing_dependency", result.describe())
        return result

    def refusal(self, step: str, result: Result, hint: str | None = None) -> TimerError:
        return TimerError(
            "service_failed",
            f"{self.tool} {step} failed: {result.complaint()}",
            hint or f"see {self.where_to_look()}",
        )

    def within(self, seconds: float, condition: Callable[[], bool]) -> bool:
        clock = self.store.clock
        give_up_at = clock.monotonic() + seconds
        while not condition():
            if clock.monotonic() >= give_up_at:
                return False
            clock.sleep(_POLL_SECONDS)
        return True

"""Where the soak happens: a home, a small disk for the store, and programs kept running."""

from __future__ import annotations

import json
import os
import shlex
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from harness import Bench

from soaking.verdict import Verdict

Json = dict[str, Any]

_RESTART_SECONDS = 1
_SETTINGS = {
    "delivery": {"retry_delays": ["1s", "2s", "4s"]},
    "execution": {"retained_executions": 100_000, "max_log_bytes": 8_000_000},
}


class Load(Protocol):
    """One kind of work. Making it starts as much of that as the last release can do."""

    def after_upgrade(self, seconds_left: float) -> None: ...

    def wind_down(self) -> None: ...

    def judge(self) -> Verdict: ...


class Exit(NamedTuple):
    """One that nobody asked for."""

    name: str
    started_at: float
    status: int
    said: str


class Site:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.env = bench, bench.home()
        self.home = Path(self.env["HOME"])
        self.disk = bench.scratch / "small"
        self.disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", self.disk], check=True)
        self.env["TIMER_STATE"] = str(self.disk / "timer/timers.json")
        self.env["TIMER_CONFIG"] = str(self.home / "config.json")
        self.configure()
        self.programs: dict[str, Sequence[str]] = {}
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.exits: list[Exit] = []
        self.installs: list[tuple[float, float]] = []
        self.full_spells: list[list[float]] = []  # Each one's start and end.
        self.short_spells: list[list[float]] = []  # Of descriptors.
        self._started_at: dict[str, float] = {}

    def configure(self, **settings: object) -> None:
        (self.home / "config.new").write_text(json.dumps(_SETTINGS | settings))
        (self.home / "config.new").rename(self.env["TIMER_CONFIG"])

    def script(self, name: str, text: str) -> str:
        (self.home / name).write_text(text)
        (self.home / name).chmod(0o755)
        return str(self.home / name)

    def ask(self, *words: str) -> Json:
        """A command that must succeed."""
        reply: Json = json.loads(self.bench.run(self.env, words[0], "--json", *words[1:]))
        return reply

    def install(self, wheel: str) -> None:
        began = time.time()
        self.bench.install(wheel)
        self.installs.append((began, time.time()))

    def keep_running(self, name: str, argv: Sequence[str]) -> None:
        """As a service manager would: again and again, until it exits with 0."""
        self.programs[name] = argv
        self._start(name)

    def keep_asking(self, name: str, pause: float, *commands: str) -> None:
        """Run `timer` with each of these shell words in turn. The file `name` gets the replies."""
        each = (
            f"key=$(cat /proc/sys/kernel/random/uuid); {shlex.quote(self.bench.timer)} {words}"
            f" >> {shlex.quote(name)}; sleep {pause};"
            for words in commands
        )
        pick = 'pick() { shuf -i "$1" -n 1; }'
        self.keep_running(
            f"starter {name}", ["sh", "-c", f"{pick}; while :; do {' '.join(each)} done"]
        )

    def _start(self, name: str) -> None:
        self._started_at[name] = time.time()
        with (self.home / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                self.programs[name],
                env=self.env,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def restart(self, name: str) -> bool:
        """With kill -9. Says false if it was not running."""
        if was_running := self._kill(name):
            self._start(name)
        return was_running

    def stop(self, name: str) -> None:
        self._kill(name)
        del self.programs[name]

    def _kill(self, name: str) -> bool:
        process = self.processes.get(name)
        if process is None or process.poll() is not None:
            return False
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        self.processes.pop(name).wait()
        return True

    def tend_for(self, seconds: float) -> None:
        end = time.time() + seconds
        while True:
            for name in list(self.programs):
                self._tend(name)
            if time.time() >= end:
                return
            time.sleep(min(0.2, seconds))

    def _tend(self, name: str) -> None:
        started_at = self._started_at[name]
        if name not in self.processes:
            if time.time() - started_at >= _RESTART_SECONDS:
                self._start(name)
        elif (status := self.processes[name].poll()) is not None:
            del self.processes[name]
            said = self.lines(f"{name}.log") or [""]
            self.exits.append(Exit(name, started_at, status, said[-1]))
            if status == 0:
                del self.programs[name]

    def exits_of_this_tree(self, kind: str) -> list[Exit]:
        """A program that starts while its files are being replaced cannot be blamed."""
        return [
            found
            for found in self.exits
            if found.name.startswith(kind)
            and found.started_at > self.installs[0][1]
            and not any(began - 2 < found.started_at < end for began, end in self.installs[1:])
        ]

    def lines(self, name: str) -> list[str]:
        """Of a file of evidence, without one that is still being written."""
        path = self.home / name
        return path.read_text().split("\n")[:-1] if path.exists() else []

    def rows(self, name: str) -> list[Any]:
        return [json.loads(line) for line in self.lines(name)]

    def confirmed(self, name: str, verdict: Verdict) -> list[Json]:
        """The records that a starter was told had been stored."""
        replies = self.rows(name)
        stored = [reply for reply in replies if reply["ok"]]
        verdict.require("confirmed", len(stored))
        codes = Counter(reply["error"]["code"] for reply in replies if not reply["ok"])
        verdict.note("refused", dict(codes))
        return stored

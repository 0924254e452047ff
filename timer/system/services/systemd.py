"""A systemd user unit: writing it, reading it back, and driving `systemctl --user`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from timer.store.paths import expand
from timer.system.services.manager import Manager, Service

_DAEMON = """\
[Unit]
Description=Timer: deliver wake events
StartLimitIntervalSec=0

[Service]
Type=notify
{command}
Restart=on-failure
RestartSec=2
# The daemon ends its own hooks. An agent's turn that one of them started may finish.
KillMode=process

[Install]
WantedBy=default.target
"""
_COMPANION = """\
[Unit]
Description=Timer: keep the {name} daemon running
StartLimitIntervalSec=0

[Service]
Type=exec
{command}
Restart=on-failure
RestartSec=10

[Install]
WantedBy=default.target
"""
# Besides the controls: bytes that are not UTF-8, as Python holds them.
_SPECIAL = re.compile(r"[\x00-\x1f\x7f\udc80-\udcff]")
_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\\.|[^\s"'\\])+""")
_QUOTED = re.compile(r"""(["'])((?:\\.|(?!\1).)*)\1""")
_ESCAPE = re.compile(r"\\x[0-9a-f]{2}|\\.|%[%h]")
_NO_BUS = "log in as this user (`su` and `sudo` start no session), or set XDG_RUNTIME_DIR"


def _quote(text: str) -> str:
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return '"' + _SPECIAL.sub(lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", text) + '"'


def _words(value: str, home: str) -> list[str]:
    plain = {"%%": "%", "%h": home, "\\n": "\n", "\\t": "\t", "\\s": " "}

    def unescape(found: re.Match[str]) -> str:
        if len(found[0]) == 4:
            return os.fsdecode(bytes.fromhex(found[0][2:]))
        return plain.get(found[0], found[0][1])

    return [_ESCAPE.sub(unescape, _QUOTED.sub(r"\2", word)) for word in _WORD.findall(value)]


class Systemd(Manager):
    platform = "systemd"
    tool = "systemctl"
    usual_path = "~/.config/systemd/user/timer-supervisor.service"

    @property
    def unit(self) -> str:
        return os.path.basename(self.path)

    def render(self, service: Service) -> bytes:
        argv = service.argv
        if _SPECIAL.search(argv[0]) or {*argv[0]} & {*"'\"\\$"}:  # Not allowed in a program's path.
            argv = ["/usr/bin/env", *argv]
        # `$` is special in arguments only.
        lines = ["ExecStart=" + " ".join(_quote(word).replace("$", "$$") for word in argv)]
        lines += [f"Environment={_quote(f'{name}={value}')}" for name, value in service.env.items()]
        template = _COMPANION if self.companion else _DAEMON
        return template.format(name=self.companion, command="\n".join(lines)).encode()

    def parse(self, raw: bytes) -> Service:
        service, home = Service([], {}), expand(self.env, "~")
        for line in os.fsdecode(raw).replace("\\\n", " ").split("\n"):
            setting, _, value = (part.strip() for part in line.partition("="))
            if setting == "ExecStart":
                service.argv = [word.replace("$$", "$") for word in _words(value, home)]
            elif setting == "Environment":
                service.env.update(word.partition("=")[::2] for word in _words(value, home))
        return service

    def _must(self, *words: str) -> None:
        result = self.ask("--user", *words)
        if not result.ok:
            hint = _NO_BUS if "connect to" in result.stderr else None
            raise self.refusal(" ".join(words), result, hint)

    def is_running(self) -> bool:
        result = self.ask("--user", "is-active", self.unit)
        return result.ok and result.stdout.strip() == "active"

    def start(self) -> None:
        self._must("daemon-reload")
        self.ask("--user", "reset-failed", self.unit)  # Fails for a unit that is not loaded.
        self._must("enable", "--now", self.unit)
        self._must("is-active", self.unit)

    def stop(self) -> None:
        # Stopping fails for a unit that the manager does not know, which is as good.
        if not self.ask("--user", "stop", self.unit).ok and self.is_running():
            self._must("stop", self.unit)

    def uninstall(self) -> None:
        result = self.ask("--user", "disable", "--now", self.unit)
        if not result.ok and self.is_running():
            raise self.refusal("disable", result)
        self.write(None)
        self.ask("--user", "daemon-reload")
        self.ask("--user", "reset-failed", self.unit)

    def checkpoint(self) -> Callable[[], None]:
        raw = self.read()
        if raw is None:
            return self.uninstall
        enabled, running = self.ask("--user", "is-enabled", self.unit).ok, self.is_running()

        def restore() -> None:
            if self.read() != raw:
                self.write(raw)
            if not enabled:
                self.ask("--user", "disable", self.unit)
            self.ask("--user", "daemon-reload")
            self.ask("--user", "reset-failed", self.unit)
            if running:
                self._must("start", self.unit)

        return restore

    def where_to_look(self) -> str:
        return f"`journalctl --user -u {self.unit}`"

    def detached(self) -> list[str]:
        return ["systemd-run", "--user", "--scope", "--quiet", "--collect"]

"""Desktop notifications and their sound: which programs this machine has, and how to call them.

A title or a body is only ever an argument of its own, never part of a script.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Final, NamedTuple

from timer.core.errors import TimerError
from timer.system import programs

if TYPE_CHECKING:
    from timer.core.vocabulary import Settings
    from timer.system.process import Result, Runner

CUSTOM: Final = "notify.command"
TIMEOUT_SECONDS = 10
_BUS_NAME, _BUS_PATH = "org.freedesktop.Notifications", "/org/freedesktop/Notifications"
_LINUX_SOUND = "/usr/share/sounds/freedesktop/stereo/complete.oga"
_MACOS_SOUND = "/System/Library/Sounds/Glass.aiff"
# Colours and cursor movements; titles and links.
_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b\n]*(?:\a|\x1b\\)")


class Notification(NamedTuple):
    title: str
    body: str
    stays: bool = False  # Until it is dismissed, where the desktop lets us choose.

    def plain(self) -> Notification:
        return self._replace(title=_plain(self.title), body=_plain(self.body))


def _markup(body: str) -> str:
    """A notification server reads the body as markup, and the title as plain text."""
    return body.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _expiry_ms(note: Notification) -> str:
    return "0" if note.stays else "-1"


def _notify_send(note: Notification) -> list[str]:
    body = _markup(note.body).replace("\\", "\\\\")  # It expands escapes, in the body only.
    return ["--app-name=Timer", f"--expire-time={_expiry_ms(note)}", "--", note.title, body]


def _busctl(note: Notification) -> list[str]:
    call = ["--user", "--", "call", _BUS_NAME, _BUS_PATH, _BUS_NAME, "Notify", "susssasa{sv}i"]
    return [*call, "Timer", "0", "", note.title, _markup(note.body), "0", "0", _expiry_ms(note)]


def _gdbus(note: Notification) -> list[str]:
    call = ["call", "--session", "--dest", _BUS_NAME, "--object-path", _BUS_PATH]
    # It parses each argument as a GVariant, whose strings are quoted as JSON's are.
    title, body = (json.dumps(t, ensure_ascii=False) for t in (note.title, _markup(note.body)))
    values = ['"Timer"', "uint32 0", '""', title, body, "@as []", "@a{sv} {}"]
    return [*call, "--method", f"{_BUS_NAME}.Notify", *values, f"int32 {_expiry_ms(note)}"]


def _osascript(note: Notification) -> list[str]:
    show = "display notification (item 2 of argv) with title (item 1 of argv)"
    return ["-e", "on run argv", "-e", show, "-e", "end run", "--", note.title, note.body]


def _terminal_notifier(note: Notification) -> list[str]:
    def text(value: str) -> str:
        # It reads a value as a flag or a property list, unless that starts with a backslash.
        return value if value[:1].isalnum() else f"\\{value}"

    return ["-title", text(note.title), "-message", text(note.body)]


_LINUX = {"notify-send": _notify_send, "busctl": _busctl, "gdbus": _gdbus}
_MACOS = {"terminal-notifier": _terminal_notifier, "osascript": _osascript}
# macOS drops the notifications of an app that has not been allowed, and tells nobody.
PERMISSION_ADVICE = {
    "osascript": 'open Script Editor, run `display notification "x"` there once and allow it;'
    " then give Script Editor the style Alerts under Notifications in System Settings",
    "terminal-notifier": "allow terminal-notifier, with the style Alerts, under Notifications in"
    " System Settings",
}
_LINUX_PLAYERS = (
    ["canberra-gtk-play", "--id=complete"],
    ["pw-play", _LINUX_SOUND],
    ["paplay", _LINUX_SOUND],
)
_MACOS_PLAYERS = (["afplay", _MACOS_SOUND],)


class Notifier(NamedTuple):
    name: str  # Such as `notify-send`, or CUSTOM.
    program: list[str]
    arguments: Callable[[Notification], list[str]]

    def argv(self, note: Notification) -> list[str]:
        return [*self.program, *self.arguments(note.plain())]


def _plain(text: str) -> str:
    """Without what no argument or D-Bus string can hold, and without terminal controls."""
    text = _TERMINAL_CODE.sub("", text.encode(errors="replace").decode())
    controls = (code for code in (*range(0x20), *range(0x7F, 0xA0)) if code != ord("\n"))
    return text.translate(dict.fromkeys(controls, " "))


def notifier(env: Mapping[str, str], settings: Settings) -> Notifier:
    """The notifier that `daemon --notify` would use. Raises `missing_dependency` if none."""
    if command := settings[CUSTOM]:
        if path := programs.which(env, command[0]):
            return Notifier(CUSTOM, [path, *command[1:]], lambda note: [note.title, note.body])
        raise TimerError(
            "missing_dependency",
            f"{CUSTOM} names {command[0]}, which is not an executable program",
            f"correct it, or run `timer config unset {CUSTOM}`",
        )
    known = _MACOS if sys.platform == "darwin" else _LINUX
    for name, arguments in known.items():
        if path := programs.which(env, name):
            return Notifier(name, [path], arguments)
    raise TimerError(
        "missing_dependency",
        f"nothing here can show a notification: found no {' or '.join(known)}",
        f"install {next(iter(known))}, or run `timer config set {CUSTOM} PROGRAM`",
    )


def require_a_way(env: Mapping[str, str], settings: Settings) -> None:
    """Raises `missing_dependency` unless there is a desktop to ring, or a URL in its place."""
    if settings[CUSTOM] or not settings["notify.url"]:
        notifier(env, settings)


def players(env: Mapping[str, str]) -> list[list[str]]:
    """The commands that may play the sound. With no display, say, one fails and another works."""
    known = _MACOS_PLAYERS if sys.platform == "darwin" else _LINUX_PLAYERS
    return [[path, *rest] for name, *rest in known if (path := programs.which(env, name))]


def show(runner: Runner, env: Mapping[str, str], found: Notifier, note: Notification) -> Result:
    # GLib's tools refuse text beyond ASCII in the C locale, which is what a service often has.
    env = {**env, "LC_ALL": "C.UTF-8"} if found.name in _LINUX else env
    return runner.run(found.argv(note), env=env, timeout=TIMEOUT_SECONDS)

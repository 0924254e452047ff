"""A terminal taken over for a live view, and given back however the view ends.

The view is redrawn in place, only where it has changed. Between frames the cursor rests at its
top left corner, which is the one position that survives a resize. A job in the background
leaves the terminal alone until it is in the foreground again.
"""

from __future__ import annotations

import os
import select
import signal
import sys
import termios
from typing import TYPE_CHECKING, Any

from timer.cli import output
from timer.cli.cells import Look
from timer.system.signals import trap

if TYPE_CHECKING:
    from collections.abc import Mapping

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;0t", "\x1b[23;0t"
_HIDE_CURSOR, _SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"
_NO_WRAP, _WRAP = "\x1b[?7l", "\x1b[?7h"
_OTHER_SCREEN, _USUAL_SCREEN = "\x1b[?1049h", "\x1b[?1049l"
_HOME, _CLEAR_RIGHT, _CLEAR_BELOW = "\x1b[H", "\x1b[K", "\x1b[J"
_LOCAL_MODES, _CHARACTERS = 3, 6


class _Ended(BaseException):
    """A signal that ends the process, raised so that everything is put back first."""


class Screen:
    """The whole window if `full`, else a few lines below the prompt."""

    def __init__(self, env: Mapping[str, str], *, full: bool) -> None:
        self._env = env
        self._full = full
        self.look = Look(env)
        self.has_keys = os.isatty(0)
        self._is_taken = self._must_suspend = False
        self._modes: list[Any] | None = None
        self._shown: list[str] = []
        self._title = ""

    def __enter__(self) -> Screen:
        numbers = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)
        self._untrap = trap(self._on_signal, *numbers)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._give_back()
        self._untrap()
        if isinstance(error, _Ended):
            signal.raise_signal(error.args[0])

    def _on_signal(self, number: int) -> None:
        if number != signal.SIGTSTP:
            raise _Ended(number)
        self._must_suspend = True  # Not here: we may be holding the store's lock.

    def needs_frame(self) -> bool:
        """Follow a resize, Ctrl-Z, `bg` or `fg`, and say whether there has been one."""
        if self._must_suspend:
            self._must_suspend = False
            self._give_back()
            handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTSTP)
            signal.signal(signal.SIGTSTP, handler)
        if not self._is_taken and _is_in_foreground():
            self._take()
        look = Look(self._env)
        if (look.width, look.height) != (self.look.width, self.look.height):
            self.look, self._shown = look, []
        return self._is_taken and not self._shown

    def _take(self) -> None:
        self._is_taken = True
        if self.has_keys:
            self._modes, modes = termios.tcgetattr(0), termios.tcgetattr(0)
            modes[_LOCAL_MODES] &= ~(termios.ICANON | termios.ECHO)
            modes[_CHARACTERS][termios.VMIN], modes[_CHARACTERS][termios.VTIME] = 1, 0
            termios.tcsetattr(0, termios.TCSANOW, modes)
        output.write(_SAVE_TITLE + (_OTHER_SCREEN if self._full else "") + _HIDE_CURSOR)

    def _give_back(self) -> None:
        if not self._is_taken:
            return
        self._is_taken, self._shown, self._title = False, [], ""
        try:
            if self._modes:
                termios.tcsetattr(0, termios.TCSANOW, self._modes)
            erase = _USUAL_SCREEN if self._full else "\r" + _CLEAR_BELOW
            output.write(erase + _WRAP + _SHOW_CURSOR + _RESTORE_TITLE)
        except (OSError, termios.error):
            pass  # The window has been closed.

    def draw(self, lines: list[str], title: str) -> None:
        """Show lines that are safe and fit the width, in a single write."""
        if not self._is_taken:
            return
        lines, text = lines[: self.look.height], ""
        if title != self._title:
            text = f"\x1b]2;{output.escape(title)}\x1b\\"
        if lines != self._shown:
            kept = self._shown if len(lines) == len(self._shown) else []
            changes = [
                "" if kept and kept[index] == line else line + _CLEAR_RIGHT
                for index, line in enumerate(lines)
            ]
            back = f"\r\x1b[{len(lines) - 1}A" if len(lines) > 1 else "\r"
            text += (_HOME if self._full else "\r") + _NO_WRAP + "\r\n".join(changes)
            text += ("" if kept else _CLEAR_BELOW) + _WRAP + back
        self._shown, self._title = lines, title
        output.write(text)

    def remark(self, message: str) -> None:
        """Leave a line on stderr above the view."""
        if self._is_taken:
            output.write("\r" + _CLEAR_BELOW)
            self._shown = []
        output.remark(message)

    def keys(self, known: str) -> str:
        """What has been pressed. A burst with any other key is a paste or an escape sequence."""
        if not (self._is_taken and self.has_keys and select.select([0], [], [], 0)[0]):
            return ""
        typed = os.read(0, 4096).decode(errors="replace")
        return "" if typed.strip(known) else typed


def _is_in_foreground() -> bool:
    try:
        return os.tcgetpgrp(sys.stdout.fileno()) in (0, os.getpgrp())
    except OSError:  # Not our controlling terminal, so there is no job control to obey.
        return True

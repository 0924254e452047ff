"""Terminals for tests: a pretend one for the fake machine, and a real pseudo-terminal."""

import contextlib
import fcntl
import io
import os
import select
import shlex
import struct
import termios

from support.processes import eventually
from timer.cli import main


class PretendTerminal(io.TextIOWrapper):
    def __init__(self, encoding):
        super().__init__(io.BytesIO(), encoding, newline="")

    def isatty(self):
        return True

    def text(self):
        return self.buffer.getvalue().decode()


def on_terminal(machine, line, encoding="utf-8", **env):
    """Like `Machine.run`, with both streams on a terminal that has no colour by default."""
    out, err = PretendTerminal(encoding), PretendTerminal(encoding)
    ctx = machine.context(**{"TIMER_DEBUG": "1", "NO_COLOR": "1", **env})
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main.main(shlex.split(line), ctx)
    return status, out.text(), err.text()


class Pty:
    """A `timer` process of a ProcessCase, in a session of its own on a new terminal."""

    def __init__(self, case, line, columns=80, **env):
        self._master, self._slave = os.openpty()
        case.addCleanup(os.close, self._master)
        case.addCleanup(os.close, self._slave)
        self.resize(columns)
        self.modes_before = self.modes()
        self._received, self._read_to = b"", 0
        self.process = case.spawn(
            line,
            **dict.fromkeys(("stdin", "stdout", "stderr"), self._slave),
            env={**case.env, "TERM": "xterm", "NO_COLOR": "1", **env},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        case.addCleanup(self._end)

    def _end(self):
        """On macOS a process cannot be reaped until what it wrote to its terminal has been read."""
        self.process.kill()
        self.wait()

    def modes(self):
        return termios.tcgetattr(self._master)

    def resize(self, columns):
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))

    def press(self, keys):
        os.write(self._master, keys.encode())

    def output(self):
        with contextlib.suppress(OSError):
            while select.select([self._master], [], [], 0)[0]:
                if not (data := os.read(self._master, 65536)):
                    break
                self._received += data
        return self._received.decode(errors="replace")

    def expect(self, text):
        """Wait for text that comes after whatever was last expected."""
        try:
            eventually(lambda: text in self.output()[self._read_to :])
        except AssertionError:
            raise AssertionError(f"no {text!r} in {self.output()[self._read_to :]!r}") from None
        self._read_to = self.output().index(text, self._read_to) + len(text)

    def wait(self):
        eventually(lambda: self.output() is not None and self.process.poll() is not None)
        return self.process.returncode

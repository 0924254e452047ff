"""An interactive program on a pseudo-terminal."""

import fcntl
import os
import re
import signal
import struct
import termios
import threading
from contextlib import suppress

from support.processes import eventually

_ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\].*?(\x07|\x1b\\))", re.DOTALL)


class Terminal:
    def __init__(self, case, argv):
        self._keyboard, screen = os.openpty()
        fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), screen)
        self.process = case.launch(argv, cwd=case.work, start_new_session=True, **streams)
        os.close(screen)
        self._drawn = b""
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self):
        with suppress(OSError):  # EIO is how a terminal says that its program has gone.
            while chunk := os.read(self._keyboard, 1 << 16):
                self._drawn += chunk
                if b"\x1b[6n" in chunk:  # "Where is the cursor?" Codex waits for the answer.
                    os.write(self._keyboard, b"\x1b[1;1R")

    def text(self, start=0):
        """All that it has drawn, without spaces: programs often move the cursor instead."""
        return "".join(_ESCAPES.sub("", self._drawn[start:].decode(errors="replace")).split())

    def titles(self):
        """Each that it has given its window."""
        return re.findall("\x1b]0;(.*?)\x07", self._drawn.decode(errors="replace"))

    def wait_for(self, words, start=0):
        try:
            eventually(lambda: "".join(words.split()) in self.text(start), 60)
        except AssertionError:
            raise AssertionError(f"{words!r} never appeared in {self.text()[-2000:]}") from None

    def press(self, keys):
        os.write(self._keyboard, keys.encode())

    def type(self, line):
        """Enter one short line. It is pasted, so that Return is not taken for part of a paste."""
        start = len(self._drawn)
        self.press(f"\x1b[200~{line}\x1b[201~")
        self.wait_for(line[-20:], start)
        self.press("\r")

    def close(self):
        os.killpg(self.process.pid, signal.SIGTERM)  # A launcher may leave its child running.
        self.process.wait(30)

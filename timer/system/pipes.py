"""Looking at what waits in a pipe without taking it from whoever reads it next."""

from __future__ import annotations

import os
import select
import stat
import sys

_MOST_BYTES = 4096


def peek(fd: int) -> str | None:
    """The start of the text that waits there: empty if none does, None where we cannot look."""
    try:
        if not stat.S_ISFIFO(os.fstat(fd).st_mode):
            return ""
    except OSError:
        return ""
    waiting = select.poll()
    waiting.register(fd, select.POLLIN)
    if not any(events & select.POLLIN for _, events in waiting.poll(0)):
        return ""
    if sys.platform != "linux":
        return None
    import ctypes

    copy, to_copy = os.pipe()
    try:
        size = ctypes.CDLL(None).tee(fd, to_copy, _MOST_BYTES, os.SPLICE_F_NONBLOCK)
        return os.read(copy, size).decode(errors="replace") if size > 0 else ""
    finally:
        os.close(copy)
        os.close(to_copy)

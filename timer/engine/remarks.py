"""Saying things without ever being held up by it: stderr may be full, closed or not read."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable
from contextlib import suppress

_MOST_WAITING = 1000
_LAST_WORDS_SECONDS = 1


class Remarks:
    """Use it in a `with` block. What cannot be written, or finds no room to wait, is dropped."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._waiting: queue.Queue[str | None] = queue.Queue()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Remarks:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._waiting.put(None)
        self._thread.join(_LAST_WORDS_SECONDS)

    def say(self, message: str) -> None:
        if self._waiting.qsize() < _MOST_WAITING:
            self._waiting.put(message)

    def _run(self) -> None:
        while (message := self._waiting.get()) is not None:
            with suppress(OSError):
                self._write(message)

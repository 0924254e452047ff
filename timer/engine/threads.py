"""Running errands in threads, so that no child process holds up the loop."""

from __future__ import annotations

import os
import select
import threading
from collections import deque

from timer.engine.engine import Errand
from timer.system.process import Runner


class Threads:
    def __init__(self, runner: Runner | None = None) -> None:
        self._runner = runner or Runner()
        self._ended: deque[tuple[Errand, object]] = deque()
        self._unstarted: deque[Errand] = deque()
        self._threads: list[threading.Thread] = []
        self._wake_reader, self._wake_writer = os.pipe()
        os.set_blocking(self._wake_reader, False)
        os.set_blocking(self._wake_writer, False)
        self.also_watch: list[int] = []  # Other descriptors that end a `wait` when readable.

    def start(self, errand: Errand) -> None:
        self._unstarted.append(errand)
        self._start_waiting()

    def _start_waiting(self) -> None:
        while self._unstarted:
            errand = self._unstarted.popleft()
            thread = threading.Thread(target=self._run, args=(errand,), daemon=True)
            # Listed first, so that `stop` waits for it even if a signal interrupts `start`.
            self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
            try:
                thread.start()
            except RuntimeError:  # The machine has no thread to spare just now.
                self._unstarted.appendleft(errand)
                return

    def _run(self, errand: Errand) -> None:
        result: object
        try:
            result = errand.work(self._runner)
        except Exception as error:
            result = error
        self._ended.append((errand, result))
        self.interrupt_wait()

    def interrupt_wait(self) -> None:
        """End the current or next `wait`. Safe in a signal handler."""
        try:
            os.write(self._wake_writer, b".")
        except OSError:
            pass

    def collect(self) -> list[tuple[Errand, object]]:
        return [self._ended.popleft() for _ in range(len(self._ended))]

    def wait(self, seconds: float) -> bool:
        self._start_waiting()
        poller = select.poll()
        for fd in (self._wake_reader, *self.also_watch):
            poller.register(fd, select.POLLIN)
        ready = poller.poll(0 if self._ended else max(0, seconds) * 1000)
        for fd, _ in ready:
            try:
                os.read(fd, 64 << 10)
            except BlockingIOError:
                pass
        return bool(ready or self._ended)

    def stop(self) -> None:
        self._runner.stop()
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join(5)
        if not any(map(threading.Thread.is_alive, self._threads)):
            reader, writer, self._wake_writer = self._wake_reader, self._wake_writer, -1
            os.close(reader)
            os.close(writer)

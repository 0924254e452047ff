"""Processes whose threads run one at a time, in an order that a seed decides.

A thread runs until it pauses. One whose process is killed is never resumed, so none of its
`finally` blocks can tidy up.
"""

import threading

from support.fake_disk import Crash


class Process:
    def __init__(self, name, parent=None):
        self.name, self.parent = name, parent
        self.is_alive = True
        self.was_killed = False
        self.is_told_to_stop = False  # SIGTERM, or Ctrl-C.
        self.transactions = 0  # How many it has come to.
        self.faults = 0  # How many of its calls have failed.
        self.works_since = None  # For a child that takes time.
        self.seen = None  # What its parent saw of its end, and the parent's two counts then.


class _Thread:
    def __init__(self, process):
        self.process = process
        self.is_ready = _always
        self.baton = _taken_lock()


def _always():
    return True


def _taken_lock():
    lock = threading.Lock()
    lock.acquire()
    return lock


class Scheduler:
    def __init__(self, on_exit):
        self.is_over = False
        self._on_exit = on_exit
        self._threads, self._frozen = [], []
        self._current = self._error = None
        self._baton = _taken_lock()

    @property
    def process(self):
        """The one that is running, or None while the world itself is."""
        return self._current and self._current.process

    def processes(self, name=None):
        found = dict.fromkeys(thread.process for thread in self._threads)
        return [process for process in found if name in (None, process.name)]

    def spawn(self, name, work):
        """It exits when `work` returns."""
        process = Process(name, self.process)

        def main():
            work()
            self._end(process)

        self.start_thread(process, main)
        return process

    def start_thread(self, process, work):
        thread = _Thread(process)

        def main():
            thread.baton.acquire()
            try:
                if not self.is_over:
                    work()
            except BaseException as error:
                self._error = error
            (self._threads if thread in self._threads else self._frozen).remove(thread)
            self._baton.release()

        self._threads.append(thread)
        threading.Thread(target=main, daemon=True).start()

    def pause(self, until=_always):
        """Let others run, at least until that holds."""
        if thread := self._current:
            if not self.is_over:
                thread.is_ready = until
                self._baton.release()
                thread.baton.acquire()
            if self.is_over:
                raise Crash

    def kill(self, *processes):
        """It does not return to a caller that is one of them."""
        for process in processes:
            process.was_killed = True
            self._end(process)
        if self.process in processes:
            self.pause()

    def _end(self, process):
        process.is_alive = False
        self._frozen += [thread for thread in self._threads if thread.process is process]
        self._threads = [thread for thread in self._threads if thread.process is not process]
        self._on_exit(process)

    def run_one(self, rng):
        """Says whether any thread was ready."""
        if ready := [thread for thread in self._threads if thread.is_ready()]:
            self._resume(rng.choice(ready))
            if self._error:
                raise self._error
        return bool(ready)

    def _resume(self, thread):
        self._current = thread
        thread.baton.release()
        self._baton.acquire()
        self._current = None

    def close(self):
        """Unwind every thread, now that nothing is being judged."""
        self.is_over = True
        while left := self._threads or self._frozen:
            self._resume(left[0])

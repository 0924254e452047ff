"""The fake disk with many processes on it: locks that go with their holders, and lasting faults."""

import errno
import os

from support.fake_disk import Crash, FakeDisk


class _OwnedLock:
    """It is held for as long as any process has it open."""

    def __init__(self, disk, lock, process):
        self._disk, self._lock = disk, lock
        self.processes = {process}
        disk.open_locks[id(self)] = self

    def __getattr__(self, name):
        return getattr(self._lock, name)

    def fileno(self):
        return id(self)

    def close(self):
        self.close_in(self._disk.scheduler.process)

    def close_in(self, process):
        self.processes.discard(process)
        if not self.processes:
            self._lock.close()
            self._disk.open_locks.pop(id(self), None)


class SharedDisk(FakeDisk):
    """Only processes meet its faults, so the world can always look at the files."""

    def __init__(self, scheduler, store_lock):
        super().__init__()
        self.scheduler = scheduler
        self.open_locks = {}
        self.is_full = False
        self.errors = []  # What the next calls fail with.
        self._store_lock = store_lock
        self._countdown, self._strike = 0, None

    def strike_at(self, calls, strike):
        """Have whichever process makes that many calls from now run `strike` in the midst of it."""
        self._countdown, self._strike = calls, strike

    def mend(self):
        self.is_full, self.errors, self._countdown = False, [], 0

    def share_lock(self, descriptor, child):
        self.open_locks[descriptor].processes.add(child)

    def close_locks(self, process):
        for lock in [lock for lock in self.open_locks.values() if process in lock.processes]:
            lock.close_in(process)

    def meet_fault(self, path, *, needs_room=False):
        """One call of the running process."""
        if self.scheduler.is_over:
            raise Crash
        if process := self.scheduler.process:
            self._countdown -= 1
            if self._countdown == 0:
                self._strike()
            if self.errors or (self.is_full and needs_room):
                error = self.errors.pop() if self.errors else errno.ENOSPC
                process.faults += 1
                raise OSError(error, os.strerror(error), path)

    def _step(self, operation, path):
        if operation != "write":
            self.meet_fault(path, needs_room=operation == "create")

    def write(self, path, data, offset=0, *, ends=True, reserve=False):
        """A fault strikes when half of it is written."""
        if len(data) > 1 and (self.is_full or self.errors or self._countdown == 1):
            super().write(path, data[: len(data) // 2], offset, ends=False)
        self.meet_fault(path, needs_room=bool(data))
        super().write(path, data, offset, ends=ends)

    def names(self, folder):
        self.meet_fault(folder)
        return super().names(folder)

    def open_lock(self, path, *, create=False, writable=False):
        if path == self._store_lock and (process := self.scheduler.process):
            process.transactions += 1
            self.scheduler.pause()
        self.meet_fault(path)
        lock = super().open_lock(path, create=create)
        return lock and _OwnedLock(self, lock, self.scheduler.process)

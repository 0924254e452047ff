"""A disk in memory that can fail any step, and lose power.

The fault model: at a power cut, each file's unsynced bytes are kept, lost, torn or zeroed, and each
unsynced change to a folder is kept or lost, independently of the others. As on macOS, a sync with
no flush counts only once another has flushed.
"""

import contextlib
import copy
import errno
import functools
import os

from timer.store.disk import Disk


class Crash(BaseException):
    """The process is gone: nothing that it does afterwards reaches the disk."""


class _Inode:
    def __init__(self, number):
        self.number = number
        self.data = self.synced = b""
        self.version = 0


def _common_length(old, new):
    length = min(len(old), len(new))
    differing = int.from_bytes(old[:length], "big") ^ int.from_bytes(new[:length], "big")
    return length - (differing.bit_length() + 7) // 8


class _Lock:
    def __init__(self, disk, path):
        self._disk, self._path = disk, path

    def acquire(self, *, shared=False):
        holders = self._disk.holders.setdefault(self._path, {})
        if any(lock is not self and not (shared and mode) for lock, mode in holders.items()):
            return False
        holders[self] = shared
        return True

    def fileno(self):
        return -1

    def pin(self, position):
        self._disk.pins[self] = position

    def is_pinned_before(self, position):
        pins = self._disk.pins.items()
        return any(at < position for lock, at in pins if lock._path == self._path)

    def is_first(self, position):
        self.pin(position)
        return not self.is_pinned_before(position)

    def close(self):
        self._disk.holders.get(self._path, {}).pop(self, None)
        self._disk.pins.pop(self, None)


class _Folder(contextlib.AbstractContextManager):
    def __init__(self, disk, path):
        self._disk, self._path = disk, path

    def __exit__(self, *error):
        pass

    def names(self):
        return self._disk.names(self._path)

    def get(self, name, offset, size):
        return self._disk.read(f"{self._path}/{name}", offset, size) or b""

    def append(self, name, data):
        self._disk.write(f"{self._path}/{name}", data, self.time_and_size(name)[1])
        return len(data)

    def time_and_size(self, name):
        """Its time is the order of its creation."""
        inode = self._disk.files.get(f"{self._path}/{name}")
        return (inode.number, len(inode.data)) if inode else (0, 0)

    def remove(self, name):
        self._disk.remove(f"{self._path}/{name}")


class FakeDisk(Disk):
    def __init__(self):
        self.files = {}
        self.holders, self.pins = {}, {}
        self.steps = 0  # Calls so far that could fail.
        self.writes = self.flushes = 0
        self.bytes_read = self.bytes_written = 0
        self.fault = None  # Called with (operation, path) at each step; may raise.
        self._durable = {}
        self._unsynced = []  # (source, target, inode): a creation, a rename or a removal.
        self._unflushed = []  # (inode, data)
        self._inodes = self._boots = 0

    def fail_at(self, step, error, *, lasting=False):
        """Raise `error` (an errno, or Crash) at the step-th call from now."""
        first = self.steps + step

        def fault(operation, path):
            if self.steps == first or (self.steps > first and (lasting or error is Crash)):
                raise Crash if error is Crash else OSError(error, os.strerror(error), path)

        self.fault = fault

    def refuse_writes(self, error=errno.EROFS, under=""):
        def fault(operation, path):
            if operation in ("write", "rename", "remove", "create") and path.startswith(under):
                raise OSError(error, os.strerror(error), path)

        self.fault = fault

    def kill(self):
        """End the process: its locks go, and what it wrote stays, synced or not."""
        self.fault, self.holders, self.pins = None, {}, {}

    def cut_power(self, rng):
        self.kill()
        self._boots += 1
        for change in self._unsynced:
            if rng.random() < 0.5:
                self._make_durable(*change)
        self.files, self._unsynced, self._unflushed = dict(self._durable), [], []
        for inode in sorted(set(self.files.values()), key=lambda inode: inode.number):
            old, new = inode.synced, inode.data
            if old != new:
                same = _common_length(old, new)
                cut = rng.randint(same, max(same, len(new)))
                torn = [new[:cut], new[:cut] + old[cut:], new[:cut].ljust(len(new), b"\0")]
                torn.append(old[:cut].ljust(cut, b"\0") + new[cut:])
                inode.data = inode.synced = rng.choice([old, new, *torn])
                inode.version += 1

    def copy(self):
        """Another disk in the same state, down to what a power cut could take."""
        twin = type(self)()
        twin_of = functools.cache(copy.copy)
        twin.files = {path: twin_of(inode) for path, inode in self.files.items()}
        twin._durable = {path: twin_of(inode) for path, inode in self._durable.items()}
        twin._unsynced = [(*paths, twin_of(inode)) for *paths, inode in self._unsynced]
        twin._unflushed = [(twin_of(inode), data) for inode, data in self._unflushed]
        twin._inodes, twin._boots = self._inodes, self._boots
        return twin

    def put(self, path, data):
        """Plant a file, durably."""
        inode = self.files[path] = self._durable[path] = self._new_inode()
        inode.data = inode.synced = data.encode() if isinstance(data, str) else data
        self._unsynced = [change for change in self._unsynced if path not in change[:2]]

    def get(self, path):
        return self.files[path].data if path in self.files else None

    def snapshot(self):
        return {path: inode.data for path, inode in self.files.items()}

    def _new_inode(self):
        self._inodes += 1
        return _Inode(self._inodes)

    def _step(self, operation, path):
        self.steps += 1
        if self.fault:
            self.fault(operation, path)

    def _make_durable(self, source, target, inode):
        if self._durable.get(source) is inode:
            del self._durable[source]
        if target:
            self._durable[target] = inode

    def _create(self, path):
        if path not in self.files:
            self._step("create", path)
            self.files[path] = self._new_inode()
            self._unsynced.append((None, path, self.files[path]))
        return self.files[path]

    def read(self, path, offset=0, size=-1):
        self._step("read", path)
        data = self.get(path)
        if data is not None:
            data = data[offset:] if size < 0 else data[offset : offset + size]
            self.bytes_read += len(data)
        return data

    def stamp(self, path):
        inode = self.files.get(path)
        return inode and (len(inode.data), inode.version, inode.number)

    def write(self, path, data, offset=0, *, ends=True, reserve=False):
        inode = self._create(path)
        head = inode.data[:offset].ljust(offset, b"\0")
        try:
            self._step("write", path)
        except (OSError, Crash) as error:
            if getattr(error, "errno", None) != errno.EROFS and len(data) > 1:
                half = head + data[: len(data) // 2]
                inode.data = half + inode.data[len(half) :]
                inode.version += 1
            raise
        self.writes += 1
        self.bytes_written += len(data)
        inode.data = head + data + (b"" if ends else inode.data[offset + len(data) :])
        inode.version += 1

    def boot(self):
        return f"boot-{self._boots}"

    def sync(self, path, *, flush=True):
        self._step("sync", path)
        if path in self.files:
            self._unflushed.append((self.files[path], self.files[path].data))
        if flush:
            self.flushes += 1
            for inode, data in self._unflushed:
                inode.synced = data
            self._unflushed = []
        if path in self.files:
            return
        inside = [c for c in self._unsynced if os.path.dirname(c[0] or c[1]) == path]
        self._unsynced = [change for change in self._unsynced if change not in inside]
        for change in inside:
            self._make_durable(*change)

    def rename(self, source, target):
        self._step("rename", target)
        self.writes += 1
        self.files[target] = self.files.pop(source)
        self._unsynced.append((source, target, self.files[target]))

    def remove(self, path):
        if path in self.files:
            self._step("remove", path)
            self.writes += 1
            self._unsynced.append((path, None, self.files.pop(path)))

    def make_folder(self, path):
        pass

    def names(self, folder):
        below = (path[len(folder) + 1 :] for path in self.files if path.startswith(f"{folder}/"))
        return list(dict.fromkeys(path.partition("/")[0] for path in below))

    def open_folder(self, path, *, create):
        return _Folder(self, path)

    def resolve(self, path):
        return path

    def open_lock(self, path, *, create=False, writable=False):
        if create:
            self._create(path)
        return _Lock(self, path) if path in self.files else None

    def poke(self, path):
        pass

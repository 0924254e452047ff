"""The narrow interface through which the store touches files, so that tests can fail each step.

Nothing here follows a link in a path's last part, writes through a hard link, or opens anything but
a regular file: the state folder may be writable from a sandbox that this process is not in.
"""

from __future__ import annotations

import errno
import fcntl
import os
import stat
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer_supervisor.folder import Folder

    Stamp = tuple[int, int, int]

_SAFE = os.O_NOFOLLOW | os.O_NONBLOCK
_BOOT_ID, _BOOT_DRIFT_SECONDS = "/proc/sys/kernel/random/boot_id", 2


def _open(path: str, flags: int) -> tuple[int, os.stat_result]:
    fd = os.open(path, flags | _SAFE, 0o600)
    found = os.fstat(fd)
    if not stat.S_ISREG(found.st_mode):
        os.close(fd)
        raise OSError(errno.ELOOP, "not a regular file", path)
    if found.st_nlink > 1 and flags & os.O_WRONLY:
        os.close(fd)
        raise OSError(errno.EMLINK, "it is a hard link", path)
    return fd, found


def _reserve(fd: int, size: int) -> None:
    """Without this, ext4 sends a file to the drive when it is renamed over another."""
    try:
        os.posix_fallocate(fd, 0, size)
    except OSError:  # If it is for lack of room, the write will say so.
        pass


class Lock:
    """An open lock file. Closing it, or dying, releases whatever it holds."""

    __slots__ = ("_fd",)

    def __init__(self, fd: int) -> None:
        self._fd = fd

    def acquire(self, *, shared: bool = False) -> bool:
        try:
            fcntl.flock(self._fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def fileno(self) -> int:
        return self._fd

    def pin(self, position: int) -> None:
        """Mark everything from `position` on as still needed by this process."""
        fcntl.lockf(self._fd, fcntl.LOCK_SH, 0, position)
        if position:
            fcntl.lockf(self._fd, fcntl.LOCK_UN, position, 0)

    def is_pinned_before(self, position: int) -> bool:
        try:
            fcntl.lockf(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB, position, 0)
        except (BlockingIOError, PermissionError):
            return True
        fcntl.lockf(self._fd, fcntl.LOCK_UN, position, 0)
        return False

    def is_first(self, position: int) -> bool:
        """Pin from `position` on, and say whether no other process has pinned before it.

        A pin belongs to the process, and another thread may have dropped it: so it is set anew.
        """
        try:
            fcntl.lockf(self._fd, fcntl.LOCK_SH | fcntl.LOCK_NB, 0, position)
        except (BlockingIOError, PermissionError):  # Somebody is looking just now.
            pass
        return not self.is_pinned_before(position)

    def close(self) -> None:
        fcntl.flock(self._fd, fcntl.LOCK_UN)  # A forked child may hold a copy of the descriptor.
        os.close(self._fd)


class Disk:
    _boot_id: str | None = None

    def boot(self) -> str:
        """Differs after a reboot, which is when writes that were not synced may have been lost."""
        if self._boot_id is None:
            try:
                self._boot_id = (self.read(_BOOT_ID, 0, 36) or b"").decode()
            except OSError:
                pass
        # macOS has no such file. There, this difference is the time of the boot.
        return self._boot_id or f"{time.time() - time.clock_gettime(time.CLOCK_MONOTONIC):.0f}"

    def is_this_boot(self, boot: str) -> bool:
        """A time of boot drifts as the clock is corrected. A false alarm only costs a replay."""
        ours = self.boot()
        if boot.isdecimal() and ours.isdecimal():
            return abs(int(boot) - int(ours)) <= _BOOT_DRIFT_SECONDS
        return boot == ours

    def read(self, path: str, offset: int = 0, size: int = -1) -> bytes | None:
        """The file's bytes, or None if it does not exist."""
        try:
            fd, found = _open(path, os.O_RDONLY)
        except FileNotFoundError:
            return None
        try:
            return os.pread(fd, size if size >= 0 else max(0, found.st_size - offset), offset)
        finally:
            os.close(fd)

    def stamp(self, path: str) -> Stamp | None:
        """Size, modification time and inode: enough to tell that a file has changed."""
        try:
            found = os.lstat(path)
        except FileNotFoundError:
            return None
        return found.st_size, found.st_mtime_ns, found.st_ino

    def write(
        self,
        path: str,
        data: bytes | bytearray,
        offset: int = 0,
        *,
        ends: bool = True,
        reserve: bool = False,
    ) -> None:
        """Put `data` at `offset`, creating the file if need be. As a rule the file `ends` there."""
        fd, found = _open(path, os.O_WRONLY | os.O_CREAT)
        try:
            if reserve and data and hasattr(os, "posix_fallocate"):
                _reserve(fd, len(data))
            rest = memoryview(bytes(data))  # In a traceback, a view would pin a bytearray's size.
            while rest:
                written = os.pwrite(fd, rest, offset)
                rest, offset = rest[written:], offset + written
            if ends and found.st_size > offset:
                os.ftruncate(fd, offset)
            if found.st_mode & 0o077 and found.st_uid == os.geteuid():
                os.fchmod(fd, 0o600)  # 0.8.0 left its files readable by everyone.
        except OSError as error:
            error.filename = path
            raise
        finally:
            os.close(fd)

    def unshare(self, path: str) -> None:
        """Put a durable copy in the place of a hard link, so that it can be written."""
        import shutil

        staged = path + ".tmp"
        self.remove(staged)
        with (
            open(_open(path, os.O_RDONLY)[0], "rb") as source,
            open(_open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL)[0], "wb") as copy,
        ):
            shutil.copyfileobj(source, copy)
        self.sync(staged)
        self.rename(staged, path)
        self.sync(os.path.dirname(path))

    def sync(self, path: str, *, flush: bool = True) -> None:
        """Make a file's bytes, or a folder's names, survive a power cut.

        With no `flush`, that is sure only after a later sync on the same drive.
        """
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            if flush and hasattr(fcntl, "F_FULLFSYNC"):  # macOS's fsync stops at the drive's cache.
                try:
                    fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
                    return
                except OSError:
                    pass
            is_file = stat.S_ISREG(os.fstat(fd).st_mode)
            (os.fdatasync if is_file and hasattr(os, "fdatasync") else os.fsync)(fd)
        finally:
            os.close(fd)

    def rename(self, source: str, target: str) -> None:
        os.replace(source, target)

    def remove(self, path: str) -> None:
        try:
            os.unlink(path)
        except FileNotFoundError:
            pass

    def make_folder(self, path: str) -> None:
        if not os.path.isdir(path):
            parent = os.path.dirname(path)
            self.make_folder(parent)
            try:
                os.mkdir(path, 0o700)
            except FileExistsError:
                if not os.path.isdir(path):
                    raise
            self.sync(parent)

    def names(self, folder: str) -> list[str]:
        try:
            return os.listdir(folder)
        except FileNotFoundError:
            return []

    def open_folder(self, path: str, *, create: bool) -> Folder:
        """A folder inside the state folder. It is held open, as a link could take its place."""
        from timer_supervisor.folder import Folder

        return Folder(os.path.basename(path), within=os.path.dirname(path), create=create)

    def resolve(self, path: str) -> str:
        """Where a path of the user's own, such as the config file's, really leads."""
        return os.path.realpath(path)

    def open_lock(self, path: str, *, create: bool = False, writable: bool = False) -> Lock | None:
        """A lock file, not yet acquired. `flock` needs no write access, so sandboxes can lock."""
        flags = (os.O_RDWR if writable else os.O_RDONLY) | (os.O_CREAT if create else 0)
        try:
            return Lock(_open(path, flags)[0])
        except FileNotFoundError:
            if create:
                raise
            return None

    def create_lock(self, path: str) -> Lock:
        """As `open_lock`, making the file if need be."""
        lock = self.open_lock(path, create=True)
        assert lock is not None
        return lock

    def take_lock(self, path: str) -> Lock | None:
        """A lock that is acquired at once, or None if another holds it."""
        lock = self.create_lock(path)
        if lock.acquire():
            return lock
        lock.close()
        return None

    def poke(self, path: str) -> None:
        """Write a byte to a FIFO, if that is what it is and somebody is reading."""
        try:
            fd = os.open(path, os.O_WRONLY | _SAFE)
        except OSError:
            return
        try:
            if stat.S_ISFIFO(os.fstat(fd).st_mode):
                os.write(fd, b".")
        except OSError:
            pass
        finally:
            os.close(fd)


def replace(disk: Disk, path: str, data: bytes | bytearray, *, sync: bool = True) -> None:
    """Swap in a file's new contents whole. Syncing the folder is left to the caller."""
    staged = path + ".tmp"
    disk.remove(staged)  # Whatever was left there, or planted.
    disk.write(staged, data, reserve=not sync)
    if sync:
        disk.sync(staged)
    disk.rename(staged, path)

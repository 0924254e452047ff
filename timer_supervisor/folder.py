"""The supervisor's own corner of the state folder.

A sandboxed agent may be able to write there. So nothing below the state folder is reached
through a link, only regular files are opened, and ids become file names only as digests.
"""

from __future__ import annotations

import errno
import fcntl
import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from io import FileIO

from timer_supervisor import contract

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    _Self = TypeVar("_Self", bound="Folder")


def digest(identifier: str) -> str:
    import hashlib  # Not for a keeper, which has its log in a Folder and must stay small.

    return hashlib.sha256(identifier.encode(errors="surrogatepass")).hexdigest()[:32]


def state_file() -> str:
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    state = os.environ.get("TIMER_STATE") or f"{data}/timer/timers.json"
    return os.path.abspath(os.path.expanduser(state))


def state_folder() -> str:
    return os.path.dirname(state_file())


def wait_until(condition: Callable[[], object], seconds: float, poll_seconds: float = 0.02) -> bool:
    give_up_at = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= give_up_at:
            return False
        time.sleep(poll_seconds)
    return True


def lock(file: FileIO) -> bool:
    """Try for the file's lock, which lasts until every process that shares the file closes it."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(file: FileIO) -> bool:
    """Whether another holds it. Those who only ask are not in each other's way."""
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    fcntl.flock(file, fcntl.LOCK_UN)
    return False


def sync(fd: int) -> None:
    if hasattr(fcntl, "F_FULLFSYNC"):  # macOS's fsync stops at the drive's cache.
        with suppress(OSError):
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
            return
    os.fsync(fd)


class Folder:
    """`supervisor/NAME` in the state folder, or NAME `within` another, held open."""

    def __init__(self, name: str, *, within: str | None = None, create: bool = True) -> None:
        if within is None:
            os.makedirs(state_folder(), 0o700, exist_ok=True)
        self._fd = os.open(within or state_folder(), os.O_RDONLY | os.O_DIRECTORY)
        for part in (name,) if within else (contract.FOLDER, name):
            parent = self._fd
            try:
                with suppress(FileExistsError):
                    if create:
                        os.mkdir(part, 0o700, dir_fd=parent)
                        sync(parent)
                flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
                self._fd = os.open(part, flags, dir_fd=parent)
            finally:
                os.close(parent)

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *error: object) -> None:
        os.close(self._fd)

    def open(self, name: str, *, create: bool = True, access: int = os.O_RDWR) -> FileIO:
        flags = access | os.O_NOFOLLOW | os.O_NONBLOCK | (os.O_CREAT if create else 0)
        try:
            fd = os.open(name, flags, 0o600, dir_fd=self._fd)
        except FileNotFoundError:
            if not create:
                raise
            # macOS can say so when two processes create it at once.
            fd = os.open(name, flags, 0o600, dir_fd=self._fd)
        found = os.fstat(fd)
        if not stat.S_ISREG(found.st_mode) or found.st_nlink > 1:
            os.close(fd)
            raise OSError(errno.ELOOP, "not a regular file", name)
        return FileIO(fd, "r" if access == os.O_RDONLY else "r+")

    def claim(self, name: str, *, create: bool = False) -> FileIO | None:
        """The file, locked; or None if it is another's or gone. Only its holder may remove it."""
        try:
            file = self.open(name, create=create)
        except OSError:
            return None
        if lock(file) and os.fstat(file.fileno()).st_nlink:
            return file
        file.close()
        return None

    def get(self, name: str, offset: int = 0, size: int = 8 << 10) -> bytes:
        """Part of a file, by default all of a short one; empty if there is no such file."""
        try:
            with self.open(name, create=False, access=os.O_RDONLY) as file:
                return os.pread(file.fileno(), size, offset)
        except FileNotFoundError:
            return b""

    def append(self, name: str, data: bytes) -> int:
        """Says how much of it was written."""
        with self.open(name, access=os.O_RDWR | os.O_APPEND) as file:
            return file.write(data)

    def put(self, name: str, data: bytes) -> None:
        """Make the file appear whole, and durably."""
        staged = f"{os.getpid()}.tmp"
        self.remove(staged)
        with self.open(staged) as file:
            rest = memoryview(data)
            while rest:
                rest = rest[file.write(rest) :]
            sync(file.fileno())
        os.replace(staged, name, src_dir_fd=self._fd, dst_dir_fd=self._fd)
        self.sync()

    def names(self) -> list[str]:
        return os.listdir(self._fd)

    def modified_at(self, name: str) -> float:
        return self.time_and_size(name)[0]

    def time_and_size(self, name: str) -> tuple[float, int]:
        """Zeros for a file that is gone."""
        try:
            found = os.stat(name, dir_fd=self._fd, follow_symlinks=False)
        except FileNotFoundError:
            return 0, 0
        return found.st_mtime, found.st_size

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(name, dir_fd=self._fd)

    def sync(self) -> None:
        sync(self._fd)

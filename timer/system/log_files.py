"""Reading the lines that a log has gained, wherever rotation has put them.

A look keeps nothing open. It leaves a bookmark for the log and each of its rotated files, and the
next look knows them again by their contents, as a copy has a new inode and a truncated file its old
one. A stale bookmark only makes lines be read twice, so bookmarks need not be stored at every look.
"""

from __future__ import annotations

import errno
import gzip
import hashlib
import os
import re
import stat
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, cast

from timer.store.failures import is_passing
from timer.system.workspace import within

if TYPE_CHECKING:
    from timer.core.condition_records import Bookmark

BATCH_BYTES = 1 << 20  # A longer line is read in pieces.
_SAMPLE_BYTES = 1024
_MOST_ROTATED = 8
_DAMAGED = (OSError, EOFError, zlib.error)
_NOWHERE: Bookmark = {"inode": "", "stamp": "", "offset": 0, "head": "", "tail": ""}


class OutsideWorkspace(Exception):
    pass


class LogReader:
    """One look. `bookmarks` has the log's own first. `since` is when the watch began."""

    def __init__(
        self, path: str, workspace: str | None, since: float, bookmarks: list[Bookmark]
    ) -> None:
        self._folder, self._name = os.path.split(os.path.realpath(path))
        self._workspace = workspace
        self._since = since
        self.bookmarks = bookmarks or [_NOWHERE]
        self.exists = False
        if workspace and within(workspace, os.path.join(self._folder, self._name)) is None:
            raise OutsideWorkspace
        if workspace and within(workspace, self._folder) is None:
            raise OSError(errno.EISDIR, "it is not a regular file")

    def skip_to_end(self) -> None:
        """Take everything that is there now as old."""
        with self._opened_folder() as folder:
            if folder is None:
                return
            with _opened(folder, self._name) as log:
                self.bookmarks = [_at_end(log) if log else _NOWHERE]
            for name, _ in reversed(self._rotated(folder)):
                try:
                    with _opened(folder, name) as file:
                        if file:
                            self.bookmarks.append(_at_end(file))
                except PermissionError:
                    pass

    def new_lines(self) -> Generator[bytes, None, None]:
        """Batches of whole lines, oldest first. `bookmarks` moves once all have been taken."""
        with self._opened_folder() as folder:
            if folder is None:
                self.bookmarks = _kept(_NOWHERE, [], self.bookmarks)
                return
            # The log is opened first, so that a rotation in between repeats lines and loses none.
            with _opened(folder, self._name) as log:
                self.exists = log is not None
                inode, stamp = _identity(log) if log else ("", "")
                # It may have been away for a while, and be back as it was.
                same = (m for m in self.bookmarks if (m["inode"], m["stamp"]) == (inode, stamp))
                before = next(same, self.bookmarks[0])
                rotated, cut_off = yield from self._read_rotated(folder)
                was_moved = inode != before["inode"] and any(
                    mark["inode"] == before["inode"] for mark in rotated
                )
                if log is None:
                    after = _NOWHERE
                elif not was_moved and _continues(log, before):
                    after = yield from _read(log, before)
                    self.bookmarks = _kept(after, rotated, self.bookmarks[1:])
                    return
                else:
                    start = _NOWHERE.copy()
                    if cut_off and inode == before["inode"]:
                        start["cut_off"] = cut_off[-_SAMPLE_BYTES:].decode(errors="replace")
                    after = yield from _read(log, start)
                self.bookmarks = _kept(after, rotated, self.bookmarks)

    def _read_rotated(self, folder: int) -> Generator[bytes, None, tuple[list[Bookmark], bytes]]:
        """Also returns their bookmarks, and the unfinished line that the newest ends in."""
        marks: list[Bookmark] = []
        unfinished = b""
        for name, found in self._rotated(folder):
            identity = (str(found.st_ino), _stamp(found))
            same = [m for m in self.bookmarks[1:] if (m["inode"], m["stamp"]) == identity]
            if same or found.st_mtime < self._since:
                marks[:0] = same[:1]
                continue
            try:
                with _opened(folder, name) as raw:
                    if raw is None:
                        continue
                    file = cast(BinaryIO, gzip.open(raw)) if name.endswith(".gz") else raw  # noqa: SIM115
                    if start := self._start_of(file, name):
                        marks.insert(0, (yield from _read(file, start)))
                        file.seek(marks[0]["offset"])
                        unfinished = file.read(BATCH_BYTES)
            except _DAMAGED as error:  # It may be half compressed, or somebody else's.
                if is_passing(error):
                    raise
        return marks, unfinished

    def _start_of(self, file: BinaryIO, name: str) -> Bookmark | None:
        """Where the new lines of a rotated file begin. None if it has none."""
        inode, head = _identity(file)[0], _head(file)
        kin = [mark for mark in self.bookmarks if head and mark["head"] == head]
        # Contents come first: a copy that was empty when last seen now has old lines.
        kin = kin or [m for m in self.bookmarks if (m["inode"], m["head"]) == (inode, "")]
        for mark in sorted(kin, key=lambda m: (m["inode"] != inode, -m["offset"])):
            if _continues(file, mark):
                return mark
        if any(len(_sample(file, m["offset"])) < min(m["offset"], _SAMPLE_BYTES) for m in kin):
            return None  # A copy of less than has been read.
        # A whole generation that no look has seen, if its name is one that rotation gives.
        is_numbered = re.fullmatch(r"[._-]\d[\d._T-]*(\.gz)?", name.removeprefix(self._name))
        return _NOWHERE if is_numbered and name.startswith(self._name) else None

    def _rotated(self, folder: int) -> list[tuple[str, os.stat_result]]:
        """The newest files beside the log that may once have been it, oldest first."""
        stem = re.escape(os.path.splitext(self._name)[0])
        alike = re.compile(rf"{re.escape(self._name)}.|{stem}[._-]\d")
        # The inode of a deleted file is soon another's, so only contents can confirm it.
        inodes = {mark["inode"] for mark in self.bookmarks if mark["head"]}
        found = []
        with os.scandir(folder) as entries:
            for entry in entries:
                is_kin = alike.match(entry.name) or str(entry.inode()) in inodes
                if is_kin and entry.name != self._name and entry.is_file(follow_symlinks=False):
                    try:
                        found.append((entry.name, entry.stat(follow_symlinks=False)))
                    except FileNotFoundError:
                        pass
        return sorted(found, key=lambda item: item[1].st_mtime_ns)[-_MOST_ROTATED:]

    @contextmanager
    def _opened_folder(self) -> Iterator[int | None]:
        """Inside a workspace no link is followed, as one may have been made since `realpath`."""
        top, flags = self._workspace or self._folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
        held: list[int] = []
        try:
            try:
                for part in (top, *os.path.relpath(self._folder, top).split(os.sep)):
                    held.append(os.open(part, flags, dir_fd=held[-1] if held else None))
                    if len(held) > 1:
                        os.close(held.pop(0))
            except (FileNotFoundError, NotADirectoryError):
                yield None
            else:
                yield held[-1]
        finally:
            for fd in held:
                os.close(fd)


@contextmanager
def _opened(folder: int, name: str) -> Iterator[BinaryIO | None]:
    try:
        # Merely opening a pipe or a device can disturb its writer.
        if not stat.S_ISREG(os.stat(name or ".", dir_fd=folder, follow_symlinks=False).st_mode):
            raise OSError(errno.EINVAL, "it is not a regular file")
        fd = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except FileNotFoundError:
        yield None
    else:
        with open(fd, "rb", buffering=0) as file:
            yield file


def _kept(own: Bookmark, rotated: list[Bookmark], earlier: list[Bookmark]) -> list[Bookmark]:
    """Earlier bookmarks stay a while, for a file that is being copied or compressed just now."""
    moved_on = {(mark["inode"], mark["head"]) for mark in rotated}
    spare = [m for m in earlier if m["inode"] and (m["inode"], m["head"]) not in moved_on]
    return [own, *rotated, *spare[:_MOST_ROTATED]]


def _stamp(found: os.stat_result) -> str:
    return f"{found.st_size} {found.st_mtime_ns}"


def _identity(file: BinaryIO) -> tuple[str, str]:
    found = os.fstat(file.fileno())
    return str(found.st_ino), _stamp(found)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16] if data else ""


def _head(file: BinaryIO) -> str:
    file.seek(0)
    return _digest(b"".join(file.read(_SAMPLE_BYTES).partition(b"\n")[:2]))


def _sample(file: BinaryIO, offset: int) -> bytes:
    file.seek(max(0, offset - _SAMPLE_BYTES))
    return file.read(max(0, min(offset, _SAMPLE_BYTES)))


def _continues(file: BinaryIO, mark: Bookmark) -> bool:
    has_head = not mark["head"] or _head(file) == mark["head"]
    return has_head and _digest(_sample(file, mark["offset"])) == mark["tail"]


def _at_end(file: BinaryIO) -> Bookmark:
    inode, stamp = _identity(file)
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - BATCH_BYTES))
    unfinished = file.read(min(size, BATCH_BYTES)).rpartition(b"\n")[2]
    offset = size - len(unfinished)
    head, tail = _head(file) if offset else "", _digest(_sample(file, offset))
    mark: Bookmark = {"inode": inode, "stamp": stamp, "offset": offset, "head": head, "tail": tail}
    if unfinished:
        mark["old_text"] = _digest(unfinished.rstrip(b"\r"))
    return mark


def _read(file: BinaryIO, start: Bookmark) -> Generator[bytes, None, Bookmark]:
    """The lines after a bookmark, and then the next bookmark."""
    inode, stamp = _identity(file)
    # A log may grow as fast as it is read, so a look ends at the size that it found.
    end = float("inf") if isinstance(file, gzip.GzipFile) else os.fstat(file.fileno()).st_size
    mark: Bookmark = {**start, "inode": inode, "stamp": stamp}
    if (start["inode"], start["stamp"]) == (inode, stamp):
        return mark
    # Digests are of the bytes that were read, since the file may be truncated at any moment.
    head, read = _head(file), _sample(file, mark["offset"])
    if _digest(read) != mark["tail"]:
        return start
    while mark["offset"] < end:
        data = file.read(BATCH_BYTES)
        is_overlong = len(data) == BATCH_BYTES and b"\n" not in data
        batch = data if is_overlong else data[: data.rfind(b"\n") + 1]
        if not batch:
            break
        read = (read + batch)[-_SAMPLE_BYTES:]
        mark["offset"] += len(batch)
        mark["head"], mark["tail"] = head, _digest(read)
        first, _, rest = batch.partition(b"\n")
        if mark.pop("old_text", None) == _digest(first.rstrip(b"\r")):
            batch = rest
        if cut_off := mark.pop("cut_off", None):
            batch = cut_off.encode(errors="replace") + first.lstrip(b"\0") + b"\n" + batch
        if batch.strip(b"\0"):
            yield batch
        if len(data) < BATCH_BYTES:
            break
        file.seek(mark["offset"])
    return mark

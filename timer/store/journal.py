"""The journal's format: the commits since the last checkpoint, oldest first.

An idle journal is a single newline. Each commit adds a line with a checksum and a length, a JSON
header line, and the data of each change in the header's order. Zeros follow, and then a `Mark`.
Most commits overwrite zeros, since syncing a file that has not grown takes half the time.
"""

from __future__ import annotations

import binascii
import json

from timer.store.formats import VERSION
from timer.store.paths import is_shared

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


IDLE = b"\n"
MARK_BYTES, _MOST_VERSIONS = 192, 6
_GROWTH_BYTES = 16 << 10
ACTIONS = ("replace", "edit", "append", "adopt", "remove")
REPLACE, EDIT, APPEND, ADOPT, REMOVE = ACTIONS


class Change:
    """What a commit does to one file. `adopt` renames a large file that was staged beforehand.

    An `edit` puts its data between the first `offset` and last `kept` bytes of the version before.
    `displaces` has the fingerprints of the document's earlier versions, where they are known.
    """

    __slots__ = ("action", "offset", "data", "kept", "displaces")

    def __init__(self, action: str, data: bytes | bytearray = b"", offset: int = 0) -> None:
        self.action = action
        self.offset = offset
        self.data = data
        self.kept = 0
        self.displaces: list[int] = []

    @property
    def end(self) -> int:
        return self.offset + len(self.data)


def edit(old: bytes, new: Change) -> Change:
    """The same change, as an edit of `old`."""
    most = min(len(old), len(new.data))
    head = _longest(most, lambda start, end: old[start:end] == new.data[start:end])
    kept = _longest(
        most - head, lambda near, far: old[-far : -near or None] == new.data[-far : -near or None]
    )
    change = Change(EDIT, new.data[head : len(new.data) - kept], head)
    change.kept, change.displaces = kept, new.displaces
    return change


def _longest(most: int, agrees: Callable[[int, int], bool]) -> int:
    """For how long two texts agree, by bisection."""
    low = 0
    while low < most:
        middle = (low + most + 1) // 2
        low, most = (middle, most) if agrees(low, middle) else (low, middle - 1)
    return low


class Commit:
    """`home` is the tag of the state file whose commit it is."""

    __slots__ = ("home", "changes", "was_applied")

    def __init__(self, home: str, changes: dict[str, Change], was_applied: bool = False) -> None:
        self.home = home
        self.changes = changes
        self.was_applied = was_applied

    def split(self, state_tag: str) -> tuple[Commit, Commit]:
        """The part that this state file's processes can carry out, and the rest."""
        ours, rest = (Commit(self.home, {}, self.was_applied) for _ in range(2))
        for role, change in self.changes.items():
            (ours if self.home == state_tag or is_shared(role) else rest).changes[role] = change
        return ours, rest


def fingerprint(document: bytes | bytearray) -> int:
    return binascii.crc32(document.rstrip())


def version_of(document: bytes | bytearray) -> str:
    """As a mark has it. Unlike a fingerprint, it tells apart texts that differ only in length."""
    return f"{fingerprint(document) ^ len(document):x}"


def entry(commit: Commit) -> bytes:
    changes = commit.changes
    listing = [
        [role, c.action, c.offset, len(c.data), c.kept, *c.displaces] for role, c in changes.items()
    ]
    header = json.dumps({"format_version": VERSION, "home": commit.home, "changes": listing})
    body = b"".join([header.encode(), b"\n", *(change.data for change in changes.values())])
    return b"%08x %d\n%b\n" % (binascii.crc32(body), len(body), body)


class Mark:
    """Says that the files show the commits up to byte `end`, for as long as `boot` lasts.

    `versions` has checksums of the role and contents of a few documents that those commits hold.
    """

    __slots__ = ("boot", "end", "commits", "versions")

    def __init__(self, boot: str = "", end: int = len(IDLE), commits: int = 0) -> None:
        self.boot = boot
        self.end = end
        self.commits = commits
        self.versions: dict[str, str] = {}

    def encode(self) -> bytes:
        latest = map(":".join, list(self.versions.items())[-_MOST_VERSIONS:])
        text = " ".join([f"={self.boot}", str(self.end), str(self.commits), *latest]).encode()
        return b"%08x%b\n" % (fingerprint(text), text.ljust(MARK_BYTES - 9))


def mark_of(raw: bytes) -> Mark | None:
    """The mark that these bytes end with, if it is whole."""
    checksum, text = raw[-MARK_BYTES:][:8], raw[-MARK_BYTES:][8:]
    if checksum != b"%08x" % fingerprint(text) or not text.startswith(b"="):
        return None
    try:
        boot, end, commits, *versions = text.decode().split()
        mark = Mark(boot[1:], int(end), int(commits))
    except ValueError:
        return None
    mark.versions = dict(version.partition(":")[::2] for version in versions)
    return mark


def padded(entry: bytes, start: int, size: int) -> bytes:
    """What to write at `start` of a journal of that size, so that there is room for its mark."""
    needed = start + len(entry) + 1 + MARK_BYTES
    return entry if needed <= size else entry.ljust(needed + -needed % _GROWTH_BYTES - start, b"\0")

"""The journal's format: the commits since the last checkpoint, oldest first.

An idle journal is a single newline. Each commit adds a line with a checksum and a length, a JSON
header line, and the data of each change in the header's order. Once the files have been brought
up to date it adds a mark, `=BOOT COMMITS`. That holds for as long as the machine stays up.
"""

from __future__ import annotations

import binascii
import json

from timer.store.formats import VERSION
from timer.store.paths import is_shared

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.store.paths import Paths

IDLE = b"\n"
TAIL_BYTES = 80  # Enough to hold a mark.
REPLACE, APPEND, ADOPT, REMOVE = ACTIONS = ("replace", "append", "adopt", "remove")


class Change:
    """What a commit does to one file. `adopt` renames a large file that was staged beforehand.

    `displaces` has the fingerprints of the document's earlier versions, where they are known.
    """

    __slots__ = ("action", "offset", "data", "displaces")

    def __init__(self, action: str, data: bytes | bytearray = b"", offset: int = 0) -> None:
        self.action = action
        self.offset = offset
        self.data = data
        self.displaces: list[int] = []

    @property
    def end(self) -> int:
        return self.offset + len(self.data)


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


def entry(commit: Commit) -> bytes:
    changes = commit.changes
    listing = [[role, c.action, c.offset, len(c.data), *c.displaces] for role, c in changes.items()]
    header = json.dumps({"format_version": VERSION, "home": commit.home, "changes": listing})
    body = b"".join([header.encode(), b"\n", *(change.data for change in changes.values())])
    return b"%08x %d\n%b\n" % (binascii.crc32(body), len(body), body)


def mark(boot: str, commits: int) -> bytes:
    return b"=%b %d\n" % (boot.encode(), commits)


def commits_applied(tail: bytes, boot: str) -> int | None:
    """How many commits a journal holds, if its end says that the files show them all."""
    if tail == IDLE:
        return 0
    _, found, count = tail.rpartition(b"\n=%b " % boot.encode())
    return int(count) if found and count.endswith(b"\n") and count[:-1].isdigit() else None


def encode(commits: list[Commit]) -> bytes:
    return IDLE + b"".join(entry(c) + (mark("", 0) if c.was_applied else b"") for c in commits)


def decode(raw: bytes) -> list[Commit]:
    """The commits that were written whole. Raises ValueError for a journal that makes no sense."""
    commits: list[Commit] = []
    start = len(IDLE)
    while end := raw.find(b"\n", start, start + TAIL_BYTES) + 1:
        if raw.startswith(b"=", start) and commits and b"\0" not in raw[start:end]:
            commits[-1].was_applied, start = True, end
            continue
        checksum, _, size = raw[start : end - 1].partition(b" ")
        body = raw[end : end + int(size)] if size.isdigit() else b""
        if not body or checksum != b"%08x" % binascii.crc32(body):
            break
        commits.append(parse(body, VERSION))
        start = end + len(body) + 1
    # A mark is written after a sync, so what comes before it cannot have been torn.
    if raw.find(b"\n=", start) >= 0:
        raise ValueError(f"the commit at byte {start} fails its checksum")
    return commits


def parse(body: bytes, version: int) -> Commit:
    start = body.find(b"\n") + 1
    changes = {}
    try:
        header = json.loads(body[:start])
        home = header["home"]
        if header["format_version"] != version or len(home) != 8 or home.strip("0123456789abcdef"):
            raise ValueError("its header is not one that this release wrote")
        for role, action, offset, size, *displaces in header["changes"]:
            if action not in ACTIONS or min(offset, size) < 0 or type(offset) is not int:
                raise ValueError(f"it has an impossible change to {role}")
            change = Change(action, body[start : start + size], offset if action == APPEND else 0)
            changes[str(role)], change.displaces = change, displaces
            start += size
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"its header is malformed ({error})") from None
    return Commit(home, changes)


def encode_1(commits: list[Commit]) -> bytes:
    """Format 1's journal is another file. It holds one commit, and only until that is applied."""
    (commit,) = commits
    listing = [[role, c.action, c.offset, len(c.data)] for role, c in commit.changes.items()]
    header = json.dumps({"format_version": 1, "home": commit.home, "changes": listing})
    body = b"".join([header.encode(), b"\n", *(c.data for c in commit.changes.values())])
    return b"\n%08x\n%b" % (binascii.crc32(body), body)


def decode_1(raw: bytes) -> list[Commit]:
    body = raw[10:]
    return [parse(body, 1)] if body and raw[:10] == b"\n%08x\n" % binascii.crc32(body) else []


class JournalFile:
    """One of the places where commits wait: the journal, or a part `parked` for one state file."""

    def __init__(self, main: str, parked_for: str | None = None, *, version: int = 2) -> None:
        self.main = main
        self.path = f"{main}-{parked_for}" if parked_for else main
        self.encode = encode_1 if version == 1 else encode
        self.decode = decode_1 if version == 1 else decode


def files(paths: Paths) -> list[JournalFile]:
    """In the order in which they are replayed."""
    return [
        JournalFile(main, parked_for, version=version)
        for main, version in ((paths.journal, 2), (paths.journal_1, 1))
        for parked_for in (paths.state_tag, None)
    ]

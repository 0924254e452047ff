"""Reading and writing a journal whole, in this format or the last. A commit needs neither."""

from __future__ import annotations

import binascii
import json

from timer.store.formats import VERSION
from timer.store.journal import (
    ACTIONS,
    APPEND,
    EDIT,
    IDLE,
    REPLACE,
    Change,
    Commit,
    Mark,
    entry,
    mark_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.store.paths import Paths


def edited(old: Change | None, change: Change) -> Change:
    """What an edit comes to."""
    if old is None or old.action != REPLACE or change.offset + change.kept > len(old.data):
        raise ValueError("it edits a version that it does not have")
    parts = old.data[: change.offset], change.data, old.data[len(old.data) - change.kept :]
    whole = Change(REPLACE, b"".join(parts))
    whole.displaces = change.displaces
    return whole


def encode(commits: list[Commit]) -> bytes:
    entries = [entry(commit) for commit in commits]
    applied = (len(e) for e, commit in zip(entries, commits, strict=True) if commit.was_applied)
    return b"".join([IDLE, *entries, b"\0", Mark("", len(IDLE) + sum(applied)).encode()])


def decode(raw: bytes) -> list[Commit]:
    """The commits that were written whole. Raises ValueError for a journal that makes no sense."""
    commits: list[Commit] = []
    start, applied_to = len(IDLE), (mark_of(raw) or Mark()).end
    while end := raw.find(b"\n", start, start + 32) + 1:
        checksum, _, size = raw[start : end - 1].partition(b" ")
        body = raw[end : end + int(size)] if size.isdigit() else b""
        if not body or checksum != b"%08x" % binascii.crc32(body):
            break
        if commits:
            commits[-1].was_applied = True
        commits.append(parse(body, VERSION))
        start = end + len(body) + 1
        commits[-1].was_applied = start <= applied_to
    if start < applied_to:  # A mark is written after a sync, so this cannot have been torn.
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
        for role, action, offset, size, *more in header["changes"]:
            kept, *displaces = more or [0]
            if (
                action not in ACTIONS
                or min(offset, size, kept) < 0
                or type(offset + kept) is not int
            ):
                raise ValueError(f"it has an impossible change to {role}")
            change = Change(
                action, body[start : start + size], offset if action in (APPEND, EDIT) else 0
            )
            changes[str(role)], change.kept, change.displaces = change, kept, displaces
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
    """A place where commits wait: one of `Paths.journals`, or a part parked for another state."""

    def __init__(self, paths: Paths, path: str) -> None:
        is_old = path.startswith(paths.journal_1)
        self.path = path
        self.main = paths.journal_1 if is_old else paths.journal
        self.encode = encode_1 if is_old else encode
        self.decode = decode_1 if is_old else decode

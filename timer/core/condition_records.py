"""The types of what `when` waits for. Import this only under TYPE_CHECKING."""

from __future__ import annotations

from typing import TypedDict

from timer.core.command_records import StoredCommand


class Check(TypedDict):
    at: float
    exit_status: int | None
    output: str


class _BookmarkExtras(TypedDict, total=False):
    old_text: str  # The digest of an unfinished line that was there before the watch.
    cut_off: str  # The start of the next line, which rotation left in the copy.


class Bookmark(_BookmarkExtras):
    """How far a file has been read, and what to know it by once it is renamed or copied."""

    inode: str
    stamp: str  # Its size and the time of its last change.
    offset: int  # The end of a line.
    head: str  # The digest of its first line.
    tail: str  # The digest of the bytes before `offset`.


class _ConditionExtras(TypedDict, total=False):
    command: StoredCommand
    file: str
    match: str
    since: float  # When the watch for `match` began.
    bookmarks: list[Bookmark]  # The file's own, then those of its rotated files.
    within: str  # The workspace of a confined author, which the file must not lead out of.
    pid: int
    pid_namespace: str
    while_exit: int
    changed: bool
    baseline: str
    last_check: Check


class Condition(_ConditionExtras):
    every_seconds: float

"""What a failing disk or a damaged file means to the person who ran the command."""

from __future__ import annotations

import errno
import os

from timer.core.errors import TimerError

UNWRITABLE = ("read_only", "io_error")
FORBIDDEN = (errno.EROFS, errno.EACCES, errno.EPERM)
_PASSING = (
    *(errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOMEM, errno.ENOBUFS),
    *(errno.ETXTBSY, errno.EIO, errno.ESTALE),
)
_FULL = (errno.ENOSPC, errno.EDQUOT)


def is_passing(error: BaseException) -> bool:
    """Whether the machine is short of something just now. That says nothing about a file."""
    return isinstance(error, OSError) and error.errno in _PASSING


def is_shortage(error: TimerError) -> bool:
    """Whether it came of a passing fault or a full disk, so that waiting may mend it."""
    cause = error.__cause__
    return isinstance(cause, OSError) and cause.errno in (*_PASSING, *_FULL)


def damaged(path: str, cause: object) -> TimerError:
    return TimerError(
        "corrupt_state",
        f"{path} is damaged: {cause}",
        "it was left as it is; `timer repair` sets it aside and rebuilds what it can",
    )


def from_os_error(error: OSError, folder: str) -> TimerError:
    path = error.filename or folder
    if error.errno in (errno.ELOOP, errno.ENXIO):
        return TimerError(
            "corrupt_state",
            f"{path} is a link or a special file, which Timer does not follow",
            "put the real file there, or point TIMER_STATE at it",
        )
    if error.errno in FORBIDDEN:
        return TimerError(
            "read_only",
            f"cannot write {path}: {error.strerror}",
            f"allow writing to {folder}; in Codex's sandbox, use Timer's MCP tools (`timer connect"
            " codex`) or add the folder to sandbox_workspace_write.writable_roots",
        )
    full = error.errno in _FULL
    return TimerError(
        "io_error",
        f"cannot use {path}: {error.strerror or os.strerror(errno.EIO)}",
        "free some space and try again" if full else "check that path and its disk",
    )

"""What a service must be allowed on a Mac, which denies it in silence."""

from __future__ import annotations

import os
import sys

_GUARDED = ("Desktop", "Documents", "Downloads")


def privacy_advice(path: str, home: str = "~") -> str | None:
    """What to do, if this is a Mac and the path is in a folder that a service may not read."""
    home = os.path.expanduser(home)
    folder = os.path.relpath(path, home).partition("/")[0]
    if sys.platform != "darwin" or folder not in _GUARDED:
        return None
    return (
        f"macOS keeps a service out of ~/{folder} unless {os.path.realpath(sys.executable)}"
        " has Full Disk Access, under Privacy & Security in System Settings"
    )

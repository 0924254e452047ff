"""The types of stored commands. Import this only under TYPE_CHECKING."""

from __future__ import annotations

from typing import TypedDict


class StoredCommand(TypedDict):
    argv: list[str]
    cwd: str
    path: str

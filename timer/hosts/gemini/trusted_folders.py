"""The folders that the user has told Gemini CLI to trust."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from timer.system.connection.commented_json import CommentedJson

if TYPE_CHECKING:
    from collections.abc import Mapping

    from timer.store.disk import Disk


def includes(folder: str, home: str, env: Mapping[str, str], disk: Disk) -> bool:
    """Of the rules that cover a folder, the one with the longest path decides."""
    path = env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or os.path.join(home, "trustedFolders.json")
    rules = CommentedJson(path, disk.read(disk.resolve(path)) or b"").object
    folder = os.path.realpath(folder)
    for rule in sorted(rules, key=len, reverse=True):
        top = os.path.realpath(os.path.dirname(rule) if rules[rule] == "TRUST_PARENT" else rule)
        if os.path.commonpath([top, folder]) == top:
            return rules[rule] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False

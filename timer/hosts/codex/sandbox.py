"""`codex sandbox`, which runs a command as confined as an agent of Codex's was."""

from __future__ import annotations

import json
import os
from pathlib import PurePath
from typing import TYPE_CHECKING

from timer.hosts.codex import SANDBOX_STATE

if TYPE_CHECKING:
    from timer.core.records import Json


def prefix(meta: Json) -> list[str] | None:
    match meta.get(SANDBOX_STATE):
        case {"permissionProfile": {"type": "managed", "file_system": {"type": "restricted"}}}:
            # The helper that it names is a temporary file, which goes when the agent does.
            state = json.dumps({**meta[SANDBOX_STATE], "codexLinuxSandboxExe": None})
        case _:
            return None
    match meta.get("codex/sandbox-launcher"):
        case {"codexExecutable": str(program)} if os.path.isabs(program):
            pass
        case _:
            program = "codex"
    return [program, "sandbox", "--sandbox-state-json", state, "--"]


def mirrored(given: list[str], checkout: str, worktree: str) -> list[str]:
    *before, text, dashes = given
    state = json.loads(text)
    entries = state["permissionProfile"]["file_system"].setdefault("entries", [])
    by_path = {PurePath(e["path"]["path"]): e for e in entries if e["path"]["type"] == "path"}
    copies = {}
    for path in sorted(by_path):  # Of the folders around the checkout, the innermost decides.
        if path.is_relative_to(checkout):
            copies[worktree / path.relative_to(checkout)] = by_path[path]
        elif PurePath(checkout).is_relative_to(path):
            copies[PurePath(worktree)] = by_path[path]
    entries += [e | {"path": {"type": "path", "path": str(path)}} for path, e in copies.items()]
    return [*before, json.dumps(state), dashes]

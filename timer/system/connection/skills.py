"""Copying Timer's skills into a host's folder, without ever costing the user an edit.

A receipt in each copy holds the digests of the files as they were installed.
"""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from timer.store.disk import Disk, replace
from timer.system import installation
from timer.system.connection import Adjustment, read_object

_RECEIPT = ".timer-receipt.json"


def _files(folder: Path) -> dict[str, bytes]:
    found = (path for path in folder.rglob("[!.]*") if path.is_file() and path.suffix != ".tmp")
    return {str(path.relative_to(folder)): path.read_bytes() for path in sorted(found)}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def plan(disk: Disk, host_folder: str, *, remove: bool) -> list[Adjustment]:
    sources = sorted(Path(installation.skills_folder()).glob("*/SKILL.md"))
    return [
        _plan_one(
            disk, _files(found.parent), Path(host_folder, "skills", found.parent.name), remove
        )
        for found in sources
    ]


def _plan_one(disk: Disk, shipped: dict[str, bytes], target: Path, remove: bool) -> Adjustment:
    if target.is_symlink():
        return Adjustment("skill", "keep", f"{target} is a link of yours")
    present, receipt = _files(target), read_object(disk, str(target / _RECEIPT))
    for name, data in present.items():
        if data != shipped.get(name) and _digest(data) != receipt.get(name):
            return Adjustment("skill", "keep", f"{target} has changes of yours")
    wanted = {} if remove else shipped
    if present == wanted:
        return Adjustment("skill", "none", str(target))
    return Adjustment(
        "skill",
        "remove" if remove else "update" if present else "add",
        str(target),
        lambda: _write(disk, target, wanted, stale=present.keys() - wanted),
    )


def _write(disk: Disk, target: Path, files: dict[str, bytes], stale: set[str]) -> None:
    for name in stale:
        disk.remove(str(target / name))
    for name, data in files.items():
        disk.make_folder(str((target / name).parent))
        replace(disk, str(target / name), data)
    if files:
        receipt = {name: _digest(data) for name, data in files.items()}
        replace(disk, str(target / _RECEIPT), json.dumps(receipt).encode())
    else:
        disk.remove(str(target / _RECEIPT))
    for folder, _, _ in os.walk(target, topdown=False):
        with suppress(OSError):  # It is not empty.
            os.rmdir(folder)

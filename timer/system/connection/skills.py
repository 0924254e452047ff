"""Copying Timer's skills to where a host finds them, without ever costing the user an edit.

A receipt in each copy holds the digests of the files as they were installed. Most hosts read one
shared copy, in which each that is connected has a mark.
"""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from timer.core import inputs
from timer.store.disk import Disk, replace
from timer.store.paths import expand
from timer.system import installation
from timer.system.connection import Adjustment
from timer_supervisor.contract import HOSTS

if TYPE_CHECKING:
    from collections.abc import Collection

    from timer.system.connection.servers import Connection

SHARED_FOLDER = "~/.agents"
_RECEIPT, _MARK = ".timer-receipt.json", ".timer-serves-"


def _files(folder: Path) -> dict[str, bytes]:
    found = (path for path in folder.rglob("[!.]*") if path.is_file() and path.suffix != ".tmp")
    return {str(path.relative_to(folder)): path.read_bytes() for path in sorted(found)}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def plan(
    connection: Connection, *, is_shared: bool, remove: bool, after: Collection[str] = ()
) -> list[Adjustment]:
    """`after` are the hosts that go before it in this command. In a dry run their marks stay."""
    disk, changes = connection.store.disk, []
    for found in sorted(Path(installation.skills_folder()).glob("*/SKILL.md")):
        shipped, name = _files(found.parent), found.parent.name
        own = Path(connection.folder, "skills", name)
        shared = Path(expand(connection.env, SHARED_FOLDER), "skills", name)
        if not is_shared:
            changes.append(_plan_copy(disk, shipped, own, remove))
            continue
        # Where the host's folder links to the shared one, there is only one copy.
        if os.path.realpath(own) != os.path.realpath(shared):
            earlier = _plan_copy(disk, shipped, own, remove=True)  # It would load beside the other.
            changes += [earlier] if earlier.action != "none" else []
            if earlier.action == "keep" and not remove:
                continue
        changes.append(_plan_shared(disk, shipped, shared, connection.name, remove, after))
    return changes


def _plan_shared(
    disk: Disk,
    shipped: dict[str, bytes],
    target: Path,
    host: str,
    remove: bool,
    after: Collection[str],
) -> Adjustment:
    """The copy stays for as long as any host has a mark in it."""
    mark = str(target / f"{_MARK}{host}")
    users = {path.name.removeprefix(_MARK) for path in target.glob(f"{_MARK}*")}
    users -= set(after)
    copy = _plan_copy(disk, shipped, target, remove)
    if remove and (others := [facts.title for n, facts in HOSTS.items() if n in users - {host}]):
        if host not in users:
            return Adjustment("skill", "none", str(target))
        detail = f"{target} also serves {', '.join(others)}"
        return Adjustment("skill", "keep", detail, lambda: disk.remove(mark))
    if target.is_symlink() or (host in users) != remove:
        return copy

    def apply() -> None:
        if remove:
            disk.remove(mark)
        copy.apply()
        if not remove:
            replace(disk, mark, b"")

    action = copy.action if remove or copy.action == "keep" else "add"
    return Adjustment("skill", action, copy.detail, apply)


def _plan_copy(disk: Disk, shipped: dict[str, bytes], target: Path, remove: bool) -> Adjustment:
    if target.is_symlink():
        return Adjustment("skill", "keep", f"{target} is a link of yours")
    present, path = _files(target), str(target / _RECEIPT)
    receipt = inputs.parse_object(path, disk.read(disk.resolve(path)) or b"")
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

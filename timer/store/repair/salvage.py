"""A transaction that takes a damaged file for an empty one, and keeps what it held."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from timer.core import documents
from timer.core.errors import TimerError
from timer.core.events import present
from timer.store import formats, lines, patches, shapes
from timer.store.disk import replace
from timer.store.legacy import migration
from timer.store.open_documents import patches_header
from timer.store.paths import PATCHES, is_document
from timer.store.world import StoreWorld

if TYPE_CHECKING:
    from timer.core.documents import Document
    from timer.core.generic import T
    from timer.core.records import Json
    from timer.store.shapes import Shape
    from timer.store.store import Store

CURABLE = ("corrupt_state", "compaction_recovery_required")
OLD_JOURNAL = documents.OLD_JOURNAL.role
_OBJECT_START = re.compile(r'\{\s*"')
_decode_at = json.JSONDecoder(parse_constant=lambda _: None).raw_decode


def fits(record: object, shape: Shape) -> bool:
    try:
        shapes.check([record], shape, "it")
        lines.encode(record)
    except (ValueError, RecursionError):
        return False
    return True


def _patched(raw: bytes, found: bytes) -> bytes:
    """A document with as many of its patches as fit it, and then the text of the others."""
    header, *rest = found.splitlines(keepends=True) or [b""]
    document = lines.parse(raw)
    if document is None or header != patches_header(raw):
        return b"\n".join([raw, *rest]) if rest else raw
    for count, line in enumerate(rest):
        try:
            document = patches.applied(document, patches.decode(line))
        except ValueError:
            return b"".join([lines.encode(document), *rest[count:]])
    return lines.encode(document)


class Damage:
    """One damaged file: what is left of it, and the report of what came back."""

    def __init__(self, path: str, raw: bytes, problem: str, patched: bytes = b"") -> None:
        self.path = path
        self.raw = raw + patched
        self.text = _patched(raw, patched).decode(errors="replace")
        self.problem = problem.removeprefix(f"{path} is damaged: ")
        self.recovered: list[Json] = []
        self.lost: list[Json] = []
        self.notes: list[str] = []

    @property
    def aside(self) -> str | None:
        """Named by its contents, so that no later damage can take its place."""
        digest = hashlib.sha256(self.raw).hexdigest()[:12]
        return f"{self.path}.damaged-{digest}" if self.raw else None

    def set_aside(self, store: Store) -> None:
        if self.aside:
            replace(store.disk, self.aside, self.raw)
            store.disk.sync(os.path.dirname(self.aside))

    def got(self, kind: str, name: str, source: str = "file", **more: object) -> None:
        self.recovered.append(present(kind=kind, name=name, source=source, **more))

    def missed(self, kind: str, name: str, reason: str, **more: object) -> None:
        self.lost.append(present(kind=kind, name=name, reason=reason, **more))

    def objects(self, accept: Callable[[Json, int], Any]) -> Iterator[Any]:
        """What `accept` makes of each whole JSON object and its offset, outermost first."""
        position = 0
        while found := _OBJECT_START.search(self.text, position):
            position = found.start() + 1
            try:
                value, end = _decode_at(self.text, found.start())
                taken = accept(value, found.start())
            except (ValueError, RecursionError, KeyError, TypeError, AttributeError):
                continue
            if taken:
                position = end
                yield taken

    def records(self, shape: Shape, name: Callable[[Json], object] = id) -> list[Any]:
        """Of those with one `name` the last counts, as it comes from a later patch."""
        found = list(self.objects(lambda value, _: fits(value, shape) and value))
        return list({name(record): record for record in found}.values())

    def field(self, name: str, shape: Shape) -> Json:
        """The first field of that name, as a dictionary; empty unless it fits the shape."""
        found = re.search(rf'"{name}":\s*', self.text)
        try:
            value, end = _decode_at(self.text, found.end() if found else len(self.text))
        except (ValueError, RecursionError):
            return {}
        is_whole = self.text[end : end + 1] in (",", "}", "\n")  # A number may have been cut.
        return {name: value} if is_whole and fits({name: value}, {name: shape[name]}) else {}

    def view(self) -> Json:
        return {
            "path": self.path,
            "problem": self.problem,
            "set_aside": self.aside,
            "recovered": self.recovered,
            "lost": self.lost,
            "notes": self.notes,
        }


class Salvage(StoreWorld):
    def __init__(self, store: Store) -> None:
        self.damage: dict[str, Damage] = {}  # By role.
        self.notes: list[str] = []  # On what is left as it is.
        store.kept.clear()  # What is on the disk is in question.
        super().__init__(store)

    def document(
        self, document: Document[T], role: str | None = None, if_new: Json | None = None
    ) -> T:
        try:
            return super().document(document, role, if_new)
        except TimerError as error:
            if error.code not in CURABLE:
                raise
            self.condemn(role or document.role, error.message)
        return super().document(document, role, if_new)

    def as_damaged(self, role: str, problem: str) -> Damage:
        """A document as it is on the disk, though it could be read."""
        path, disk = self.files.path(role), self.store.disk
        return Damage(path, disk.read(path) or b"", problem, disk.read(path + PATCHES) or b"")

    def condemn(self, role: str, problem: str) -> Damage:
        """Note a file as damaged. From now on it reads as empty."""
        # Migrating it may have got part of the way.
        for changed in (role, f"{role}-0.8", *(["history"] if role == "state" else [])):
            self.files.changes.pop(changed, None)
        patched = self.files.read(role + PATCHES) if is_document(role) else b""
        damage = Damage(self.files.path(role), self.files.read(role), problem, patched)
        self.damage[role] = damage
        for removed in (role, role + PATCHES) if patched else (role,):
            self.files.remove(removed)
        self._documents.pop(role, None)
        if role == "registry" and self.store.disk.stamp(self.files.path(OLD_JOURNAL)):
            self.condemn(OLD_JOURNAL, "its compaction cannot be finished")
        return damage

    def commit_repairs(self) -> None:
        migration.refuse_if_old_daemon_runs(self.store)
        for role, opened in self._documents.items():
            formats.require(self.files.path(role), opened.document, opened.value)
        for role, damage in self.damage.items():
            damage.set_aside(self.store)
            if role in self._documents:
                self.stage(role, whole=True)
        self.commit(force=True)

"""A document in memory, and what has to be written for its changes.

A small document is rewritten by each commit that changes it. A large one is its file together with
a second, of patches, and is rewritten when those have outgrown their share. A process that stays
keeps both kinds between transactions, and reads only what is new.
"""

from __future__ import annotations

from itertools import compress, count
from operator import is_not

from timer.store import formats, lines
from timer.store.failures import damaged
from timer.store.journal import fingerprint
from timer.store.paths import PATCHES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from timer.core.documents import Document
    from timer.core.records import Json
    from timer.store.disk import Stamp
    from timer.store.files import Files

PATCHES_SHARE = 0.25  # Of the file's size. Every new process has to read them too.


def patches_header(raw: bytes) -> bytes:
    """The first line of a file of patches, which ties it to the file that they are for."""
    return lines.encode({"format_version": formats.VERSION, "for": fingerprint(raw)})


class OpenDocument:
    """Rules change `value` in place. `raw` is its file, which was of `version`; 0 for no file.

    The modules for patches and tracking are imported late. A command that runs once, on small
    documents, needs neither.
    """

    def __init__(
        self, document: Document[Any], role: str, value: Json, raw: bytes, version: int
    ) -> None:
        self.document = document
        self.role = role
        self.value = value
        self.version = version
        self.size = len(raw)
        self.index: Any = None
        self._raw = raw
        self._stored: Json | None = None  # Until it is needed, it is `_raw` and `_first_patches`.
        self._first_patches = b""
        self._header = b""  # That of its patches, if it has a file of them.
        self._patches_size = 0
        self._stamps: list[Stamp | None] = []
        self._encoded: dict[str, tuple[list[Any], list[bytes]]] = {}  # Each list's entries.

    @property
    def has_patches(self) -> bool:
        return bool(self._header)

    def read_patches(self, files: Files) -> None:
        found = files.read(self.role + PATCHES)
        if not found:
            return
        from timer.store import patches

        path, added = files.path(self.role + PATCHES), found.partition(b"\n")[2]
        header = patches_header(self._raw)
        if not found.startswith(header):
            if added:
                raise damaged(files.path(self.role), f"it is not the file that {path} is for")
            return
        try:
            if not found.endswith(b"\n"):
                raise ValueError("its last line is cut short")
            self.value = patches.applied(self.value, patches.decode(added))
        except ValueError as error:
            raise damaged(path, error) from None
        self._header, self._first_patches, self._patches_size = header, added, len(found)

    def _as_stored(self) -> Json:
        from timer.store import patches

        if self._stored is None:
            base = formats.parse(self.role, self._raw) or {}
            self._stored = patches.applied(base, patches.decode(self._first_patches))
        return self._stored

    def note_stamps(self, files: Files) -> None:
        """Called when the files hold what was last read or staged."""
        if self.has_patches:
            self._stamps = files.stamps(self.role)

    def catch_up(self, files: Files) -> bool:
        """Make `value` what the store holds now. If this says False, read it afresh."""
        if not self._take_in_news(files):
            return False
        from timer.store import tracking

        self.value = tracking.working_copy(self._as_stored(), self.value)
        return True

    def _take_in_news(self, files: Files) -> bool:
        role = self.role + PATCHES
        if not self.has_patches:
            return files.read(self.role) == self._raw and not files.size(role)
        # Stamps alone could miss a rewrite: times are coarse, and inodes are used again.
        if files.read(role, 0, len(self._header)) != self._header:
            return False
        stamps = files.stamps(self.role)
        if stamps == self._stamps:
            return True
        added = files.read(role, self._patches_size)
        if stamps[0] != self._stamps[0] or not added.endswith(b"\n"):
            return False
        from timer.store import patches

        try:
            patch = patches.decode(added)
            stored = patches.applied(self._as_stored(), patch)
            formats.check_part(self.document, stored, patches.touched(stored, patch))
        except ValueError:
            return False
        self._stored, self._stamps = stored, stamps
        self._patches_size += len(added)
        return True

    def snapshot(self) -> Json:
        """`value` as it is now, in a form that no later transaction changes."""
        from timer.store import patches

        line = patches.encode(patches.between(self._as_stored(), self.value))
        return patches.applied(self._as_stored(), patches.decode(line))

    def stage(self, files: Files, *, whole: bool = False) -> bool:
        """Add its changes so far to `files`, and say if it had any. `whole` rewrites it anyway."""
        if self._stored is None and not self.has_patches:
            raw = lines.encode(self.value)
            if raw == self._raw and not whole:
                return False
            if self.value["format_version"] != formats.VERSION:
                self.value["format_version"] = formats.VERSION
                raw = lines.encode(self.value)
            self._stage_whole(files, raw)
            return True
        from timer.store import patches

        patch = patches.between(self._as_stored(), self.value)
        if not (patch or whole):
            return False
        line = patches.encode(patch)
        self._stored = stored = patches.applied(self._as_stored(), patches.decode(line))
        if not whole and self._takes_patch(line):
            files.append(self.role + PATCHES, line)
            self._patches_size += len(line)
        else:
            stored["format_version"] = self.value["format_version"] = formats.VERSION
            self._stage_whole(files, self._encode(stored))
        return True

    def _takes_patch(self, line: bytes) -> bool:
        if not self.has_patches or self._patches_size + len(line) > self.size * PATCHES_SHARE:
            return False
        # It may have shrunk since its file was written.
        is_watched = self.document.is_watched(self.value)
        return not is_watched or self._is_large(len(lines.encode(self.value)))

    def _is_large(self, size: int) -> bool:
        return size > self.document.small_bytes(self.value)

    def _stage_whole(self, files: Files, raw: bytes) -> None:
        self._raw, self.size, self._first_patches = raw, len(raw), b""
        self._header = patches_header(raw) if self._is_large(len(raw)) else b""
        self._patches_size = len(self._header)
        files.replace(self.role, raw)
        if self.has_patches:
            files.replace(self.role + PATCHES, self._header)
        elif files.size(self.role + PATCHES):
            files.remove(self.role + PATCHES)

    def _encode(self, stored: Json) -> bytes:
        """As `lines.encode`, but a small document's unchanged records are not encoded again."""
        if self.has_patches:
            return lines.encode(stored)
        fields = [
            b"%b:%b" % (lines.encode(key)[:-1], self._encode_field(key, value))
            for key, value in stored.items()
        ]
        return b"{%b}\n" % b",".join(fields)

    def _encode_field(self, key: str, value: object) -> bytes:
        if type(value) is not list:
            return lines.encode(value)[:-1]
        entries, encoded = self._encoded.get(key, ([], []))
        same = next(compress(count(), map(is_not, entries, value)), min(len(entries), len(value)))
        known = dict(zip(map(id, entries[same:]), encoded[same:], strict=True))
        encoded[same:] = [
            known.get(id(entry)) or lines.encode(entry)[:-1] for entry in value[same:]
        ]
        self._encoded[key] = value, encoded
        return b"[%b]" % b",".join(encoded)

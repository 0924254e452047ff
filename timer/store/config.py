"""The config file: optional, read only when a setting is needed, and again when it changes.

A copy of the last good one is kept beside it, where a sandbox cannot write. That stands in while
the file is broken, and for the moment in which an editor that is saving it leaves it empty or gone.
"""

from __future__ import annotations

import os

from timer.core import inputs
from timer.core.errors import TimerError, invalid
from timer.store.disk import replace
from timer.store.failures import is_passing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.core.vocabulary import Settings
    from timer.store.clock import Clock
    from timer.store.disk import Disk, Stamp

MAX_BYTES = 4 << 20
SAVING_SECONDS = 5


class _Loaded:
    """`raw` is the text that gave the settings; None for the defaults in place of a broken file."""

    def __init__(
        self, version: object, raw: bytes | None, settings: Settings, problem: TimerError | None
    ) -> None:
        self.version = version
        self.raw = raw
        self.settings = settings
        self.problem = problem


def _has_text(stamp: Stamp | None) -> bool:
    return stamp is not None and stamp[0] > 0


class Config:
    def __init__(self, disk: Disk, clock: Clock, path: str) -> None:
        self._disk = disk
        self._clock = clock
        self.path = path
        folder, name = os.path.split(path)
        self._copy = os.path.join(folder, f".{name}.last-good")
        self._loaded: _Loaded | None = None
        self.has_fallen_back = False  # Settings were used while the file was broken.

    def stamp(self) -> Stamp | None:
        try:
            return self._disk.stamp(self.path) and self._disk.stamp(self._disk.resolve(self.path))
        except OSError as error:
            if is_passing(error):
                raise
            return None

    def version(self) -> tuple[Stamp | None, bool]:
        """Differs whenever the settings may: the stamp, and whether a save is under way."""
        stamp = self.stamp()
        try:
            if _has_text(stamp) or not self._disk.stamp(self._copy):
                return stamp, False
            emptied = stamp or self._disk.stamp(os.path.dirname(self._disk.resolve(self.path)))
        except OSError:
            return stamp, False
        _, changed_ns, _ = emptied or (0, 0, 0)
        return stamp, abs(self._clock.now() - changed_ns / 1e9) < SAVING_SECONDS

    def _read(self, path: str) -> bytes:
        try:
            raw = self._disk.read(path, 0, MAX_BYTES + 1) or b""
        except OSError as error:
            if is_passing(error):
                raise
            raise invalid(f"cannot read {self.path}: {error.strerror}") from None
        if len(raw) > MAX_BYTES:
            raise invalid(f"{self.path} is larger than 4 MiB")
        return raw

    def _written(self) -> bytes:
        return self._read(self._disk.resolve(self.path)) if self.stamp() else b""

    def _bytes(self) -> bytes:
        if raw := self._written():
            return raw
        stamp, is_being_saved = self.version()
        # It may have been written since it was read.
        return self._read(self._copy) if is_being_saved or _has_text(stamp) else b""

    def document(self) -> Json:
        """The file as written, parsed but not checked."""
        return inputs.parse_object(self.path, self._written())

    def has(self, key: str) -> bool:
        """Whether the file sets a key of two parts. It spares loading the table of settings."""
        try:
            document = inputs.parse_object(self.path, self._bytes())
        except TimerError:
            return False
        section, _, name = key.partition(".")
        inside = document.get(section)
        return key in document or (isinstance(inside, dict) and name in inside)

    def _resolve(self, raw: bytes) -> Settings:
        from timer.store import settings

        return settings.resolve(inputs.parse_object(self.path, raw), self.path)

    def _load(self) -> _Loaded:
        version = self.version()
        if self._loaded is None or self._loaded.version != version:
            raw = None
            try:
                raw = self._bytes()
                self._loaded = _Loaded(version, raw, self._resolve(raw), None)
            except TimerError as problem:
                # An unread file is tried again, as `chmod` mends it without changing its stamp.
                seen = None if raw is None else version
                self._loaded = _Loaded(seen, *self._fallback(), problem)
        return self._loaded

    def _fallback(self) -> tuple[bytes | None, Settings]:
        try:
            if raw := self._read(self._copy):
                return raw, self._resolve(raw)
        except TimerError:
            pass
        if self._loaded:
            return self._loaded.raw, self._loaded.settings
        return None, self._resolve(b"")

    def keep_copy(self) -> None:
        """Bring the copy up to date, if the file is good. In a sandbox that is left to others."""
        try:
            if self._bytes() == self._read(self._copy) or (loaded := self._load()).problem:
                return
            if loaded.raw:
                replace(self._disk, self._copy, loaded.raw)
            else:
                self._disk.remove(self._copy)
        except (OSError, TimerError):
            pass

    def last_good(self) -> Settings:
        """The settings, or while the file is broken, the last that were not (or the defaults)."""
        loaded = self._load()
        self.has_fallen_back |= loaded.problem is not None
        return loaded.settings

    def problem(self) -> TimerError | None:
        return self._load().problem

    def warning(self) -> str | None:
        """What to tell the user while the file is broken."""
        loaded = self._load()
        in_use = "keeping the last good" if loaded.raw is not None else "using the default"
        return f"{in_use} settings: {loaded.problem}" if loaded.problem else None

    def checked(self) -> Settings:
        loaded = self._load()
        if loaded.problem:
            raise loaded.problem
        return loaded.settings

"""The config file: optional, read only when a setting is needed, and again when it changes."""

from __future__ import annotations

from timer.core.errors import TimerError, invalid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.core.vocabulary import Settings
    from timer.store.disk import Disk, Stamp

MAX_BYTES = 4 << 20


class Config:
    def __init__(self, disk: Disk, path: str) -> None:
        self._disk = disk
        self.path = path
        self._loaded: tuple[Stamp | None, Settings, TimerError | None] | None = None

    def stamp(self) -> Stamp | None:
        try:
            return self._disk.stamp(self.path) and self._disk.stamp(self._disk.resolve(self.path))
        except OSError:
            return None

    def _bytes(self) -> bytes:
        if self.stamp() is None:
            return b""
        try:
            raw = self._disk.read(self._disk.resolve(self.path), 0, MAX_BYTES + 1) or b""
        except OSError as error:
            raise invalid(f"cannot read {self.path}: {error.strerror}") from None
        if len(raw) > MAX_BYTES:
            raise invalid(f"{self.path} is larger than 4 MiB")
        return raw

    def mentions(self, word: str) -> bool:
        """A test that spares everyday commands from loading the table of settings."""
        try:
            return f'{word}"'.encode() in self._bytes().replace(b"\0", b"")
        except TimerError:
            return False

    def document(self) -> Json:
        """The file as written, parsed but not checked."""
        from timer.core import inputs

        return inputs.parse_object(self.path, self._bytes())

    def _load(self) -> tuple[Settings, TimerError | None]:
        from timer.store import settings

        stamp = self.stamp()
        if self._loaded is None or self._loaded[0] != stamp:
            try:
                self._loaded = stamp, settings.resolve(self.document(), self.path), None
            except TimerError as error:
                kept = self._loaded[1] if self._loaded else settings.resolve({}, self.path)
                self._loaded = stamp, kept, error
        return self._loaded[1:]

    def last_good(self) -> Settings:
        """The settings, or while the file is broken, the last that were not (or the defaults)."""
        return self._load()[0]

    def problem(self) -> TimerError | None:
        return self._load()[1]

    def checked(self) -> Settings:
        found, problem = self._load()
        if problem:
            raise problem
        return found

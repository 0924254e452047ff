"""The world that the rules act on. Import this only under TYPE_CHECKING."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo
from typing import Any, Protocol

from timer.core.documents import Document, LineFile
from timer.core.generic import T
from timer.core.names import Names
from timer.core.queue_records import DeadLetter, Registry
from timer.core.records import Event, Json, Record, State
from timer.core.stored_commands import OwnedCommand
from timer.core.vocabulary import Settings


class Log(Protocol):
    @property
    def size(self) -> int: ...

    def scan(
        self, offset: int, needles: Sequence[bytes] = (), end: int | None = None
    ) -> Iterator[tuple[int, int, Json]]:
        """Each entry from `offset` to `end` that holds a needle, with its own start and end."""

    def at(self, offset: int) -> Json | None: ...


class World(Protocol):
    """What a rule may see and change: one transaction, at one instant."""

    now: float
    state: State
    names: Names
    messages: list[str]  # What the daemon is to say, once this has been committed.

    @property
    def log(self) -> Log: ...

    @property
    def registry(self) -> Registry: ...

    @property
    def dead_letters(self) -> list[DeadLetter]: ...

    @property
    def settings(self) -> Settings: ...

    def document(self, document: Document[T]) -> T: ...

    def payload(self, record: Mapping[str, Any]) -> Json | None:
        """A record's payload, if it has one. A large one is kept apart from it."""

    def new_id(self) -> str: ...

    def iso(self, instant: float) -> str: ...

    def zone(self, name: str | None) -> tzinfo: ...

    def uptime(self) -> tuple[str, float]: ...

    def may_run(self, owned: OwnedCommand) -> bool: ...

    def prune_approvals(self) -> None:
        """After the commit, drop the approvals of commands that have ended or been replaced."""

    def dismiss_keepers(self) -> None:
        """After the commit, tell the keepers of runs that have ended to stop their children."""

    def emit(self, event: Event) -> None: ...

    def archive(self, record: Record, event: Event | None) -> None: ...

    def append(self, file: LineFile, row: Json) -> None: ...

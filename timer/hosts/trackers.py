"""Reading what became of a turn from the record that its host keeps of the conversation.

No such record is a documented interface. What differs from what we expect is `unknown`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple

from timer.core.turns.lifecycle import Sighting
from timer.core.wall_clock import from_iso
from timer.store import lines

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from timer.core.records import Json
    from timer.store.store import Store
    from timer.system.process import Runner

HOST_STOPPED = "its host stopped in the middle of it"
_BLOCK_BYTES, _MAX_LINE_BYTES = 1 << 20, 16 << 20
_STILL_SECONDS = 10  # After which it is worth asking whether the host is still there.


class SentTurn(NamedTuple):
    """`key` is the supervisor's for the turn, and `mark` is text that only its prompt holds."""

    store: Store
    env: Mapping[str, str]
    path: str
    key: str
    mark: str


class Tracker(ABC):
    """Follows one turn. `seen` is what it has found out so far."""

    def __init__(self, turn: SentTurn) -> None:
        self.turn = turn
        self.seen = Sighting()

    @abstractmethod
    def look(self, runner: Runner, *, asks_back: bool) -> Sighting:
        """With `asks_back`, a turn that has not begun is also taken out of its host's queue."""


class FileTracker(Tracker):
    """For a record in JSON lines. Each look reads on from where the last one ended."""

    def __init__(self, turn: SentTurn) -> None:
        super().__init__(turn)
        self._offset = 0
        self._needle = turn.mark.split('"')[3].encode()  # The event's id.
        self._has_prompt = False

    @abstractmethod
    def is_prompt(self, line: Json) -> bool:
        """Whether the line shows that the model was given the turn's text."""

    @abstractmethod
    def take_in(self, line: Json) -> None:
        """Amend `seen` by a line that comes after the prompt."""

    @abstractmethod
    def take_back(self, runner: Runner) -> bool | None:
        """Remove the turn from the host's queue. False if it is not there; None if not known."""

    @abstractmethod
    def is_host_gone(self) -> bool:
        """True only if it is certain that no process has the conversation open."""

    def begin(self) -> None:
        """Its prompt has been found."""
        self._has_prompt, self.seen.outcome = True, "running"

    def conclude(self, *, is_host_gone: bool) -> None:
        """Amend `seen` once all the lines so far have been read."""
        if is_host_gone and self.seen.outcome == "running":
            self.seen.outcome, self.seen.detail = "failed", HOST_STOPPED

    def look(self, runner: Runner, *, asks_back: bool) -> Sighting:
        seen, clock = self.seen, self.turn.store.clock
        seen.was_asked_for, seen.is_taken_back = False, None
        seen.active_at = min(seen.active_at, clock.now())  # The clock may have been set back.
        # Asked first: a host that has gone by then has nothing more to write.
        is_gone = 0 < seen.active_at <= clock.now() - _STILL_SECONDS and self.is_host_gone()
        self._read(is_host_gone=is_gone)
        if asks_back and seen.outcome == "waiting":
            seen.was_asked_for, seen.is_taken_back = True, self.take_back(runner)
        return seen

    def _read(self, *, is_host_gone: bool) -> None:
        before = self._offset
        for raw in self._lines():
            if self.seen.outcome == "completed":  # Whatever follows is another turn's.
                break
            may_be_prompt = self._needle in raw
            if (may_be_prompt or self._has_prompt) and (line := lines.parse(raw)):
                if may_be_prompt and self.is_prompt(line):
                    self.begin()
                elif self._has_prompt:
                    self.take_in(line)
        store = self.turn.store
        if not self.seen.active_at:
            modified_ns = (store.disk.stamp(self.turn.path) or (0, 0))[1]
            self.seen.active_at = min(store.clock.now(), max(modified_ns / 1e9, 1))
        elif self._offset != before:
            self.seen.active_at = store.clock.now()
        self.conclude(is_host_gone=is_host_gone)

    def _lines(self) -> Iterator[bytes]:
        disk, size = self.turn.store.disk, _BLOCK_BYTES
        while block := disk.read(self.turn.path, self._offset, size):
            whole = block.rfind(b"\n") + 1
            if whole or len(block) >= _MAX_LINE_BYTES:
                self._offset += whole or len(block)
                if self._has_prompt or self._needle in block:
                    yield from block[:whole].split(b"\n")
            elif len(block) == size:
                size *= 2
            else:
                return  # Its last line is still being written.
        if block is None:
            raise FileNotFoundError(f"{self.turn.path} has gone")


def time_of(line: Json) -> float | None:
    try:
        return from_iso(line["timestamp"].replace("Z", "+00:00"))
    except (KeyError, AttributeError, ValueError):
        return None


def texts_in(content: object) -> Iterator[str]:
    """A message's content is text, or a list of parts."""
    for part in content if isinstance(content, list) else [content]:
        text = part.get("text") if isinstance(part, dict) else part
        if isinstance(text, str):
            yield text

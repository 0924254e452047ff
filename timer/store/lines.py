"""Reading a JSON Lines file in pieces, searching its bytes before parsing any.

A line that is not a JSON object, such as a torn last one, is passed over and costs no other.
"""

from __future__ import annotations

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Protocol

    from timer.core.records import Json

    class Readable(Protocol):
        def size(self, role: str) -> int: ...

        def read(self, role: str, offset: int = 0, size: int = -1) -> bytes: ...


_FIRST_BYTES = 8 << 10
_MOST_BYTES = 1 << 20
_decode = json.JSONDecoder(parse_constant=lambda _: None).decode  # 0.8.0 let NaN into payloads.
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


def encode(value: object) -> bytes:
    return _encode(value).encode() + b"\n"


def parse(line: bytes) -> Json | None:
    try:
        value = _decode(line.decode())
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _holds(data: bytes, needles: Sequence[bytes]) -> bool:
    for needle in needles:
        if needle in data:
            return True
    return not needles


class Lines:
    def __init__(self, files: Readable, role: str) -> None:
        self._files = files
        self._role = role

    @property
    def size(self) -> int:
        return self._files.size(self._role)

    def blocks(self, offset: int = 0, end: int | None = None) -> Iterator[tuple[int, bytes]]:
        """Runs of whole lines with their offsets; small at first, as most readers stop early."""
        end = self.size if end is None else end
        want = _FIRST_BYTES
        while offset < end:
            asked = min(want, end - offset)
            block = self._files.read(self._role, offset, asked)
            if len(block) < asked:  # Something outside Timer has cut the file short.
                end = offset + len(block)
            if offset + len(block) < end:
                block = block[: block.rfind(b"\n") + 1]
            if block:
                yield offset, block
            offset += len(block)
            want = min(want * 4, _MOST_BYTES) if block else want * 2

    def scan(
        self, offset: int, needles: Sequence[bytes] = (), end: int | None = None
    ) -> Iterator[tuple[int, int, Json]]:
        for start, block in self.blocks(offset, end):
            if not _holds(block, needles):
                continue
            block_end = start + len(block)
            for line in block.split(b"\n"):
                after = start + len(line) + 1
                if line and _holds(line, needles) and (entry := parse(line)) is not None:
                    yield start, min(after, block_end), entry
                start = after

    def at(self, offset: int) -> Json | None:
        for _, block in self.blocks(offset):
            return parse(block.partition(b"\n")[0])
        return None

    def scan_back(self, needles: Sequence[bytes] = (), end: int | None = None) -> Iterator[Json]:
        """The entries before `end` that hold one of the needles, newest first."""
        end = self.size if end is None else end
        want = _FIRST_BYTES
        while end > 0:
            start = max(0, end - want)
            block = self._files.read(self._role, start, end - start)
            skip = block.find(b"\n", 0, -1) + 1 if start else 0
            if start and not skip:
                want *= 2
                continue
            if _holds(block, needles):
                for line in reversed(block[skip:].split(b"\n")):
                    if line and _holds(line, needles) and (entry := parse(line)) is not None:
                        yield entry
            end, want = start + skip, min(want * 4, _MOST_BYTES)

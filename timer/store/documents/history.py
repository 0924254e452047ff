"""Finished records, kept out of the state file so that its size follows live work only."""

from __future__ import annotations

import json

from timer.core.documents import HISTORY
from timer.core.names import fold
from timer.store import document_shapes, shapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from timer.core.records import Event, Finished
    from timer.store.transaction import Transaction

SHAPES = {
    "timer": document_shapes.TIMER,
    "series": document_shapes.SCHEDULE,
    "stopwatch": document_shapes.STOPWATCH,
}


def entry(kind: str, record: Any, event: Event | None, now: float) -> Finished:
    # `names` is there for the byte search: it holds the folded key and label.
    names = sorted({fold(record.get("key") or record["label"]), fold(record["label"])})
    finished: Finished = {"kind": kind, "names": names, "finished_at": now, "record": record}
    if event is not None:
        finished["event"] = event
    return finished


def named(name: str) -> bytes:
    return json.dumps(fold(name)).encode()


def id_starting(prefix: str) -> bytes:
    return b'"id":' + json.dumps(prefix).encode()[:-1]


def newest_first(
    tx: Transaction, kinds: Sequence[str], needles: Sequence[bytes] = ()
) -> Iterator[Finished]:
    """Finished records of these kinds. Needles only narrow the search; check what comes back."""
    yield from (found for found in reversed(tx.unflushed(HISTORY)) if found["kind"] in kinds)
    line: Any
    for line in tx.lines(HISTORY.role).scan_back(needles):
        if line.get("kind") in kinds:
            try:
                shapes.check([line.get("record")], SHAPES[line["kind"]], "a record")
            except ValueError:
                continue
            yield line

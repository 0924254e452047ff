"""Finished records, kept out of the state file so that its size follows live work only."""

from __future__ import annotations

import json

from timer.core.documents import HISTORY
from timer.core.names import fold, key_of
from timer.core.record_kinds import is_stopwatch, kind_of
from timer.store import shapes
from timer.store.document_shapes import BY_KIND

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from timer.core.record_kinds import RecordKind
    from timer.core.records import Event, Finished, Record
    from timer.store.transaction import Transaction


def entry(record: Record, event: Event | None, now: float) -> Finished:
    # `names` is there for the byte search: it holds the folded key and label.
    key = record["label"] if is_stopwatch(record) else key_of(record)
    names = sorted({fold(key), fold(record["label"])})
    finished: Finished = {
        "kind": kind_of(record).name,
        "names": names,
        "finished_at": now,
        "record": record,
    }
    if event is not None:
        finished["event"] = event
    return finished


def named(name: str, *, or_longer: bool = False) -> list[bytes]:
    """Needles for the first and the second of `names`. The bare name may be in every line."""
    text = json.dumps(fold(name)).encode()
    if or_longer:
        return [text[:-1]]
    return [b"[" + text, b"," + text + b"]"]


def id_starting(prefix: str) -> bytes:
    return b'"id":' + json.dumps(prefix).encode()[:-1]


def newest_first(
    tx: Transaction, kinds: Sequence[RecordKind[Record]], needles: Sequence[bytes] = ()
) -> Iterator[Finished]:
    """Finished records of these kinds. Needles only narrow the search; check what comes back."""
    wanted = [kind.name for kind in kinds]
    yield from (found for found in reversed(tx.unflushed(HISTORY)) if found["kind"] in wanted)
    line: Any
    for line in tx.lines(HISTORY.role).scan_back(needles):
        if line.get("kind") in wanted and isinstance(line.get("finished_at"), int | float):
            try:
                shapes.check([line.get("record")], BY_KIND[line["kind"]], "a record")
            except ValueError:
                continue
            yield line

"""The store's file of queued turns and follow-ups."""

from __future__ import annotations

from timer.core.errors import TimerError
from timer.store.formats import LEASE
from timer.store.shapes import COUNT, NULL, TEXT, TIME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypedDict

    from timer.core.followups.lifecycle import Followup
    from timer.core.followups.turns import FinishedTurn
    from timer.store.shapes import Shape
    from timer.store.transaction import Transaction

    class Extraction(TypedDict):
        at: float
        turns: int
        outcomes: list[str]  # Of admission, one for each candidate.
        error: str | None

    class Document(TypedDict):
        turns: list[FinishedTurn]
        items: list[Followup]
        last_extraction: Extraction | None


_ORIGIN: Shape = dict.fromkeys(("ref", "namespace", "owner"), TEXT)
_TURN: Shape = {
    "origin": (_ORIGIN,),
    "attempts": COUNT,
    "lease": (LEASE, NULL),
    **dict.fromkeys(("user", "assistant"), TEXT),
    **dict.fromkeys(("submitted_at", "not_before"), TIME),
}
_ITEM: Shape = {
    "origin": (_ORIGIN,),
    "closed_at": (*TIME, NULL),
    **dict.fromkeys(("id", "source", "text", "state"), TEXT),
    **dict.fromkeys(("reason", "event_id"), (str, NULL)),
    **dict.fromkeys(("confidence", "created_at", "due_at", "latest_at"), TIME),
}
_EXTRACTION: Shape = {"at": TIME, "turns": COUNT, "outcomes": ([str],), "error": (str, NULL)}
SHAPE: Shape = {"turns": ([_TURN],), "items": ([_ITEM],), "last_extraction": (_EXTRACTION, NULL)}


def load(tx: Transaction) -> Document:
    document: Document = tx.document(
        "followups", lambda: {"turns": [], "items": [], "last_extraction": None}, SHAPE
    )
    return document


def settle(tx: Transaction, event_id: str, error: str | None) -> None:
    """Record how the delivery of a `followup` event ended."""
    from timer.core.followups import lifecycle

    try:
        lifecycle.settle(load(tx)["items"], event_id, error)
    except TimerError as failure:  # A damaged file is no reason to deliver the event again.
        if failure.code not in ("corrupt_state", "newer_format"):
            raise


def drop_turns(tx: Transaction, serves: Callable[[str], bool]) -> int:
    """Delete the queued turns of the namespaces that `serves` picks, and count them."""
    document = load(tx)
    before = len(document["turns"])
    document["turns"] = [t for t in document["turns"] if not serves(t["origin"]["namespace"])]
    return before - len(document["turns"])


def without_turns(damaged: bytes) -> bytes:
    """The part of a damaged file that may be kept: its follow-ups, and no conversation text."""
    # Quotes within a text are escaped, so these can only be the file's own keys.
    _, key, rest = damaged.partition(b'"items":')
    return key + rest.partition(b'"turns":')[0]

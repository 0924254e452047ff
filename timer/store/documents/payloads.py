"""Large payloads, each written once to a file of its own. Its record has the file's tag instead."""

from __future__ import annotations

from timer.core.documents import PAYLOAD, STATE
from timer.store import formats, lines
from timer.store.failures import damaged
from timer.store.paths import is_tag

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from timer.core.records import Json, Scheduled
    from timer.store.transaction import Transaction

LARGE_BYTES = 4 << 10


def role_of(tag: str) -> str:
    return f"{PAYLOAD.role}-{tag}"


def read(tx: Transaction, tag: str) -> Json:
    if not is_tag(tag):
        raise damaged(tx.files.path(STATE.role), 'a record has no valid "payload"')
    path = tx.files.path(role_of(tag))
    payload = (formats.parse(path, tx.files.read(role_of(tag))) or {}).get("payload")
    if not isinstance(payload, dict):
        raise damaged(path, "it is missing, or holds no payload")
    return payload


def live(tx: Transaction) -> list[Scheduled]:
    state = tx.document(STATE)
    return [*state["timers"], *state["series"]]


def settle(tx: Transaction, candidates: Iterable[Scheduled]) -> None:
    """Move out those of the candidates' payloads that are large, and remove the unused files."""
    for record in candidates:
        if isinstance(record["payload"], dict):
            raw = lines.encode({"format_version": formats.VERSION, "payload": record["payload"]})
            if len(raw) > LARGE_BYTES:
                record["payload"] = tag = tx.new_tag()
                tx.files.replace(role_of(tag), raw)
    state = tx.document(STATE)
    used = {found: None for record in live(tx) if isinstance(found := record["payload"], str)}
    for tag in state.get("payload_files", ()):
        if tag not in used and is_tag(tag):
            tx.files.remove(role_of(tag))
    if used:
        state["payload_files"] = list(used)
    else:
        state.pop("payload_files", None)

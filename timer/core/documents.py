"""The one table of the store's files. Paths, transactions, `doctor` and `repair` all go by it.

A document's shape is generated from the type that it has here: see contrib/generate_types.py.
"""

from __future__ import annotations

from timer.core.generic import Generic, T

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Literal

    from timer.core.followups.records import FollowupQueue
    from timer.core.heartbeat_records import Monitor
    from timer.core.pool.records import PoolRecord
    from timer.core.queue_records import DeadLetters, Registry
    from timer.core.records import State
    from timer.core.turn_records import TurnBook

    Principal = Literal["state", "log", "registry"]

FILES: dict[str, StoreFile] = {}
SMALL_BYTES, WATCHED_BYTES = 16 << 10, 256 << 10
FEW_RECORDS = 150


class StoreFile:
    """A file that code and the journal know only by its `role`.

    It lies beside one of the three files whose paths the user may choose. A `name` that is empty
    or starts with a dot is added to that file's own. A name with {} stands for many files, each
    with a tag of 16 hex digits, and the role ROLE-TAG.
    """

    def __init__(self, role: str, beside: Principal, name: str) -> None:
        self.role = role
        self.beside = beside
        self.name = name
        FILES[role] = self


class LineFile(StoreFile):
    """JSON Lines, which are appended to."""


class Document(StoreFile, Generic[T]):
    """One JSON object. `check` raises ValueError for damage that its shape does not show. It
    gets the document, and a copy whose lists have only the entries that are in doubt.

    Up to `small_bytes` its file is rewritten for each change; a larger one takes patches. That is
    more while it `is_watched` by people and their scripts. One that `is_private` leaves no earlier
    version behind, in patches or in the journal.
    """

    def __init__(
        self,
        role: str,
        beside: Principal,
        name: str,
        new: Callable[[], T],
        check: Callable[[T, T], None] = lambda document, part: None,
        *,
        is_watched: Callable[[T], bool] = lambda document: False,
        is_private: bool = False,
    ) -> None:
        super().__init__(role, beside, name)
        self.new = new
        self.check = check
        self.is_watched = is_watched
        self.is_private = is_private

    def small_bytes(self, document: T) -> float:
        if self.is_private:
            return float("inf")
        return WATCHED_BYTES if self.is_watched(document) else SMALL_BYTES


def every_document() -> list[Document[Any]]:
    return [file for file in FILES.values() if isinstance(file, Document)]


def _check_state(whole: State, state: State) -> None:
    for schedule in state["series"]:
        if not schedule["interval_seconds"] and not {"cron", "timezone"} <= schedule.keys():
            raise ValueError("a schedule has neither an interval nor a cron expression")
    statuses = {record["status"] for record in state["timers"] + state["series"]}
    if not statuses <= {"active", "paused"}:
        raise ValueError("it lists a finished record as live")


def _has_few_records(state: State) -> bool:
    return len(state["timers"]) + len(state["series"]) + len(state["stopwatches"]) <= FEW_RECORDS


def _new_turns() -> TurnBook:
    return {
        "turns": [],
        "delays": {},
        "paused": {},
        "limits": {},
        "spent": [],
        "told": {},
        "stalled": {},
    }


def _check_turns(book: TurnBook, part: TurnBook) -> None:
    from timer_supervisor.contract import route_of

    if not all(turn["wakes"] and route_of({"ref": turn["ref"]}) for turn in book["turns"]):
        raise ValueError("a turn is for no event or no conversation")


def _new_registry() -> Registry:
    return {
        "version": 1,
        "generation": 0,
        "compacted_bytes": 0,
        "consumers": {},
        "backlog": {},
        "legacy_ids": {},
    }


def _check_registry(whole: Registry, registry: Registry) -> None:
    for consumer in registry["consumers"].values():
        offsets = [entry["offset"] or 0 for entry in consumer["open"]]
        offsets += consumer.get("lanes", {}).values()
        if min(consumer["cursor"], consumer["scan"], consumer.get("clear_from", 0), *offsets) < 0:
            raise ValueError("a consumer has a negative offset")


def _new_pool() -> PoolRecord:
    from timer.core.pool import stored

    return stored.new_pool("")


def _check_pool(record: PoolRecord, part: PoolRecord) -> None:
    from timer.core.pool import stored

    stored.check(record, part["tasks"])


LOG = LineFile("log", "log", "")
HISTORY = LineFile("history", "state", "history.jsonl")
LEDGER = LineFile("ledger", "state", "runs.jsonl")

STATE: Document[State] = Document(
    "state",
    "state",
    "",
    lambda: {"timers": [], "series": [], "stopwatches": []},
    _check_state,
    is_watched=_has_few_records,
)
REGISTRY: Document[Registry] = Document("registry", "registry", "", _new_registry, _check_registry)
DEAD_LETTERS: Document[DeadLetters] = Document(
    "dead", "log", "dead-letters.json", lambda: {"events": []}
)
HEARTBEAT: Document[Monitor] = Document(
    "heartbeat",
    "state",
    "heartbeat.json",
    lambda: {"sources": [], "cycle_at": None, "awaited": [], "cpu": None},
)
FOLLOWUPS: Document[FollowupQueue] = Document(
    "followups",
    "state",
    "followups.json",
    lambda: {"turns": [], "items": [], "last_extraction": None},
    is_private=True,  # It holds what was said in conversations.
)
TURNS: Document[TurnBook] = Document("turns", "state", "turns.json", _new_turns, _check_turns)
POOL: Document[PoolRecord] = Document("pool", "state", "pool-{}.json", _new_pool, _check_pool)

PAYLOAD = StoreFile("payload", "state", "payload-{}.json")
ARCHIVED_POOL = StoreFile("archive", "state", "archive-{}.json")  # Nothing reads it again.
STATE_BACKUP = StoreFile("state-0.8", "state", ".0.8-backup")
REGISTRY_BACKUP = StoreFile("registry-0.8", "registry", ".0.8-backup")
OLD_JOURNAL = StoreFile("registry-journal-0.8", "registry", ".compact-journal")

"""Cutting off the start of the log, and the history that goes with it, without loading either."""

from __future__ import annotations

import re

from timer.core import consumers
from timer.core.documents import REGISTRY
from timer.core.errors import TimerError
from timer.core.record_kinds import EVERY_KIND
from timer.core.wall_clock import from_iso
from timer.store import lines
from timer.store.documents import history
from timer.store.transaction import Transaction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from timer.core.records import Json
    from timer.store.store import Store

# An automatic compaction rewrites the rest of the log, so it waits until that is worth it.
_WORTHWHILE_SHARE = 0.1
_TIMESTAMPS = re.compile(rb'"timestamp":"([^"]*)"')
_LATENESS = re.compile(rb'"late_seconds":(\d+)')
_PRUNED = {kind.name: f"{kind.field}_pruned" for kind in EVERY_KIND}


def followers_path(store: Store) -> str:
    """Followers of the log lock the byte range of this empty file that they have yet to read."""
    return store.paths.log + ".followers"


def compact(tx: Transaction) -> Json:
    """Remove what every consumer has passed."""
    consumers.move_up_idle(tx.document(REGISTRY))
    cursors = {name: found["cursor"] for name, found in tx.document(REGISTRY)["consumers"].items()}
    report: Json = {"bytes_removed": 0, "events_removed": 0, "consumers": len(cursors)}
    boundary = min(cursors.values(), default=0)
    if cursors and tx.log.size:
        report["blockers"] = sorted(name for name in cursors if cursors[name] == boundary)
        if not boundary:
            raise TimerError(
                "compaction_blocked",
                f"nothing can be removed: the log is pinned by {', '.join(report['blockers'])}",
                "inspect it with `timer consumers`, or remove it with `timer forget NAME`",
            )
    return report | _cut(tx, _before_followers(tx, boundary), tx.now)


def tidy(tx: Transaction) -> None:
    """Compact what has outlived `retention`. If this fails, the next attempt is an hour away."""
    if tx.store.config.problem():  # The real retention may be longer than the one in use.
        return
    cutoff = tx.now - tx.settings["retention"]
    consumers.move_up_idle(tx.document(REGISTRY))
    registered = tx.document(REGISTRY)["consumers"]
    for name, consumer in list(registered.items()):
        if name.startswith("legacy:") and consumer.setdefault("last_used_at", tx.now) < cutoff:
            del registered[name]
    limit = min((found["cursor"] for found in registered.values()), default=tx.log.size)
    boundary = _before_followers(tx, _first_young(tx, limit, cutoff))
    if boundary > tx.log.size * _WORTHWHILE_SHARE:
        _cut(tx, boundary, cutoff)
    tx.commit()


def _before_followers(tx: Transaction, boundary: int) -> int:
    lock = tx.store.disk.open_lock(followers_path(tx.store), writable=True)
    if lock is None:
        return boundary
    try:
        base, low, high = tx.document(REGISTRY)["compacted_bytes"], 0, boundary
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (
                (low, middle - 1) if lock.is_pinned_before(base + middle) else (middle, high)
            )
        return low
    finally:
        lock.close()


def _logged_at(timestamp: object, late_seconds: object) -> float:
    """An expiry is stamped with its deadline, but its age counts from when it was noticed."""
    try:
        return from_iso(str(timestamp)) + float(str(late_seconds))
    except (ValueError, OverflowError):
        return float("inf")


def _first_young(tx: Transaction, limit: int, cutoff: float) -> int:
    for start, block in tx.log.blocks(0, limit):
        newest = max(_TIMESTAMPS.findall(block), default=b"").decode(errors="replace")
        latest = max(map(len, _LATENESS.findall(block)), default=0)
        # Comparing the texts ignores their offsets from UTC, which two days more than cover.
        if _logged_at(newest, 10**latest) + 2 * 86400 < cutoff:
            continue
        for line in block.split(b"\n"):
            event = lines.parse(line) or {}
            logged_at = _logged_at(event.get("timestamp"), event.get("late_seconds", 0))
            if cutoff <= logged_at < float("inf"):
                return start
            start += len(line) + 1
    return limit


def _cut(tx: Transaction, boundary: int, finished_before: float) -> Json:
    counts = dict.fromkeys(_PRUNED.values(), 0)
    if not boundary:
        return counts
    tx.commit(force=True)  # A migration comes first, as the files are about to be streamed.
    removed = sum(_count_lines(block) for _, block in tx.log.blocks(0, boundary))
    registry = tx.document(REGISTRY)
    _forget_removed_ticks(tx, boundary)
    registry["generation"] += 1
    registry["compacted_bytes"] += boundary
    registry["legacy_ids"] = {}
    for consumer in registry["consumers"].values():
        consumers.shift(consumer, boundary)
    tx.files.rewrite("log", (block for _, block in tx.log.blocks(boundary)))
    if tx.files.size("history"):
        tx.files.rewrite("history", _pruned_history(tx, finished_before, counts))
    return {"bytes_removed": boundary, "events_removed": removed, **counts}


def _count_lines(block: bytes) -> int:
    return block.count(b"\n{") + block.startswith(b"{")


def _forget_removed_ticks(tx: Transaction, boundary: int) -> None:
    """Nobody can acknowledge a tick that is gone, so it must not hold its schedule's brake on."""
    backlog = tx.document(REGISTRY)["backlog"]
    for schedule_id in list(backlog):
        for event in tx.log.scan_back([history.id_starting(schedule_id)], boundary):
            if event.get("id") == schedule_id and isinstance(event.get("tick"), int):
                backlog[schedule_id] = [
                    tick for tick in backlog[schedule_id] if tick > event["tick"]
                ]
                break
        if not backlog[schedule_id]:
            del backlog[schedule_id]


def _pruned_history(tx: Transaction, before: float, counts: dict[str, int]) -> Iterator[bytes]:
    base = tx.document(REGISTRY)["compacted_bytes"]

    def survives(line: bytes) -> bool:
        done = lines.parse(line) or {}
        try:
            gone = done.get("event_position", -1) < base and done["finished_at"] <= before
            counts[_PRUNED[done["kind"]]] += gone
        except (KeyError, TypeError):
            return bool(line)  # Damage is kept, not overwritten.
        return not gone

    for _, block in tx.lines("history").blocks():
        yield b"".join(line + b"\n" for line in block.split(b"\n") if survives(line))

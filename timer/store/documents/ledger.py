"""The run ledger's file: appended to, and now and then trimmed by whole runs."""

from __future__ import annotations

from timer.core.documents import STATE
from timer.core.schedules import ledger
from timer.store import lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.store.transaction import Transaction


def keep_within_bounds(tx: Transaction, new_rows: list[Json]) -> None:
    state = tx.document(STATE)
    count = state.get("ledger_runs", 0) + sum(row["row"] == "start" for row in new_rows)
    max_bytes = tx.settings["execution.max_log_bytes"]
    max_runs = tx.settings["execution.retained_executions"]
    # Trimming with a quarter to spare keeps the cost of an append constant on average.
    is_over = tx.files.size("ledger") > max_bytes or count > max_runs * 1.25
    if is_over and not tx.store.config.problem():  # The real limits may be higher than these.
        count = _trim(tx, max_bytes * 0.75, max_runs)
    state["ledger_runs"] = count


def _groups(tx: Transaction) -> list[list[Json]]:
    return ledger.group(row for _, _, row in tx.lines("ledger").scan(0))


def _trim(tx: Transaction, room: float, max_runs: int) -> int:
    kept: list[bytes] = []
    for rows in reversed(_groups(tx)):
        encoded = b"".join(map(lines.encode, rows))
        room -= len(encoded)
        if (room >= 0 and len(kept) < max_runs) or ledger.is_open(rows):
            kept.append(encoded)
    tx.files.replace("ledger", b"".join(reversed(kept)))
    return len(kept)


def runs(tx: Transaction) -> list[Json]:
    """The retained runs, newest first."""
    groups = _groups(tx)[-tx.settings["execution.retained_executions"] :]
    return [ledger.run_view(rows) for rows in reversed(groups)]


def last_turn(tx: Transaction, record_id: str) -> Json | None:
    """What has last become of a wake-up of the record. That a tick was folded is no news."""
    needle = b'"turn_of":' + lines.encode(record_id).rstrip()
    rows = tx.lines("ledger").scan_back([needle])
    row = next((row for row in rows if row.get("detail") != ledger.FOLDED), None)
    return row and ledger.turn_view(row)

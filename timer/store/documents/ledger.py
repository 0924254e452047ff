"""The run ledger's file: appended to, and now and then trimmed by whole runs."""

from __future__ import annotations

from timer.core.documents import STATE
from timer.core.schedules import ledger, trimming
from timer.store import lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.core.schedules.trimming import Losses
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


def _read(tx: Transaction) -> tuple[list[list[Json]], Losses]:
    rows = [row for _, _, row in tx.lines("ledger").scan(0)]
    return ledger.group(rows), trimming.losses_in(rows)


def _live(tx: Transaction) -> set[str]:
    state = tx.document(STATE)
    return {record["id"] for record in (*state["timers"], *state["series"])}


def _trim(tx: Transaction, room: float, max_runs: int) -> int:
    (groups, losses), live = _read(tx), _live(tx)
    found = list(map(ledger.run_view, groups))
    kept: dict[int, bytes] = {}
    records = set()
    room -= 2 * len(lines.encode(trimming.longest_note()))
    for index in trimming.by_worth(found, live):
        encoded = b"".join(map(lines.encode, groups[index]))
        room -= len(encoded)
        if (record := trimming.record_of(found[index])) not in records:
            records.add(record)
            room -= len(lines.encode(trimming.longest_note(record)))
        if (room < 0 or len(kept) >= max_runs) and found[index]["outcome"] != "running":
            break
        kept[index] = encoded
    losses = trimming.losses_after(losses, found, kept, live)
    notes = [lines.encode(trimming.note(record, times)) for record, times in losses.items()]
    tx.files.replace("ledger", b"".join(notes + [kept.get(n, b"") for n in range(len(found))]))
    return len(kept)


def retained(tx: Transaction) -> tuple[list[Json], Losses]:
    """The retained runs, newest first, and what is known of the others."""
    groups, losses = _read(tx)
    found = list(map(ledger.run_view, groups))
    if len(found) > (max_runs := tx.settings["execution.retained_executions"]):
        live = _live(tx)
        kept = set(trimming.by_worth(found, live)[:max_runs])
        losses = trimming.losses_after(losses, found, kept, live)
        found = [run for index, run in enumerate(found) if index in kept]
    for run in found:
        times = losses.get(trimming.record_of(run))
        if times and 0 < ledger.last_news(run) < max(times.values()):
            run["before_gap"] = True
    return found[::-1], losses


def runs(tx: Transaction) -> list[Json]:
    return retained(tx)[0]


def last_turn(tx: Transaction, record_id: str) -> Json | None:
    """What has last become of a wake-up of the record. That a tick was folded is no news."""
    needle = b'"turn_of":' + lines.encode(record_id).rstrip()
    rows = tx.lines("ledger").scan_back([needle])
    row = next((row for row in rows if row.get("detail") != ledger.FOLDED), None)
    return row and ledger.turn_view(row)

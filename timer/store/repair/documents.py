"""Rebuilding the remaining files from their whole records: dead letters, monitors and pools."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from timer.core.errors import TimerError
from timer.core.wording import counted
from timer.store import formats, lines
from timer.store.documents import followups, heartbeat, pools
from timer.store.repair.salvage import CURABLE, Damage, Salvage

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.store.shapes import Shape
    from timer.store.transaction import Transaction

_REST_IS_LOST = "whatever is not listed as recovered is lost"


def rebuild(tx: Salvage) -> None:
    letters = tx.dead_letters
    if damage := tx.damage.get("dead"):
        letters += _entries(damage, formats.DEAD, "events")
        for letter in letters:
            damage.got("dead letter", letter["event"]["event_id"], key=letter["event"].get("key"))
        damage.notes.append(_REST_IS_LOST)
    heartbeat.load(tx)
    if damage := tx.damage.get("heartbeat"):
        damage.missed("counters", "heartbeat", "they start again, so an alert may be repeated")
    _rebuild_followups(tx)
    for role in pools.roles(tx.store):
        try:
            pools.load(tx, role)
        except TimerError as error:
            if error.code not in CURABLE:
                raise
            tx.condemn(role, error.message)
        if role in tx.damage:
            _rebuild_pool(tx, role, tx.damage[role])


def _entries(damage: Damage, shape: Shape, field: str) -> list[Any]:
    """The whole entries of one of a document's lists."""
    return damage.records(shape[field][0][0])


def _rebuild_followups(tx: Salvage) -> None:
    document = followups.load(tx)
    if damage := tx.damage.get("followups"):
        document["turns"] = _entries(damage, followups.SHAPE, "turns")
        document["items"] = _entries(damage, followups.SHAPE, "items")
        for turn in document["turns"]:
            damage.got("turn", turn["origin"]["ref"])
        for item in document["items"]:
            damage.got("follow-up", item["text"], id=item["id"])
        damage.raw = followups.without_turns(damage.raw)
        damage.notes += [_REST_IS_LOST, "the text of queued turns is not set aside"]


def _rebuild_pool(tx: Salvage, role: str, damage: Damage) -> None:
    moves = {
        str(event["task_id"]): event
        for _, _, event in tx.log.scan(0, [role.encode()])
        if event.get("id") == role and event.get("event") == "task" and "task_id" in event
    }
    roots = [damage.field("root", pools.POOL).get("root"), *(e.get("pool") for e in moves.values())]
    root = next((r for r in roots if isinstance(r, str) and pools.role_of(r) == role), None)
    if root is None:
        tx.condemn(role, damage.problem).missed("pool", role, "its workspace is not known")
        return
    pool = pools.load(tx, role, root)
    record: Any = pool.record
    for field in ("lead", "ref", "namespace", "announced", "settings"):
        record.update(found := damage.field(field, pools.POOL))
        if not found and field in ("ref", "settings"):
            damage.missed("pool", root, f"its {field} went back to the default")
    record["root"], record["workers"] = root, _entries(damage, pools.POOL, "workers")
    whole = {task["task_id"]: task for task in _entries(damage, pools.POOL, "tasks")}
    pool.tasks = dict(whole)
    for task in whole.values():
        # A blocker that is lost but was completed holds nothing up.
        task["blocked_by"] = [
            name
            for name in task["blocked_by"]
            if name in whole or moves.get(name, {}).get("status") != "completed"
        ]
    while unsound := [name for name, task in pool.tasks.items() if not pools.is_sound(pool, task)]:
        for name in unsound:
            del pool.tasks[name]
    record["tasks"] = list(pool.tasks.values())
    _report_tasks(damage, root, list(pool.tasks), whole, moves)


def _report_tasks(
    damage: Damage, root: str, kept: list[str], whole: dict[str, Json], moves: dict[str, Json]
) -> None:
    for name in kept:
        damage.got("task", name, pool=root)
    for name in sorted({*whole, *moves}.difference(kept)):
        status = (whole.get(name) or moves[name]).get("status")
        cause = "it is inconsistent or needs a lost task" if name in whole else "it is unreadable"
        damage.missed("task", name, f"{cause}; it was {status}", pool=root)
    damage.notes.append("submit again the tasks that are lost and were not completed")


def unreadable_lines(tx: Transaction) -> list[str]:
    """Bad lines are left where they are: readers pass over them, and cursors count their bytes."""
    notes = []
    for role in ("log", "history", "ledger"):
        blocks = (block for _, block in tx.lines(role).blocks())
        count = sum(
            lines.parse(line) is None
            for block in blocks
            for line in block.split(b"\n")
            if line.strip()
        )
        if count:
            path = tx.files.path(role)
            notes.append(
                f"{counted(count, 'unreadable line')} in {path}: passed over, and left there"
            )
    return notes

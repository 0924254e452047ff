"""Rebuilding the remaining documents from their whole records.

Any document gets back the whole entries of its lists. Some can do better, or say more.
"""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from timer.core import documents
from timer.core.documents import Document, LineFile
from timer.core.pool import stored
from timer.core.wording import counted
from timer.store import document_shapes, lines
from timer.store.documents import pools
from timer.store.repair.salvage import Damage, Salvage

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.store.world import StoreWorld

_REST_IS_LOST = "whatever is not listed as recovered is lost"


def rebuild(tx: Salvage) -> None:
    for document in documents.every_document():
        if document in (documents.STATE, documents.REGISTRY):
            continue  # They have modules of their own.
        for role in tx.store.roles(document):
            tx.document(document, role)
            if damage := tx.damage.get(role):
                _REBUILDERS.get(document.role, _rebuild_lists)(tx, document, role, damage)


def _recover_lists(tx: Salvage, document: Document[Any], role: str, damage: Damage) -> Json:
    """Put back the whole entries of each list of records, and return those lists by name."""
    lists = {}
    for field, allowed in document_shapes.BY_ROLE[document.role].items():
        match allowed:
            case ([(dict(shape),)], *_):
                lists[field] = damage.records(shape)
    tx.document(document, role).update(lists)
    damage.notes.append(_REST_IS_LOST)
    return lists


def _rebuild_lists(tx: Salvage, document: Document[Any], role: str, damage: Damage) -> None:
    for field, entries in _recover_lists(tx, document, role, damage).items():
        damage.got(field, counted(len(entries), "record"))


def _rebuild_dead_letters(tx: Salvage, document: Document[Any], role: str, damage: Damage) -> None:
    letters = _recover_lists(tx, document, role, damage)["events"]
    letters[:] = {(each["consumer"], each["event"]["event_id"]): each for each in letters}.values()
    for letter in letters:
        damage.got("dead letter", letter["event"]["event_id"], key=letter["event"].get("key"))


def _rebuild_heartbeat(tx: Salvage, document: Document[Any], role: str, damage: Damage) -> None:
    damage.missed("counters", "heartbeat", "they start again, so an alert may be repeated")


def _rebuild_followups(tx: Salvage, document: Document[Any], role: str, damage: Damage) -> None:
    lists = _recover_lists(tx, document, role, damage)
    for turn in lists["turns"]:
        damage.got("turn", turn["origin"]["ref"])
    for item in lists["items"]:
        damage.got("follow-up", item["text"], id=item["id"])
    # Quotes within a text are escaped, so these can only be the file's own keys.
    _, key, rest = damage.raw.partition(b'"items":')
    damage.raw = key + rest.partition(b'"turns":')[0]
    damage.notes.append("the text of queued turns is not set aside")


def _rebuild_pool(tx: Salvage, document: Document[Any], role: str, damage: Damage) -> None:
    moves = {
        str(event["task_id"]): event
        for _, _, event in tx.log.scan(0, [role.encode()])
        if event.get("id") == role and event.get("event") == "task" and "task_id" in event
    }
    roots = [
        damage.field("root", document_shapes.POOL_RECORD).get("root"),
        *(e.get("pool") for e in moves.values()),
    ]
    root = next((r for r in roots if isinstance(r, str) and pools.role_of(r) == role), None)
    if root is None:
        tx.condemn(role, damage.problem).missed("pool", role, "its workspace is not known")
        return
    record = tx.document(document, role)
    for field in ("lead", "ref", "namespace", "announced", "settings", "branch", "planned_in"):
        record.update(found := damage.field(field, document_shapes.POOL_RECORD))
        if not found and field in ("ref", "settings"):
            damage.missed("pool", root, f"its {field} went back to the default")
    record["root"], record["workers"] = (
        root,
        damage.records(document_shapes.WORKER, itemgetter("worker")),
    )
    whole = {task["task_id"]: task for task in damage.records(document_shapes.TASK)}
    kept = dict(whole)
    for task in whole.values():
        # A blocker that is lost but was completed holds nothing up.
        task["blocked_by"] = [
            name
            for name in task["blocked_by"]
            if name in whole or moves.get(name, {}).get("status") != "completed"
        ]
    while unsound := [name for name, task in kept.items() if not stored.is_sound(task, kept)]:
        for name in unsound:
            del kept[name]
    record["tasks"] = list(kept.values())
    _report_tasks(damage, root, list(kept), whole, moves)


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


_REBUILDERS: dict[str, Callable[[Salvage, Document[Any], str, Damage], None]] = {
    documents.DEAD_LETTERS.role: _rebuild_dead_letters,
    documents.HEARTBEAT.role: _rebuild_heartbeat,
    documents.FOLLOWUPS.role: _rebuild_followups,
    documents.POOL.role: _rebuild_pool,
}


def unreadable_lines(tx: StoreWorld) -> list[str]:
    """Bad lines are left where they are: readers pass over them, and cursors count their bytes."""
    notes = []
    for role in (file.role for file in documents.FILES.values() if isinstance(file, LineFile)):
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

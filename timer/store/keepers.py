"""Which runs have a keeper.

A keeper is alive while it holds the lock on its run's file, beside the state file. It notes there
how each attempt ended, before it tells the store. Removing the file tells it to stop.
"""

from __future__ import annotations

import os

from timer.core import actions
from timer.core.documents import STATE
from timer.core.names import as_tag
from timer.store import lines, presence, shapes
from timer.store.document_shapes import RUN_REPORT
from timer.store.failures import is_passing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from timer.core.command_records import Ending
    from timer.core.records import Execution
    from timer.store.disk import Lock
    from timer.store.store import Store
    from timer.store.transaction import Transaction

_PREFIX, _SUFFIX = "run-", ".keeper"
_NOTE: shapes.Shape = {"attempt": (int,), "report": (RUN_REPORT,), "context": (str,)}


def path_of(store: Store, run_id: str) -> str:
    return store.paths.beside_state(_PREFIX + as_tag(run_id) + _SUFFIX)


def attend(tx: Transaction, run_id: str) -> Lock | None:
    """Become the run's keeper, unless it has one.

    `is_attended` holds the same lock for a moment. Both take a transaction, so they never meet.
    """
    return tx.store.disk.take_lock(path_of(tx.store, run_id))


def is_attended(tx: Transaction, execution: Execution) -> bool:
    return presence.is_held(tx.store, path_of(tx.store, execution["run_id"]))


def leave_note(store: Store, run_id: str, ending: Ending) -> None:
    store.disk.write(path_of(store, run_id), lines.encode(ending))


def note_on(store: Store, execution: Execution) -> Ending | None:
    """How the attempt that is under way ended, if its keeper lived to say."""
    try:
        note: Any = lines.parse(store.disk.read(path_of(store, execution["run_id"])) or b"")
        shapes.check([note], _NOTE, "the note")
    except (OSError, ValueError) as error:
        if is_passing(error):
            raise
        return None
    return note if note["attempt"] == execution["attempts"] else None


def sweep(tx: Transaction) -> None:
    """Remove the files of runs that have ended."""
    store = tx.store
    live = {path_of(store, r["execution"]["run_id"]) for r in actions.executing(tx.document(STATE))}
    folder, prefix = os.path.split(store.paths.beside_state(_PREFIX))
    for name in store.disk.names(folder):
        path = os.path.join(folder, name)
        if name.startswith(prefix) and name.endswith(_SUFFIX) and path not in live:
            store.disk.remove(path)

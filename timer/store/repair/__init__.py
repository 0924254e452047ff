"""Recovering from damage.

Each damaged file is first copied aside, durably. All the rebuilt files then go in by one ordinary
commit, so a crash leaves the store either as damaged as it was or wholly repaired.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from timer.store import presence
from timer.store.failures import from_os_error
from timer.store.repair import documents, journals, registry, state
from timer.store.repair.salvage import Damage, Salvage

if TYPE_CHECKING:
    from timer.core.command_records import StoredCommand
    from timer.store.store import Store


class Choices:
    """What a repair cannot work out from the store."""

    def __init__(
        self,
        stored_command: Callable[[list[str]], StoredCommand],
        deliverers: registry.Deliverers,
        *,
        replay_seconds: float | None,
        adopt: bool,
        dry_run: bool,
    ) -> None:
        self.stored_command = stored_command
        self.deliverers = deliverers
        self.replay_seconds = replay_seconds
        self.adopt = adopt
        self.dry_run = dry_run


def run(store: Store, choices: Choices) -> tuple[list[Damage], list[str]]:
    """The damage that was found, with what became of it, and remarks on harmless flaws."""
    if not any(store.stamps()) and not store.disk.stamp(store.paths.lock):
        return [], []
    try:
        with ExitStack() as locks:
            _lock(store, locks, create=not choices.dry_run)
            found, notes = _repair(store, choices)
    except OSError as error:
        raise from_os_error(error, store.paths.state_folder) from error
    presence.nudge(store)
    return found, notes


def _lock(store: Store, locks: ExitStack, *, create: bool) -> None:
    """0.8.0's locks too, in its order: the damaged files may be its own."""
    paths = store.paths
    for path in dict.fromkeys((paths.state, paths.registry_lock, paths.lock)):
        if lock := store.disk.open_lock(path, create=create and path == paths.lock):
            locks.callback(store.hold(lock, path).close)


def _repair(store: Store, choices: Choices) -> tuple[list[Damage], list[str]]:
    found = journals.mend(store, dry_run=choices.dry_run)
    if found and choices.dry_run:
        return found, ["the other files can be checked only once the journal is repaired"]
    tx = Salvage(store)
    registry.rebuild(tx, choices.deliverers, choices.replay_seconds)
    state.rebuild(tx, choices.stored_command, adopt=choices.adopt)
    documents.rebuild(tx)
    notes = [*tx.notes, *documents.unreadable_lines(tx)]
    if tx.damage and not choices.dry_run:
        tx.commit_repairs()
    return [*found, *tx.damage.values()], notes

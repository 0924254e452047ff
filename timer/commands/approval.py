"""Approving a stored command as it is created."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.commands.common import command_line
from timer.store.documents import trust

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.core.command_records import StoredCommand
    from timer.core.records import Json
    from timer.core.stored_commands import OwnedCommand
    from timer.store.world import StoreWorld


def approve_if_possible(
    ctx: Context, tx: StoreWorld, item: OwnedCommand, given: StoredCommand
) -> Json:
    """Approve a command on its author's word, if the author is outside any sandbox.

    Says in reply fields whether it may run and, if not, the way out.
    """
    # A repeated key returns the stored record, whose folder and PATH may not be the caller's.
    if not ctx.is_confined and item.command == given:
        try:
            trust.approve(tx, item)
        except OSError:
            pass
    if tx.may_run(item):
        return {"trusted": True}
    approval = command_line("trust", item.key, item.namespace)
    return {
        "trusted": False,
        "hint": f"the command will not run until the user runs {approval} outside the sandbox,"
        " or adds its prefix to commands.allow",
    }

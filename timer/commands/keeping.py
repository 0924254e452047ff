"""Starting a run's keeper from a command, and waiting for one to end."""

from __future__ import annotations

from contextlib import closing
from typing import TYPE_CHECKING

from timer.core import actions
from timer.core.actions import attempts
from timer.core.record_kinds import is_timer
from timer.core.stored_commands import action_of
from timer.engine.runs import has_keeper, start_keeper
from timer.store import keepers, presence
from timer.system.process import LONG_GRACE_SECONDS

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.core.records import Execution, Json, Scheduled
    from timer.store.disk import Lock
    from timer.store.world import StoreWorld


class Call:
    """Decides, under the lock, whether to start a run's keeper. `make` starts it afterwards.

    A run gets the variables of whoever starts its keeper. So a running daemon starts it, unless
    the caller `is_author`: the person who has just created and approved the run.
    """

    def __init__(
        self, ctx: Context, tx: StoreWorld, record: Scheduled, *, is_author: bool = False
    ) -> None:
        self._ctx = ctx
        self._run_id: str | None = None
        if is_timer(record) and attempts.is_due(tx, record):
            attempts.begin(tx, record)
        execution = record.get("execution")
        if execution:
            attempts.announce_hold(tx, record)
        if not execution or ctx.holds_lock or not attempts.is_ready(tx, record):
            return
        if has_keeper(tx, execution):
            return
        is_ours = is_author or not presence.daemons(tx.store, record["namespace"])
        if is_ours and tx.may_run(action_of(record)):
            attempts.call_keeper(tx, execution)
            self._run_id = execution["run_id"]

    def make(self) -> Json:
        """Returns fields for the reply."""
        ctx = self._ctx
        if self._run_id is None:
            return {}
        result = start_keeper(ctx.store, ctx.env, self._run_id, ctx.runner())
        if result.ok:
            return {}
        return {"warning": f"it waits for the daemon or `timer wait`: {result.describe()}"}


def start_if_due(ctx: Context, record_id: str) -> None:
    """Start the record's run if it is due, and no daemon will."""
    with ctx.write() as tx:
        calls = [Call(ctx, tx, r) for r in actions.having_one(tx.state) if r["id"] == record_id]
    for call in calls:
        call.make()


def lock_of(tx: StoreWorld, execution: Execution) -> Lock | None:
    """To be opened before the commit that ends the run, which removes the file."""
    return tx.store.disk.open_lock(keepers.path_of(tx.store, execution["run_id"]))


def wait_until_ended(ctx: Context, lock: Lock) -> None:
    """Wait until a cancelled run's processes have ended, so that the next cannot meet them."""
    clock = ctx.store.clock
    give_up_at = clock.monotonic() + LONG_GRACE_SECONDS + 2
    with closing(lock):
        while not lock.acquire() and clock.monotonic() < give_up_at:
            clock.sleep(0.02)

"""Keeping a task's lease alive while a command or a quality gate runs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.core.errors import TimerError
from timer.core.pool import attempts

if TYPE_CHECKING:
    from timer.commands.tasks.pool import PoolHandle

# Also how soon a worker learns that its task was taken away.
_LONGEST_GAP_SECONDS = 5.0


class Renewal:
    """Called often while a child runs: renews the lease, and says whether to go on."""

    def __init__(self, handle: PoolHandle, task_id: str, lease_id: str) -> None:
        self._handle = handle
        self._held = (task_id, lease_id)
        self._due_at = 0.0

    def __call__(self) -> bool:
        ctx = self._handle.ctx
        if (now := ctx.store.clock.monotonic()) >= self._due_at:
            try:
                with self._handle.write() as pool:
                    attempts.renew(pool, attempts.leased(pool, *self._held))
                self._due_at = now + min(attempts.lease_seconds(pool) / 4, _LONGEST_GAP_SECONDS)
            except TimerError as error:  # A busy or full disk is no reason to throw work away.
                if error.code in attempts.LOST:
                    return False
        return not ctx.is_cancelled()

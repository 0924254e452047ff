"""Making a worktree ready for an attempt or a gate, with the pool's `setup`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.commands.tasks import pool_commands
from timer.core.errors import TimerError
from timer.core.pool import landing

if TYPE_CHECKING:
    from timer.commands.tasks.held_task import HeldTask
    from timer.system.worktrees import Worktree


class SetupFailure(TimerError):
    def __init__(self, reason: str) -> None:
        super().__init__("preflight_failed", reason, "mend it, and run this again")


def prepare(held: HeldTask, worktree: Worktree, commit: str, timeout: float | None) -> None:
    """Bring it to that commit. `setup` runs if it is new, or what it installs from has changed."""
    worktree.reset(commit)
    with held.transaction() as (pool, _):
        setup = pool_commands.launch_of(held.handle, pool, "setup", worktree.folder)
        shared = pool.settings.get("shared_paths", [])
    if setup is None:
        return
    if worktree.set_up_at and not landing.needs_setup(worktree.changed_since_setup(), shared):
        return
    held.remark("setup")
    worktree.clean_at = worktree.set_up_at = None
    if not (result := held.run(setup, timeout=timeout)).ok:
        held.require_wanted()
        raise SetupFailure(pool_commands.failure("the pool's setup", result))
    if lost := worktree.note_setup(commit):
        held.handle.ctx.say(
            f"warning: removed {landing.listed(lost)}: have git ignore what `setup` makes"
        )

"""Making a worktree ready for an attempt or a gate, with the pool's `setup`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.commands.tasks import quality_gate
from timer.core.errors import TimerError
from timer.core.pool import landing

if TYPE_CHECKING:
    from timer.commands.tasks.jobs import Holding
    from timer.system.worktrees import Worktree


class SetupFailure(TimerError):
    def __init__(self, reason: str) -> None:
        super().__init__("preflight_failed", reason, "mend it, and run this again")


def prepare(holding: Holding, worktree: Worktree, commit: str, timeout: float | None) -> None:
    """Bring it to that commit. `setup` runs if it is new, or what it installs from has changed."""
    worktree.reset(commit)
    with holding.held() as (pool, _):
        setup = quality_gate.prepare(holding.handle, pool, "setup", worktree.folder)
        shared = pool.settings.get("shared_paths", [])
    if setup is None:
        return
    if worktree.set_up_at and not landing.needs_setup(worktree.changed_since_setup(), shared):
        return
    holding.remark("setup")
    worktree.clean_at = worktree.set_up_at = None
    if not (result := holding.run(setup, timeout=timeout)).ok:
        holding.require_wanted()
        raise SetupFailure(quality_gate.failure("the pool's setup", result))
    if lost := worktree.note_setup(commit):
        holding.handle.ctx.say(
            f"warning: removed {landing.listed(lost)}: have git ignore what `setup` makes"
        )

"""The one way that a command blocks: look, then sleep until the store or the time has changed."""

from __future__ import annotations

from timer.core.durations import NEVER
from timer.core.errors import TimerError
from timer.engine import refresh
from timer.engine.inline import InlineEngine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    from timer.core.records import Scheduled
    from timer.engine.inline import Caller
    from timer.store.world import StoreWorld

    T = TypeVar("T")

POLL_SECONDS = 0.05
# Look again this often regardless: a daemon may have died, or the config changed.
LONGEST_SLEEP_SECONDS = 1.0


def wait_for(
    ctx: Caller,
    look: Callable[[StoreWorld], T | None],
    timeout: float | None,
    *,
    namespace: str | None = None,
    checks: Callable[[Scheduled], bool] = lambda record: False,
    writes: bool = False,
    roles: Sequence[str] = (),
    next_at: Callable[[StoreWorld], float] = lambda tx: NEVER,
    each: Callable[[T], None] | None = None,
) -> T | None:
    """Call `look` in a transaction until it returns something, or `timeout` has passed.

    It is called after each commit to the state, the consumers or `roles`, and at `next_at`.
    With `each`, what it returns goes there, outside the lock, and the wait goes on.
    With no daemon for `namespace`, its gates are run meanwhile, and the checks and actions of
    the records that `checks` picks.
    """
    ctx = ctx.staying(timeout)
    store, clock = ctx.store, ctx.store.clock
    give_up_at = NEVER if timeout is None else clock.now() + timeout
    with InlineEngine(ctx, namespace, checks) as inline:
        while True:
            with (ctx.write if writes else ctx.read)(refresh.everything) as tx:
                found = look(tx)
                if (each is None and found is not None) or (found is None and tx.now >= give_up_at):
                    return found
                wake_at = min(
                    give_up_at, refresh.next_due(tx), next_at(tx), tx.now + LONGEST_SLEEP_SECONDS
                )
                has_work = inline.has_work(tx)
                seen = store.stamps(*roles)
            if each is not None and found is not None:
                each(found)
                wake_at = tx.now
            if has_work:
                wake_at = min(wake_at, inline.step())
            while tx.now <= (now := clock.now()) < wake_at and store.stamps(*roles) == seen:
                if inline.sleep(min(POLL_SECONDS, wake_at - now)) or ctx.is_cancelled():
                    break
            if ctx.is_cancelled():
                raise TimerError("cancelled", "the wait was cancelled")

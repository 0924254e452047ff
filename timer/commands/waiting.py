"""The one way that a command blocks: look, then sleep until the store or the time has changed."""

from __future__ import annotations

from timer.core.errors import TimerError
from timer.core.series import NEVER, due_at
from timer.store import presence
from timer.store.failures import UNWRITABLE
from timer.store.store import EVERYTHING, next_due

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    from timer.commands.context import Context
    from timer.core.records import Timer
    from timer.daemon.checks import Gates
    from timer.daemon.engine import Engine
    from timer.store.transaction import Transaction

    T = TypeVar("T")

POLL_SECONDS = 0.05
GATE_GRACE_SECONDS = 0.5
# Look again this often regardless: a daemon may have died, or the config changed.
LONGEST_SLEEP_SECONDS = 1.0


class Chores:
    """The gates and `when` checks of one namespace, done by a command while no daemon serves it."""

    def __init__(
        self, ctx: Context, namespace: str | None, wanted: Callable[[Timer], bool]
    ) -> None:
        self._ctx = ctx
        self._namespace = namespace
        self._picks = wanted
        self._engine: Engine | None = None
        self._gates: Gates | None = None
        self._ours = False

    def _wanted(self, timer: Timer) -> bool:
        return timer["namespace"] == self._namespace and self._picks(timer)

    def are_waiting(self, tx: Transaction) -> bool:
        gated = [s for s in tx.state["series"] if "gate" in s and s["namespace"] == self._namespace]
        waiting = any("run" in series or due_at(tx, series) <= tx.now for series in gated) or any(
            "condition" in timer and self._wanted(timer) for timer in tx.state["timers"]
        )
        self._ours = waiting and not presence.daemons(tx.store, self._namespace or "*")
        return self._ours or self.are_running

    @property
    def are_running(self) -> bool:
        return bool(self._engine and self._engine.running)

    def step(self) -> float:
        try:
            return self._started().step()
        except TimerError as error:
            if error.code not in UNWRITABLE:
                raise
            return NEVER  # On a disk that cannot be written, waiting is all that is left.

    def _started(self) -> Engine:
        from timer.daemon.checks import Conditions, Gates
        from timer.daemon.engine import Engine

        ctx = self._ctx
        if self._engine is None:
            self._gates = Gates(ctx.env, "command", lambda n: self._ours and n == self._namespace)
            checks = Conditions(ctx.env, lambda timer: self._ours and self._wanted(timer))
            self._engine = Engine(ctx.store, [self._gates, checks], ctx.workers(), ctx.say)
        return self._engine

    def sleep(self, seconds: float) -> bool:
        """Sleep, and say whether a chore has ended meanwhile."""
        if self._engine and self._engine.running:
            return self._engine.workers.wait(seconds)
        self._ctx.store.clock.sleep(seconds)
        return False

    def finish(self) -> None:
        """Run what is due now to its end."""
        try:
            self._started().run_until_idle(self._ctx.is_cancelled)
        finally:
            self.close()

    def close(self) -> None:
        if self._engine and self._gates:
            try:
                # A gate that is cut off fails open and costs a turn, so give it a moment to end.
                if self._gates.is_running(self._engine.running):
                    self._engine.workers.wait(GATE_GRACE_SECONDS)
                self._engine.stop()
            finally:
                self._gates.close()


def wait_for(
    ctx: Context,
    look: Callable[[Transaction], T | None],
    timeout: float | None,
    *,
    namespace: str | None = None,
    checks: Callable[[Timer], bool] = lambda timer: False,
    writes: bool = False,
    roles: Sequence[str] = (),
    next_at: Callable[[Transaction], float] = lambda tx: NEVER,
) -> T | None:
    """Call `look` in a transaction until it returns something, or `timeout` has passed.

    It is called after each commit to the state, the consumers or `roles`, and at `next_at`.
    With no daemon for `namespace`, its gates are run meanwhile, and the `when` checks that
    `checks` picks.
    """
    store, clock = ctx.store, ctx.store.clock
    give_up_at = NEVER if timeout is None else clock.now() + timeout
    chores = Chores(ctx, namespace, checks)
    try:
        while True:
            with (ctx.write if writes else ctx.read)(EVERYTHING) as tx:
                if (found := look(tx)) is not None or tx.now >= give_up_at:
                    return found
                wake_at = min(give_up_at, next_due(tx), next_at(tx), tx.now + LONGEST_SLEEP_SECONDS)
                has_chores = chores.are_waiting(tx)
                seen = store.stamps(*roles)
            if has_chores:
                wake_at = min(wake_at, chores.step())
            while tx.now <= (now := clock.now()) < wake_at and store.stamps(*roles) == seen:
                if chores.sleep(min(POLL_SECONDS, wake_at - now)) or ctx.is_cancelled():
                    break
            if ctx.is_cancelled():
                raise TimerError("cancelled", "the wait was cancelled")
    finally:
        chores.close()

"""Many operations in one transaction, at one instant.

Rules change records in place, so an operation that fails, or only looks, may leave traces in the
transaction. A copy before each one would make a batch quadratic. Instead the batch starts afresh
and repeats the operations that it keeps, with the same time and ids, and checks that each gives
the reply that its caller saw. It does so at once for the first few failures, and once more before
the commit if need be. So exactly the successful operations are committed, in linear time.
"""

from __future__ import annotations

import copy
import json
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from timer.commands.context import Context
from timer.core.errors import TimerError, invalid
from timer.engine.refresh import everything
from timer.store import lines
from timer.store.clock import Clock
from timer.store.session import Session
from timer.store.store import Store
from timer.store.world import StoreWorld

if TYPE_CHECKING:
    from collections.abc import Iterator

    from timer.commands.operation import Operation
    from timer.core.records import Json
    from timer.store.session import Mode
    from timer.store.world import Refresh

PROMPT_REPLAYS = 8


def refusal(what: str) -> TimerError:
    return invalid(f"{what} cannot be part of a batch", "call it before or after the batch")


class _Instant(Clock):
    """Stands still from its first reading, and can hand out the same ids again."""

    def __init__(self, clock: Clock) -> None:
        vars(self).update(
            {name: getattr(clock, name) for name in ("monotonic", "sleep", "iso", "zone_name")}
        )
        self._clock = clock
        self._now: float | None = None
        self._uptime = clock.uptime()
        self.issued: list[str] = []
        self.reissue: Iterator[str] = iter(())

    def now(self) -> float:
        if self._now is None:
            self._now = self._clock.now()
        return self._now

    def uptime(self) -> tuple[str, float]:
        return self._uptime

    def new_id(self) -> str:
        self.issued.append(next(self.reissue, None) or self._clock.new_id())
        return self.issued[-1]


class _UnderLock(Context):
    """Hands out the batch's transaction, and notes whether it was asked for, and to write."""

    tx: StoreWorld
    opened = wrote = False

    def session(
        self, mode: Mode, refresh: Refresh | None
    ) -> AbstractContextManager[StoreWorld, None]:
        self.opened = True
        self.wrote |= mode == "write"
        return nullcontext(self.tx)

    def runner(self) -> NoReturn:
        raise refusal("an operation that has to run a program")


class _Step(NamedTuple):
    operation: Operation
    given: Json
    ids: list[str]
    reply: bytes


class Batch:
    """Holds the store's lock while it is entered, and commits if it is left without an error."""

    def __init__(self, ctx: Context) -> None:
        self._clock = _Instant(ctx.store.clock)
        store = Store(ctx.env, ctx.store.disk, self._clock)
        self._session = Session(store, StoreWorld, "write", everything)
        self._ctx = _UnderLock(ctx.env, store)
        store.kept, store.is_restarted_as_ours = ctx.store.kept, ctx.store.is_restarted_as_ours
        self._ctx.cwd, self._ctx.holds_lock = ctx.cwd, True
        self._steps: list[_Step] = []
        self._has_traces = False
        self._prompt_replays = PROMPT_REPLAYS

    def __enter__(self) -> Batch:
        self._ctx.tx = self._session.__enter__()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None:
            # The session would take the caller's own OSError for a failure of the store.
            self._session.__exit__(None, Exception(), None)
            return
        try:
            if self._has_traces:
                self._replay()
        except BaseException as failure:
            self._session.__exit__(None, failure, None)
            raise
        self._session.__exit__(None, None, None)

    def __len__(self) -> int:
        return len(self._steps)

    def keep_first(self, count: int) -> None:
        if count < len(self._steps):
            del self._steps[count:]
            self._replay()

    def call(self, operation: Operation, given: Json) -> Any:
        if not operation.batchable:
            raise refusal(operation.name)
        if given.get("wait"):
            raise refusal(f"{operation.name} with wait")
        try:
            reply = self._run(operation, given, [])
            if self._ctx.wrote:
                self._steps.append(_Step(operation, _detached(given), self._clock.issued, reply))
        except BaseException:
            self._drop_traces(promptly=True)
            raise
        if not self._ctx.wrote:
            # A look that took new ids has tried something out, as a dry run does.
            self._drop_traces(promptly=bool(self._clock.issued))
        return json.loads(reply)  # A copy, as the original shares parts with the stored records.

    def _run(self, operation: Operation, given: Json, ids: list[str]) -> bytes:
        self._ctx.opened = self._ctx.wrote = False
        self._clock.issued, self._clock.reissue = [], iter(ids)
        if operation.reads_log:
            self._ctx.tx.flush()
        return lines.encode(operation.handler(self._ctx, operation.bind(given)))

    def _drop_traces(self, *, promptly: bool) -> None:
        if self._ctx.opened:
            self._has_traces = True
            if promptly and self._prompt_replays:
                self._prompt_replays -= 1
                self._replay()

    def _replay(self) -> None:
        self._has_traces = True  # If this fails it will fail again, and so prevent the commit.
        self._ctx.tx = self._session.restart()
        for step in self._steps:
            reply = self._run(step.operation, _detached(step.given), step.ids)
            if reply != step.reply and _lasting(reply) != _lasting(step.reply):
                raise TimerError(
                    "conflict",
                    f"{step.operation.name} gave another reply when the batch was checked",
                    "nothing was committed; make these calls without a batch",
                )
        self._has_traces = False


def _detached(given: Json) -> Json:
    """Arguments that neither the caller nor the rules can go on to change."""
    return {
        name: copy.deepcopy(value) if isinstance(value, (dict, list, tuple)) else value
        for name, value in given.items()
    }


def _lasting(reply: bytes) -> object:
    """A reply without what may change while the lock is held."""
    found = json.loads(reply)
    return {**found, "daemon_running": None} if isinstance(found, dict) else found

"""The Python client. Its public names are `Client` and `TimerError`, imported from `timer`."""

from __future__ import annotations

import json
import os
import threading
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from timer import commands
from timer.api_methods import Duration, Methods, Path, Reply
from timer.batch import Batch, refusal
from timer.commands.context import Context
from timer.core import value_types
from timer.core.errors import TimerError
from timer.store import lines
from timer.store.failures import from_os_error

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

__all__ = ["Client", "TimerError"]

_find = cache(commands.find)


class Client(Methods):
    """Timer's operations as methods. Each returns what `--json` prints, or raises `TimerError`.

    It holds nothing open between calls, so threads and processes may share one. `state`,
    `namespace` and `owner` stand for the TIMER_ variables of those names; `env` and `cwd` replace
    the process's own environment and folder.
    """

    def __init__(
        self,
        *,
        state: Path | None = None,
        namespace: str | None = None,
        owner: str | None = None,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> None:
        env = dict(os.environ if env is None else env)
        for name, value_type, value in (
            ("state", value_types.PATH, state),
            ("namespace", value_types.NAME, namespace),
            ("owner", value_types.NAME, owner),
        ):
            if value is not None:
                env[f"TIMER_{name.upper()}"] = value_type.convert(name, value)
        self._ctx = Context(env)
        if cwd is not None:
            self._ctx.cwd = self._ctx.path(value_types.PATH.convert("cwd", cwd))
        self._batches: dict[tuple[int, int], Batch] = {}

    def __reduce__(self) -> tuple[object, tuple[()]]:
        return partial(type(self), env=self._ctx.env, cwd=self._ctx.cwd), ()

    def _call(self, name: str, arguments: dict[str, Any]) -> Any:
        operation = _find(name)
        given = {key.rstrip("_"): value for key, value in arguments.items() if value is not None}
        del given["self"]
        if isinstance(given.get("when"), datetime):
            given["when"] = given["when"].isoformat()
        try:
            if (batch := self._batches.get(_caller())) is not None:
                return batch.call(operation, given)
            # A copy, as the reply shares parts with the records that later calls will use.
            return json.loads(lines.encode(operation.handler(self._ctx, operation.bind(given))))
        except OSError as error:
            raise from_os_error(error, self._ctx.store.paths.state_folder) from error

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Commit this thread's calls together when the block ends, or none if it raises.

        A call that fails changes nothing, and the block may catch its error and go on. The store
        is locked meanwhile, so keep the block short; calls that wait or run a program are refused.
        """
        caller = _caller()
        if (outer := self._batches.get(caller)) is not None:
            before = len(outer)
            try:
                yield
            except BaseException:
                outer.keep_first(before)
                raise
            return
        with Batch(self._ctx) as self._batches[caller]:
            try:
                yield
            finally:
                del self._batches[caller]

    @contextmanager
    def lease(
        self,
        consumer: str,
        *,
        event: str | None = None,
        lease: Duration = "60s",
        wait: Duration | None = None,
        max_leases: int = 1,
        retry_delay: Duration | None = None,
    ) -> Iterator[Reply | None]:
        """Claim an event and hold it while the block runs; the block gets None if there is none.

        The event is acknowledged when the block ends. If the block raises, it is given back, to
        come again after `retry_delay`. The other arguments are those of `claim`.
        """
        if _caller() in self._batches:
            raise refusal("lease")
        seconds = value_types.DURATION.convert("lease", lease)
        if retry_delay is not None:  # Refuse a bad one now, not after a failure.
            value_types.DELAY.convert("retry_delay", retry_delay)
        claim = self.claim(
            consumer=consumer, event=event, lease=lease, wait=wait, max_leases=max_leases
        )
        if claim["event"] != "claimed":
            yield None
            return
        held = {
            "event_id": claim["delivery"]["event_id"],
            "consumer": consumer,
            "lease_id": claim["lease_id"],
        }
        try:
            with self._renewing(held, seconds):
                yield claim["delivery"]
        except BaseException:
            with suppress(TimerError):  # The block's error matters more, and the lease will lapse.
                self.nack(**held, delay=retry_delay)
            raise
        self.ack(**held)

    @contextmanager
    def _renewing(self, held: dict[str, str], seconds: float) -> Iterator[None]:
        done = threading.Event()

        def renew() -> None:
            while not done.wait(seconds / 3):
                # A busy store gets another try; a lease that was lost shows at the ack.
                with suppress(TimerError):
                    self.renew(**held, lease=seconds)

        thread = threading.Thread(target=renew, name="timer-lease", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def _caller() -> tuple[int, int]:
    """A batch belongs to one thread, and not to that thread's copy in a forked child."""
    return os.getpid(), threading.get_ident()

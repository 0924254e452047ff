"""Has the supervisor take up the turns that a reboot left in a host's inbox with no courier."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from functools import partial
from typing import TYPE_CHECKING

from timer.core.durations import NEVER
from timer.engine.engine import Errand
from timer.engine.supervising import variables
from timer.hosts import inboxes

if TYPE_CHECKING:
    from timer.store.world import StoreWorld
    from timer.system.process import Result, Runner
    from timer_supervisor.contract import HostFacts

_SECONDS = 30


class InboxRetry:
    """Acts once, when the daemon starts."""

    def __init__(self, env: Mapping[str, str], supervisor: str) -> None:
        self._env = env
        self._supervisor = supervisor
        self._is_done = False

    def plan(self, tx: StoreWorld, running: Set[str]) -> Iterable[Errand]:
        if self._is_done:
            return ()
        try:
            waiting = {backlog.host.name: backlog.host for backlog in inboxes.backlogs(tx.store)}
        except OSError:  # The supervisor will meet it too, and say what it is.
            return ()
        self._is_done = not waiting
        return [
            Errand(
                key, partial(self._run, host, variables(self._env, tx)), partial(self._finish, host)
            )
            for name, host in waiting.items()
            if (key := f"{name} retry") not in running
        ]

    def _run(self, host: HostFacts, env: Mapping[str, str], runner: Runner) -> Result:
        self._is_done = True
        argv = [self._supervisor, f"--{host.name}-retry"]
        return runner.run(argv, env=env, timeout=_SECONDS)

    def _finish(self, host: HostFacts, tx: StoreWorld, result: Result) -> None:
        if not result.ok:
            cause = result.stderr.strip() or result.describe()
            tx.messages.append(f"turns are still waiting for {host.title}: {cause}")

    def next_at(self, tx: StoreWorld) -> float:
        return NEVER

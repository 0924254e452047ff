"""Has the supervisor take up the turns for Claude Code that a reboot left with no courier."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from typing import TYPE_CHECKING

from timer.core.durations import NEVER
from timer.engine.engine import Errand
from timer.store import claude_turns

if TYPE_CHECKING:
    from timer.store.world import StoreWorld
    from timer.system.process import Result, Runner

_KEY, _SECONDS = "claude retry", 30


class ClaudeRetry:
    """Acts once, when the daemon starts."""

    def __init__(self, env: Mapping[str, str], supervisor: str) -> None:
        self._env = env
        self._supervisor = supervisor
        self._is_done = False

    def plan(self, tx: StoreWorld, running: Set[str]) -> Iterable[Errand]:
        if self._is_done or _KEY in running:
            return ()
        try:
            self._is_done = not claude_turns.backlogs(tx.store)
        except OSError:  # The supervisor will meet it too, and say what it is.
            pass
        return () if self._is_done else [Errand(_KEY, self._run, self._finish)]

    def _run(self, runner: Runner) -> Result:
        self._is_done = True
        return runner.run([self._supervisor, "--claude-retry"], env=self._env, timeout=_SECONDS)

    def _finish(self, tx: StoreWorld, result: Result) -> None:
        if not result.ok:
            cause = result.stderr.strip() or result.describe()
            tx.messages.append(f"turns are still waiting for Claude Code: {cause}")

    def next_at(self, tx: StoreWorld) -> float:
        return NEVER

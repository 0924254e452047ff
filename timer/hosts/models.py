"""Asking a language model one question, through a program that reads stdin and prints the answer.

The presets run an agent host as a bare model: no tools, no hooks, no saved session, and an empty
folder to stand in.
"""

from __future__ import annotations

import tempfile
from collections.abc import Mapping

from timer import hosts
from timer.core.followups.extraction import MAX_ANSWER_BYTES
from timer.core.followups.host_turns import EXTRACTING_VARIABLE
from timer.system.process import UNSTARTABLE, Result, Runner
from timer_supervisor.contract import HOSTS

# A host may be asked three things before the question itself, each under the same time limit.
RUNS_PER_ANSWER = 4


class _Unready(Exception):
    """A preset could not be put together; the argument is the result to report."""


class Model:
    """`command` is the value of `followups.model`; a program of the user's runs in `folder`."""

    def __init__(
        self, command: list[str], folder: str, env: Mapping[str, str], timeout: float
    ) -> None:
        self._command = command
        self._folder = folder
        self._env = {**env, EXTRACTING_VARIABLE: "1"}
        self._timeout = timeout

    def ask(self, runner: Runner, prompt: str) -> Result:
        if len(self._command) > 1 or self._command[0] not in HOSTS:
            return self._run(runner, self._command, self._folder, prompt)
        try:
            with tempfile.TemporaryDirectory(prefix="timer-model-") as empty:
                argv = self._preset(runner, self._command[0], empty)
                return self._run(runner, argv, empty, prompt)
        except _Unready as unready:
            result: Result = unready.args[0]
            return result
        except OSError as error:
            return Result(UNSTARTABLE, stderr=f"cannot use a temporary folder: {error.strerror}")

    def _run(
        self, runner: Runner, argv: list[str], cwd: str, prompt: str, cap: int = MAX_ANSWER_BYTES
    ) -> Result:
        stdin = prompt.encode(errors="replace")
        return runner.run(
            argv, stdin=stdin, cwd=cwd, env=self._env, timeout=self._timeout, max_bytes=cap
        )

    def _preset(self, runner: Runner, name: str, folder: str) -> list[str]:
        def query(*words: str) -> str:
            result = self._run(runner, [name, *words], folder, "", 32 << 20)
            if not result.ok:
                raise _Unready(result)
            return result.stdout

        try:
            return hosts.named(name).as_bare_model(query, folder)
        except ValueError as error:
            raise _Unready(Result(UNSTARTABLE, stderr=str(error))) from None

"""What a host's module works with: the turn, whom it is for, and the host's own program."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, NamedTuple

from timer_supervisor import turn
from timer_supervisor.contract import HOSTS
from timer_supervisor.envelope import Json
from timer_supervisor.outcomes import Undelivered

# The daemon's limit on a hook normally comes first. This one ends a supervisor that outlived it.
_TIME_LIMIT_SECONDS = 60
_MAX_OUTPUT_BYTES = 1 << 20


class Program:
    """A host's command: the one given, else `$TIMER_NAME_BIN`, else the one on PATH."""

    def __init__(
        self,
        name: str,
        given: str | None = None,
        shares: Sequence[int] = (),
        first_arguments: Sequence[str] = (),
    ) -> None:
        variable = HOSTS[name].program_variable if name in HOSTS else f"hosts.{name}.wake"
        wanted = given or os.environ.get(variable) or name
        path = shutil.which(os.path.expanduser(wanted))
        if path is None:
            raise Undelivered(
                "dependency", f"cannot find the program {wanted}; install it or set {variable}"
            )
        self.path = os.path.abspath(path)
        self._first_arguments = first_arguments
        self._shares = shares  # Locks that must last as long as it runs, even if we are killed.

    def run(
        self, *arguments: str | bytes, stdin: bytes = b"", cwd: str | None = None
    ) -> subprocess.CompletedProcess[str]:
        """It stays in our process group, so the daemon's time limit reaches it too."""
        # Files, where a pipe would stay open for as long as any grandchild lived.
        with (
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as stdout,
            tempfile.TemporaryFile() as stderr,
        ):
            given.write(stdin)
            given.seek(0)
            try:
                child = subprocess.Popen(
                    [self.path, *self._first_arguments, *arguments],
                    cwd=cwd,
                    stdin=given,
                    stdout=stdout,
                    stderr=stderr,
                    pass_fds=self._shares,
                )
            except OSError as error:
                cause = f"cannot start {self.path}: {error.strerror}"
                raise Undelivered("dependency", cause) from None
            try:
                status = child.wait(_TIME_LIMIT_SECONDS)
            except subprocess.TimeoutExpired:
                _end(child)
                raise Undelivered("dependency", f"{self.path} timed out", unsure=True) from None
            return subprocess.CompletedProcess(child.args, status, _read(stdout), _read(stderr))


def _end(child: subprocess.Popen[bytes]) -> None:
    child.terminate()  # npm's launcher passes this on to the real program.
    with suppress(subprocess.TimeoutExpired):
        child.wait(2)
    child.kill()
    child.wait()


def _read(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _MAX_OUTPUT_BYTES))
    return file.read().decode(errors="replace").strip()


class Delivery(NamedTuple):
    envelopes: list[Json]
    key: str
    program: Program

    @property
    def target(self) -> str:
        return str(self.envelopes[0]["route"]["id"])

    def text(self, max_bytes: int) -> bytes:
        return turn.render(self.envelopes, max_bytes)

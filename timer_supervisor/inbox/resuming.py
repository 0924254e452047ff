"""Running one turn of a closed conversation, in a process with no terminal."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from timer_supervisor.outcomes import Undelivered

if TYPE_CHECKING:
    from timer_supervisor.delivery import Program
    from timer_supervisor.inbox.files import MergedTurn
    from timer_supervisor.inbox.host import InboxHost

_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


class Resume(NamedTuple):
    """The host's program, given `arguments` in `folder`, reads the prompt on stdin."""

    arguments: list[str]
    folder: str


def existing(folder: str) -> str:
    if not os.path.isdir(folder):
        raise Undelivered("dependency", f"the session's folder, {folder}, is missing; move it back")
    return folder


class Progress:
    """What a resume has shown so far. A turn `has_begun` at the model's first word."""

    def __init__(self) -> None:
        self.has_begun = False
        self.has_failed = False
        self.said = ""  # The likeliest reason, should it fail.


def run(host: InboxHost, program: Program, resume: Resume, merged: MergedTurn) -> None:
    """Run the turn to its end. It is delivered once it has begun, or at a clean exit."""
    argv, progress = [program.path, *resume.arguments], Progress()
    # Files, where a pipe would break if we were killed, and stay open while any grandchild lived.
    with tempfile.TemporaryFile() as prompt, tempfile.TemporaryFile("a+b") as output:
        prompt.write(host.as_prompt(merged.text))
        prompt.seek(0)
        env = {**os.environ, "PWD": resume.folder}
        with subprocess.Popen(
            argv, cwd=resume.folder, env=env, stdin=prompt, stdout=output, stderr=output
        ) as child:
            for line in _follow(output.fileno(), child):
                _hear(host, line, progress)
                if progress.has_begun:
                    merged.delivered()
                    return
    if child.returncode != 0 or progress.has_failed:
        said = _plain(progress.said)[-400:] or f"{host.name} exited with {child.returncode}"
        raise Undelivered("dependency", host.why_not_resumed(said, resume))
    merged.delivered()  # The turn has run, though in words that we do not know: never run it again.


def _hear(host: InboxHost, line: bytes, progress: Progress) -> None:
    try:
        parsed = json.loads(line)
    except (ValueError, RecursionError):
        progress.said = _plain(line.decode(errors="replace")) or progress.said
    else:
        host.read_resume(parsed, progress)


def _plain(text: str) -> str:
    return " ".join(_TERMINAL_CODE.sub("", text).split())


def _follow(fd: int, child: subprocess.Popen[bytes]) -> Iterator[bytes]:
    """The lines of a file that the child is still writing."""
    offset, partial = 0, b""
    while True:
        has_ended = child.poll() is not None
        if chunk := os.pread(fd, 1 << 20, offset):
            offset += len(chunk)
            *lines, partial = (partial + chunk).split(b"\n")
            yield from lines
        elif has_ended:
            yield partial
            return
        else:
            time.sleep(0.05)

"""Trying a user's regular expression on lines, in a child process.

`re` holds the interpreter's lock and cannot be interrupted, so in a thread a pattern that runs away
would stop the whole daemon. The child's limit is on processor time: a busy machine does not use it
up, and it holds even if the daemon is killed.
"""

from __future__ import annotations

import json
import signal
import sys

from timer.core.checks import Finding
from timer.core.inputs import MAX_CONTEXT_CHARACTERS, last_line
from timer.core.wording import quoted
from timer.system.process import Runner

CPU_SECONDS: float = 10
_WALL_SECONDS = 300
# Text, and not a file, because an upgrade may remove our files under a running daemon.
_PROGRAM = r"""
import json, os, re, signal, sys
pattern, seconds, most = json.loads(sys.stdin.buffer.readline())
os.nice(10)
signal.signal(signal.SIGPROF, signal.SIG_DFL)
signal.setitimer(signal.ITIMER_PROF, seconds)
search = re.compile(pattern).search
for raw in sys.stdin.buffer:
    line = raw.decode("utf-8", "replace").lstrip("\0\ufeff").rstrip("\r\n")
    if found := search(line):
        start = max(0, min(found.start() - most // 2, len(line) - most))
        sys.stdout.buffer.write(line[start : start + most].encode() + b"\n")
        break
"""


def first_match(pattern: str, lines: bytes, runner: Runner) -> Finding | None:
    """The first line that matches, or why that cannot be told. None if no line does."""
    request = json.dumps([pattern, CPU_SECONDS, MAX_CONTEXT_CHARACTERS]).encode() + b"\n"
    argv = [sys.executable, "-I", "-S", "-W", "ignore", "-c", _PROGRAM]
    result = runner.run(argv, timeout=_WALL_SECONDS, stdin=request + lines, cwd="/")
    if result.ok:
        return Finding(0, result.stdout) if result.stdout else None
    if result.status == -signal.SIGPROF:
        problem = f"the pattern {quoted(pattern)} was stopped after {CPU_SECONDS:g}s of work"
        advice = "write it without a leading .* or a repeat inside a repeat, such as (a+)+"
        return Finding(None, f"{problem}; {advice}", unstartable=True)
    return Finding(None, f"cannot try the pattern: {last_line(result.stderr) or result.describe()}")

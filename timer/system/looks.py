"""Looking at the file or the process that a `when` timer waits for."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from timer.core.checks import Finding
from timer.store import presence
from timer.store.failures import is_passing
from timer.system import macos
from timer.system.workspace import within

if TYPE_CHECKING:
    from timer.core.condition_records import Condition
    from timer.system.process import Runner

_PS_SECONDS = 10


def look(condition: Condition, runner: Runner) -> Finding:
    return at_file(condition) if "file" in condition else _at_process(condition, runner)


def at_file(condition: Condition) -> Finding:
    path = condition["file"]
    try:
        real = os.path.realpath(path)
        if "within" in condition and within(condition["within"], real) is None:
            return Finding(None, f"{path} now leads outside the workspace", unstartable=True)
        found = os.lstat(real) if "within" in condition else os.stat(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return Finding(1, f"{path} does not exist", "absent")
    except OSError as error:
        advice = macos.privacy_advice(path) if isinstance(error, PermissionError) else None
        return Finding(
            None, "; ".join(filter(None, (f"cannot look at {path}: {error.strerror}", advice)))
        )
    return Finding(0, f"{path} exists", f"{found.st_size} {found.st_mtime_ns} {found.st_ino}")


def _at_process(condition: Condition, runner: Runner) -> Finding:
    pid = condition.get("pid", 0)
    if pid <= 0 or condition.get("pid_namespace", "") != presence.pid_namespace():
        return Finding(None, f"process {pid} is in another PID namespace", unstartable=True)
    try:
        started = process_start(pid, runner)
    except OSError as error:
        return Finding(None, f"cannot look at process {pid}: {error.strerror}")
    baseline = condition.get("baseline")
    if started is None or (started and baseline and started != baseline):
        return Finding(0, f"process {pid} has exited")
    return Finding(1, f"process {pid} is running", started)


def process_start(pid: int, runner: Runner | None) -> str | None:
    """What tells a process from a later one with its id. Empty if unknown; None if it has ended."""
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, OverflowError):
        return None
    except PermissionError:
        pass
    if sys.platform == "linux":
        return _start_from_proc(pid)
    if runner is None:
        return ""
    argv = ["/bin/ps", "-o", "stat=", "-o", "lstart=", "-p", str(pid)]
    result = runner.run(argv, timeout=_PS_SECONDS, env={"LC_ALL": "C", "TZ": "UTC"})
    state, *started = result.stdout.split() or [""]
    return None if state.startswith("Z") else " ".join(started)


def _start_from_proc(pid: int) -> str | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
        return None if fields[0] == b"Z" else fields[19].decode()
    except (OSError, IndexError) as error:
        if is_passing(error):
            raise
        return ""

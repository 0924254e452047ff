"""Looking at the file or the process that a `when` timer waits for."""

from __future__ import annotations

import os
import sys
from contextlib import closing
from typing import TYPE_CHECKING

from timer.core.checks import Finding
from timer.store import presence
from timer.store.failures import is_passing
from timer.system import log_files, macos, matching
from timer.system.workspace import within

if TYPE_CHECKING:
    from timer.core.condition_records import Condition
    from timer.system.process import Runner

_PS_SECONDS = 10


def look(condition: Condition, runner: Runner) -> Finding:
    if "file" in condition and "match" in condition:
        return _at_log(condition, runner)
    return at_file(condition) if "file" in condition else _at_process(condition, runner)


def at_file(condition: Condition) -> Finding:
    path = condition["file"]
    try:
        real = os.path.realpath(path)
        if "within" in condition and within(condition["within"], real) is None:
            return _outside(path)
        found = os.lstat(real) if "within" in condition else os.stat(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return Finding(1, f"{path} does not exist", "absent")
    except OSError as error:
        return _unreadable(path, error)
    return Finding(0, f"{path} exists", f"{found.st_size} {found.st_mtime_ns} {found.st_ino}")


def log_reader(condition: Condition) -> log_files.LogReader:
    since, bookmarks = condition.get("since", 0), condition.get("bookmarks", [])
    return log_files.LogReader(condition["file"], condition.get("within"), since, bookmarks)


def _at_log(condition: Condition, runner: Runner) -> Finding:
    path = condition["file"]
    try:
        reader = log_reader(condition)
        with closing(reader.new_lines()) as batches:
            for lines in batches:
                if finding := matching.first_match(condition["match"], lines, runner):
                    return finding
    except log_files.OutsideWorkspace:
        return _outside(path)
    except ValueError:
        return Finding(1, f"{path} does not exist")
    except OSError as error:
        return _unreadable(path, error)
    seen = f"no new line of {path} matches" if reader.exists else f"{path} does not exist"
    return Finding(1, seen, bookmarks=reader.bookmarks)


def _outside(path: str) -> Finding:
    return Finding(None, f"{path} now leads outside the workspace", unstartable=True)


def _unreadable(path: str, error: OSError) -> Finding:
    advice = macos.privacy_advice(path) if isinstance(error, PermissionError) else None
    problem = f"cannot look at {path}: {error.strerror}"
    return Finding(None, f"{problem}; {advice}" if advice else problem)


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

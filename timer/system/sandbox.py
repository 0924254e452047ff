"""Ready-made values of `commands.sandbox`: read the machine, write nothing, reach no network."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from timer.system.process import Result

# The exit status of each preset's program when it cannot run the command, and how it then begins.
_OWN_FAILURES = {"bubblewrap": (1, "bwrap:"), "sandbox-exec": (71, "sandbox-exec:")}


class Sandbox:
    """For a command that runs in `cwd`, which it may change if `writable`."""

    def __init__(self, setting: list[str], cwd: str, *, writable: bool) -> None:
        self._setting = setting
        self._preset = setting[0] if len(setting) == 1 else ""
        self._cwd = cwd
        self._writable = writable

    @contextmanager
    def opened(self) -> Iterator[tuple[list[str], dict[str, str]]]:
        """The argv to put before the command, and the variables to add, for one run."""
        cwd = os.path.realpath(self._cwd)
        if self._preset == "bubblewrap":
            yield _bubblewrap(cwd, self._writable), {}
        elif self._preset == "sandbox-exec":
            with tempfile.TemporaryDirectory(prefix="timer-", ignore_cleanup_errors=True) as made:
                temporary = os.path.realpath(made)
                yield _sandbox_exec(cwd, self._writable, temporary), {"TMPDIR": temporary}
        else:
            yield self._setting, {}

    def has_failed(self, result: Result) -> bool:
        """Whether that exit status is the sandbox's own, and not the command's."""
        status, start = _OWN_FAILURES.get(self._preset, (None, ""))
        return bool(start) and result.status == status and result.stderr.startswith(start)


def _bubblewrap(cwd: str, writable: bool) -> list[str]:
    # /run and /tmp hold the sockets through which a command could ask others to act for it.
    argv = ["bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    argv += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    argv += ["--tmpfs", "/run", "--tmpfs", "/tmp"]
    if writable or cwd.startswith("/tmp/"):
        argv += ["--bind" if writable else "--ro-bind", cwd, cwd]
    return [*argv, "--chdir", cwd, "--"]


def _sandbox_exec(cwd: str, writable: bool, temporary: str) -> list[str]:
    rules = [
        "(version 1)",
        "(deny default)",
        "(allow process-exec process-fork file-read* sysctl-read ipc-posix-sem)",
        "(allow signal (target same-sandbox))",
        "(allow process-info* (target same-sandbox))",
        '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',  # getpwuid
        '(allow file-write-data (literal "/dev/null") (subpath "/dev/fd"))',
        '(allow file-write* (subpath (param "TEMPORARY")))',
    ]
    if writable:
        rules.append('(allow file-write* (subpath (param "FOLDER")))')
    folders = ["-D", f"FOLDER={cwd}", "-D", f"TEMPORARY={temporary}"]
    return ["sandbox-exec", *folders, "-p", "".join(rules)]

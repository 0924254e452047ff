"""Ready-made values of `commands.sandbox`: read the machine, write nothing, reach no network."""

from __future__ import annotations

import os


def prefix(setting: list[str], cwd: str, *, writable: bool) -> list[str]:
    """The argv to put before a command that runs in `cwd`, which it may change if `writable`."""
    if setting == ["bubblewrap"]:
        return _bubblewrap(os.path.realpath(cwd), writable)
    if setting == ["sandbox-exec"]:
        return _sandbox_exec(os.path.realpath(cwd), writable)
    return setting


def _bubblewrap(cwd: str, writable: bool) -> list[str]:
    # /run and /tmp hold the sockets through which a command could ask others to act for it.
    argv = ["bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    argv += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    argv += ["--tmpfs", "/run", "--tmpfs", "/tmp"]
    if writable or cwd.startswith("/tmp/"):
        argv += ["--bind" if writable else "--ro-bind", cwd, cwd]
    return [*argv, "--chdir", cwd, "--"]


def _sandbox_exec(cwd: str, writable: bool) -> list[str]:
    rules = [
        "(version 1)",
        "(deny default)",
        "(allow process-exec process-fork file-read* sysctl-read)",
        "(allow signal (target same-sandbox))",
        '(allow file-write-data (literal "/dev/null"))',
    ]
    if writable:
        rules.append('(allow file-write* (subpath (param "FOLDER")))')
    return ["sandbox-exec", "-D", f"FOLDER={cwd}", "-p", "".join(rules)]

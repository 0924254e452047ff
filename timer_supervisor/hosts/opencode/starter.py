"""The process that runs a fresh OpenCode. It passes on its arguments, less a first `--wary`.

Timer ends a run with SIGTERM. OpenCode takes that for a crash, and its service carries on with
the work. Only SIGINT interrupts the session, so this keeps the one away and sends the other.
"""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import threading
import time

from timer_supervisor.delivery import Program
from timer_supervisor.hosts.opencode import UPGRADE, why_too_old
from timer_supervisor.outcomes import Undelivered

_GRACE_SECONDS = 4  # This script is killed after five.
# For a run that a model asked for. It may have planted a plugin, and OpenCode has no sandbox.
_ASKED = ("shell", "external_directory", "webfetch", "websearch")
# Code in `execute` can hand work to the service, and a sub-agent has rules of its own.
_DENIED = ("execute", "subagent")
_RULES = [
    {"action": action, "resource": "*", "effect": "deny" if action in _DENIED else "ask"}
    for action in (*_ASKED, *_DENIED)
]
_WARY_VARIABLES = {
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
    "OPENCODE_CONFIG_CONTENT": json.dumps({"permissions": _RULES}),
}


def _interrupt(child: subprocess.Popen[bytes], is_stopped: threading.Event) -> None:
    is_stopped.wait()
    child.send_signal(signal.SIGINT)
    time.sleep(_GRACE_SECONDS)
    child.kill()


def main() -> int | str:
    """Returns what `sys.exit` takes."""
    try:
        opencode = Program("opencode")
        if cause := why_too_old(opencode.run("--version").stdout):
            return f"{cause}; {UPGRADE}"
        return _run(opencode, sys.argv[1:])
    except Undelivered as error:
        return error.detail


def _run(opencode: Program, arguments: list[str]) -> int:
    env = dict(os.environ)
    if arguments[0] == "--wary":
        # Only a private server heeds the variables. A service that started later would take
        # that server's session for one that had crashed, and run it too.
        opencode.run("service", "start")
        arguments, env = [*arguments[1:], "--standalone"], env | _WARY_VARIABLES
    is_stopped = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: is_stopped.set())
    child = subprocess.Popen([opencode.path, *arguments], env=env, start_new_session=True)
    threading.Thread(target=_interrupt, args=(child, is_stopped), daemon=True).start()
    status = child.wait()
    return status if status >= 0 else 128 - status

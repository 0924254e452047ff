"""A script that runs OpenCode so that it can be stopped: starter.py [--wary] ARGUMENT...

Timer ends a run with SIGTERM. OpenCode takes that for a crash, and its service carries on with
the work. Only SIGINT interrupts the session, so this keeps the one away and sends the other.

It is run by its path, so it imports nothing of Timer's.
"""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import threading
import time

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


def main(arguments: list[str]) -> int:
    program = os.path.expanduser(os.environ.get("TIMER_OPENCODE_BIN") or "opencode")
    env = dict(os.environ)
    if arguments[0] == "--wary":
        # Only a private server heeds the variables. A service that started later would take
        # that server's session for one that had crashed, and run it too.
        quiet = subprocess.DEVNULL
        subprocess.run([program, "service", "start"], stdin=quiet, stdout=quiet, cwd="/")
        arguments, env = [*arguments[1:], "--standalone"], env | _WARY_VARIABLES
    is_stopped = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: is_stopped.set())
    child = subprocess.Popen([program, *arguments], env=env, start_new_session=True)
    threading.Thread(target=_interrupt, args=(child, is_stopped), daemon=True).start()
    status = child.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

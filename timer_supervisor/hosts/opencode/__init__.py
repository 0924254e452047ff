"""OpenCode 2: one background service runs every session, open or closed, and has a queue for each.

`opencode api` makes a request of that service, and starts it if need be.
"""

from __future__ import annotations

import hashlib
import json
import re
import time
from collections.abc import Callable, Iterator
from subprocess import CompletedProcess
from urllib.parse import quote

from timer_supervisor.delivery import Delivery, Program
from timer_supervisor.envelope import Json
from timer_supervisor.outcomes import Outcome, Undelivered

UPGRADE = "install OpenCode 2, which npm has as @opencode/cli"
NO_SESSION = "SessionNotFoundError"
_MAX_BODY_BYTES = 128_000  # Linux allows one argument 131,071.
_TOOLS_SECONDS, _PAUSE_SECONDS = 10, 0.2


def why_too_old(version: str) -> str | None:
    """Version 1 has the same command, and prints a bare number for --version."""
    found = re.fullmatch(r"[01]\.\d+\.\d+", version.strip())
    return found and f"this is OpenCode {found[0]}, and Timer works only with OpenCode 2"


def message_id(key: str) -> str:
    """OpenCode takes a message only once, however often it is sent under one id."""
    return f"msg_timer{hashlib.sha256(key.encode()).hexdigest()[:32]}"


def path_of(session: str) -> str:
    return f"/api/session/{quote(session, safe='')}"


def root_of(session: str, get: Callable[[str], Json]) -> Json:
    """Nobody reads a sub-agent's answer once it has returned, so its root stands for it."""
    found: Json = get(path_of(session))["data"]
    return root_of(found["parentID"], get) if found.get("parentID") else found


def deliver(delivery: Delivery) -> Iterator[Outcome]:
    # Without our lock, which a service that it started would keep. The id prevents a repeat.
    opencode = Program("opencode", delivery.program.path)
    try:
        session = root_of(delivery.target, lambda path: _request(opencode, "GET", path))
        _wait_for_tools(opencode, session["location"]["directory"])
        _request(opencode, "POST", f"{path_of(session['id'])}/prompt", "--data", _body(delivery))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Undelivered("dependency", "OpenCode's answer is not one that Timer knows") from None
    yield Outcome("woke")


def _wait_for_tools(opencode: Program, folder: str) -> None:
    """A turn begins at once, even in a folder whose MCP servers are still being started."""
    give_up_at = time.monotonic() + _TOOLS_SECONDS
    while time.monotonic() < give_up_at:
        servers = _request(opencode, "GET", f"/api/mcp?location[directory]={quote(folder)}")["data"]
        if servers and all(server["status"]["status"] != "pending" for server in servers):
            return
        time.sleep(_PAUSE_SECONDS)


def _body(delivery: Delivery) -> bytes:
    """It must be one argument, and JSON's escapes can make a text several times as long."""
    room = _MAX_BODY_BYTES
    while True:
        text = delivery.text(room).decode()
        prompt = {"id": message_id(delivery.key), "delivery": "queue", "text": text}
        if len(body := json.dumps(prompt, ensure_ascii=False).encode()) <= _MAX_BODY_BYTES:
            return body
        room = room * 3 // 4


def _request(opencode: Program, *words: str | bytes) -> Json:
    done = opencode.run("api", *words)
    if done.returncode != 0:
        raise _failure(opencode, done)
    answer: Json = json.loads(done.stdout)
    return answer


def _failure(opencode: Program, done: CompletedProcess[str]) -> Undelivered:
    if NO_SESSION in done.stdout or "Invalid session ID" in done.stdout:
        return Undelivered("permanent", "OpenCode has no such session; check the ref")
    if cause := why_too_old(opencode.run("--version").stdout):
        return Undelivered("dependency", f"{cause}; {UPGRADE}")
    said = f"{done.stderr} {done.stdout}".strip() or f"exit {done.returncode}"
    return Undelivered("dependency", f"`opencode api` failed: {said[:600]}")

"""Sees a session's turns through: it waits while the session is open, and resumes it once closed.

A turn can take hours, so this runs detached from the supervisor, whose time is limited. There is
one courier for a session: the one that holds the lock on SESSION.courier.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress

import timer_supervisor
from timer_supervisor.delivery import Program
from timer_supervisor.folder import state_file, wait_until
from timer_supervisor.hosts.claude import sessions
from timer_supervisor.hosts.claude.inbox import Inbox, MergedTurn, sessions_with_turns
from timer_supervisor.outcomes import Undelivered

# After the last retry the turns stay in the inbox: each attempt adds its prompt to the transcript.
RETRY_DELAYS = (10, 60, 600, 3600)
_POLL_SECONDS = 0.5
_RELIST_SECONDS = 30  # `/clear` closes a session without ending its process.
# A daemon that was started from an agent's shell must not pass that agent's identity on.
_INHERITED = (
    *("CODEX_THREAD_ID", "CODEX_SESSION_ID", "CLAUDECODE", "CLAUDE_PID"),
    *("CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT"),
    *("CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_MESSAGING_SOCKET"),
)
# In a prompt, Claude Code attaches the file that @PATH names, even from a command's output.
_MENTION = re.compile(rb'(?<![A-Za-z0-9"\\])@')


def dispatch(claude: Program) -> None:
    """Start a courier for each session that needs one, including any that a restart ended."""
    env = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    env["TIMER_STATE"] = state_file()
    couriers = [sys.executable, "-c", f"from {__name__} import main; main()"]
    subprocess.run(
        [*couriers, claude.path, *sessions_with_turns()],
        cwd=os.path.dirname(timer_supervisor.__path__[0]),  # So that it imports this copy.
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def retry(claude: Program) -> list[str]:
    """Try every waiting turn again now, and say which sessions have any."""
    waiting = sessions_with_turns()
    for session in waiting:
        with Inbox(session) as inbox:
            inbox.forget_problem()
    dispatch(claude)
    return waiting


def main() -> None:
    """Leave one courier behind for each session named, and return at once."""
    claude, *waiting = sys.argv[1:]
    for session in waiting:
        if os.fork() == 0:
            with Inbox(session) as inbox:
                serve(inbox, Program("claude", claude))
            return


def serve(inbox: Inbox, claude: Program) -> None:
    name = f"{inbox.session}.courier"
    left: list[str] = []
    # Looking again after unlocking catches a turn whose own courier found the lock still held.
    while set(inbox.pending()).difference(left) and (card := inbox.claim(name, create=True)):
        with card:
            left = _empty(inbox, claude)
            inbox.remove(name)


def _empty(inbox: Inbox, claude: Program) -> list[str]:
    """Returns the turns that it gave up on."""
    failures = 0
    while pending := inbox.pending():
        try:
            _step(inbox, claude)
            inbox.forget_problem()
            failures = 0
        except (Undelivered, OSError) as error:
            inbox.note_problem(str(error))
            if failures == len(RETRY_DELAYS):
                return pending
            _pause(inbox, pending, RETRY_DELAYS[failures])
            failures += 1
    inbox.forget_problem()
    return []


def _pause(inbox: Inbox, pending: list[str], seconds: float) -> None:
    """Until a turn comes or goes, or somebody asks for a retry."""
    wait_until(lambda: inbox.pending() != pending or not inbox.problem(), seconds, _POLL_SECONDS)


def _step(inbox: Inbox, claude: Program) -> None:
    pid = sessions.process_of(claude, inbox.session)
    if pid is not None:
        time.sleep(_POLL_SECONDS)
        wait_until(
            lambda: not (inbox.pending() and sessions.is_running(pid)),
            _RELIST_SECONDS,
            _POLL_SECONDS,
        )
        return
    folder = sessions.folder_of(inbox.session)
    with inbox.take() as merged:
        if not merged.text:
            raise Undelivered("dependency", "its turns are locked or unreadable")
        _resume(claude, inbox.session, folder, merged)


def _resume(claude: Program, session: str, folder: str, merged: MergedTurn) -> None:
    """Run the turn to its end. It is delivered at the model's first word, or at a clean exit."""
    argv = [claude.path, "-p", "--resume", session, "--output-format", "stream-json", "--verbose"]
    if mode := sessions.permission_mode(session):
        argv += ["--permission-mode", mode]
    said, has_failed = "", False
    # Files, where a pipe would break if we were killed, and stay open while any grandchild lived.
    with tempfile.TemporaryFile() as prompt, tempfile.TemporaryFile("a+b") as output:
        prompt.write(_MENTION.sub(rb"\\u0040", merged.text))
        prompt.seek(0)
        env = {**os.environ, "PWD": folder}
        with subprocess.Popen(
            argv, cwd=folder, env=env, stdin=prompt, stdout=output, stderr=output
        ) as child:
            for line in _follow(output.fileno(), child):
                match _parse(line):
                    case {"type": "assistant", **rest} if not rest.get("error"):
                        merged.delivered()
                        return
                    case {"type": "assistant" | "result", **rest}:
                        has_failed |= bool(rest.get("error") or rest.get("is_error"))
                        said = str(rest.get("result") or rest.get("errors") or said)
                    case str(text) if text:
                        said = text
    if child.returncode != 0 or has_failed:
        raise Undelivered("dependency", said[-400:] or f"claude exited with {child.returncode}")
    merged.delivered()  # The turn has run, though in words that we do not know: never run it again.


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


def _parse(line: bytes) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(line)
    return line.decode(errors="replace").strip()

"""Codex: `codex queue` stores a message, and whichever process has the thread loaded runs it."""

from __future__ import annotations

from collections.abc import Iterator
from subprocess import CompletedProcess

from timer_supervisor.contract import HOST_NOT_RUNNING
from timer_supervisor.delivery import Delivery
from timer_supervisor.outcomes import Outcome, Undelivered

_MAX_TEXT_BYTES = 128_000  # Linux allows one argument 131,071.
_HOPELESS = (
    *("no rollout found", "No active session found", "Multiple sessions", "is archived"),
    *("sub-agents", "does not support queued submissions", "Cannot verify a unique session label"),
)
_NOT_RESUMED = "could not resume"


def deliver(delivery: Delivery) -> Iterator[Outcome]:
    codex = delivery.program
    can_resume = "--resume" in codex.run("queue", "--help").stdout
    done = codex.run(
        "queue",
        *_option(b"--thread", delivery.target.encode()),
        *_option(b"--message", delivery.text(_MAX_TEXT_BYTES)),
        *(["--resume"] if can_resume else []),
    )
    if done.returncode != 0:
        raise _failure(done)
    # Exit status 0 says only that the message is stored.
    if not can_resume:
        yield Outcome("queued", "this Codex has no --resume, so a closed thread stays closed")
    elif _NOT_RESUMED not in done.stderr:
        yield Outcome("woke")
    elif "active writer" in done.stderr:
        yield Outcome("queued", "another Codex process has the thread open and will run it")
    elif "start a local daemon" in done.stderr:
        yield Outcome(
            "queued",
            "no Codex daemon is running, so a closed thread gets the turn only when it is opened;"
            " run `timer setup --codex-daemon`",
            HOST_NOT_RUNNING,
        )
    else:
        yield Outcome("queued", done.stderr[-500:])


def _option(flag: bytes, value: bytes) -> list[bytes]:
    return [flag + b"=" + value] if value.startswith(b"-") else [flag, value]


def _failure(done: CompletedProcess[str]) -> Undelivered:
    said = done.stderr or done.stdout or f"exit {done.returncode}"
    detail = f"Codex queue failed: {said[-600:]}"
    if any(sign in said for sign in _HOPELESS):
        return Undelivered("permanent", f"{detail}; check the ref and CODEX_HOME")
    # A full backlog, a missing `node` or a locked database can all pass. A signal leaves doubt.
    return Undelivered("dependency", detail, unsure=not 0 < done.returncode < 128)

"""Sees a conversation's turns through: it waits while that is open, and resumes it once closed.

A turn can take hours, so this runs detached from the supervisor, whose time is limited. There is
one courier for a conversation: the one that holds the lock on CONVERSATION.courier.
"""

from __future__ import annotations

import os
import subprocess
import sys
import time
from typing import TYPE_CHECKING

import timer_supervisor
from timer_supervisor import delegated, hosts
from timer_supervisor.contract import AGENT_VARIABLES, Route
from timer_supervisor.delivery import Program
from timer_supervisor.folder import state_file, wait_until
from timer_supervisor.inbox import resuming
from timer_supervisor.inbox.processes import is_running
from timer_supervisor.outcomes import Undelivered

if TYPE_CHECKING:
    from timer_supervisor.inbox.files import Inbox
    from timer_supervisor.inbox.host import InboxHost

# After the last retry the turns stay in the inbox: each attempt adds its prompt to the transcript.
RETRY_DELAYS = (10, 60, 600, 3600)
_POLL_SECONDS = 0.5
_RELIST_SECONDS = 30  # `/clear` closes a conversation without ending its process.


def dispatch(host: InboxHost, program: Program) -> None:
    """Start a courier for each conversation that needs one, including any that a restart ended."""
    # A daemon that was started from an agent's shell must not pass that agent's identity on.
    env = {name: value for name, value in os.environ.items() if name not in AGENT_VARIABLES}
    env.update(TIMER_STATE=state_file(), TIMER_CONFIG=delegated.config_file())
    couriers = [sys.executable, "-c", f"from {__name__} import main; main()"]
    subprocess.run(
        [*couriers, host.name, program.path, *host.with_turns()],
        cwd=os.path.dirname(timer_supervisor.__path__[0]),  # So that it imports this copy.
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def main() -> None:
    """Leave one courier behind for each conversation named, and return at once."""
    name, path, *waiting = sys.argv[1:]
    host = hosts.with_inbox(name)
    for conversation in waiting:
        if os.fork() == 0:
            with host.inbox(conversation) as inbox:
                serve(host, inbox, Program(name, path))
            return


def serve(host: InboxHost, inbox: Inbox, program: Program) -> None:
    name = inbox.courier_card
    left: list[str] = []
    # Looking again after unlocking catches a turn whose own courier found the lock still held.
    while set(inbox.pending()).difference(left) and (card := inbox.claim(name, create=True)):
        with card:
            left = _empty(host, inbox, program)
            inbox.remove(name)


def _empty(host: InboxHost, inbox: Inbox, program: Program) -> list[str]:
    """Returns the turns that it gave up on."""
    failures = 0
    while pending := inbox.pending():
        try:
            _step(host, inbox, program)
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


def _step(host: InboxHost, inbox: Inbox, program: Program) -> None:
    pid = host.holder_of(program, inbox.conversation)
    if pid is not None:
        time.sleep(_POLL_SECONDS)
        wait_until(
            lambda: not (inbox.pending() and is_running(pid)), _RELIST_SECONDS, _POLL_SECONDS
        )
        return
    # A turn may have been put here by anyone who can write the state folder.
    delegated.require_wakeable(Route(host.facts.ref_kinds[0], inbox.conversation))
    resume = host.resume(inbox.conversation)
    with inbox.take() as merged:
        if not merged.text:
            raise Undelivered("dependency", "its turns are locked or unreadable")
        resuming.run(host, program, resume, merged)

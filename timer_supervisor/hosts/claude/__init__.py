"""Claude Code has no queue, so the turn goes into an inbox of our own, with two ways out.

The waiter, a hook inside an open session, hands it to that session. The courier, a process that
outlives the supervisor, resumes a closed one. A message is locked by whichever takes it.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from timer_supervisor.delivery import Delivery
from timer_supervisor.folder import wait_until
from timer_supervisor.hosts.claude import courier, sessions, waiter
from timer_supervisor.hosts.claude.inbox import MAX_TURN_BYTES, Inbox
from timer_supervisor.outcomes import Outcome, Undelivered

# How long to watch for the turn to start, well within the daemon's limit on a hook.
_WAITER_SECONDS, _COURIER_SECONDS = 2, 12

wait, retry = waiter.main, courier.retry


def deliver(delivery: Delivery) -> Iterator[Outcome]:
    session = delivery.target.lower()
    if not sessions.is_id(session):
        raise Undelivered("permanent", f"{delivery.target} is not a Claude Code session id")
    try:
        is_open = sessions.process_of(delivery.program, session) is not None
    except Undelivered:  # If it is open, its waiter needs no listing. Else the courier says why.
        is_open = True
    if not is_open:
        sessions.folder_of(session)  # Refuse now what could never be resumed.
    with Inbox(session) as inbox:
        name = inbox.post(delivery.key, delivery.text(MAX_TURN_BYTES))
        with suppress(OSError):  # The turn is stored, and the next delivery tries this again.
            inbox.forget_problem()
            courier.dispatch(delivery.program)
        yield Outcome(
            "queued",
            "the session is open but busy, or lacks the hook that `timer connect claude` adds;"
            " it gets the turn when it is next idle, or once it has closed"
            if is_open
            else "the session is being resumed, and its model has not answered yet",
        )
        wait_until(
            lambda: name not in inbox.pending() or inbox.problem(),
            _WAITER_SECONDS if is_open else _COURIER_SECONDS,
        )
        if name not in inbox.pending():
            yield Outcome("woke")
        elif problem := inbox.problem():
            yield Outcome("queued", f"the session could not be resumed so far: {problem}")

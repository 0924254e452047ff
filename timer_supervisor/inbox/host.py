"""A host with an inbox: what it must say of itself, and the delivery that follows from that."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress

from timer_supervisor import turn
from timer_supervisor.contract import HOSTS, is_uuid
from timer_supervisor.delivery import Delivery, Program
from timer_supervisor.folder import wait_until
from timer_supervisor.inbox import courier, waiter
from timer_supervisor.inbox.files import MAX_TURN_BYTES, Inbox, conversations_with_turns
from timer_supervisor.inbox.resuming import Progress, Resume
from timer_supervisor.outcomes import Outcome, Undelivered

# How long to watch for the turn to start, well within the daemon's limit on a hook.
_WAITER_SECONDS, _COURIER_SECONDS = 2, 12


class InboxHost(ABC):
    def __init__(self, name: str) -> None:
        self.name = name
        self.facts = HOSTS[name]

    def home(self) -> str:
        """The host's own folder."""
        return os.path.expanduser(self.facts.folder_in(os.environ))

    def is_id(self, text: str) -> bool:
        """An id becomes part of a file's name, up to the first dot, and an argument."""
        return is_uuid(text)

    def holder_of(self, program: Program, conversation: str) -> int | None:
        """As `process_of`, but one with a live waiter is open, whatever the host's records say."""
        with self.inbox(conversation) as inbox:
            pid = self.process_of(program, conversation)
            live = waiter.live(inbox)  # Last, as one may have started meanwhile.
        return live.pid if live else pid

    @abstractmethod
    def process_of(self, program: Program, conversation: str) -> int | None:
        """The id of the process that has it open (0 if that is not known), or None if it is closed.

        Raises Undelivered if there is no telling.
        """

    @abstractmethod
    def resume(self, conversation: str) -> Resume:
        """How to give it a turn while it is closed. Raises Undelivered if there is no way."""

    @abstractmethod
    def read_resume(self, line: object, progress: Progress) -> None:
        """Take in a line of JSON that the resume has printed."""

    @abstractmethod
    def wait(self) -> int:
        """Be the hook or the plugin's child in an open conversation. Returns the exit status."""

    def as_prompt(self, text: bytes) -> bytes:
        """Defuse whatever the host would act on in the prompt of a resume or a fresh run."""
        return b"\\" + text if turn.first_sign(text) == "/" else text

    def why_waiting(self, conversation: str) -> str:
        """Of an open conversation that has not taken its turn."""
        return (
            f"the session is open but busy, or lacks the hook that `timer connect {self.name}`"
            " adds; it gets the turn when it is next idle, or once it has closed"
        )

    def why_not_resumed(self, said: str, resume: Resume) -> str:
        """The last words of a resume that failed, or better ones if their advice is of no use."""
        return said

    def inbox(self, conversation: str) -> Inbox:
        return Inbox(self.name, conversation)

    def with_turns(self) -> list[str]:
        return list(filter(self.is_id, conversations_with_turns(self.name)))

    def deliver(self, delivery: Delivery) -> Iterator[Outcome]:
        conversation = delivery.target.lower()
        if not self.is_id(conversation):
            cause = f"{delivery.target} is not a {self.facts.title} session id"
            raise Undelivered("permanent", cause)
        try:
            is_open = self.holder_of(delivery.program, conversation) is not None
        except Undelivered:  # If it is open, its waiter takes the turn. Else the courier says why.
            is_open = True
        if not is_open:
            self.resume(conversation)  # Refuse now what could never be resumed.
        with self.inbox(conversation) as inbox:
            name = inbox.post(delivery.key, delivery.text(MAX_TURN_BYTES))
            with suppress(OSError):  # The turn is stored, and the next delivery tries this again.
                inbox.forget_problem()
                courier.dispatch(self, delivery.program)
            yield Outcome(
                "queued",
                self.why_waiting(conversation)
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

    def retry(self, program: Program) -> list[str]:
        """Try every waiting turn again now, and say which conversations have any."""
        waiting = self.with_turns()
        for conversation in waiting:
            with self.inbox(conversation) as inbox:
                inbox.forget_problem()
        courier.dispatch(self, program)
        return waiting

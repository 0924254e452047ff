"""Following a turn that begins in the supervisor's inbox, and goes on in its host's record."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.core import usage_limits
from timer.hosts import inboxes
from timer.hosts.trackers import FileTracker
from timer_supervisor.inbox.files import Inbox, name_of

if TYPE_CHECKING:
    from timer.hosts.trackers import SentTurn
    from timer.system.process import Runner


class RecordedError:
    """An error that the host has recorded. It may yet recover from it."""

    def __init__(
        self,
        detail: str,
        at: float | None,
        *,
        is_limited: bool = False,
        is_logged_out: bool = False,
    ) -> None:
        self.detail = detail
        self.at = at
        self.is_limited = is_limited or usage_limits.is_limit(detail)
        self.is_logged_out = is_logged_out and not self.is_limited

    @classmethod
    def of_request(cls, detail: str, at: float | None, status: object) -> RecordedError:
        """A request to the model that was refused with this HTTP status."""
        return cls(detail, at, is_limited=status == 429, is_logged_out=status == 401)


class InboxTracker(FileTracker):
    """`take_in` sets `failure` at an error, and clears it if the model is heard from again.

    It sets `is_over` when another turn begins. A resume that is tried again leaves a prompt for
    each try, and the last one counts.
    """

    def __init__(self, turn: SentTurn, host: str, conversation: str) -> None:
        super().__init__(turn)
        self.conversation = conversation
        self.failure: RecordedError | None = None
        self.is_over = False
        self._host = host
        self._name = name_of(conversation, turn.key)

    def begin(self) -> None:
        super().begin()
        self.failure, self.is_over = None, False

    def may_recover(self) -> bool:
        """Whether the host is still working on the turn, in spite of its `failure`."""
        return False

    def conclude(self, *, is_host_gone: bool) -> None:
        seen = self.seen
        if seen.outcome == "waiting":
            with self.inbox() as inbox:
                seen.detail = inbox.problem()[:200] or None
        elif seen.outcome != "running":
            pass
        elif failure := self.failure:
            # Timer repeats a turn that has failed, so the courier must not.
            if (self.is_over or not self.may_recover()) and self._remove() is not None:
                seen.outcome = "limited" if failure.is_limited else "failed"
                seen.detail, seen.failed_at = failure.detail, failure.at
                seen.is_logged_out = failure.is_logged_out
        elif self.is_over:
            seen.outcome, seen.detail = "unknown", "its end is not in the transcript"
        elif not self.is_in_inbox():
            super().conclude(is_host_gone=is_host_gone)

    def take_back(self, runner: Runner) -> bool | None:
        return self._remove()

    def inbox(self) -> Inbox:
        return inboxes.opened(self.turn.store, self._host, self.conversation)

    def is_in_inbox(self) -> bool:
        with self.inbox() as inbox:
            return bool(inbox.modified_at(self._name))

    def _remove(self) -> bool | None:
        """False if it is not in the inbox, and None while somebody is handing it over."""
        with self.inbox() as inbox:
            if (file := inbox.claim(self._name)) is None:
                return None if inbox.modified_at(self._name) else False
            with file:
                inbox.remove(self._name)
                inbox.sync()
        return True

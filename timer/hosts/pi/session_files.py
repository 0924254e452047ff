"""Following a turn in the inbox, and then in the file that pi keeps of a session."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from timer.hosts.inbox_trackers import InboxTracker, RecordedError
from timer.hosts.trackers import texts_in, time_of
from timer_supervisor.hosts.pi import sessions
from timer_supervisor.inbox import waiter
from timer_supervisor.outcomes import Undelivered

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.hosts.trackers import SentTurn

_QUITTING_SECONDS = 1  # By then our extension has said if pi aborted a turn in order to quit.


class Reply:
    """One message of the model's, as pi both prints and records it."""

    def __init__(self, message: Json) -> None:
        self.text = "".join(texts_in(message.get("content")))
        self.stop_reason = message.get("stopReason")
        self.error: str | None = None
        self.status: int | None = None  # The HTTP status with which an error begins.
        if self.stop_reason in ("error", "aborted"):
            self.error = str(message.get("errorMessage") or self.stop_reason)
            if status := re.match(r"\d{3}\b", self.error):
                self.status = int(status[0])
        elif self.stop_reason == "length":
            self.error = "the model's reply was cut short"
        match message:
            case {"usage": {"totalTokens": int(tokens)}}:
                self.tokens = tokens
            case _:
                self.tokens = 0


class SessionFile(InboxTracker):
    def __init__(self, turn: SentTurn) -> None:
        super().__init__(turn, "pi", turn.path.removesuffix(".jsonl").rpartition("_")[2])
        self._was_aborted = False

    def begin(self) -> None:
        super().begin()
        self._was_aborted = False

    def is_prompt(self, line: Json) -> bool:
        match line:
            case {"type": "message", "message": {"role": "user", "content": content}}:
                return any(self.turn.mark in text for text in texts_in(content))
        return False

    def take_in(self, line: Json) -> None:
        match line if self.seen.outcome == "running" and not self.is_over else None:
            case {"type": "message", "message": {"role": "user"}}:
                self.is_over = True
            case {"type": "custom", "customType": "timer.cut_off"}:
                self.failure = RecordedError("pi stopped in the middle of it", time_of(line))
                self.is_over = True
            case {"type": "message", "message": {"role": "assistant"}}:
                self._hear(Reply(line["message"]), time_of(line))

    def _hear(self, reply: Reply, at: float | None) -> None:
        seen, self.failure = self.seen, None
        seen.tokens = (seen.tokens or 0) + reply.tokens or None
        if reply.stop_reason == "aborted":
            self._was_aborted = True
        elif reply.error is not None:
            self.failure = RecordedError.of_request(reply.error, at, reply.status)
        elif reply.stop_reason == "stop":
            seen.outcome = "completed"

    def conclude(self, *, is_host_gone: bool) -> None:
        seen, now = self.seen, self.turn.store.clock.now()
        if self.failure or not self._was_aborted:
            super().conclude(is_host_gone=is_host_gone)
        elif self.is_over or now - seen.active_at >= _QUITTING_SECONDS:
            seen.outcome, seen.detail = "withdrawn", "it was interrupted"

    def may_recover(self) -> bool:
        with self.inbox() as inbox:
            live = waiter.live(inbox)
            return live.is_busy if live else self._is_resumed()

    def is_host_gone(self) -> bool:
        try:
            with self.inbox() as inbox:
                return sessions.process_of(inbox) is None and not self._is_resumed()
        except Undelivered:
            return False

    def _is_resumed(self) -> bool:
        """Without the extension, only its courier shows that. It stays for a turn that failed."""
        with self.inbox() as inbox:
            return inbox.has_courier() and not inbox.problem()

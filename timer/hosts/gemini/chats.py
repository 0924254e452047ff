"""Following a turn in the inbox, and then in the chat file that Gemini CLI keeps of a session."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from timer.hosts.inbox_trackers import InboxTracker, RecordedError
from timer.hosts.trackers import texts_in, time_of
from timer.store import lines
from timer_supervisor.hosts.gemini import presence
from timer_supervisor.outcomes import Undelivered

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.hosts.trackers import SentTurn

# No line marks the end of a turn, and a message gets its tool calls just after it is written.
_SETTLING_SECONDS = 2
_DENIED = re.compile(r'Tool "[^"]+" not found|denied by policy')
_LOGGED_OUT = re.compile("API key (not valid|expired)|UNAUTHENTICATED")


class Chat(InboxTracker):
    def __init__(self, turn: SentTurn) -> None:
        heading = (turn.store.disk.read(turn.path, 0, 4096) or b"").partition(b"\n")[0]
        super().__init__(turn, "gemini", str((lines.parse(heading) or {})["sessionId"]))
        self._prompt_id: object = None
        self._has_last_word = self._is_rolled_back = False
        self._tokens: dict[str, int] = {}

    def is_prompt(self, line: Json) -> bool:
        texts = texts_in(line.get("content")) if line.get("type") == "user" else ()
        if is_ours := any(self.turn.mark in text for text in texts):
            self._prompt_id = line.get("id")
        return is_ours

    def begin(self) -> None:
        super().begin()
        self._has_last_word = self._is_rolled_back = False

    def take_in(self, line: Json) -> None:
        seen = self.seen
        match line if seen.outcome == "running" and not self.is_over else None:
            case {"type": "gemini"}:
                self._hear(line)
            case {"type": "user"} if any(texts_in(line.get("content"))):  # Not a tool's result.
                self.is_over = True
            case {"type": "error", "content": str(text)} if not self._has_last_word:
                self.failure = _failure(text, time_of(line))
            case {"type": "info", "content": "Request cancelled."} if not self._has_last_word:
                seen.outcome, seen.detail = "withdrawn", "it was interrupted"
            case {"$rewindTo": _}:
                self._is_rolled_back = True
            case {"$patch": {"removeIds": list(removed)}} if self._prompt_id in removed:
                self._is_rolled_back = True

    def _hear(self, message: Json) -> None:
        """A message is written again whenever one of its tool calls moves on."""
        calls = message.get("toolCalls")
        self.failure, self._is_rolled_back = None, False
        self._has_last_word = not calls and any(texts_in(message.get("content")))
        for call in calls if isinstance(calls, list) else ():
            match call:
                case {"name": name, "status": "error"} if _DENIED.search(str(call.get("result"))):
                    self.seen.denied.add(str(name))
        match message:
            case {"tokens": {"total": int(total)}}:
                self._tokens[str(message.get("id"))] = total
                self.seen.tokens = sum(self._tokens.values())

    def conclude(self, *, is_host_gone: bool) -> None:
        seen = self.seen
        is_settled = self.turn.store.clock.now() - seen.active_at >= _SETTLING_SECONDS
        if seen.outcome == "running" and self._has_last_word and (self.is_over or is_settled):
            seen.outcome = "completed"
        elif self._is_rolled_back and not self.failure:
            # A resume takes its prompt out again and records no error, but the courier heard it.
            with self.inbox() as inbox:
                if problem := inbox.problem():
                    self.failure = _failure(problem, seen.active_at)
        super().conclude(is_host_gone=is_host_gone)

    def is_host_gone(self) -> bool:
        try:
            with self.inbox() as inbox:
                return presence.process_of(inbox, self.turn.path) is None
        except Undelivered:
            return False


def _failure(text: str, at: float | None) -> RecordedError:
    return RecordedError(text, at, is_logged_out=bool(_LOGGED_OUT.search(text)))

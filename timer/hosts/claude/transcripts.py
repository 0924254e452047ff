"""Following a turn in the inbox, and then in the transcript that Claude Code keeps of a session."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from timer.hosts.inbox_trackers import InboxTracker, RecordedError
from timer.hosts.trackers import HOST_STOPPED, texts_in, time_of
from timer_supervisor.hosts.claude import sessions

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.hosts.trackers import SentTurn

_LOGGED_OUT = ("authentication_failed", "billing_error", "oauth_org_not_allowed")


class Transcript(InboxTracker):
    def __init__(self, turn: SentTurn, folder: str) -> None:
        super().__init__(turn, "claude", os.path.basename(turn.path).removesuffix(".jsonl"))
        self._folder = folder
        self._was_handed_over = False
        self._has_last_word = False
        self._tools: dict[str, str] = {}
        self._tokens: dict[str, int] = {}

    def is_prompt(self, line: Json) -> bool:
        match line:
            case {"type": "user", "message": {"content": content}}:
                pass
            case {
                "type": "attachment",
                "attachment": {"type": "queued_command", "prompt": content},
            }:
                pass  # It joined a turn that was under way.
            case {"type": "queue-operation", "content": str(content)}:
                self._was_handed_over |= self.turn.mark in content
                return False
            case _:
                return False
        if line.get("isSidechain") or line.get("isCompactSummary"):
            return False
        return any(self.turn.mark in text for text in texts_in(content))

    def begin(self) -> None:
        if self._has_prompt:  # The courier repeats a resume that ends before the model answers.
            self.seen.earlier_failures.append(self.failure.detail if self.failure else HOST_STOPPED)
        super().begin()
        self._has_last_word = False

    def take_in(self, line: Json) -> None:
        seen = self.seen
        match line if seen.outcome == "running" and not self.is_over else None:
            case {"isSidechain": True}:
                pass
            case {"type": "assistant", "isApiErrorMessage": True}:
                self.failure = _failure_in(line)
            case {"type": "assistant", "message": {"model": "<synthetic>"}}:
                pass
            case {"type": "assistant"}:
                self._hear(_message_of(line))
            case {"type": "user", "interruptedByCancel": True}:
                seen.outcome, seen.detail = "withdrawn", "it was interrupted"
            case {"type": "user", "toolDenialKind": "interrupted"}:
                seen.outcome, seen.detail = "failed", "Claude Code stopped in the middle of it"
            case {
                "type": "user",
                "toolDenialKind": _,
                "message": {"content": [{"tool_use_id": use}, *_]},
            }:
                seen.denied.add(self._tools.get(str(use), "a tool"))
            case {"type": "user", "promptSource": _}:
                self.is_over = True
            case {"type": "system", "subtype": "turn_duration"} if not self.failure:
                seen.outcome = "completed"

    def _hear(self, message: Json) -> None:
        """One message may take several lines, each of which has its usage."""
        self.failure, self._has_last_word = None, True
        for part in message["content"] if isinstance(message.get("content"), list) else ():
            match part:
                case {"type": "tool_use", "id": use, "name": name}:
                    self._tools[str(use)], self._has_last_word = str(name), False
        if isinstance(usage := message.get("usage"), dict):
            counts = (
                n for name, n in usage.items() if name.endswith("put_tokens") and type(n) is int
            )
            self._tokens[str(message.get("id"))] = sum(counts)
            self.seen.tokens = sum(self._tokens.values())
        if message.get("stop_reason") == "end_turn":
            self.seen.outcome = "completed"

    def _record(self) -> Json:
        return sessions.record_of(self._folder, self.conversation) or {}

    def may_recover(self) -> bool:
        return self._record().get("status") == "busy"

    def conclude(self, *, is_host_gone: bool) -> None:
        seen = self.seen
        seen.asks_approval = self._record().get("status") == "waiting"
        self.is_over |= is_host_gone and self._has_last_word
        super().conclude(is_host_gone=is_host_gone)
        is_lost = is_host_gone and self._was_handed_over and seen.outcome == "waiting"
        if is_lost and not self.is_in_inbox():
            seen.outcome, seen.detail = "failed", "the session was closed before it began"

    def is_host_gone(self) -> bool:
        is_open = sessions.record_of(self._folder, self.conversation) is not None
        return sessions.are_recorded(self._folder) and not is_open


def _message_of(line: Json) -> Json:
    message = line.get("message")
    return message if isinstance(message, dict) else {}


def _failure_in(line: Json) -> RecordedError:
    return RecordedError(
        " ".join(texts_in(_message_of(line).get("content"))),
        time_of(line),
        is_limited=line.get("error") == "rate_limit",
        is_logged_out=line.get("error") in _LOGGED_OUT,
    )

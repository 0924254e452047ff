"""Following a turn in the inbox, and then in the transcript that Claude Code keeps of a session."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from timer.core import usage_limits
from timer.hosts.trails import Trail, texts_in, time_of
from timer_supervisor import contract
from timer_supervisor.folder import Folder
from timer_supervisor.hosts.claude import sessions
from timer_supervisor.inbox.files import name_of

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.hosts.trails import Pursuit
    from timer.system.process import Runner

_LOGGED_OUT = ("authentication_failed", "billing_error", "oauth_org_not_allowed")


class Transcript(Trail):
    def __init__(self, pursuit: Pursuit, folder: str) -> None:
        super().__init__(pursuit)
        self._folder = folder
        self._session = os.path.basename(pursuit.path).removesuffix(".jsonl")
        self._name = name_of(self._session, pursuit.key)
        self._was_handed_over = False
        self._is_over = False  # Another turn has begun.
        self._has_last_word = False
        self._tools: dict[str, str] = {}
        self._tokens: dict[str, int] = {}
        self._failure: Json | None = None

    def is_prompt(self, line: Json) -> bool:
        """A resume that is tried again has one for each try, and the last counts."""
        match line:
            case {"type": "user", "message": {"content": content}}:
                pass
            case {
                "type": "attachment",
                "attachment": {"type": "queued_command", "prompt": content},
            }:
                pass  # It joined a turn that was under way.
            case {"type": "queue-operation", "content": str(content)}:
                self._was_handed_over |= self.pursuit.mark in content
                return False
            case _:
                return False
        if line.get("isSidechain") or line.get("isCompactSummary"):
            return False
        if is_ours := any(self.pursuit.mark in text for text in texts_in(content)):
            self._is_over, self._has_last_word, self._failure = False, False, None
        return is_ours

    def take_in(self, line: Json) -> None:
        seen = self.seen
        match line if seen.outcome == "running" and not self._is_over else None:
            case {"isSidechain": True}:
                pass
            case {"type": "assistant", "isApiErrorMessage": True}:
                self._failure = line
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
                self._is_over = True
            case {"type": "system", "subtype": "turn_duration"} if not self._failure:
                seen.outcome = "completed"

    def _hear(self, message: Json) -> None:
        """One message may take several lines, each of which has its usage."""
        self._failure, self._has_last_word = None, True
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

    def conclude(self, *, is_host_gone: bool) -> None:
        seen, record = self.seen, sessions.record_of(self._folder, self._session) or {}
        seen.asks_approval = record.get("status") == "waiting"
        if seen.outcome == "waiting":
            seen.detail = self._problem()
            if is_host_gone and self._was_handed_over and not self._is_in_inbox():
                seen.outcome, seen.detail = "failed", "the session was closed before it began"
        elif seen.outcome != "running":
            pass
        elif self._failure:
            # Claude Code recovers from some errors, and a resume that failed may be tried again.
            is_settled = self._is_over or record.get("status") != "busy"
            if is_settled and (not self._is_in_inbox() or self._remove()):
                self._fail(self._failure)
        elif self._is_over or (is_host_gone and self._has_last_word):
            seen.outcome, seen.detail = "unknown", "its end is not in the transcript"
        elif not self._is_in_inbox():
            super().conclude(is_host_gone=is_host_gone)

    def _fail(self, line: Json) -> None:
        seen = self.seen
        seen.detail = " ".join(texts_in(_message_of(line).get("content")))
        seen.failed_at = time_of(line)
        is_limited = line.get("error") == "rate_limit" or usage_limits.is_limit(seen.detail)
        seen.outcome = "limited" if is_limited else "failed"
        seen.is_logged_out = not is_limited and line.get("error") in _LOGGED_OUT

    def _inboxes(self) -> Folder:
        folder = os.path.join(self.pursuit.store.paths.state_folder, contract.FOLDER)
        return Folder("claude", within=folder)

    def _problem(self) -> str | None:
        with self._inboxes() as inboxes:
            problem = inboxes.get(self._session + contract.PROBLEM_SUFFIX, 0, 200)
        return problem.decode(errors="replace") or None

    def _is_in_inbox(self) -> bool:
        with self._inboxes() as inboxes:
            return bool(inboxes.modified_at(self._name))

    def _remove(self) -> bool:
        with self._inboxes() as inboxes:
            if (file := inboxes.claim(self._name)) is None:
                return False
            with file:
                inboxes.remove(self._name)
                inboxes.sync()
        return True

    def take_back(self, runner: Runner) -> bool | None:
        return self._remove() or (None if self._is_in_inbox() else False)

    def is_host_gone(self) -> bool:
        is_open = sessions.record_of(self._folder, self._session) is not None
        return sessions.are_recorded(self._folder) and not is_open


def _message_of(line: Json) -> Json:
    message = line.get("message")
    return message if isinstance(message, dict) else {}

"""Reading the events that Copilot CLI records of a session, and prints of a fresh run."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING

from timer.hosts.inbox_trackers import InboxTracker, RecordedError
from timer.hosts.trackers import time_of
from timer_supervisor.hosts.copilot import sessions
from timer_supervisor.inbox import waiter

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.hosts.fresh_runs import RunSoFar
    from timer.hosts.trackers import SentTurn

_UNANSWERED_BYTES = 1 << 20  # The most that a record grows by before the model's first word.


def _split(line: Json) -> tuple[object, Json]:
    """Its type and its data. Of a sub-agent, only what it spends and may not do is the turn's."""
    kind, data = line.get("type"), line.get("data")
    is_shared = str(kind).startswith(("session.usage_record", "tool.", "permission."))
    if line.get("agentId") and not is_shared:
        return None, {}
    return kind, data if isinstance(data, dict) else {}


def _tokens_in(usage: Json) -> int:
    counts = (usage.get(name) for name in ("inputTokens", "outputTokens"))
    return sum(count for count in counts if type(count) is int)


def _error_in(data: Json, at: float | None) -> RecordedError:
    kind = data.get("errorType")
    return RecordedError(
        str(data.get("message") or kind),
        at,
        is_limited=kind in ("quota", "rate_limit"),
        is_logged_out=kind == "authentication",
    )


def read_run(line: Json, run: RunSoFar) -> None:
    """It gets most events twice: as they are printed, and then from the record."""
    match _split(line):
        case "result", _:
            run.conversation, run.ended = line["sessionId"], line["exitCode"] == 0
        case "assistant.message", {"content": str(answer)}:
            run.answer, run.error, run.is_limited = answer, None, False
        case "session.error", data:
            error = _error_in(data, None)
            run.fail(error.detail, is_limited=error.is_limited)
        case "session.usage_record", {"usage": dict(usage)}:
            run.tokens = (run.tokens or 0) + _tokens_in(usage)
        case "tool.execution_start", {"toolCallId": call, "toolName": name}:
            run.tools[str(call)] = str(name)
        case "tool.execution_complete", {"toolCallId": call, "error": {"code": "denied"}}:
            run.denied.add(run.tools.get(str(call), "a tool"))


class SessionEvents(InboxTracker):
    def __init__(self, turn: SentTurn, folder: str) -> None:
        super().__init__(turn, "copilot", os.path.basename(os.path.dirname(turn.path)))
        self._folder = folder
        self._is_answered = self._has_last_word = False
        self._tools: dict[str, str] = {}
        self._approvals: set[str] = set()  # Those that it is waiting for.

    def is_prompt(self, line: Json) -> bool:
        match _split(line):
            case "user.message", {"content": str(text)}:
                return self.turn.mark in text
        return False

    def begin(self) -> None:
        super().begin()
        self._is_answered = self._has_last_word = False
        self._approvals.clear()

    def take_in(self, line: Json) -> None:
        if self.seen.outcome == "running" and not self.is_over:
            self._follow(line)
            self._tally(line)

    def _follow(self, line: Json) -> None:
        seen = self.seen
        match _split(line):
            case "assistant.message", data:
                self.failure, self._is_answered = None, True
                self._has_last_word = not data.get("toolRequests")
            case "assistant.turn_end", _ if self._has_last_word:
                seen.outcome = "completed"
            case "session.task_complete", _:  # How a turn ends in autopilot.
                seen.outcome = "completed"
            case "session.error", data:
                self.failure = _error_in(data, time_of(line))
            case "abort", _ if not self.failure:
                seen.outcome, seen.detail = "withdrawn", "it was interrupted"
            case "session.shutdown" | "session.resume", _:
                cut_off = RecordedError("Copilot CLI stopped in the middle of it", time_of(line))
                self.failure, self.is_over = self.failure or cut_off, True
            case "user.message", {"delivery": "idle" | "queued"}:
                self.is_over = True

    def _tally(self, line: Json) -> None:
        seen = self.seen
        match _split(line):
            case "session.usage_record", {"usage": dict(usage)}:
                seen.tokens = (seen.tokens or 0) + _tokens_in(usage)
            case "tool.execution_start", {"toolCallId": call, "toolName": name}:
                self._tools[str(call)] = str(name)
            case "tool.execution_complete", {"toolCallId": call, "error": {"code": "denied"}}:
                seen.denied.add(self._tools.get(str(call), "a tool"))
            case "permission.requested", {"requestId": request}:
                self._approvals.add(str(request))
            case "permission.completed", {"requestId": request}:
                self._approvals.discard(str(request))

    def conclude(self, *, is_host_gone: bool) -> None:
        seen = self.seen
        seen.asks_approval = bool(self._approvals)
        if seen.outcome == "running" and not self._is_answered and self._is_erased():
            seen.outcome, seen.detail = "withdrawn", "it was interrupted"
        super().conclude(is_host_gone=is_host_gone)

    def _is_erased(self) -> bool:
        """Copilot CLI takes a prompt out of the record if its user interrupts before any answer."""
        disk, path = self.turn.store.disk, self.turn.path
        size = (disk.stamp(path) or (0,))[0]
        end = disk.read(path, max(0, size - _UNANSWERED_BYTES)) or b""
        return not self.failure and json.dumps(self.turn.mark)[1:-1].encode() not in end

    def may_recover(self) -> bool:
        with self.inbox() as inbox:
            live = waiter.live(inbox)
        return live.is_busy if live else not self.is_host_gone()

    def is_host_gone(self) -> bool:
        return sessions.process_of(self._folder, self.conversation) is None

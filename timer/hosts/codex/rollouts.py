"""Following a turn in the rollout file that Codex keeps of each thread."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from timer.core import usage_limits
from timer.hosts.codex import queue
from timer.hosts.trackers import FileTracker, texts_in, time_of
from timer.store import lines
from timer_supervisor.contract import is_uuid

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.hosts.trackers import SentTurn
    from timer.store.disk import Disk
    from timer.system.process import Runner

_ID_CHARACTERS = 36
# `codex exec` takes a queued message as it exits, and aborts it at once. No person is so quick.
_SWALLOWED_MILLISECONDS = 2000
_REFUSALS = ("Read-only file system", "Operation not permitted", "approval is unavailable")


def find(folder: str, thread: str, disk: Disk) -> str | None:
    """`thread` is its id, or its name."""
    thread_id = thread.lower() if is_uuid(thread.lower()) else _id_of(folder, thread, disk)
    return thread_id and _search(os.path.join(folder, "sessions"), f"-{thread_id}.jsonl", disk)


def _id_of(folder: str, name: str, disk: Disk) -> str | None:
    index = disk.read(os.path.join(folder, "session_index.jsonl")) or b""
    rows = filter(None, map(lines.parse, index.splitlines()))
    names = {str(row.get("id")): row.get("thread_name") for row in rows}  # The last one stands.
    found = [thread_id for thread_id in names if names[thread_id] == name]
    return found[0] if len(found) == 1 else None


def _search(folder: str, ending: str, disk: Disk) -> str | None:
    """They are filed by year, month and day."""
    for name in sorted(disk.names(folder), reverse=True):
        path = os.path.join(folder, name)
        if name.endswith(ending):
            return path
        if name.isdigit() and (found := _search(path, ending, disk)):
            return found
    return None


class Rollout(FileTracker):
    def __init__(self, turn: SentTurn, folder: str, program: str) -> None:
        super().__init__(turn)
        self._folder = folder
        self._program = program
        self._thread = turn.path.removesuffix(".jsonl")[-_ID_CHARACTERS:]
        self._calls: dict[object, str] = {}
        self._total: object = None
        self._unspent: int | None = None
        self._has_last_word = False

    def is_prompt(self, line: Json) -> bool:
        match line.get("payload"):
            case {"type": "item_completed", "item": {"type": "UserMessage", "content": content}}:
                is_ours = any(self.turn.mark in text for text in texts_in(content))
                return is_ours and self.seen.outcome == "waiting"
        return False

    def take_in(self, line: Json) -> None:
        seen = self.seen
        payload: Json = line.get("payload", {}) if seen.outcome == "running" else {}
        match payload:
            case {"type": "token_count"}:
                self._count(payload)
            case {"type": "function_call" | "custom_tool_call", "call_id": call, "name": name}:
                self._calls[str(call)], self._has_last_word = str(name), False
            case {"type": "item_completed", "item": {"type": "AgentMessage"}}:
                self._has_last_word = True
            case {"type": "function_call_output" | "custom_tool_call_output"}:
                said = "".join(texts_in(payload.get("output")))
                if "exited with code 0" not in said and any(sign in said for sign in _REFUSALS):
                    seen.denied.add(self._calls.get(str(payload.get("call_id")), "a tool"))
            case {"type": "task_complete", "error": error} if error:
                self._fail(error if isinstance(error, dict) else {"message": error}, time_of(line))
            case {"type": "task_complete"}:
                seen.outcome = "completed"
            case {"type": "turn_aborted", "duration_ms": int(took)} if (
                took < _SWALLOWED_MILLISECONDS and not (seen.tokens or self._calls)
            ):
                seen.outcome, seen.detail = "failed", "Codex dropped it as it began"
            case {"type": "turn_aborted"}:
                seen.outcome, seen.detail = "withdrawn", "it was interrupted"
            case {"type": "task_started"}:
                self.conclude(is_host_gone=True)

    def conclude(self, *, is_host_gone: bool) -> None:
        """One that has answered may have ended in words that we do not know."""
        if is_host_gone and self._has_last_word and self.seen.outcome == "running":
            self.seen.outcome, self.seen.detail = "unknown", "its end is not in the rollout"
        super().conclude(is_host_gone=is_host_gone)

    def _count(self, count: Json) -> None:
        """A count with nothing new repeats the figures of the last request."""
        match count.get("info"):
            case {"total_token_usage": total, "last_token_usage": {"total_tokens": int(last)}}:
                if total != self._total:
                    self.seen.tokens = (self.seen.tokens or 0) + last
                    self._unspent = last if self._total is None and not self._calls else None
                self._total = total
        windows = (
            count["rate_limits"].values() if isinstance(count.get("rate_limits"), dict) else ()
        )
        for window in windows:
            match window:
                case {"used_percent": int() | float() as used, "resets_at": int(at)} if used >= 100:
                    self.seen.reset_at = max(self.seen.reset_at or 0, at)

    def _fail(self, error: Json, at: float | None) -> None:
        seen, code = self.seen, error.get("codex_error_info")
        message, seen.failed_at = str(error.get("message") or code or error), at
        is_limited = code == "usage_limit_exceeded" or usage_limits.is_limit(message)
        seen.outcome, seen.detail = "limited" if is_limited else "failed", message
        seen.is_logged_out = code == "unauthorized" or "401 Unauthorized" in message
        if self._unspent:  # Its only count was the last turn's.
            seen.tokens = None

    def take_back(self, runner: Runner) -> bool | None:
        return queue.remove(runner, self._program, self.turn.env, self._thread, self.turn.mark)

    def is_host_gone(self) -> bool:
        disk, locks = self.turn.store.disk, os.path.join(self._folder, "thread-writer-locks")
        if not disk.names(locks):  # This version of Codex keeps none.
            return False
        lock = disk.open_lock(os.path.join(locks, f"{self._thread}.lock"))
        if lock is None:
            return True
        try:
            return lock.acquire(shared=True)
        finally:
            lock.close()

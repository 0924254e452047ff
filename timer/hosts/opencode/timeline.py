"""Following a turn in the list of messages that OpenCode's service keeps for each session."""

from __future__ import annotations

import json
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from timer.core import usage_limits
from timer.hosts.opencode import is_quota, tokens_in
from timer.hosts.trackers import Tracker
from timer_supervisor.hosts.opencode import NO_SESSION, message_id, path_of, root_of

if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.core.turns.lifecycle import Sighting
    from timer.hosts.trackers import SentTurn
    from timer.system.process import Runner

_SECONDS, _MAX_BYTES, _PAGE_MESSAGES = 30, 64 << 20, 10
_STILL_SECONDS = 10  # After which it is worth asking whether it waits for approval.


class _Unanswered(Exception):
    """The service may answer next time."""


class Timeline(Tracker):
    """The turn is from Timer's message to the next `idle`, or to a prompt after its last word."""

    def __init__(self, turn: SentTurn, program: str) -> None:
        super().__init__(turn)
        self._program = program
        self._path = ""  # Of the session, in the API.
        self._prompt = message_id(turn.key)
        self._last_read = self._prompt
        self._has_last_word = False

    def look(self, runner: Runner, *, asks_back: bool) -> Sighting:
        seen = self.seen
        seen.was_asked_for, seen.is_taken_back = asks_back, None
        with suppress(_Unanswered):
            if not self._path:
                self._path = path_of(root_of(self.turn.path, partial(self._ask, runner))["id"])
            if seen.outcome == "waiting" and self._has_begun(runner):
                seen.outcome = "running"
            if seen.outcome == "running":
                self._read(runner)
            elif seen.outcome == "waiting":
                self._note_life(self._ask(runner, f"{self._path}/message?limit=1")["data"])
                seen.is_taken_back = self._take_back(runner) if asks_back else None
        return seen

    def _ask(self, runner: Runner, path: str, method: str = "GET") -> Json:
        """Empty if it has no such message."""
        argv, env = [self._program, "api", method, path], self.turn.env
        result = runner.run(argv, env=env, cwd="/", timeout=_SECONDS, max_bytes=_MAX_BYTES)
        if result.ok:
            return dict(json.loads(result.stdout.strip() or "{}"))
        if NO_SESSION in result.stdout:
            raise LookupError("the session has been deleted")
        if "MessageNotFoundError" in result.stdout:
            return {}
        raise _Unanswered

    def _has_begun(self, runner: Runner) -> bool:
        return bool(self._ask(runner, f"{self._path}/message/{self._prompt}"))

    def _take_back(self, runner: Runner) -> bool:
        if all(
            item["id"] != self._prompt for item in self._ask(runner, f"{self._path}/inbox")["data"]
        ):
            return False
        self._ask(runner, f"{self._path}/inbox/{self._prompt}", "DELETE")
        return not self._has_begun(runner)  # That succeeds even when it comes too late.

    def _read(self, runner: Runner) -> None:
        seen, unread = self.seen, self._unread(runner)
        self._note_life(unread[-1:])
        for message in unread:
            is_growing = message["type"] == "assistant" and "completed" not in message["time"]
            if seen.outcome != "running" or (is_growing and message is unread[-1]):
                break
            self._take_in(message)
            self._last_read = message["id"]
        is_still = self.turn.store.clock.now() - seen.active_at >= _STILL_SECONDS
        if seen.outcome == "running":
            seen.asks_approval = is_still and bool(
                self._ask(runner, f"{self._path}/permission")["data"]
            )

    def _unread(self, runner: Runner) -> list[Json]:
        """Oldest first, though pages go back from the newest."""
        found: list[Json] = []
        path = first = f"{self._path}/message?limit={_PAGE_MESSAGES}"
        while True:
            page = self._ask(runner, path)
            for message in page["data"]:
                if message["id"] == self._last_read:
                    return found[::-1]
                found.append(message)
            if not (page["data"] and page["cursor"].get("next")):
                raise LookupError("the turn has been undone")
            path = f"{first}&cursor={page['cursor']['next']}"

    def _note_life(self, newest: list[Json]) -> None:
        now = self.turn.store.clock.now()
        parts = [part for message in newest for part in (message, *message.get("content", ()))]
        times = [at / 1000 for part in parts for at in part.get("time", {}).values()]
        self.seen.active_at = min(now, max([self.seen.active_at or now, *times]))

    def _take_in(self, message: Json) -> None:
        seen = self.seen
        match message:
            case {"type": "assistant", "content": content}:
                self._has_last_word = message.get("finish") not in (None, "tool-calls", "error")
                seen.tokens = (seen.tokens or 0) + tokens_in(message) or None
                seen.denied.update(str(part["name"]) for part in content if _was_denied(part))
            case {"type": "user"} if self._has_last_word:  # Any other only steers this turn.
                seen.outcome = "completed"
            case {"type": "idle", "outcome": "succeeded"}:
                seen.outcome = "completed"
            case {"type": "idle", "outcome": "interrupted"}:
                seen.outcome, seen.detail = "withdrawn", "it was interrupted"
            case {"type": "idle", "outcome": "failed"}:
                self._fail(message.get("error", {}), message["time"]["created"] / 1000)
            case {"type": "idle"}:
                seen.outcome, seen.detail = "unknown", "it ended in a way that Timer does not know"

    def _fail(self, error: Json, at: float) -> None:
        seen, detail = self.seen, str(error.get("message") or "OpenCode gave no reason")
        seen.outcome = "limited" if is_quota(error) or usage_limits.is_limit(detail) else "failed"
        seen.detail, seen.failed_at, seen.is_logged_out = detail, at, error.get("status") == 401
        if "retryAfterMs" in error:
            seen.reset_at = at + error["retryAfterMs"] / 1000


def _was_denied(part: Json) -> bool:
    match part:
        case {"type": "tool", "state": {"error": {"type": str(kind)}}}:
            return kind.startswith("permission")
    return False

"""Claude Code."""

from __future__ import annotations

import json
import os

from timer.core import inputs
from timer.core.errors import TimerError
from timer.core.followups import host_turns
from timer.hosts.host import Host
from timer.store import lines
from timer.store.paths import expand
from timer_supervisor.contract import is_uuid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from timer.core.followups.host_turns import Said
    from timer.core.records import Json
    from timer.hosts.fresh_runs import RunSoFar
    from timer.hosts.host import Query
    from timer.hosts.trackers import FileTracker, SentTurn
    from timer.store.disk import Disk
    from timer.system.connection import Adjustment
    from timer.system.connection.servers import Connection


class Claude(Host):
    def check(self, query: Query, path: str) -> str:
        query("--version")
        return "claude_version"

    def caller(self, meta: Json, env: Mapping[str, str], disk: Disk) -> str | None:
        if not (session := env.get(self.facts.conversation_variable)):
            return None
        # `/clear` starts a new session but keeps the server, so ask Claude Code's own record.
        try:
            raw = disk.read(f"{self.folder(env)}/sessions/{os.getppid()}.json")
        except OSError:
            return session
        return str((lines.parse(raw or b"") or {}).get("sessionId") or session)

    def name_run(self, uuid: str) -> tuple[str, list[str]]:
        return uuid, ["--session-id", uuid]

    def fresh_run(self, flags: list[str], folder: str, *, is_delegated: bool) -> list[str]:
        wary = ["--setting-sources", "user", "--disable-slash-commands"] if is_delegated else []
        usual = ["--output-format", "stream-json", "--verbose", "--permission-mode", "acceptEdits"]
        return ["-p", *usual, *wary, *flags]

    def read_run(self, line: Json, run: RunSoFar) -> None:
        run.conversation = line.get("session_id", run.conversation)
        if line.get("type") != "result":
            return
        run.ended, run.answer = True, str(line.get("result") or "")
        if line.get("is_error") or line.get("subtype") != "success":
            error = run.answer or str(line.get("errors") or line.get("subtype"))
            run.fail(error, is_limited=line.get("api_error_status") == 429)
        run.denied = {str(each["tool_name"]) for each in line.get("permission_denials", ())}
        used = line["usage"].items()
        run.tokens = sum(int(count) for name, count in used if name.endswith("put_tokens"))
        run.cost = round(inputs.finite(line["total_cost_usd"]), 6)

    def record_of(self, conversation: str, env: Mapping[str, str], disk: Disk) -> str | None:
        from timer_supervisor.hosts.claude import sessions

        session = conversation.lower()
        return sessions.transcript_of(self.folder(env), session) if is_uuid(session) else None

    def tracker(self, turn: SentTurn) -> FileTracker:
        from timer.hosts.claude import transcripts

        return transcripts.Transcript(turn, self.folder(turn.env))

    def _servers_file(self, connection: Connection) -> str:
        is_moved = connection.env.get(self.facts.folder_variable)
        folder = connection.folder if is_moved else expand(connection.env, "~")
        return os.path.join(folder, ".claude.json")

    def registered(self, connection: Connection) -> Json | None:
        # `claude mcp get` has no JSON form, and starts the server to see whether it answers.
        match connection.read_object(self._servers_file(connection)):
            case {"mcpServers": {"timer": dict(server)}}:
                return server
        return None

    def register(self, connection: Connection, server: Json, old: Json | None) -> None:
        def add(described: Json) -> None:
            connection.mcp("add-json", "--scope", "user", "timer", json.dumps(described))

        if old:  # It refuses a name that is in use.
            self.unregister(connection)
        try:
            add({"type": "stdio", **server})
        except TimerError:
            if old:
                add(old)
            raise

    def unregister(self, connection: Connection) -> None:
        connection.mcp("remove", "--scope", "user", "timer")

    def stranded_in(self, connection: Connection) -> str | None:
        return self._servers_file(connection) if self.registered(connection) else None

    def reads_shared_skills(self, env: Mapping[str, str]) -> bool:
        return False

    def adjustments(self, connection: Connection, *, remove: bool) -> list[Adjustment]:
        from timer.hosts.claude import settings_file

        return [settings_file.HOOK.plan(connection, remove=remove)]

    def permission(
        self, connection: Connection, server: Adjustment, *, is_given: bool
    ) -> Adjustment:
        from timer.hosts.claude import settings_file

        return settings_file.plan_permission(connection, is_given=is_given)

    def as_bare_model(self, query: Query, folder: str) -> list[str]:
        return [
            *("claude", "-p", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
            *("--no-session-persistence", "--settings", '{"disableAllHooks":true}'),
        ]

    def has_written(self, report: Json) -> bool:
        return "hook_event_name" in report and "turn_id" not in report

    def read_turn(self, report: Json, read_transcript: Callable[[str], str]) -> Said | None:
        return host_turns.from_stop_hook(self.facts, report, read_transcript)


HOST = Claude("claude")

"""Gemini CLI."""

from __future__ import annotations

import os

from timer.hosts.host import Host
from timer.store.paths import Paths
from timer_supervisor.contract import FOLDER, is_uuid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from timer.core.records import Json
    from timer.hosts.fresh_runs import RunSoFar
    from timer.hosts.host import Query
    from timer.hosts.trackers import FileTracker, SentTurn
    from timer.store.disk import Disk
    from timer.store.store import Store
    from timer.system.connection import Adjustment
    from timer.system.connection.servers import Connection
    from timer.system.process import Result

_TOO_MANY_REQUESTS = 429 % 256  # It exits with the status that the API gave.
_DENIALS = ("tool_not_registered", "policy_violation")  # What would need approval is not offered.
_MAX_ANSWER_CHARACTERS = 1 << 20


class Gemini(Host):
    def check(self, query: Query, path: str) -> str:
        query("--version")
        return "gemini_version"

    def caller(self, meta: Json, env: Mapping[str, str], disk: Disk) -> str | None:
        if not env.get(self.facts.conversation_variable):
            return None
        from timer_supervisor.inbox import processes

        signed = self._open_sessions(Paths(env), disk)
        return next((signed[pid] for pid in processes.ancestors() if pid in signed), None)

    def why_unwakeable(self, conversation: str, env: Mapping[str, str], store: Store) -> str | None:
        if conversation.lower() not in self._open_sessions(store.paths, store.disk).values():
            return None
        return (
            "Gemini CLI cannot be woken while it sits open and idle: a turn then waits until"
            " its user says something in that session, or closes it"
        )

    def _open_sessions(self, paths: Paths, disk: Disk) -> dict[int, str]:
        """By process, as our hook has noted them."""
        from timer_supervisor.hosts.gemini import presence
        from timer_supervisor.inbox.processes import is_running

        folder = os.path.join(paths.state_folder, FOLDER, self.name)
        signed = {
            pid: (disk.read(os.path.join(folder, card), 0, 100) or b"").decode(errors="replace")
            for pid, card in presence.cards_among(disk.names(folder)).items()
            if is_running(pid)
        }
        return {pid: session for pid, session in signed.items() if is_uuid(session)}

    def name_run(self, uuid: str) -> tuple[str, list[str]]:
        return uuid, ["--session-id", uuid]

    def fresh_run(self, flags: list[str], folder: str, *, is_delegated: bool) -> list[str]:
        # It refuses two modes, where other hosts take the last.
        has_mode = any(
            flag.partition("=")[0] in ("--approval-mode", "--yolo", "-y") for flag in flags
        )
        mode = [] if has_mode else ["--approval-mode", "auto_edit"]
        return ["--output-format", "stream-json", *mode, *flags]

    def flags_for_worktree(self, checkout: str, env: Mapping[str, str], disk: Disk) -> list[str]:
        from timer.hosts.gemini import trusted_folders

        is_trusted = trusted_folders.includes(checkout, self.folder(env), env, disk)
        return ["--skip-trust"] if is_trusted else []

    def why_not_delegated(self, folder: str, env: Mapping[str, str]) -> str | None:
        """It has no flag that leaves a project's hooks, servers and variables unread."""
        from timer.hosts import planted

        return planted.objection(self.facts.title, (".gemini", ".env"), folder, env)

    def read_run(self, line: Json, run: RunSoFar) -> None:
        match line:
            case {"type": "init"}:
                run.conversation = line["session_id"]
            case {"type": "message", "role": "assistant", "content": str(piece)}:
                run.answer = (run.answer + piece)[-_MAX_ANSWER_CHARACTERS:]
            case {"type": "tool_use"}:
                run.answer = ""
            case {"type": "tool_result", "error": {"type": kind}} if kind in _DENIALS:
                run.denied.add(line["tool_id"].rpartition("__")[0] or line["tool_id"])
            case {"type": "result"}:
                run.ended = True
                if line.get("status") != "success":
                    run.fail(str(line.get("error", {}).get("message") or line.get("status")))
                run.tokens = int(line["stats"]["total_tokens"])

    def read_exit(self, result: Result, run: RunSoFar) -> None:
        if result.status == _TOO_MANY_REQUESTS:
            run.fail(run.error or result.stderr, is_limited=True)

    def record_of(self, conversation: str, env: Mapping[str, str], disk: Disk) -> str | None:
        from timer_supervisor.hosts.gemini import records

        session = conversation.lower()
        return records.find(self.folder(env), session) if is_uuid(session) else None

    def tracker(self, turn: SentTurn) -> FileTracker:
        from timer.hosts.gemini.chats import Chat

        return Chat(turn)

    def registered(self, connection: Connection) -> Json | None:
        return connection.server_in("settings.json")

    def register(self, connection: Connection, server: Json, old: Json | None) -> None:
        # `gemini mcp add` would drop the server's other keys, and cut a value at an equals sign.
        connection.put_server_in("settings.json", server)

    def unregister(self, connection: Connection) -> None:
        connection.put_server_in("settings.json", None)

    def reads_shared_skills(self, env: Mapping[str, str]) -> bool:
        return not env.get(self.facts.folder_variable)  # That moves its ~/.agents too.

    def adjustments(self, connection: Connection, *, remove: bool) -> list[Adjustment]:
        from timer.hosts.gemini import settings_file

        return [settings_file.HOOK.plan(connection, remove=remove)]

    def permission(
        self, connection: Connection, server: Adjustment, *, is_given: bool
    ) -> Adjustment:
        from timer.hosts.gemini import settings_file

        return settings_file.plan_permission(connection, server, is_given=is_given)

    def steps_left(self, connection: Connection, server: Adjustment) -> list[str]:
        return [
            "An open Gemini CLI session gets its wake-up only when a turn ends there, or once it is"
            " closed. Timer works only in folders that Gemini CLI trusts."
        ]


HOST = Gemini("gemini")

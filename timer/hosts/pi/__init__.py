"""pi."""

from __future__ import annotations

from timer.core import inputs
from timer.core.errors import TimerError
from timer.hosts.host import Host
from timer_supervisor.contract import is_uuid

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

_SERVERS = "mcp.json"


class Pi(Host):
    would_ask = False

    def check(self, query: Query, path: str) -> str:
        if "--exposure" not in query("mcp", "--help"):
            raise TimerError(
                "missing_dependency",
                f"{path} is not the pi coding agent, or is too old to have `pi mcp`",
                f"update it, or set {self.facts.program_variable}",
            )
        return "pi_mcp"

    def why_unwakeable(self, conversation: str, env: Mapping[str, str], store: Store) -> str | None:
        from timer.hosts import inboxes

        if env.get(self.facts.conversation_variable) != conversation:
            return None  # Only from within is it known to be open.
        if not self.record_of(conversation, env, store.disk):
            return (
                "Timer cannot find this pi session, so it may never be woken: start pi without"
                " --no-session, --session-dir and an id of your own"
            )
        if not inboxes.has_waiter(store, self.name, conversation):
            return (
                "this pi session lacks Timer's extension, so it gets the turn only once it has"
                " closed: run `timer connect pi`, and then /reload in pi"
            )
        return None

    def fresh_run(self, flags: list[str], folder: str, *, is_delegated: bool) -> list[str]:
        """pi has no way to confine a run to `folder`."""
        return ["--mode", "json", *(["--no-approve"] if is_delegated else []), *flags]

    def read_run(self, line: Json, run: RunSoFar) -> None:
        from timer.hosts.pi.session_files import Reply

        match line:
            case {"type": "session", "id": session}:
                run.conversation = session
            case {"type": "agent_settled"}:
                run.ended = True
            case {"type": "message_end", "message": {"role": "assistant"} as message}:
                reply = Reply(dict(message))
                run.answer, run.error, run.is_limited = reply.text, None, False
                if reply.error is not None:  # Unless pi tries again, and gets another reply.
                    run.fail(reply.error, is_limited=reply.status == 429)
                run.tokens = (run.tokens or 0) + reply.tokens
                if cost := inputs.finite(line["message"]["usage"]["cost"]["total"]):
                    run.cost = round((run.cost or 0) + cost, 6)

    def record_of(self, conversation: str, env: Mapping[str, str], disk: Disk) -> str | None:
        from timer_supervisor.hosts.pi import sessions

        session = conversation.lower()
        return sessions.file_of(self.folder(env), session, env) if is_uuid(session) else None

    def tracker(self, turn: SentTurn) -> FileTracker:
        from timer.hosts.pi.session_files import SessionFile

        return SessionFile(turn)

    def registered(self, connection: Connection) -> Json | None:
        return connection.server_in(_SERVERS)

    def register(self, connection: Connection, server: Json, old: Json | None) -> None:
        # Not by `pi mcp add`, which drops the rest of an entry. By default pi hides a tool from
        # the model, behind one that runs scripts.
        connection.put_server_in(_SERVERS, {"exposure": "direct", **server})

    def unregister(self, connection: Connection) -> None:
        connection.put_server_in(_SERVERS, None)

    def adjustments(self, connection: Connection, *, remove: bool) -> list[Adjustment]:
        from timer.hosts import plugins

        return [plugins.plan_plugin(connection, "extensions/timer.js", remove=remove)]

    def permission(
        self, connection: Connection, server: Adjustment, *, is_given: bool
    ) -> Adjustment:
        from timer.system.connection import Adjustment

        return Adjustment("tool_permission", "none", "pi never asks")


HOST = Pi("pi")

"""Copilot CLI."""

from __future__ import annotations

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

_SERVERS = "mcp-config.json"
_EDITING = ("--allow-tool=write", "--allow-tool=shell(mkdir)")  # Its own tools make no folder.
# Each can name a command. It obeys hooks and agents even in a folder that it does not trust.
_PROJECT_SETTINGS = (
    *(f".github/{name}" for name in ("hooks", "copilot", "agents", "extensions")),
    *(f".claude/{name}" for name in ("settings.json", "settings.local.json", "agents")),
    ".mcp.json",
    ".github/mcp.json",
    ".github/lsp.json",
)


class Copilot(Host):
    prints_all_of_a_run = False  # It leaves out its tokens.

    def check(self, query: Query, path: str) -> str:
        if "GitHub Copilot" not in query("--version"):  # Amazon has a program of this name.
            raise TimerError(
                "missing_dependency",
                f"{path} is not GitHub Copilot CLI",
                f"install that, or set {self.facts.program_variable}",
            )
        return "copilot_version"

    def why_unwakeable(self, conversation: str, env: Mapping[str, str], store: Store) -> str | None:
        from timer.hosts import inboxes
        from timer_supervisor.hosts.copilot import sessions

        session = conversation.lower()
        if not is_uuid(session) or inboxes.has_waiter(store, self.name, session):
            return None
        if sessions.process_of(self.folder(env), session) is None:
            return None
        return (
            "this Copilot CLI session lacks Timer's extension, so it gets the turn only once it has"
            " closed: run `timer connect copilot`, and restart Copilot CLI"
        )

    def name_run(self, uuid: str) -> tuple[str, list[str]]:
        return uuid, ["--session-id", uuid]

    def fresh_run(self, flags: list[str], folder: str, *, is_delegated: bool) -> list[str]:
        """No file in `folder` can be kept from it: a redirection gets past `--deny-tool`."""
        return ["--output-format", "json", *_EDITING, *flags]

    def why_not_delegated(self, folder: str, env: Mapping[str, str]) -> str | None:
        from timer.hosts import planted

        return planted.objection(self.facts.title, _PROJECT_SETTINGS, folder, env)

    def read_run(self, line: Json, run: RunSoFar) -> None:
        from timer.hosts.copilot import events

        events.read_run(line, run)

    def record_of(self, conversation: str, env: Mapping[str, str], disk: Disk) -> str | None:
        from timer_supervisor.hosts.copilot import sessions

        session = conversation.lower()
        return sessions.events_of(self.folder(env), session) if is_uuid(session) else None

    def tracker(self, turn: SentTurn) -> FileTracker:
        from timer.hosts.copilot import events

        return events.SessionEvents(turn, self.folder(turn.env))

    def registered(self, connection: Connection) -> Json | None:
        return connection.server_in(_SERVERS)

    def register(self, connection: Connection, server: Json, old: Json | None) -> None:
        connection.put_server_in(_SERVERS, {"type": "local", "tools": ["*"], **server})

    def unregister(self, connection: Connection) -> None:
        connection.put_server_in(_SERVERS, None, needs_table=True)

    def adjustments(self, connection: Connection, *, remove: bool) -> list[Adjustment]:
        from timer.hosts import plugins
        from timer.hosts.copilot import settings_files

        extension = plugins.plan_plugin(connection, "extensions/timer/extension.mjs", remove=remove)
        return [extension, *settings_files.plan_extensions_flag(connection, remove=remove)]

    def permission(
        self, connection: Connection, server: Adjustment, *, is_given: bool
    ) -> Adjustment:
        from timer.hosts.copilot import settings_files

        return settings_files.plan_permission(connection, is_given=is_given)


HOST = Copilot("copilot")

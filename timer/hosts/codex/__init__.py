"""Codex."""

from __future__ import annotations

import json
import os

from timer.core.errors import TimerError
from timer.core.followups import host_turns
from timer.hosts.host import Host, HostDaemon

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
    from timer.system.process import Runner

# Codex names each new thread in a hidden one, and reports that turn like any other.
_TITLE_PROMPT = "Generate a concise, single-line task title"
SANDBOX_STATE = "codex/sandbox-state-meta"
# $0 is Codex, and the arguments are the prefix that lets its daemon outlive this loop.
_KEEP_DAEMON = (
    'while "$0" app-server daemon version 2>&1 || "$@" "$0" app-server daemon start;'
    " do sleep 30; done >/dev/null; exit 1"
)


class _AppServer(HostDaemon):
    start_command = "codex app-server daemon start"

    def is_running(self, runner: Runner, path: str, env: Mapping[str, str]) -> bool:
        return runner.run([path, "app-server", "daemon", "version"], timeout=30, env=env).ok

    def service_argv(self, path: str, detached: list[str]) -> list[str]:
        return ["/bin/sh", "-c", _KEEP_DAEMON, path, *detached]


class Codex(Host):
    daemon = _AppServer()
    prints_all_of_a_run = False  # It leaves out a command that its sandbox refuses at once.
    mcp_capabilities = (SANDBOX_STATE,)

    def check(self, query: Query, path: str) -> str:
        text = query("queue", "--help")
        if "--thread" not in text or "session" not in text.lower():
            raise TimerError(
                "preflight_failed",
                f"{path} has no `queue --thread` that takes a session's id or name",
                "update Codex",
            )
        return "codex_queue"

    def caller(self, meta: Json, env: Mapping[str, str], disk: Disk) -> str | None:
        # A sub-agent cannot be woken, so its session stands for it.
        thread = meta.get("threadId") and (meta.get("sessionId") or meta["threadId"])
        return thread if isinstance(thread, str) else None

    def caller_sandbox(self, meta: Json) -> list[str] | None:
        from timer.hosts.codex import sandbox

        return sandbox.prefix(meta)

    def mirror_sandbox(self, prefix: list[str], checkout: str, worktree: str) -> list[str]:
        from timer.hosts.codex import sandbox

        return sandbox.mirrored(prefix, checkout, worktree)

    def fresh_run(self, flags: list[str], folder: str, *, is_delegated: bool) -> list[str]:
        # As a setting, since Codex refuses a second --sandbox.
        usual = '--config=sandbox_mode="workspace-write"'
        skip = [] if "--skip-git-repo-check" in flags else ["--skip-git-repo-check"]
        wary = _distrusting(folder) if is_delegated else []
        return ["exec", "--json", *skip, usual, *wary, *flags, "--", "-"]

    def read_run(self, line: Json, run: RunSoFar) -> None:
        match line:
            case {"type": "thread.started", "thread_id": thread}:
                run.conversation = thread
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                run.answer = text
            case {"type": "item.completed", "item": {"status": "failed" | "declined"} as item}:
                if _was_denied(item):
                    run.denied.add(str(item.get("tool") or item["type"]))
            case {"payload": {"type": "function_call_output", "output": str(output)}}:
                status = output.partition("Process exited with code ")[2][:1]
                if status not in ("", "0") and _is_from_sandbox(output):
                    run.denied.add("command_execution")
            case {"type": "turn.completed"}:
                run.ended = True
                run.tokens = int(sum(line["usage"][f"{k}_tokens"] for k in ("input", "output")))
            case {"type": "turn.failed"}:
                run.fail(str(line["error"]["message"]))

    def record_of(self, conversation: str, env: Mapping[str, str], disk: Disk) -> str | None:
        from timer.hosts.codex import rollouts

        return rollouts.find(self.folder(env), conversation, disk)

    def tracker(self, turn: SentTurn) -> FileTracker:
        from timer.hosts.codex import rollouts

        return rollouts.Rollout(turn, self.folder(turn.env), self.program(turn.env))

    def permission(
        self, connection: Connection, server: Adjustment, *, is_given: bool
    ) -> Adjustment:
        from timer.hosts.codex import permission

        return permission.plan(connection, server, is_given=is_given)

    def registered(self, connection: Connection) -> Json | None:
        if connection.program is None:
            return None
        result = connection.mcp("get", "timer", "--json", tolerating="No MCP server named")
        if not (result.ok and result.stdout.strip()):
            return None
        try:
            return dict(json.loads(result.stdout)["transport"])
        except (ValueError, KeyError, TypeError):
            raise TimerError(
                "service_failed", "`codex mcp get --json` described no server", "update Codex"
            ) from None

    def register(self, connection: Connection, server: Json, old: Json | None) -> None:
        variables = [f"--env={name}={value}" for name, value in server["env"].items()]
        connection.mcp("add", "timer", *variables, "--", server["command"], *server["args"])

    def unregister(self, connection: Connection) -> None:
        connection.mcp("remove", "timer")

    def stranded_in(self, connection: Connection) -> str | None:
        from timer.hosts.codex import permission

        return permission.file_with_table(connection)

    def steps_left(self, connection: Connection, server: Adjustment) -> list[str]:
        config_file, paths = f"{connection.folder}/config.toml", connection.store.paths
        folders = dict.fromkeys(map(os.path.dirname, (paths.state, paths.log, paths.registry)))
        reset = "Codex resets [mcp_servers.timer] on an update: restore any keys you added."
        return [
            *([reset] if server.action == "update" else []),
            "The tools work in Codex's sandbox. To run `timer` in its shell too, add"
            f" writable_roots = {as_toml(list(folders))} under"
            f" [sandbox_workspace_write] in {config_file}.",
        ]

    def as_bare_model(self, query: Query, folder: str) -> list[str]:
        from timer.hosts.codex import bare_model

        return bare_model.argv(query, folder)

    def has_written(self, report: Json) -> bool:
        return "thread-id" in report or {"hook_event_name", "turn_id"} <= report.keys()

    def read_turn(self, report: Json, read_transcript: Callable[[str], str]) -> Said | None:
        if "hook_event_name" in report:
            said = host_turns.from_stop_hook(self.facts, report, read_transcript)
        else:
            said = self._from_notify(report)
        return None if said is None or said[1].startswith(_TITLE_PROMPT) else said

    def _from_notify(self, report: Json) -> Said | None:
        if report.get("type") != "agent-turn-complete":
            return None
        prompts = report.get("input-messages")  # Every prompt of the thread.
        return (
            self.facts.ref(host_turns.text(report, "thread-id")),
            str(prompts[-1]) if isinstance(prompts, list) and prompts else "",
            host_turns.text(report, "last-assistant-message", ""),
        )

    def left_unwoken(self, last_delivery: Json) -> bool:
        as_0_9_said_it = "no Codex daemon" in last_delivery.get("detail", "")
        is_queued = last_delivery.get("outcome") == "queued"
        return super().left_unwoken(last_delivery) or (is_queued and as_0_9_said_it)


def _was_denied(item: Json) -> bool:
    """A command or a tool may also fail by itself."""
    said = f"{item.get('aggregated_output')} {item.get('error')}"
    never_ran = item["type"] == "command_execution" and item.get("exit_code") is None
    is_refusal = item.get("status") == "declined" or item["type"] == "file_change" or never_ran
    return is_refusal or "approval" in str(item.get("error")) or _is_from_sandbox(said)


def _is_from_sandbox(output: str) -> bool:
    return "Read-only file system" in output or "Operation not permitted" in output


def _distrusting(folder: str) -> list[str]:
    """A trusted project's settings can widen the sandbox, and start programs outside it."""
    from pathlib import Path

    ends = Path(folder), Path(os.path.realpath(folder))
    folders = sorted({str(each) for end in ends for each in (end, *end.parents)})
    projects = ",".join(f'{as_toml(each)}={{trust_level="untrusted"}}' for each in folders)
    # Or it would ask before each command there, though the sandbox confines them all.
    return [f"--config=projects={{{projects}}}", '--config=approval_policy="never"']


def as_toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


HOST = Codex("codex")

"""Checking, without waking anybody, that the agent hosts and the supervisor would work."""

from __future__ import annotations

import json
from collections.abc import Mapping

from timer.core import events, inputs
from timer.core.errors import TimerError
from timer.system import programs
from timer.system.process import UNSTARTABLE, Runner

HOST_VARIABLES = {"codex": "TIMER_CODEX_BIN", "claude": "TIMER_CLAUDE_BIN"}
_SECONDS = 30
_SYNTHETIC_ID = "00000000-0000-4000-8000-000000000000"


def find_hosts(env: Mapping[str, str]) -> dict[str, str]:
    found = {name: programs.find(env, name, variable) for name, variable in HOST_VARIABLES.items()}
    return {name: path for name, path in found.items() if path}


def _output(runner: Runner, argv: list[str], env: Mapping[str, str], stdin: bytes = b"") -> str:
    result = runner.run(argv, timeout=_SECONDS, env=env, stdin=stdin)
    if result.ending == UNSTARTABLE:
        raise TimerError("missing_dependency", result.describe(), "install it again")
    if not result.ok:
        cause = " ".join(result.output.split())[-500:] or result.describe()
        raise TimerError(
            "service_failed", f"`{' '.join(argv)}` failed: {cause}", "update or reinstall it"
        )
    return result.stdout or result.stderr


def check_host(runner: Runner, name: str, path: str, env: Mapping[str, str]) -> str:
    """Raise unless the host can be asked for a turn. Returns the name of the check."""
    if name == "claude":
        _output(runner, [path, "--version"], env)
        return "claude_version"
    text = _output(runner, [path, "queue", "--help"], env)
    if "--thread" not in text or "session" not in text.lower():
        raise TimerError(
            "preflight_failed",
            f"{path} has no `queue --thread` that takes a session's id or name",
            "update Codex",
        )
    return "codex_queue"


def check_supervisor(runner: Runner, path: str, codex: str | None, env: Mapping[str, str]) -> str:
    event = {
        "schema": events.SCHEMA,
        "event_id": _SYNTHETIC_ID,
        "event": "expired",
        "key": "setup-check",
        "ref": f"{'thread' if codex else 'claude'}:{_SYNTHETIC_ID}",
    }
    argv = [path, "--dry-run", *(["--codex-bin", codex] if codex else [])]
    envelope = inputs.last_json_object(_output(runner, argv, env, json.dumps(event).encode()))
    if not envelope or envelope.get("schema") != "timer.next-turn.v1":
        raise TimerError(
            "preflight_failed",
            f"{path} --dry-run printed no envelope for a synthetic expiry",
            "point TIMER_SUPERVISOR_BIN at the timer-supervisor that came with Timer",
        )
    return "synthetic_expiry"


def codex_daemon_runs(runner: Runner, codex: str, env: Mapping[str, str]) -> bool:
    return runner.run([codex, "app-server", "daemon", "version"], timeout=_SECONDS, env=env).ok

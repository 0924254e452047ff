"""Checking, without waking anybody, that the agent hosts and the supervisor would work."""

from __future__ import annotations

import json
from collections.abc import Mapping

from timer import hosts
from timer.core import events, inputs
from timer.core.errors import TimerError
from timer.system import programs
from timer.system.process import UNSTARTABLE, Runner
from timer_supervisor.contract import HOSTS, facts_of

_SECONDS = 30
_SYNTHETIC_ID = "00000000-0000-4000-8000-000000000000"


def find_hosts(env: Mapping[str, str]) -> dict[str, str]:
    found = {name: programs.find(env, name, host.program_variable) for name, host in HOSTS.items()}
    return {name: path for name, path in found.items() if path}


def _output(runner: Runner, argv: list[str], env: Mapping[str, str], stdin: bytes = b"") -> str:
    result = runner.run(argv, timeout=_SECONDS, env=env, stdin=stdin)
    if result.ending == UNSTARTABLE:
        raise TimerError("missing_dependency", result.describe(), "install it again")
    if not result.ok:
        raise TimerError(
            "service_failed",
            f"`{' '.join(argv)}` failed: {result.complaint()}",
            "update or reinstall it",
        )
    return result.stdout or result.stderr


def check_host(runner: Runner, name: str, path: str, env: Mapping[str, str]) -> str:
    """Raise unless the host can be asked for a turn. Returns the name of the check."""
    return hosts.named(name).check(lambda *words: _output(runner, [path, *words], env), path)


def check_supervisor(
    runner: Runner, path: str, name: str, program: str | None, env: Mapping[str, str]
) -> str:
    """Have it wrap an event for a host, whose `program` is known if it is built in."""
    event = {
        "schema": events.SCHEMA,
        "event_id": _SYNTHETIC_ID,
        "event": "expired",
        "key": "setup-check",
        "ref": facts_of(name).ref(_SYNTHETIC_ID),
    }
    argv = [path, "--dry-run", *([f"--{name}-bin", program] if program else [])]
    envelope = inputs.last_json_object(_output(runner, argv, env, json.dumps(event).encode()))
    if not envelope or envelope.get("schema") != "timer.next-turn.v1":
        raise TimerError(
            "preflight_failed",
            f"{path} --dry-run printed no envelope for a synthetic expiry",
            "point TIMER_SUPERVISOR_BIN at the timer-supervisor that came with Timer",
        )
    return "synthetic_expiry"

"""Every operation, declared once. The CLI, MCP and the Python client are three doors to these.

Each family is a module or a package, imported only when one of its operations is needed. The
modules that `FAMILIES` does not name are what the families share.
"""

from __future__ import annotations

from timer.commands.operation import OPERATIONS, Operation

# The first word of each operation, and the module that declares it.
FAMILIES = {
    "start": "timers",
    "list": "timers",
    "status": "timers",
    "cancel": "edit",
    "rename": "edit",
    "extend": "edit",
    "pause": "edit",
    "resume": "edit",
    "fire": "edit",
    "wait": "wait",
    "watch": "wait",
    "stopwatch": "stopwatches",
    "at": "schedules",
    "every": "schedules",
    "cron": "schedules",
    "runs": "schedules",
    "when": "conditions",
    "trust": "conditions",
    "claim": "queue",
    "ack": "queue",
    "nack": "queue",
    "renew": "queue",
    "pending": "queue",
    "drain": "queue",
    "consumers": "consumers",
    "forget": "consumers",
    "compact": "consumers",
    "dead": "consumers",
    "task": "tasks",
    "heartbeat": "heartbeat",
    "followup": "followups",
    "daemon": "daemon",
    "setup": "service",
    "service": "service",
    "connect": "connect",
    "mcp": "mcp",
    "doctor": "doctor",
    "repair": "repair",
    "completion": "completion",
    "config": "config",
    "schema": "schema",
}


def family(word: str) -> list[Operation]:
    """The operations whose name starts with this word."""
    if word in FAMILIES:
        __import__(f"timer.commands.{FAMILIES[word]}")
    return [found for name, found in OPERATIONS.items() if name.partition(" ")[0] == word]


def find(name: str) -> Operation:
    family(name.partition(" ")[0])
    return OPERATIONS[name]


def everything() -> list[Operation]:
    return [found for word in FAMILIES for found in family(word)]

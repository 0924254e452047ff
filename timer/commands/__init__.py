"""Every operation, declared once. The CLI, MCP and the Python client are three doors to these.

Each family is a module or a package, imported only when one of its operations is needed. The
modules that `FAMILIES` does not name are what the families share.
"""

from __future__ import annotations

from timer.commands.operation import OPERATIONS, Operation

# Under each heading of the help, the families: a module, and the first words of its operations.
GROUPS = {
    "Timers": {
        "timers": "start list status",
        "edit": "cancel rename extend pause resume fire",
        "wait": "wait watch",
        "stopwatches": "stopwatch",
        "report": "report",
    },
    "Schedules": {"schedules": "at every cron", "conditions": "when", "trust": "trust"},
    "Runs": {"actions": "run", "logs": "logs", "runs": "runs", "crontab": "import"},
    "Events": {
        "queue": "claim ack nack renew pending drain",
        "consumers": "consumers forget compact dead",
    },
    "Agents": {
        "tasks": "task",
        "heartbeat": "heartbeat",
        "followups": "followup",
        "connect": "connect",
        "mcp": "mcp",
        "schema": "schema",
    },
    "Upkeep": {
        "daemon": "daemon",
        "service": "setup service",
        "doctor": "doctor",
        "repair": "repair",
        "completion": "completion",
        "config": "config",
    },
}
FAMILIES = {
    word: module
    for families in GROUPS.values()
    for module, words in families.items()
    for word in words.split()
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

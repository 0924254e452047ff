"""Which operations are tools, and which of their arguments a model may set.

The server runs outside the agent's sandbox, so this is an allow-list: a new operation or argument
is out of a model's reach until it is named here. Types, defaults and help are the declarations'.
"""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING

from timer import commands

if TYPE_CHECKING:
    from timer.commands.operation import Arg, Operation


class Tool:
    """`waits` names the argument that limits a wait; a `slow` tool may run a stored command.

    One with `core` is in `--tools core`, and shows only those arguments. Its `summary` stands
    in for the command's, and its `promise` is made only to a caller that can be woken.
    """

    def __init__(
        self,
        command: str,
        arguments: str = "",
        *,
        core: str | None = None,
        summary: str = "",
        promise: str = "",
        waits: str | None = None,
        slow: bool = False,
        destructive: bool = False,
    ) -> None:
        self.name = re.sub("[ -]", "_", command) if " " in command else f"timer_{command}"
        self.command = command
        self.core = None if core is None else core.split()
        self.summary = summary
        self.promise = promise
        self.waits = waits
        self.may_block = slow or waits is not None
        self.is_destructive = destructive
        self._arguments = arguments.split()
        self.starts = "label" in self._arguments  # It makes a timer or a schedule.

    @cached_property
    def operation(self) -> Operation:
        return commands.find(self.command)

    @cached_property
    def args(self) -> dict[str, Arg]:
        declared = {arg.name: arg for arg in self.operation.args if not arg.hidden}
        return {name: declared[name] for name in self._arguments}

    @property
    def required(self) -> list[str]:
        """A plan's tasks are optional only where a file could stand in for them."""
        plans = self.command in ("task plan", "task split")
        return [n for n, arg in self.args.items() if arg.required or (plans and n == "tasks")]


_WAKES = "End your turn: it wakes you."
_CORE_WAKE_UP = "key message ref"
_WAKE_UP = "label message ref payload"
_SCHEDULE = f"until times gate replace {_WAKE_UP}"
_LEASE = "event_id consumer lease_id"
_HELD = "task_id lease_id root"

GROUPS = {
    "timers": (
        Tool(
            "start",
            f"duration key restart {_WAKE_UP}",
            core=f"duration {_CORE_WAKE_UP}",
            promise=_WAKES,
        ),
        Tool("at", f"when tz key restart {_WAKE_UP}", core=f"when {_CORE_WAKE_UP}", promise=_WAKES),
        Tool(
            "when",
            f"key command file changed while_exit every timeout restart {_WAKE_UP}",
            core=f"command file changed every timeout {_CORE_WAKE_UP}",
            summary="Wait until a command succeeds or a file appears: give one of the two.",
            promise=_WAKES,
        ),
        Tool(
            "every",
            f"interval key tz from max_unacked {_SCHEDULE}",
            core=f"interval until times gate {_CORE_WAKE_UP}",
            summary="Repeat at an interval, or on days given in words. Needs until or times.",
            promise="Each tick wakes you.",
        ),
        Tool("cron", f"expression key tz dry_run {_SCHEDULE}", promise="Each tick wakes you."),
        Tool(
            "run",
            f"command agent key in at every cron tz timeout retries wake_on {_SCHEDULE}",
            core=f"command agent at every timeout {_CORE_WAKE_UP}",
            summary="Run a command or a fresh agent in the background: now, later or repeatedly.",
            promise="End your turn: it wakes you with the exit status and the last lines.",
        ),
        Tool("logs", "key id run tail", core="key tail"),
        Tool("list", "all", core="all"),
        Tool("status", "key id", core="key id"),
        Tool("runs", "key limit"),
        Tool("cancel", "key id", core="key id", slow=True, destructive=True),
        Tool("extend", "key id duration shorten"),
        Tool("pause", "key id"),
        Tool("resume", "key id"),
        Tool("fire", "key id context"),
        Tool("wait", "key id timeout", core="key", waits="timeout"),
        Tool("claim", "consumer event lease wait", waits="wait"),
        Tool("ack", f"{_LEASE} outcome detail"),
        Tool("nack", f"{_LEASE} delay"),
        Tool("renew", f"{_LEASE} lease"),
    ),
    "followups": (
        Tool("followup add", "text in ref"),
        Tool("followup list", "all"),
        Tool("followup cancel", "id", destructive=True),
    ),
    "tasks": (
        Tool("task plan", "tasks dry_run ref root", core="tasks ref"),
        Tool(
            "task run",
            "tasks agent workers into timeout ref root",
            core="agent workers into",
            summary="Have fresh agents do the planned tasks, and merge what passes into a branch.",
            promise="End your turn: it wakes you when they are done or need you.",
        ),
        Tool("task ready", "worker block root"),
        Tool("task claim", "task_id worker start wait block root", waits="wait"),
        Tool("task start", _HELD),
        Tool("task heartbeat", _HELD),
        Tool("task complete", f"{_HELD} failed result tokens", slow=True),
        Tool("task release", _HELD),
        Tool("task escalate", f"{_HELD} reason force"),
        Tool("task reap", "root"),
        Tool("task status", "block root", core=""),
        Tool("task show", "task_id root", core="task_id"),
        Tool("task logs", "task_id root"),
        Tool("task set-deps", "task_id blocked_by root"),
        Tool("task edit", "task_id set priority max_duration root", core="task_id set"),
        Tool("task retry", "task_id all message root", core="task_id all message"),
        Tool("task reopen", "task_id message root"),
        Tool("task split", "task_id tasks root"),
        Tool("task cancel", "task_id reason root", core="task_id", destructive=True),
        Tool("task archive", "root", core="", destructive=True),
    ),
}
EVERY_TOOL = [tool for group in GROUPS.values() for tool in group]
CORE_TASK_FIELDS = (
    *("task_id", "big_task_id", "title", "description"),
    *("blocked_by", "write_scopes", "changes_nothing"),
)

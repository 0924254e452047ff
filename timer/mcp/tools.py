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
    from timer.core.records import Json

# The list occupies the model's context, so what many tools share is explained once, in the
# server's instructions.
_EXPLAINED_ONCE = (
    *("key", "id", "label", "message", "ref", "payload"),
    *("consumer", "event_id", "lease_id", "task_id", "root"),
)

_NO_PROMISE = "Without a ref it wakes nobody: wait for it with timer_wait."


class Tool:
    """`waits` names the argument that limits a wait; a `slow` tool may run a stored command.

    Its `promise` is made only to a caller that can be woken.
    """

    def __init__(
        self,
        command: str,
        arguments: str = "",
        *,
        note: str = "",
        promise: str = "",
        waits: str | None = None,
        slow: bool = False,
        destructive: bool = False,
    ) -> None:
        self.name = re.sub("[ -]", "_", command) if " " in command else f"timer_{command}"
        self.waits = waits
        self.may_block = slow or waits is not None
        self._command = command
        self._arguments = arguments.split()
        self._note = note
        self._promise = promise
        self._destructive = destructive

    @cached_property
    def operation(self) -> Operation:
        return commands.find(self._command)

    @cached_property
    def args(self) -> dict[str, Arg]:
        declared = {arg.name: arg for arg in self.operation.args if not arg.hidden}
        return {name: declared[name] for name in self._arguments}

    def definition(self, *, can_be_woken: bool) -> Json:
        schema: Json = {
            "type": "object",
            "properties": {name: _property(arg) for name, arg in self.args.items()},
        }
        # A plan's tasks are optional only where a file could stand in for them.
        if required := [name for name, arg in self.args.items() if arg.required or name == "tasks"]:
            schema["required"] = required
        effect = {"destructiveHint": self._destructive}
        if self.operation.reads_only:
            effect = {"readOnlyHint": True}
        promise = self._promise and (self._promise if can_be_woken else _NO_PROMISE)
        return {
            "name": self.name,
            "description": " ".join(filter(None, (self.operation.summary, self._note, promise))),
            "inputSchema": schema,
            "annotations": {**effect, "openWorldHint": False},
        }


def _property(arg: Arg) -> Json:
    schema = dict(arg.type.schema)
    if arg.default:
        schema["default"] = arg.default
    if arg.name not in _EXPLAINED_ONCE:
        # Help is written for the command line: spell flags as arguments, and drop what is left.
        text = re.sub(r"; exits .*|, such as a,b.*", "", arg.help).rstrip(".")
        schema["description"] = re.sub(r"--([a-z-]+)", lambda m: m[1].replace("-", "_"), text)
    return schema


_KEYED = "Give it a key."
_CARGO = "label message ref payload"
_SCHEDULE = f"until times gate replace {_CARGO}"
_LEASE = "event_id consumer lease_id"
_HELD = "task_id lease_id root"

GROUPS = {
    "timers": (
        Tool("start", f"duration key restart {_CARGO}", note=_KEYED, promise="It wakes you."),
        Tool("at", f"when tz key restart {_CARGO}", note=_KEYED),
        Tool(
            "when",
            f"key command file changed while_exit every timeout restart {_CARGO}",
            note="This tool takes a command or a file.",
        ),
        Tool(
            "every", f"interval key tz from max_unacked {_SCHEDULE}", note="Needs until or times."
        ),
        Tool("cron", f"expression key tz dry_run {_SCHEDULE}", note=_KEYED),
        Tool(
            "run",
            f"command agent key in at every cron tz timeout retries wake_on {_SCHEDULE}",
            promise="It outlasts your turn, and wakes you with the exit status and the last lines.",
        ),
        Tool("logs", "key id run tail"),
        Tool("list", "all"),
        Tool("status", "key id"),
        Tool("runs", "key limit"),
        Tool("cancel", "key id", slow=True, destructive=True),
        Tool("extend", "key id duration shorten"),
        Tool("pause", "key id"),
        Tool("resume", "key id"),
        Tool("fire", "key id context"),
        Tool("wait", "key id timeout", waits="timeout"),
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
        Tool("task plan", "tasks dry_run ref root"),
        Tool("task ready", "worker block root"),
        Tool("task claim", "task_id worker start wait block root", waits="wait"),
        Tool("task start", _HELD),
        Tool("task heartbeat", _HELD),
        Tool("task complete", f"{_HELD} failed result tokens", slow=True),
        Tool("task release", _HELD),
        Tool("task escalate", f"{_HELD} reason force"),
        Tool("task reap", "root"),
        Tool("task status", "block root"),
        Tool("task show", "task_id root"),
        Tool("task set-deps", "task_id blocked_by root"),
        Tool("task edit", "task_id priority max_duration root"),
        Tool("task retry", "task_id root"),
        Tool("task split", "task_id tasks root"),
        Tool("task cancel", "task_id reason root", destructive=True),
        Tool("task archive", "root", destructive=True),
    ),
}

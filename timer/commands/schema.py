"""`timer schema`: the interface, as data, drawn from the declarations."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer import __version__, commands
from timer.commands.operation import Arg, Args, Operation
from timer.core import errors, events

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Reply
    from timer.core.records import Json

# Any command that opens the store can meet these.
COMMON_ERRORS = (
    "invalid",
    "busy",
    "corrupt_state",
    "newer_format",
    "compaction_recovery_required",
    "read_only",
    "io_error",
    "internal",
)
AGENT_RECIPE = (
    'timer start 10m --key KEY --ref auto --message "WHAT TO DO" --json',
    "timer claim --consumer NAME --event expired --json",
    "timer ack EVENT_ID --consumer NAME --lease-id LEASE_ID --json",
)
_EVENT_FIELDS = [
    "ok",
    "schema",
    "event_id",
    "event",
    "timestamp",
    "id",
    "key",
    "namespace",
    "owner",
]


def _argument(arg: Arg) -> Json:
    facts = {"name": arg.name, "spelling": arg.spelling, "form": arg.form, **arg.type.schema}
    return {
        **facts,
        "required": arg.required,
        **events.present(default=arg.default, repeats=arg.repeats or None),
        "help": arg.help,
    }


def _command(operation: Operation) -> Json:
    return {
        "summary": operation.summary,
        "arguments": [_argument(arg) for arg in operation.args if not arg.hidden],
        "events": list(operation.events),
        "errors": list(operation.errors),
        "example": operation.example,
    }


@Operation(
    "schema",
    "Print every command, event and error code as JSON.",
    example="timer schema --json",
    reads_only=True,
    in_client=False,
)
def schema(ctx: Context, args: Args) -> Reply:
    queue = [commands.find(name) for name in ("claim", "ack", "nack", "renew")]
    return {
        "ok": True,
        "schema": "timer.v1",
        "version": __version__,
        "contracts": {
            "command": {
                "schema": "timer.v1",
                "required": ["ok", "schema", "event"],
                "errors": list(errors.CODES),
            },
            "event": {
                "schema": events.SCHEMA,
                "required": _EVENT_FIELDS,
                "events": list(events.KINDS),
            },
            "claim": {
                "schema": "timer.claim.v1",
                "events": [event for operation in queue for event in operation.events],
                "claimed_required": ["consumer", "lease_id", "lease_until", "delivery"],
                "ack_input_required": ["event_id", "consumer", "lease_id"],
            },
        },
        "agent_recipe": list(AGENT_RECIPE),
        "warnings": {
            "drain": "drain acknowledges before the work is done, so it is for scripts only;"
            " agents use claim, then ack or nack."
        },
        "commands": {operation.name: _command(operation) for operation in commands.everything()},
        "events": events.KINDS,
        "wake_events": list(events.WAKE_KINDS),
        "errors": errors.CODES,
        "common_errors": list(COMMON_ERRORS),
    }

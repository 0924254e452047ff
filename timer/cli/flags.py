"""What the command line adds to particular operations: flags of its own, and exit statuses.

The other doors have none of this. It is kept apart from the families' renderers so that a call
with --json need not import them.
"""

from __future__ import annotations

from timer.commands.operation import Arg
from timer.core.value_types import FLAG, TEXT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from timer.commands.context import Context
    from timer.commands.operation import Args, Operation, Reply

ENDED_BY_CTRL_C = ("watch", "daemon")  # So for them it is no failure.

_WAIT = Arg("wait", FLAG, "Then wait for it, as `timer wait` does.")
_FORMAT = Arg(
    "format",
    TEXT,
    "A line for each, written like '{label} {remaining}'. Also: clock, seconds, percent, end,"
    " due_at, status, kind, key, id, message, ref, owner, namespace.",
)
_OWN_FLAGS = {"list": (_FORMAT,), **dict.fromkeys(("start", "at", "when", "extend"), (_WAIT,))}


def own_flags(operation: Operation) -> Sequence[Arg]:
    return _OWN_FLAGS.get(operation.name, ())


def run_with(
    flag: Arg, value: str, operation: Operation, ctx: Context, args: Args, *, as_json: bool
) -> int:
    """Each of those flags takes over the running and the printing."""
    if flag is _FORMAT:
        from timer.cli import template

        return template.print_list(ctx, args, value, as_json=as_json)
    from timer.cli.render import wait

    return wait.start_and_wait(operation, ctx, args, as_json=as_json)


def json_status(operation: Operation, result: Reply) -> int:
    """A diagnosis is no error, but scripts branch on it."""
    return int(operation.name == "doctor" and isinstance(result, dict) and not result["ok"])

"""Flags that only the command line has.

They are kept apart from the families' renderers so that a call with --json need not import those.
"""

from __future__ import annotations

from timer.commands.operation import Arg
from timer.core.value_types import FLAG, TEXT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from timer.commands.context import Context
    from timer.commands.operation import Args, Operation

_WAIT = Arg("wait", FLAG, "Then wait for it, as `timer wait` does.")
_FORMAT = Arg(
    "format",
    TEXT,
    "A line for each, written like '{label} {remaining}'. Also: clock, seconds, percent, end,"
    " due_at, status, kind, key, id, message, ref, owner, namespace.",
)


def own_flags(operation: Operation) -> Sequence[Arg]:
    if operation.starts_timer:
        return (_WAIT,)
    return (_FORMAT,) if operation.name == "list" else ()


def run_with(
    flag: Arg, value: str, operation: Operation, ctx: Context, args: Args, *, as_json: bool
) -> int:
    """Each of those flags takes over the running and the printing."""
    if flag is _FORMAT:
        from timer.cli import template

        return template.print_list(ctx, args, value, as_json=as_json)
    from timer.cli.render import wait

    return wait.start_and_wait(operation, ctx, args, as_json=as_json)

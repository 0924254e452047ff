"""Output for people. A module here is named after the family of commands that it renders.

Its `RENDERERS` map each operation to a function from its result and arguments to lines, which
are escaped before they are printed. An operation that needs more, such as an exit status or a
live view, is listed in `RUNNERS` instead, with a function that runs it and returns the status.
"""

from __future__ import annotations

import sys

from timer import commands
from timer.cli import output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from timer.commands.context import Context
    from timer.commands.declare import Args, Operation

    Renderer = Callable[[Any, Args], list[str]]
    Runner = Callable[[Operation, Context, Args], int]


def run(operation: Operation, ctx: Context, args: Args) -> int:
    name = f"{__name__}.{commands.FAMILIES[operation.name.partition(' ')[0]]}"
    __import__(name)
    module = sys.modules[name]
    if runner := getattr(module, "RUNNERS", {}).get(operation.name):
        return int(runner(operation, ctx, args))
    result = operation.handler(ctx, args)
    output.lines(module.RENDERERS[operation.name](result, args))
    for field in ("warning", "hint"):
        if isinstance(result, dict) and field in result:
            output.remark(f"timer: {result[field]}")
    return 0

"""The MCP server's command. The server is a door, so the command line starts it, not this layer."""

from __future__ import annotations

from timer.commands import common
from timer.commands.operation import Arg, Operation
from timer.core import value_types
from timer.core.errors import invalid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply

GROUPS = ("timers", "followups", "tasks")


def _groups(what: str, text: str) -> list[str]:
    group = value_types.choice(*GROUPS, "core", "all")
    return [group.convert(what, word.strip()) for word in text.split(",")]


TOOLS = value_types.text("GROUPS", _groups)


@Operation(
    "mcp",
    "Serve Timer's tools to an agent host, over standard input and output.",
    [
        Arg(
            "tools",
            TOOLS,
            "Which to offer: timers, followups, tasks, all, or core for a lean set.",
            default=",".join(GROUPS),
        ),
        Arg("root", value_types.PATH, "The workspace; else the current folder."),
        Arg("max_wait", value_types.DURATION, "The longest that a tool may wait.", default="50s"),
        *common.SCOPE,
    ],
    example="timer mcp --tools timers,tasks",
    in_client=False,
)
def mcp(ctx: Context, args: Args) -> Reply:
    raise invalid("mcp speaks JSON-RPC and has no other output", "run it without --json")

"""The commands that do the tasks for you: `task run` and `task work`."""

from __future__ import annotations

from timer.commands import common
from timer.commands.operation import REPEATED, TRAILING, Arg, Operation
from timer.commands.tasks import lead
from timer.commands.tasks.pool import BLOCK, OWNER, ROOT
from timer.commands.tasks.worker import WORKER
from timer.core import value_types
from timer.core.errors import TimerError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply

_JOBS = value_types.number(1, 64, whole=True)
_TIMEOUT_HELP = "End an attempt after this long."


def _agents(what: str, value: object) -> list[str]:
    from timer.core.actions.options import AGENT

    given = value_types.list_of(value_types.TEXT).convert(
        what, [value] if type(value) is str else value
    )
    names = (name.strip() for text in given for name in text.split(","))
    return list(dict.fromkeys(AGENT.convert(what, name) for name in names))


@Operation(
    "task run",
    "Have workers do the tasks, each in a worktree, and merge what passes into one branch.",
    [
        lead.PLAN_FILE,
        lead.TASKS,
        Arg(
            "agent",
            value_types.ValueType("HOST", {"type": "array", "items": {"type": "string"}}, _agents),
            "The host whose fresh agents do the tasks. Several share the workers.",
            REPEATED,
        ),
        Arg(
            "command",
            value_types.COMMAND,
            "A command that does a task; with --agent, its flags.",
            TRAILING,
        ),
        Arg("workers", _JOBS, "Tasks at once; else the pool's max_workers."),
        Arg("into", value_types.NAME, "The branch; else a new one under timer/."),
        Arg("timeout", value_types.DURATION, _TIMEOUT_HELP, default="2h"),
        Arg("detach", value_types.FLAG, "Return at once, and wake the lead at the end."),
        Arg("detached_by", value_types.choice("user", "model"), "Set by --detach.", hidden=True),
        lead.REF,
        common.SCOPE[0],
        OWNER,
        ROOT,
    ],
    example="timer task run tasks.json --agent codex --workers 3 --into feature",
    events=("worked", "started", "existing"),
    errors=(
        *("not_found", "conflict", "missing_dependency", "preflight_failed", "untrusted"),
        *("cancelled", *lead.PLAN_ERRORS),
    ),
    batchable=False,
)
def run(ctx: Context, args: Args) -> Reply:
    from timer.commands.tasks import starting

    return starting.run(ctx, args)


@Operation(
    "task work",
    "Run a command for each task, with the task as JSON on stdin, until the pool is done or stuck.",
    [
        Arg(
            "command",
            value_types.COMMAND,
            "Exit status 0 completes the task.",
            TRAILING,
            required=True,
        ),
        WORKER,
        Arg("jobs", _JOBS, "Tasks at once.", default=1),
        Arg("timeout", value_types.DURATION, _TIMEOUT_HELP),
        BLOCK,
        ROOT,
    ],
    example="timer task work --worker w1 -- ./do-task.sh",
    events=("worked",),
    errors=("not_found", "missing_dependency", "untrusted"),
    in_client=False,
)
def work(ctx: Context, args: Args) -> Reply:
    from timer.commands.tasks import starting

    if ctx.is_confined:
        raise TimerError("untrusted", "task work runs any command, so it is not offered over MCP")
    return starting.work(ctx, args)

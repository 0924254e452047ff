"""What a fresh agent is told of its task, and how its answer gives the task up."""

from __future__ import annotations

import re
import shlex

from timer.core.wording import counted
from timer_supervisor.turn import fence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.pool.pool import Pool
    from timer.core.pool.records import Task

_MOST_BLOCKERS = 20
_RULES = """\
Do this task and no other. The current folder is a clean checkout for you alone, and has the work \
of the tasks before yours. Leave your changes there as files: Timer commits and merges them, so \
you need not. Nobody can answer a question while you work.

End with a few lines on what you changed and how you checked it. If you cannot do the task, or \
need a decision, end with one line that starts with "ESCALATE:" and says why. If it is too much \
for one sitting, write "ESCALATE: too large" and how to split it."""


def for_task(pool: Pool, task: Task) -> str:
    parts = [f"Task {task['task_id']}: {task['title']}", task["description"]]
    if guidance := task.get("guidance"):
        parts.append(f"The lead adds: {guidance}")
    if scopes := task["write_scopes"]:
        allowed = ", ".join([*scopes, *pool.settings.get("shared_paths", ())])
        parts.append(f"Change only these paths, or your work is rejected: {allowed}")
    if task.get("changes_nothing"):
        parts.append("This task need not change any file.")
    if gate := pool.settings["quality_gate"]:
        parts.append(f"Your work is accepted only if this then passes: {shlex.join(gate['argv'])}")
    parts += _results(pool, task)
    if failure := task.get("failure_reason"):
        parts.append("The last attempt did not succeed, and none of its changes are here.")
        parts.append(fence("why", failure))
        if (work := _last_work(task)) is not None:
            parts.append(f"`git diff {work}` shows what it changed.")
    return "\n\n".join(filter(None, [*parts, _RULES]))


def _results(pool: Pool, task: Task) -> list[str]:
    blockers = [pool.tasks[name] for name in task["blocked_by"]]
    told = [each for each in blockers if each.get("result")]
    parts = [fence(f"result of task {b['task_id']}", b["result"]) for b in told[-_MOST_BLOCKERS:]]
    if more := len(told) - len(parts):
        parts.append(f"`git log` has the results of {counted(more, 'earlier task')}.")
    return parts


def _last_work(task: Task) -> str | None:
    failed = (each for each in task.get("attempts", ()) if each.get("outcome") != "release")
    kept = [each["work"] for each in failed if "work" in each]
    return f"{kept[-1]['base'][:12]} {kept[-1]['commit'][:12]}" if kept else None


def escalation(answer: str) -> str | None:
    """The reason, if the agent has given the task up."""
    found = re.search(r"^[ *_`>#-]*ESCALATE[*_`]*:[*_`]*(.*)", answer, re.MULTILINE | re.DOTALL)
    return (found[1].strip() or "the agent gave no reason") if found else None

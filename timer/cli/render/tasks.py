"""Output of `task`."""

from __future__ import annotations

from timer.cli.columns import aligned
from timer.core.durations import show
from timer.core.wording import counted, some

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.cli.render import Renderer, Runner
    from timer.commands.context import Context
    from timer.commands.operation import Args, Operation
    from timer.core.records import Json

_NO_TASKS = "No tasks. Plan some with: timer task plan FILE"
_REASONS = {
    "wait": "Nothing to claim yet",
    "all_done": "All done",
    "stuck": "Stuck",
    "unsuited": "What is left is for other workers",
    "no_tasks": "Nothing to do",
}
_STAGES = {"queued": "in the merge queue", "gate": "at the quality gate"}
_LONGEST_REASON, _DEEPEST_INDENT, _MOST_WARNINGS = 120, 60, 10


def shortened(text: str) -> str:
    """One line that keeps both ends: what failed comes first, and why comes last."""
    text, half = " ".join(text.split()), _LONGEST_REASON // 2
    return text if len(text) <= _LONGEST_REASON else f"{text[:half]} ... {text[-half:]}"


def _cost(spent: Json) -> str:
    parts = [show(spent["seconds"])] if "seconds" in spent else []
    return ", ".join(parts + ([f"{spent['tokens']:,} tokens"] if "tokens" in spent else []))


def _remarks(task: Json) -> str:
    remarks = [f"[{flag.upper()}]" for flag in ("stale", "overdue") if task[flag]]
    if task.get("claimed_by"):
        remarks.insert(0, f"by {task['claimed_by']}")
    parts = [" ".join(remarks), task.get("waiting", {}).get("message")]
    parts.append(_STAGES.get(task.get("stage", "")))
    if task.get("ready"):
        parts.append("ready")
    if "split_into" in task:
        parts.append(f"split into {some(task['split_into'])}")
    parts.append(_cost(task))
    if task["retry_count"]:
        parts.append(counted(task["retry_count"], "failure"))
    if task["status"] in ("failed", "blocked"):
        parts.append(shortened(task.get("failure_reason", "")))
    return "; ".join(filter(None, parts))


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{number} {state}" for state, number in counts.items() if number)


def why_none(result: Json) -> str:
    return f"{_REASONS[result['reason']]}: {result['detail']}"


def warnings(result: Json) -> list[str]:
    lines = [f"Warning: {warning}" for warning in result["warnings"][:_MOST_WARNINGS]]
    if more := len(result["warnings"]) - len(lines):
        lines.append(f"{counted(more, 'more warning')}; --json lists them all.")
    return lines


def what_was_read(result: Json) -> list[str]:
    """What was read, and how, if the plan was another tool's."""
    source = result["source"]
    if source["format"] == "timer":
        return []
    left_out = ", ".join(
        counted(len(names), state) if state == "heading" else f"{len(names)} {state}"
        for state, names in source["left_out"].items()
    )
    read = f"Read as {source['label']}: {counted(source['open'], 'open task')}"
    lines = [f"{read}; left out {left_out}." if left_out else f"{read}."]
    if not source["open"]:
        return [*lines, "Nothing in it is left to do."]
    lines.append(f"Order: {source['order']}.")
    if source["changes_nothing"]:
        lines.append(f"May be done with no file changed: {some(source['changes_nothing'], 10)}")
    return lines


def _plan(result: Json, args: Args) -> list[str]:
    verb, tasks = (
        "Would plan" if args.dry_run else "Planned",
        counted(len(result["created"]), "task"),
    )
    lines = [f"{verb} {tasks} in {result['pool']}; {result['ready']} can start."]
    if result["conflicts"]:
        lines.append(f"Already there, and left as they are: {some(result['conflicts'], 20)}")
    return what_was_read(result) + lines + warnings(result)


def _ready(result: Json, args: Args) -> list[str]:
    rows = [[task["task_id"], task["title"], _remarks(task)] for task in result["tasks"]]
    return aligned(rows) or [why_none(result)]


def _claim(result: Json, args: Args) -> list[str]:
    if result["event"] == "empty":
        return [why_none(result)]
    task, commits = result["task"], " ".join(result["needs_merge"])
    lines = [f"{task['task_id']}: {task['status']}: {task['title']}"]
    lines.append(f"  lease_id: {result['lease_id']}")
    if task["write_scopes"]:
        lines.append(f"  writes:   {', '.join(task['write_scopes'])}")
    if commits:
        lines.append(f"  first:    git merge {commits}")
    lines += _paragraph("", task["description"])
    return lines + _paragraph("The lead adds:", task.get("guidance", ""))


def _paragraph(heading: str, text: str) -> list[str]:
    body = [f"  {line}".rstrip() for line in text.expandtabs().splitlines()]
    return ["", *([heading] if heading else []), *body] if body else []


def _state(result: Json, args: Args) -> list[str]:
    task = result["task"]
    line = f"{task['task_id']}: {task['status']}"
    if result["event"] in ("failed", "blocked"):
        line += f" on attempt {task['retry_count']} of {task['max_retries']}"
        return [line, *_paragraph("", task["failure_reason"])[1:]]
    if "lease_until" in result:
        line += f", held until {result['lease_until']}"
    return [line, result["instruction"]] if "instruction" in result else [line]


def _set_deps(result: Json, args: Args) -> list[str]:
    task = result["task"]
    return [f"{task['task_id']}: waits for {', '.join(task['blocked_by']) or 'nothing'}"]


def _planned(value: object) -> str:
    return ", ".join(value) if isinstance(value, (list, dict)) else str(value)


def _edit(result: Json, args: Args) -> list[str]:
    task = result["task"]
    budget = show(task["max_duration_ms"] / 1000) if task["max_duration_ms"] else "none"
    facts = [f"priority {task['priority']}, time budget {budget}"]
    if args.set:
        facts = [f"{f} is {shortened(_planned(task[f])) or 'empty'}" for f in result["changed"]]
    return [f"{task['task_id']}: {'; '.join(facts)}"]


def _retry(result: Json, args: Args) -> list[str]:
    tasks = result["tasks"] if args.all else [result["task"]]
    return [f"{task['task_id']}: {task['status']}" for task in tasks] or ["Nothing to retry."]


def _split(result: Json, args: Args) -> list[str]:
    lines = [f"{result['task']['task_id']}: split into {some(result['task']['split_into'])}"]
    if result["rewired"]:
        lines.append(f"Now waiting for these instead: {some(result['rewired'], 20)}")
    return lines + warnings(result)


def _reap(result: Json, args: Args) -> list[str]:
    outcomes = ("released", "stale", "failed", "blocked")
    lines = [f"{name}: {outcome}" for outcome in outcomes for name in result[outcome]]
    return lines or ["Nothing to reap."]


def _profile(worker: Json) -> str:
    return (
        f"{worker['tier']}, {worker['max_context_tokens']} tokens of context at"
        f" {worker['cost_per_1k_tokens']:g} per 1k,"
        f" capabilities: {', '.join(worker['capabilities']) or 'none'}"
    )


def _worker_row(worker: Json) -> list[str]:
    tokens, duration_ms = worker["average_tokens"], worker["average_duration_ms"]
    return [
        worker["worker"],
        worker["tier"],
        str(worker["successes"]),
        str(worker["failures"]),
        "n/a" if duration_ms is None else show(duration_ms / 1000),
        "n/a" if tokens is None else str(tokens),
        ", ".join(worker["capabilities"]),
    ]


def _status(result: Json, args: Args) -> list[str]:
    lines = [_NO_TASKS]
    if tasks := result["tasks"]:
        rows, counts = [], {**result["counts"], "interrupted": 0}
        for task in tasks:
            status = task["status"]
            if "stage" in task and not result["is_running"]:  # A run that has died holds it.
                counts[status] -= 1
                counts["interrupted"] += 1
                status = "interrupted"
            rows.append([task["task_id"], status, task["title"], _remarks(task)])
        summary = f"{counted(len(tasks), 'task')}: {_counts(counts)}"
        lines = [f"{result['pool']}, led by {result['lead']}", summary]
        if result["branch"]:
            state = "is at work" if result["is_running"] else "is not running"
            if counts["interrupted"]:
                state = "was interrupted. Run the same command again to carry on"
            lines.append(f"The work goes to the branch {result['branch']}; `task run` {state}.")
        if result["stopped_by"]:
            lines.append(f"It stopped: {shortened(result['stopped_by'])}")
        lines += ["", *aligned(rows)]
    if result["workers"]:
        head = ["WORKER", "TIER", "DONE", "FAILED", "MEAN TIME", "MEAN TOKENS", "CAPABILITIES"]
        lines += ["", *aligned([head, *map(_worker_row, result["workers"])])]
        if sum(t["retry_count"] for t in tasks) > sum(w["failures"] for w in result["workers"]):
            lines.append("FAILED leaves out a failure at the gate that other work may have caused.")
    resting = (worker for worker in result["workers"] if "resting_until" in worker)
    return lines + [f"{each['worker']} rests until {each['resting_until']}." for each in resting]


def _attempts(attempts: list[Json]) -> list[str]:
    rows = [
        [
            f"  {each['number']}",
            each["worker"],
            each["outcome"],
            _cost(each),
            each.get("ref", ""),
            f"git show {each['work'][:12]}" if "work" in each else "",
        ]
        for each in attempts
    ]
    return ["", "Attempts:", *aligned(rows)] if rows else []


def _show(result: Json, args: Args) -> list[str]:
    task = result["task"]
    fields = (
        "big_task_id blocked_by write_scopes required_files required_hashes required_capabilities"
        " required_worker_tier complexity priority estimated_tokens max_cost_tokens"
        " max_duration_ms changes_nothing checkout commit"
    )
    facts = [["  status:", f"{task['status']}  {_remarks(task)}"]]
    for field in fields.split():
        if value := task.get(field):
            facts.append([f"  {field}:", _planned(value)])
    steps = [
        [f"  {step['at']}", step["action"], step["worker"], shortened(step["note"])]
        for step in result["history"]
    ]
    return [
        f"{task['task_id']}: {task['title']}",
        *aligned(facts),
        *_paragraph("Description:", task["description"]),
        *_paragraph("The lead adds:", task.get("guidance", "")),
        *_paragraph("Result:", task["result"]),
        *_paragraph("Last failure:", task["failure_reason"]),
        *_attempts(result["attempts"]),
        *["", "History:", *aligned(steps)],
    ]


def _graph(result: Json, args: Args) -> list[str]:
    """Each task once, under the last of its blockers to be drawn, naming the others."""
    if "mermaid" in result:
        return list(result["mermaid"].split("\n"))
    tasks = {task["task_id"]: task for task in result["tasks"]}
    undrawn = {name: tasks.keys() & task["blocked_by"] for name, task in tasks.items()}
    dependants: dict[str, list[str]] = {name: [] for name in tasks}
    for name, blockers in undrawn.items():
        for blocker in blockers:
            dependants[blocker].append(name)
    lines = []
    stack = [(name, "", "", "") for name in reversed(tasks) if not undrawn[name]]
    while stack:
        name, parent, branch, indent = stack.pop()
        task = tasks[name]
        others = [blocker for blocker in task["blocked_by"] if blocker != parent]
        also = f" (also after {some(others)})" if others else ""
        lines.append(f"{branch}{name} [{task['status']}] {task['title']}{also}")
        for child in dependants[name]:
            undrawn[child].discard(name)
        children = [child for child in dependants[name] if not undrawn[child]]
        if len(indent) > _DEEPEST_INDENT:  # Or a long chain would take quadratic room.
            indent = "... "
        for index, child in enumerate(reversed(children)):
            fork, trunk = ("|-- ", "|   ") if index else ("`-- ", "    ")
            stack.append((child, name, indent + fork, indent + trunk))
    return lines or [_NO_TASKS]


def _setting(key: str, value: object) -> str:
    if key == "shared_paths" and isinstance(value, list):
        return f"{key} = {','.join(value) or 'none'}"
    if isinstance(value, list):
        import shlex

        return f"{key} = {shlex.join(value)}"
    if key in ("stale_after", "gate_timeout") and isinstance(value, (int, float)):
        value = (f"{value:g}s" if value < 60 else show(value)) if value else None
    return f"{key} = {'off' if value is None else str(value).lower()}"


def _dispatch(operation: Operation, ctx: Context, args: Args) -> int:
    from timer.cli.render import task_runs

    return (task_runs.run if operation.name == "task run" else task_runs.work)(operation, ctx, args)


def _logs(operation: Operation, ctx: Context, args: Args) -> int:
    from timer.cli.render.logs import run_and_show

    run_and_show(operation, ctx, args)
    return 0


RUNNERS: dict[str, Runner] = {"task run": _dispatch, "task work": _dispatch, "task logs": _logs}
RENDERERS: dict[str, Renderer] = {
    "task plan": _plan,
    "task ready": _ready,
    "task claim": _claim,
    **dict.fromkeys(("task start", "task heartbeat", "task release", "task complete"), _state),
    **dict.fromkeys(("task escalate", "task reopen", "task cancel"), _state),
    "task retry": _retry,
    "task set-deps": _set_deps,
    "task edit": _edit,
    "task split": _split,
    "task archive": lambda result, args: [
        f"Archived {_counts(result['counts'])} to {result['path']}"
    ],
    "task reap": _reap,
    "task status": _status,
    "task show": _show,
    "task graph": _graph,
    "task worker": lambda result, args: [f"{args.worker}: {_profile(result['worker'])}"],
    "task config set": lambda result, args: [_setting(result["key"], result["value"])],
    "task config": lambda result, args: [_setting(*item) for item in result["settings"].items()],
}

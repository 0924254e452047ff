"""Output of `import crontab`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.cli import advice, output
from timer.commands import hints

if TYPE_CHECKING:
    from timer.cli.render import Runner
    from timer.commands.context import Context
    from timer.commands.operation import Args, Operation
    from timer.core.records import Json

_CHANGES = {"started": "new", "existing": "as before", "replaced": "updated"}


def _by_line(result: Json) -> list[str]:
    said: list[tuple[int, str]] = []
    for job in result["jobs"]:
        when = f"next at {job['next_at']}" if job["next_at"] else "at each start of the machine"
        said.append((job["line_number"], f"{job['label']} ({_CHANGES[job['change']]}), {when}"))
    for line in result["refused"]:
        cause = "; ".join(filter(None, (line["cause"], line["hint"])))
        said.append((line["line_number"], f"NOT TAKEN: {cause}"))
    said += [(note["line_number"], f"note: {note['text']}") for note in result["notes"]]
    return [f"line {number}: {text}" for number, text in sorted(said, key=lambda pair: pair[0])]


def _import(operation: Operation, ctx: Context, args: Args) -> int:
    result = operation.handler(ctx, args)
    assert isinstance(result, dict)
    lines = _by_line(result) or ["The crontab has no jobs."]
    for job in result["not_in_file"]:
        cancel = hints.typed(
            "cancel", job["key"], *hints.scope(ctx.namespace(args), ctx.namespace())
        )
        lines.append(
            f"{job['label']} was imported earlier, and is not in this file; {cancel} ends it"
        )
    if args.dry_run:
        lines.append("Nothing was stored.")
    elif result["jobs"]:
        taken = ", ".join(str(job["line_number"]) for job in result["jobs"])
        lines.append(
            "Nothing was run, and your crontab is as it was. Remove the jobs that were taken"
            f" (`crontab -e`, line{'s' * (',' in taken)} {taken}), or each will run twice."
        )
    output.lines(lines)
    if result["jobs"] and not args.dry_run:
        jobs = {**result, "namespace": ctx.namespace(args), "action": {}}
        advice.warn_if_undelivered(ctx, jobs, what="the jobs")
    return int(bool(result["refused"]))


RUNNERS: dict[str, Runner] = {"import crontab": _import}

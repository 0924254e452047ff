"""Output of `report`: one screen for an ordinary night."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from timer.cli import cells, moments, output, summary
from timer.cli.render import items
from timer.commands.report.needs import Need
from timer.core.inputs import last_line
from timer.core.wording import counted

if TYPE_CHECKING:
    from timer.cli.render import Runner
    from timer.commands.context import Context
    from timer.commands.operation import Args, Operation
    from timer.core.records import Json
    from timer.store.clock import Clock

MOST_ENTRIES, MOST_LINES_SAID, MOST_CHARACTERS = 12, 3, 240
_VERBS = {"alert": "alerted", "notice": "said", "followup": "followed up"}
_LAPSES = {"missed": "missed", "skipped": "skipped as it was still running", "late": "made up late"}


def _report(operation: Operation, ctx: Context, args: Args) -> int:
    report = operation.handler(ctx, args)
    assert isinstance(report, dict)
    clock = ctx.store.clock
    look = cells.Look(ctx.env)
    needs, happened = _each_once(report, clock)
    facts = {
        "Agents": [
            "at least " * ("complete_after" in report) + part
            for part in _spending(report["spending"])
        ],
        "Stopwatches": list(map(_stopwatch, report["stopwatches"])),
        "Running": list(map(_running, report["running"])),
        "Pools": list(map(_pool, report["pools"])),
        "Next": [_upcoming(item, clock) for item in report["next"]],
    }
    since = f"SINCE {_minute(clock, report['since'])}"
    nothing = f"  Nothing {'else ' if report['happened'] else ''}ran or rang."
    story = _happened(happened, look, clock)
    if after := report.get("complete_after"):
        gap = f"Some runs up to {_minute(clock, after)} are no longer kept."
        story += summary.wrapped(gap, look, "  ")
    blocks = [
        summary.needs_you(needs, look, clock) or ["Nothing needs you."],
        [look.line(since, cells.BOLD), *(story or [nothing])],
        [line for title, parts in facts.items() for line in _listed(title, parts, look)],
    ]
    output.decorated([line for block in blocks if block for line in ("", *block)][1:])
    return 0


def _minute(clock: Clock, iso: str) -> str:
    return moments.said(clock, datetime.fromisoformat(iso).replace(second=0).isoformat())


def _upcoming(item: Json, clock: Clock) -> str:
    verb = " times out" if item["is_timeout"] else ""
    return f"{summary.name_of(item)}{verb} {_minute(clock, item['at'])}"


def _each_once(report: Json, clock: Clock) -> tuple[list[Need], list[Json]]:
    """What needs the person, and what else happened. A failed run is told in full in the first."""
    needs, happened = [], list(report["happened"])
    runs = {entry["run_id"]: entry for entry in happened if entry["kind"] == "run"}
    for need in (Need(**fields) for fields in report["needs_you"]):
        if entry := runs.pop(need.run_id, None):
            happened.remove(entry)
            news = f"{_shortened(_news(entry, clock, _minute(clock, entry['at'])))}."
            said = _shortened(_said(entry))
            need = need._replace(message=f"{news} It said: {said}" if said else news)
        needs.append(need)
    return needs, happened


def _shortened(text: str) -> str:
    return text if len(text) <= MOST_CHARACTERS else f"{text[:MOST_CHARACTERS]}..."


def _said(entry: Json) -> str:
    return entry.get("answer") or last_line(entry.get("output", "") if entry.get("failed") else "")


def _happened(entries: list[Json], look: cells.Look, clock: Clock) -> list[str]:
    """Where there are too many, what went wrong and answers are kept before the newest."""
    notable = sorted(range(len(entries)), key=lambda n: _is_notable(entries[n]))
    lines = []
    for entry in (entries[n] for n in sorted(notable[-MOST_ENTRIES:])):
        at = datetime.fromisoformat(clock.iso(datetime.fromisoformat(entry["at"]).timestamp()))
        stamp = f"{at:%a %H:%M}" if clock.now() - at.timestamp() < 6 * 86400 else f"{at:%b %d}   "
        indent = " " * (len(stamp) + 4)
        news = moments.in_text(clock, _news(entry, clock))
        first, *rest = _at_most(summary.wrapped(news, look, indent), look)
        lines += [f"  {stamp}  {first.lstrip()}", *rest]
        lines += _at_most(summary.wrapped(_said(entry), look, f"{indent}> "), look)
    if left_out := len(notable[:-MOST_ENTRIES]):
        lines.append(f"  and {left_out} more, which --json lists")
    return lines


def _is_notable(entry: Json) -> bool:
    return any(map(entry.get, ("failed", "answer", *_LAPSES))) or entry["kind"] == "alert"


def _at_most(lines: list[str], look: cells.Look) -> list[str]:
    """What does not fit is joined to the last line, so that clipping marks the cut."""
    kept = [*lines[: MOST_LINES_SAID - 1], " ".join(lines[MOST_LINES_SAID - 1 :])]
    return [look.clip(line, look.width) for line in kept if line]


def _news(entry: Json, clock: Clock, when: str | None = None) -> str:
    name, lapses = summary.name_of(entry), _lapses(entry, clock)
    if entry["kind"] == "missed":
        return f"{name}: {lapses}"
    news = f"{name} {_ran(entry) if entry['kind'] == 'run' else _rang(entry)}"
    news += f", {when}" if when else ""
    news += f"; {lapses}" if lapses else ""
    return f"{news}: {entry['message']}" if entry.get("message") else news


def _at_least(entry: Json, field: str) -> str:
    return "at least " if field in entry.get("at_least", ()) else ""


def _rang(entry: Json) -> str:
    times = f" {entry['count']} times" * (entry["count"] > 1)
    turn = f" (turn {items.turn_line(entry['turn'])})" if "turn" in entry else ""
    return f"{_VERBS.get(entry['kind'], 'rang')}{times}{turn}"


def _ran(entry: Json) -> str:
    if entry["count"] == 1 and not _at_least(entry, "count"):
        return str(entry["summary"])
    ran = f"ran {_at_least(entry, 'count')}{counted(entry['count'], 'time')}"
    if entry["failed"]:
        failed = f"{_at_least(entry, 'failed')}{entry['failed']} failed"
        return f"{ran}, {failed}; last it {entry['summary']}"
    return f"{ran}, with no failure" + " among those kept" * bool(_at_least(entry, "failed"))


def _lapses(entry: Json, clock: Clock) -> str:
    parts = {
        field: f"{_at_least(entry, field)}{entry[field]} {words}"
        for field, words in _LAPSES.items()
        if field in entry
    }
    if entry["count"] == 1 and "due_at" in entry:
        parts["late"] = f"made up late (due {_minute(clock, entry['due_at'])})"
    return ", ".join(parts.values())


def _listed(title: str, parts: list[str], look: cells.Look) -> list[str]:
    """The parts after a title, with lines broken only between them."""
    lines: list[str] = []
    for part in parts:
        if lines and cells.width(f"{lines[-1]}; {part}") <= look.width:
            lines[-1] += f"; {part}"
        else:
            lines.append(f"{'' if lines else title:<13}{part}")
    return [look.line(line) for line in lines]


def _spending(spent: Json) -> list[str]:
    failed = f", {spent['failed_turns']} failed" if spent["failed_turns"] else ""
    parts = {
        "turns": counted(spent["turns"], "turn") + failed,
        "fresh_agents": counted(spent["fresh_agents"], "fresh run"),
        "tokens": f"{spent['tokens']:,} tokens",
        "turns_saved": f"{counted(spent['turns_saved'], 'turn')} saved by gates",
    }
    return [text for figure, text in parts.items() if spent[figure]]


def _stopwatch(total: Json) -> str:
    state = "" if total["status"] == "stopped" else f", {total['status']}"
    return f"{total['label']} {summary.elapsed(total['seconds'])}{state}"


def _running(run: Json) -> str:
    return f"{summary.name_of(run)} for {summary.elapsed(run['seconds'])}"


def _pool(pool: Json) -> str:
    row = summary.pool_row(pool)
    return f"{row.label} {row.amount} done, {row.detail}"


RUNNERS: dict[str, Runner] = {"report": _report}

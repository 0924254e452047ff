"""Output of `runs`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.cli import moments
from timer.cli.render import items
from timer.core.wording import counted

if TYPE_CHECKING:
    from timer.cli.render import Renderer, TerminalRenderer
    from timer.commands.operation import Args
    from timer.core.records import Json
    from timer.store.clock import Clock


def _name(run: Json) -> object:
    """An imported job's key means nothing to a person."""
    key = str(run.get("key"))
    return run.get("label", key) if key.startswith("cron-") else key


def _outcome(run: Json) -> str:
    outcome, summary = str(run["outcome"]), str(run.get("summary", ""))
    says_it = outcome.replace("_", " ") in summary
    return summary if says_it else ": ".join(filter(None, (outcome, summary)))


def _run(run: Json) -> list[str]:
    gate = run.get("gate") or {}
    notes = [
        run.get("trigger") != "scheduled" and run.get("trigger"),
        run.get("slots", 1) > 1 and f"{run['slots']} slots through {run.get('through')}",
        run.get("reason") != "gate" and run.get("reason"),
        gate and f"gate: {gate.get('verdict')}",
        gate.get("error"),
        "tokens" in run and f"{run['tokens']:,} tokens",
        run.get("denied") and f"denied {', '.join(run['denied'])}",
        run.get("ref"),
        ("summary" in run or run["outcome"] == "running") and f"run {run['run_id'][:8]}",
    ]
    said = ", ".join(str(note) for note in notes if note)
    lines = [
        f"{run.get('scheduled_at')}  {_name(run)}  {_outcome(run)}" + (f" ({said})" if said else "")
    ]
    for delivery in run["deliveries"]:
        detail = f": {delivery['detail']}" if "detail" in delivery else ""
        lines.append(f"  {delivery.get('outcome')} for {delivery.get('consumer')}{detail}")
    every_turn = (*run.get("earlier_turns", ()), *filter(None, [run.get("turn")]))
    return lines + [f"  turn {items.turn_line(turn)}" for turn in every_turn]


def _conversation(figures: Json) -> str:
    limited = f" {figures['limited_turns']} met a limit," if figures["limited_turns"] else ""
    return (
        f"{figures['ref']}: {counted(figures['turns'], 'turn')}, {figures['failed_turns']} failed,"
        f"{limited} {figures['tokens']:,} tokens, {figures['turns_saved']} saved by gates"
    )


def _figures(name: str, figures: Json) -> str:
    ran = figures["succeeded"] or figures["failed"]
    endings = f"{figures['succeeded']} succeeded, {figures['failed']} failed, " if ran else ""
    return (
        f"{name}: {endings}{figures['fires']} fired, {figures['turns_saved']} turns saved"
        f" ({figures['skip_rate']:.0%}), {figures['missed']} missed,"
        f" {figures['fail_opens']} failed open, gate cost {figures['gate_cost']:g}"
    ) + ("; its gate has never woken" if figures.get("never_woke") else "")


def _runs(result: Json, args: Args) -> list[str]:
    if args.stats:
        lines = [_figures(job["key"], job) for job in result["jobs"]]
        lines += [_figures(f"owner {owner['owner']}", owner) for owner in result["owners"]]
        lines += map(_conversation, result["conversations"])
    else:
        lines = [
            f"{idle['key']} is not firing, as {items.why_idle(idle['reason'])}"
            for idle in result["not_firing"]
        ]
        lines += [line for run in result["runs"] for line in _run(run)]
    return lines or ["No runs."]


def _runs_on_terminal(result: Json, args: Args, clock: Clock) -> list[str]:
    return [moments.in_text(clock, line) for line in _runs(result, args)]


RENDERERS: dict[str, Renderer] = {"runs": _runs}
ON_TERMINAL: dict[str, TerminalRenderer] = {"runs": _runs_on_terminal}

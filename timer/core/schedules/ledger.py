"""Reading the run ledger: its rows grouped into runs, and the figures drawn from them."""

from __future__ import annotations

from timer.core.wall_clock import from_iso

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from timer.core.records import Json


FOLDED = "folded into a later one"
_ENDED = ("completed", "failed", "limited", "unknown")


def group(rows: Iterable[Json]) -> list[list[Json]]:
    """The rows of each run, oldest run first. Rows whose start has been trimmed are dropped."""
    groups: dict[str, list[Json]] = {}
    for row in rows:
        run_id = str(row.get("run_id"))
        if row.get("row") == "start":
            groups.setdefault(run_id, [row])
        elif run_id in groups:
            groups[run_id].append(row)
    return list(groups.values())


def instant(iso: object) -> float | None:
    try:
        return from_iso(str(iso))
    except ValueError:  # Others may write the files too.
        return None


def last_news(run: Json) -> float:
    """When it ended, or its turn last moved on."""
    return max(instant(time) or 0 for time in (run.get("ended_at"), run.get("turn", {}).get("at")))


def has_failed(run: Json) -> bool:
    return "summary" in run and run["outcome"] not in ("succeeded", "cancelled")


def gate_of(run: Json) -> Json:
    return gate if isinstance(gate := run.get("gate"), dict) else {}


def turn_view(row: Json) -> Json:
    return {name: value for name, value in row.items() if name not in ("row", "run_id", "turn_of")}


def run_view(rows: list[Json]) -> Json:
    run: Json = {}
    deliveries = []
    for row in rows:
        fields = {name: value for name, value in row.items() if name != "row"}
        if row.get("row") == "delivery":
            fields.pop("run_id", None)
            deliveries.append(fields)
        elif row.get("row") == "turn":
            if run.get("turn", {}).get("outcome") in _ENDED:
                run.setdefault("earlier_turns", []).append(run["turn"])
            run["turn"] = turn_view(row)
        else:
            run.update(fields)
    run.setdefault("outcome", "running")
    return {**run, "deliveries": deliveries}


def _skip_rate(runs: list[Json]) -> float:
    """Of the runs since the last that was trimmed, as skips are trimmed before fires."""
    unbroken = [run for run in runs if not run.get("before_gap")]
    saved = sum(gate_of(run).get("verdict") == "skip" for run in unbroken)
    return round(saved / (saved + sum("event_id" in run for run in unbroken)), 3) if saved else 0


def figures(runs: list[Json]) -> Json:
    """Counts only: nothing that a gate found appears here."""
    gates = list(map(gate_of, runs))
    verdicts = [gate.get("verdict") for gate in gates]
    fires = sum("event_id" in run for run in runs)
    saved = verdicts.count("skip")
    every_turn = (t for run in runs for t in (*run.get("earlier_turns", ()), run.get("turn", {})))
    turns = [t for t in every_turn if t.get("outcome") in _ENDED and "together_with" not in t]
    return {
        "turns": len(turns),
        "failed_turns": sum(turn["outcome"] == "failed" for turn in turns),
        "limited_turns": sum(turn["outcome"] == "limited" for turn in turns),
        "tokens": sum(each.get("tokens", 0) for each in (*turns, *runs)),
        "fires": fires,
        "skipped": saved,
        "missed": sum(run.get("slots", 0) for run in runs),
        "succeeded": sum(run["outcome"] == "succeeded" for run in runs),
        "failed": sum(run["outcome"] in ("failed", "timed_out", "limited") for run in runs),
        "unknown": sum(run["outcome"] == "unknown" for run in runs),
        "skip_rate": _skip_rate(runs),
        "turns_saved": saved,
        "fail_opens": verdicts.count("failed_open"),
        "gate_cost": round(sum(gate.get("cost", 0) for gate in gates), 6),
        "gate_seconds": round(sum(gate.get("seconds", 0) for gate in gates), 3),
    }


def figures_by(field: str, runs: list[Json]) -> dict[str, Json]:
    groups: dict[str, list[Json]] = {}
    for run in runs:
        groups.setdefault(str(run.get(field)), []).append(run)
    return {name: figures(found) for name, found in sorted(groups.items())}

"""What has happened, what is under way and what comes next, in every namespace."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from timer.commands import lookup
from timer.core import actions, schedules, stopwatches
from timer.core.documents import LOG, POOL
from timer.core.durations import rounded
from timer.core.errors import TimerError
from timer.core.events import WAKE_KINDS, present
from timer.core.names import fold
from timer.core.record_kinds import STOPWATCH
from timer.core.schedules import ledger, trimming
from timer.store.documents import history
from timer.store.documents import pools as stored_pools
from timer.store.documents.ledger import retained

if TYPE_CHECKING:
    from timer.core.pool.records import PoolRecord
    from timer.core.record_kinds import RecordKind
    from timer.core.records import Json, Record, Scheduled
    from timer.core.schedules.trimming import Losses
    from timer.store.world import StoreWorld

    R = TypeVar("R", bound=Record)

_MOST_UPCOMING = 5
_WAKE_NEEDLES = [f'"{kind}"'.encode() for kind in WAKE_KINDS]


def finished(tx: StoreWorld, kinds: Sequence[RecordKind[R]], since: float) -> Iterator[R]:
    """Newest first."""
    for done in history.newest_first(tx, kinds):
        if done["finished_at"] < since:
            return
        yield done["record"]


def _wake_events(tx: StoreWorld, since: float) -> Iterator[Json]:
    """Newest first. One that was noticed late counts from then, as nobody knew of it before."""
    unsaved: list[Json] = [dict(event) for event in reversed(tx.unflushed(LOG))]
    for event in chain(unsaved, tx.lines(LOG.role).scan_back(_WAKE_NEEDLES)):
        at, late = ledger.instant(event.get("timestamp")), event.get("late_seconds")
        if event.get("event") in WAKE_KINDS and at is not None:
            if at + (late if isinstance(late, int | float) else 0) < since // 1:
                return
            yield event


def recent_runs(tx: StoreWorld, since: float) -> tuple[list[Json], Losses]:
    """Those that ended, or whose turn moved on, after `since`, newest first; and what has gone."""
    runs, losses = retained(tx)
    return [run for run in runs if ledger.last_news(run) >= since // 1], losses


def complete_after(tx: StoreWorld, losses: Losses, since: float) -> str | None:
    """The time of the last run that is no longer kept, if that is within the period."""
    at = trimming.last_loss(losses)
    return tx.iso(at) if at is not None and at >= since // 1 else None


def happened(tx: StoreWorld, runs: list[Json], losses: Losses, since: float) -> list[Json]:
    """An entry for each thing that ran or rang, with its count and its last word. Oldest first."""
    entries: dict[tuple[str, str], Json] = {}
    labels = {record["id"]: record["label"] for record in lookup.all_scheduled(tx)}

    def entry_for(kind: str, source: Json, at: str, **last: object) -> Json:
        name = str(source.get("id"))
        label = source.get("label") or labels.get(name) or source.get("key")
        place = {"id": name, "label": str(label), "namespace": source.get("namespace", "default")}
        new = {"kind": kind, **place, "at": at, "count": 0, **present(**last)}
        return entries.setdefault((kind, name), new)

    for run in (run for run in runs if "summary" in run):
        last = {field: run.get(field) for field in ("outcome", "summary", "ref")}
        last["due_at"] = run.get("scheduled_at") if run.get("trigger") == "catchup" else None
        entry = entry_for("run", run, run["ended_at"], **last, run_id=run["run_id"], failed=0)
        entry["count"] += 1
        entry["failed"] += ledger.has_failed(run)
    turn_of = {run.get("event_id"): run.get("turn") for run in runs}
    for event in _wake_events(tx, since):
        if "run" not in event:
            told = {field: event.get(field) for field in ("message", "ref")}
            turn = turn_of.get(event.get("event_id"))
            entry_for(event["event"], event, event["timestamp"], **told, turn=turn)["count"] += 1
        elif ran := entries.get(("run", str(event.get("id")))):
            ran["label"] = str(event.get("label"))
            if event.get("run_id") == ran["run_id"] and event["event"] != "notice":
                ran |= _words_of(event, ran)
    for run in runs:
        if lapse := _lapse(run):
            name = trimming.record_of(run)
            known = entries.get(("run", name)) or entries.get(("tick", name))
            entry = known or entry_for("missed", run, run["ended_at"])
            entry[lapse] = entry.get(lapse, 0) + run.get("slots", 1)
    for entry in entries.values():
        if fields := _lower_bounds(entry["kind"], trimming.sorts_lost(losses, entry["id"], since)):
            entry["at_least"] = fields
    oldest_first = reversed(entries.values())
    return sorted(oldest_first, key=lambda entry: ledger.instant(entry["at"]) or 0)


def _lapse(run: Json) -> str | None:
    """The field that counts this run's slots, if they did not run on time."""
    if run["outcome"] == "missed":
        return "missed"
    if run.get("reason") == "overlap":
        return "skipped"
    return "late" if "summary" in run and run.get("trigger") == "catchup" else None


def _lower_bounds(kind: str, lost: set[str]) -> list[str]:
    """The figures of an entry that may be too low. Rings are counted in the log."""
    is_run, lost_lapses = kind == "run", trimming.UNUSUAL in lost
    lost_failures = is_run and trimming.FAILED in lost
    doubts = {
        "count": is_run and lost,
        "failed": lost_failures,
        "missed": lost_lapses,
        "skipped": lost_lapses,
        "late": is_run and (lost_lapses or lost_failures),
    }
    return [field for field, is_in_doubt in doubts.items() if is_in_doubt]


def _words_of(event: Json, ran: Json) -> Json:
    """What a run's author wrote, and what its program or its agent said."""
    is_stock = str(event.get("message")).endswith(f" {ran['summary']}.")
    said = {"answer" if "ref" in ran else "output": event.get("context")}
    return present(message=None if is_stock else event.get("message"), **said)


def spending(runs: list[Json]) -> Json:
    def spent(figures: Json) -> Json:
        return {name: figures[name] for name in ("turns", "failed_turns", "tokens", "turns_saved")}

    routed = ledger.figures_by("conversation", [run for run in runs if "conversation" in run])
    return {
        **spent(ledger.figures(runs)),
        "fresh_agents": sum("summary" in run and "ref" in run for run in runs),
        "conversations": [{"ref": ref, **spent(figures)} for ref, figures in routed.items()],
    }


def stopwatch_totals(tx: StoreWorld, since: float) -> list[Json]:
    """The whole time of each that is live, or was stopped after `since`."""
    totals: dict[str, Json] = {}
    for watch in (*tx.state["stopwatches"], *finished(tx, (STOPWATCH,), since)):
        new = {"label": watch["label"], "status": watch["status"], "count": 0, "seconds": 0}
        total = totals.setdefault(fold(watch["label"]), new)
        total["count"] += 1
        total["seconds"] = rounded(total["seconds"] + stopwatches.elapsed(tx, watch))
    return sorted(totals.values(), key=lambda total: -total["seconds"])


def running(tx: StoreWorld) -> list[Json]:
    started = ((r, r["execution"].get("started_at")) for r in actions.executing(tx.state))
    return [
        {**_named(record), "seconds": rounded(max(0, tx.now - at))}
        for record, at in started
        if at is not None
    ]


def pools(tx: StoreWorld) -> Iterator[PoolRecord]:
    """Those whose workspace is still there. A damaged one is reported after the others."""
    damage = None
    for role in tx.store.roles(POOL):
        try:
            record = stored_pools.load(tx, role).record
        except TimerError as error:
            damage = error
        else:
            if os.path.isdir(record["root"]):
                yield record
    if damage:
        raise damage


def pool_name(pool: PoolRecord) -> str:
    return os.path.basename(pool["root"]) or pool["root"]


def _task_counts(tx: StoreWorld, pool: PoolRecord) -> Counter[str]:
    """What a `task run` that has died still holds is not running."""
    is_gone = "branch" in pool and not stored_pools.is_attended(
        stored_pools.load(tx, stored_pools.role_of(pool["root"]))
    )
    return Counter(
        "interrupted" if is_gone and "is_merged" in task.get("lease", ()) else task["status"]
        for task in pool["tasks"]
    )


def unfinished_pools(tx: StoreWorld) -> list[Json]:
    found = []
    try:
        for pool in pools(tx):
            counts = _task_counts(tx, pool)
            if counts.keys() - {"completed", "cancelled"}:
                found.append({"label": pool_name(pool), "root": pool["root"], "counts": {**counts}})
    except TimerError:
        pass  # It is among the things that need the person.
    return found


def upcoming(tx: StoreWorld) -> list[Json]:
    timers = (timer for timer in tx.state["timers"] if "execution" not in timer)
    times: list[tuple[float, Scheduled]] = [(timer["due_at"], timer) for timer in timers]
    times += [
        (found["next_at"] + found.get("stagger_seconds", 0), found)
        for found in tx.state["series"]
        if found.get("cron") != "@reboot"
        and not (schedules.is_spent(found) or schedules.is_switched_off(tx, found))
    ]
    active = (pair for pair in times if pair[1]["status"] == "active" and pair[0] > tx.now)
    soonest = sorted(active, key=lambda pair: pair[0])[:_MOST_UPCOMING]
    return [
        {**_named(record), "at": tx.iso(at), "is_timeout": "condition" in record}
        for at, record in soonest
    ]


def _named(record: Scheduled) -> Json:
    return {"id": record["id"], "label": record["label"], "namespace": record["namespace"]}

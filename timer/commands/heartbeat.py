"""`timer heartbeat`: one cycle by hand, and the last results."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from timer.commands.operation import Args, Operation, reply
from timer.core import heartbeat
from timer.core.documents import HEARTBEAT
from timer.core.errors import TimerError
from timer.store import presence
from timer.store.failures import UNWRITABLE

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Reply
    from timer.core.records import Json
    from timer.store.world import StoreWorld

_SCHEMA = "timer.heartbeat.v1"


def _read_sources(ctx: Context) -> dict[str, heartbeat.Reading]:
    from timer.engine.engine import Errand
    from timer.system.probes import Probe

    settings, folder = ctx.settings, os.path.dirname(ctx.store.config.path)
    names = heartbeat.names(settings)
    # The CPU goes first and alone, or it would measure the other checks.
    first = [name for name in names if name == "cpu" and name not in settings["heartbeat.checks"]]
    results: dict[str, object] = {}
    executor = ctx.executor()
    try:
        for group in (first, [name for name in names if name not in first]):
            for name in group:
                probe = Probe(name, settings, ctx.env, folder)
                executor.start(Errand(name, probe.read, lambda tx, reading: None))
            while not results.keys() >= set(group):
                if ctx.is_cancelled():
                    raise TimerError("cancelled", "the cycle was cancelled")
                executor.wait(0.1)
                results.update((errand.key, result) for errand, result in executor.collect())
    finally:
        executor.stop()
    return {
        name: found
        if isinstance(found, heartbeat.Reading)
        else heartbeat.Reading(heartbeat.UNKNOWN, repr(found))
        for name, found in results.items()
    }


def _sources(tx: StoreWorld) -> list[Json]:
    return [heartbeat.view(tx, source) for source in heartbeat.in_use(tx, tx.document(HEARTBEAT))]


@Operation(
    "heartbeat run",
    "Check this machine's health now. It counts as a cycle.",
    example="timer heartbeat run",
    events=("checked",),
    batchable=False,
)
def run(ctx: Context, args: Args) -> Reply:
    readings = _read_sources(ctx)

    def conclude(tx: StoreWorld) -> Json:
        for name, reading in readings.items():
            heartbeat.record(tx, tx.document(HEARTBEAT), name, reading)
        logged = heartbeat.report(tx, tx.document(HEARTBEAT))
        return reply("checked", _SCHEMA, sources=_sources(tx), events=logged)

    try:
        with ctx.write() as tx:
            return conclude(tx)
    except TimerError as error:
        if error.code not in UNWRITABLE:
            raise
        # A full disk is when the table is wanted most.
        with ctx.peek() as tx:
            return {**conclude(tx), "events": [], "warning": f"this cycle was not saved: {error}"}


@Operation(
    "heartbeat status",
    "Show the last result of each health check.",
    example="timer heartbeat status",
    events=("status",),
    reads_only=True,
)
def status(ctx: Context, args: Args) -> Reply:
    enabled, namespace = ctx.settings["heartbeat.enabled"], ctx.settings["heartbeat.namespace"]
    with ctx.read() as tx:
        served = bool(presence.daemons(tx.store, namespace))
        result = reply(
            "status", _SCHEMA, enabled=enabled, daemon_running=served, sources=_sources(tx)
        )
        if enabled and served:
            result["next_at"] = tx.iso(heartbeat.next_cycle_at(tx, tx.document(HEARTBEAT)))
    if enabled and not served:
        result["warning"] = f"no daemon serves namespace {namespace}; see `timer setup`"
    return result
